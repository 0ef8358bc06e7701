#include "storage/identity.h"

#include <errno.h>

#include "tests/sim/sim.h"
#include "tests/unit/harness.h"

#define FOLDER "/var/data"

static const struct identity ours = {
    .key = {{{1}}, {2}}, .broker_count = 3, .role = ROLE_BROKER, .node_id = 7, .disk_id = {{3}}};

struct machine {
    struct sim *sim;
    struct sim_node *node;
    struct loop *loop;
    struct settings settings;
    struct identity found;
    struct error err;
};

static struct machine machine_open(int seed)
{
    struct sim *sim = sim_open((uint64_t)seed);
    struct sim_node *node = sim_add_node(sim, "node");
    return (struct machine){
        .sim = sim,
        .node = node,
        .loop = sim_node_loop(node),
        .settings = {.role = ours.role,
                     .node_id = ours.node_id,
                     .data_path = string_copy(BYTES(FOLDER))},
    };
}

static void machine_close(struct machine *machine)
{
    settings_deinit(&machine->settings);
    sim_close(&machine->sim);
}

static bool format(struct machine *machine, const struct identity *identity)
{
    return identity_format(machine->loop, FOLDER, identity, &machine->err);
}

static bool can_claim(struct machine *machine)
{
    struct dir *dir =
        identity_claim_folder(machine->loop, &machine->settings, &machine->found, &machine->err);
    const bool claimed = dir != NULL;
    dir_close(&dir);
    return claimed;
}

static void put_file(struct machine *machine, const char *name, struct bytes content)
{
    struct dir *dir = dir_open(machine->loop, FOLDER, true, &machine->err);
    ck_assert(file_replace(dir, name, content, 0, &machine->err));
    dir_close(&dir);
}

static uint64_t changes(const struct machine *machine)
{
    const struct sim_disk_counts counts = sim_disk_counts(machine->node);
    return counts.bytes_written + counts.syncs;
}

#define ck_assert_refused_untouched(machine, attempt, reason)                                      \
    do {                                                                                           \
        const uint64_t before = changes(machine);                                                  \
        ck_assert(!(attempt));                                                                     \
        ck_assert_msg(strstr((machine)->err.message, reason), "%s", (machine)->err.message);       \
        ck_assert_uint_eq(changes(machine), before);                                               \
    } while (0)

START_TEST(a_folder_in_use_is_refused)
{
    struct machine machine = machine_open(_i);
    ck_assert(format(&machine, &ours));
    struct dir *held =
        identity_claim_folder(machine.loop, &machine.settings, &machine.found, &machine.err);
    ck_assert_refused_untouched(&machine, can_claim(&machine), "in use by another process");
    ck_assert_refused_untouched(&machine, format(&machine, &ours), "in use by another process");
    dir_close(&held);
    ck_assert(can_claim(&machine));
    machine_close(&machine);
}
END_TEST

START_TEST(a_folder_is_not_taken_over_by_another_cluster_node_or_role)
{
    struct machine machine = machine_open(_i);
    ck_assert(format(&machine, &ours));
    struct identity theirs = ours;
    theirs.key.cluster_id.data[0]++;
    ck_assert_refused_untouched(&machine, format(&machine, &theirs), "formatted already");

    machine.settings.node_id = 8;
    ck_assert_refused_untouched(&machine, can_claim(&machine), "to broker 7, not to broker 8");
    machine.settings.node_id = 7;
    machine.settings.role = ROLE_CONTROLLER;
    ck_assert_refused_untouched(&machine, can_claim(&machine), "not to controller 7");
    machine_close(&machine);
}
END_TEST

START_TEST(only_a_missing_or_empty_folder_is_blank)
{
    struct machine machine = machine_open(_i);
    ck_assert(identity_check_blank(machine.loop, FOLDER, &machine.err));
    ck_assert_refused_untouched(&machine, can_claim(&machine), "run `ballast format`");

    put_file(&machine, "lost+found", BYTES(""));
    ck_assert(identity_check_blank(machine.loop, FOLDER, &machine.err));
    ck_assert_refused_untouched(&machine, can_claim(&machine), "run `ballast format`");

    put_file(&machine, "thesis.tex", BYTES("precious"));
    ck_assert(!identity_check_blank(machine.loop, FOLDER, &machine.err));
    ck_assert_refused_untouched(&machine, format(&machine, &ours), "it holds thesis.tex");
    machine_close(&machine);
}
END_TEST

START_TEST(damage_and_foreign_formats_are_refused)
{
    struct machine machine = machine_open(_i);
    ck_assert(format(&machine, &ours));
    const uint8_t other_secret[sizeof ours.key.secret] = {9};
    put_file(&machine, "cluster.secret", bytes_at(other_secret, sizeof other_secret));
    ck_assert_refused_untouched(&machine, can_claim(&machine), "is damaged");

    put_file(&machine, "meta.properties", BYTES("version=1\nnode.id=7\n"));
    ck_assert_refused_untouched(&machine, can_claim(&machine), "not Ballast's");
    put_file(&machine, "meta.properties", BYTES("ballast.format=2\n"));
    ck_assert_refused_untouched(&machine, can_claim(&machine), "newer than this build's");
    machine_close(&machine);
}
END_TEST

SUITE(identity, a_folder_in_use_is_refused,
      a_folder_is_not_taken_over_by_another_cluster_node_or_role,
      only_a_missing_or_empty_folder_is_blank, damage_and_foreign_formats_are_refused)

START_TEST(a_power_cut_leaves_a_folder_whole_or_unformatted)
{
    bool has_finished = false;
    for (uint64_t operation = 1; !has_finished; operation++) {
        struct machine machine = machine_open(_i);
        sim_power_cut_at(machine.node, operation);
        has_finished = format(&machine, &ours);
        sim_power_cut(machine.node);
        sim_restart(machine.node);
        if (can_claim(&machine)) {
            ck_assert_mem_eq(&machine.found, &ours, sizeof ours);
        } else {
            ck_assert(!has_finished && machine.err.code == ENOENT);
        }
        machine_close(&machine);
    }
}
END_TEST

LOOP_SUITE(identity_power_cut, 5, a_power_cut_leaves_a_folder_whole_or_unformatted)
