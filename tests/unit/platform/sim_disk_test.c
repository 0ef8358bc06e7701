/* The simulated disk must keep all that platform/file.h promises, and sometimes nothing more. */
#include <errno.h>

#include "platform/file.h"
#include "tests/sim/sim.h"
#include "tests/unit/harness.h"

enum {
    SEEDS = 200
};

struct machine {
    struct sim *sim;
    struct sim_node *node;
    struct dir *dir;
    struct buffer content;
    struct error err;
};

static void open_folder(struct machine *machine)
{
    machine->dir = dir_open(sim_node_loop(machine->node), "data", true, &machine->err);
}

static struct machine machine_make(uint64_t seed)
{
    struct machine machine = {.sim = sim_open(seed)};
    machine.node = sim_add_node(machine.sim, "machine");
    open_folder(&machine);
    return machine;
}

static void machine_deinit(struct machine *machine)
{
    dir_close(&machine->dir);
    buffer_deinit(&machine->content);
    sim_close(&machine->sim);
}

static void restart_after(struct machine *machine, void (*end)(struct sim_node *node))
{
    end(machine->node);
    dir_close(&machine->dir);
    sim_restart(machine->node);
    open_folder(machine);
}

/* Null if the file is missing. */
static struct bytes load(struct machine *machine, const char *name)
{
    machine->content.size = 0;
    return file_load(machine->dir, name, MIB, &machine->content, &machine->err)
               ? buffer_bytes(&machine->content)
               : BYTES_NULL;
}

static bool fill_block(struct machine *machine, unsigned mode, size_t index, char letter)
{
    char block[FILE_BLOCK_SIZE];
    const struct bytes bytes = bytes_at(memset(block, letter, sizeof block), sizeof block);
    struct file *file = file_open(machine->dir, "log", FILE_CREATE | mode, &machine->err);
    const bool written =
        file_write(file, (int64_t)(index * sizeof block), &bytes, 1, &machine->err);
    file_close(&file);
    return written;
}

static size_t count_letter(struct bytes bytes, char letter)
{
    size_t count = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        count += bytes.data[i] == (uint8_t)letter;
    }
    return count;
}

START_TEST(a_power_cut_keeps_synced_blocks_and_loses_keeps_or_tears_the_others)
{
    size_t outcomes[3] = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct machine machine = machine_make(seed);
        ck_assert(fill_block(&machine, FILE_SYNCED, 0, 's') && dir_sync(machine.dir, &machine.err));
        ck_assert(fill_block(&machine, 0, 1, 'u'));
        restart_after(&machine, sim_power_cut);
        const struct bytes log = load(&machine, "log");
        ck_assert_uint_eq(count_letter(log, 's'), FILE_BLOCK_SIZE);
        const size_t kept = count_letter(log, 'u');
        outcomes[(kept > 0) + (kept == FILE_BLOCK_SIZE)]++;
        machine_deinit(&machine);
    }
    ck_assert(outcomes[0] > 0 && outcomes[1] > 0 && outcomes[2] > 0);
}
END_TEST

START_TEST(a_synced_file_can_lose_its_unsynced_name)
{
    size_t lost = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct machine machine = machine_make(seed);
        ck_assert(fill_block(&machine, FILE_SYNCED, 0, 's'));
        restart_after(&machine, sim_power_cut);
        lost += bytes_is_null(load(&machine, "log"));
        machine_deinit(&machine);
    }
    ck_assert(lost > 0 && lost < SEEDS);
}
END_TEST

START_TEST(the_page_cache_outlives_a_crash_but_not_a_later_power_cut)
{
    struct machine machine = machine_make(1);
    sim_set_power_loss(machine.node, SIM_LOSS_TOTAL);
    ck_assert(fill_block(&machine, 0, 0, 'u') && dir_sync(machine.dir, &machine.err));
    restart_after(&machine, sim_crash);
    ck_assert_uint_eq(load(&machine, "log").size, FILE_BLOCK_SIZE);
    restart_after(&machine, sim_power_cut);
    ck_assert_bytes_eq(load(&machine, "log"), BYTES(""));
    machine_deinit(&machine);
}
END_TEST

START_TEST(an_unsynced_truncation_or_removal_can_be_undone)
{
    struct machine machine = machine_make(1);
    sim_set_power_loss(machine.node, SIM_LOSS_TOTAL);
    ck_assert(file_replace(machine.dir, "log", BYTES("content"), 0, &machine.err));
    struct file *file = file_open(machine.dir, "log", FILE_WRITE, &machine.err);
    ck_assert(file_truncate(file, 2, &machine.err) && dir_remove(machine.dir, "log", &machine.err));
    file_close(&file);
    restart_after(&machine, sim_power_cut);
    ck_assert_bytes_eq(load(&machine, "log"), BYTES("content"));
    machine_deinit(&machine);
}
END_TEST

START_TEST(replacing_is_atomic_wherever_the_power_fails)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct machine machine = machine_make(seed);
        ck_assert(file_replace(machine.dir, "state", BYTES("old"), 0, &machine.err));
        sim_power_cut_at(machine.node, 1 + seed % 6);
        const bool replaced = file_replace(machine.dir, "state", BYTES("newer"), 0, &machine.err);
        ck_assert(replaced == sim_is_running(machine.node));
        restart_after(&machine, sim_power_cut);
        const struct bytes state = load(&machine, "state");
        ck_assert(bytes_equal(state, BYTES("newer")) ||
                  (!replaced && bytes_equal(state, BYTES("old"))));
        machine_deinit(&machine);
    }
}
END_TEST

START_TEST(a_sync_that_is_retried_succeeds_without_storing_anything)
{
    struct machine machine = machine_make(1);
    ck_assert(fill_block(&machine, 0, 0, 'u') && dir_sync(machine.dir, &machine.err));
    struct file *file = file_open(machine.dir, "log", FILE_WRITE, &machine.err);
    sim_fail_at(machine.node, 1, EIO);
    ck_assert(!file_sync(file, &machine.err) && machine.err.code == EIO);
    ck_assert(file_sync(file, &machine.err));
    file_close(&file);
    ck_assert_uint_eq(count_letter(load(&machine, "log"), 'u'), FILE_BLOCK_SIZE);
    restart_after(&machine, sim_power_cut);
    ck_assert_uint_eq(count_letter(load(&machine, "log"), 'u'), 0);
    machine_deinit(&machine);
}
END_TEST

START_TEST(a_full_disk_takes_what_fits_and_a_wiped_one_is_empty)
{
    struct machine machine = machine_make(1);
    sim_limit_disk(machine.node, 100);
    ck_assert(!fill_block(&machine, 0, 0, 'u') && machine.err.code == ENOSPC);
    ck_assert_uint_eq(load(&machine, "log").size, 100);
    sim_crash(machine.node);
    restart_after(&machine, sim_wipe_disk);
    ck_assert(bytes_is_null(load(&machine, "log")));
    machine_deinit(&machine);
}
END_TEST

SUITE(sim_disk, a_power_cut_keeps_synced_blocks_and_loses_keeps_or_tears_the_others,
      a_synced_file_can_lose_its_unsynced_name,
      the_page_cache_outlives_a_crash_but_not_a_later_power_cut,
      an_unsynced_truncation_or_removal_can_be_undone, replacing_is_atomic_wherever_the_power_fails,
      a_sync_that_is_retried_succeeds_without_storing_anything,
      a_full_disk_takes_what_fits_and_a_wiped_one_is_empty)
