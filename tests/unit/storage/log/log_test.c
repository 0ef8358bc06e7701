/* A running store: what is durable when, what it costs, and how it fails. */
#include <errno.h>

#include "storage/log/store_private.h"
#include "tests/unit/storage/log/rig.h"

#define FIRST_SEGMENT "t-0/00000000000000000000.log"

static struct rig *rig;
static struct log *subject;
static struct model model;

static void begin(enum durability durability)
{
    rig = rig_open(1);
    sim_set_power_loss(rig->node, SIM_LOSS_TOTAL);
    rig->settings.topic_defaults.durability = durability;
    subject = rig_create(rig, rig_id(0, 0));
}

static void restart(void (*end_process)(struct sim_node *node))
{
    rig_stop(rig, end_process);
    rig_start(rig);
    subject = rig_find(rig, rig_id(0, 0));
}

static void end(void)
{
    model_deinit(&model);
    rig_close(&rig);
}

static void append(struct log *log, size_t value_size)
{
    model_append(&model, rig, log, (struct batch_shape){.value_size = value_size});
}

static int64_t model_size(void)
{
    int64_t size = 0;
    EACH (batch, model) {
        size += (int64_t)batch->bytes.size;
    }
    return size;
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

START_TEST(an_append_is_readable_at_once_and_durable_later)
{
    begin(DURABILITY_SYNC);
    bool is_told = false;
    struct task watcher;
    task_init(&watcher, sim_node_loop(rig->node), set_flag, &is_told);
    log_watch(subject, &watcher);
    sim_hang_lanes(rig->node, "");
    append(subject, 100);
    model_check_log(&model, rig, subject);
    sim_run_for(rig->sim, 500);
    ck_assert_int_eq(log_durable_end(subject), 0);
    ck_assert(!is_told);
    ck_assert_int_ge(log_store_busy_ms(rig->store), 490);

    sim_release_lanes(rig->node);
    ck_assert(sim_run_until(rig->sim, sim_flag_is_set, &is_told, 100));
    ck_assert_int_eq(log_durable_end(subject), 1);
    end();
}
END_TEST

START_TEST(one_sync_covers_the_small_appends_of_many_logs)
{
    begin(DURABILITY_SYNC);
    struct log *logs[200];
    const uint64_t before_creating = sim_disk_counts(rig->node).syncs;
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        logs[i] = log_store_create(rig->store, rig_id(0, (int32_t)i + 1), BYTES("t"));
    }
    rig_settle(rig, logs[COUNT_OF(logs) - 1]);
    ck_assert_uint_le(sim_disk_counts(rig->node).syncs - before_creating, 2);
    model_append_many(&model, rig, subject, 1, 10);

    const struct sim_disk_counts before = sim_disk_counts(rig->node);
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        append(logs[i], 1000);
    }
    rig_settle(rig, logs[0]);
    ck_assert_uint_eq(sim_disk_counts(rig->node).operations - before.operations, 1);
    restart(sim_power_cut);
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        ck_assert_int_eq(log_end_offset(rig_find(rig, rig_id(0, (int32_t)i + 1))), 1);
    }
    end();
}
END_TEST

START_TEST(a_large_append_is_written_once_and_soon_loses_its_padding)
{
    begin(DURABILITY_SYNC);
    const uint64_t before = sim_disk_counts(rig->node).bytes_written;
    model_append_many(&model, rig, subject, 1, 600000);
    ck_assert_uint_lt(sim_disk_counts(rig->node).bytes_written - before, 610000);
    ck_assert_int_gt(rig_file_size(rig, FIRST_SEGMENT), model_size());
    sim_run_for(rig->sim, 1100);
    ck_assert_int_eq(rig_file_size(rig, FIRST_SEGMENT), model_size());
    ck_assert_int_eq(log_size_bytes(subject), model_size());

    model_append_many(&model, rig, subject, 1, 600000);
    rig_shut_down(rig, 1);
    ck_assert_int_eq(rig_file_size(rig, FIRST_SEGMENT), model_size());
    end();
}
END_TEST

START_TEST(a_middling_append_skips_the_journal_only_if_it_needs_no_sync)
{
    const enum durability durabilities[] = {DURABILITY_RELAXED, DURABILITY_SYNC};
    for (size_t i = 0; i < COUNT_OF(durabilities); i++) {
        begin(durabilities[i]);
        model_append_many(&model, rig, subject, 1, 15000);
        ck_assert_int_eq(rig_file_size(rig, FIRST_SEGMENT),
                         durabilities[i] == DURABILITY_RELAXED ? model_size() : 0);
        restart(sim_crash);
        ck_assert_int_eq(log_end_offset(subject), 1);
        end();
    }
}
END_TEST

START_TEST(a_relaxed_append_survives_the_process_but_not_the_power)
{
    begin(DURABILITY_RELAXED);
    model_append_many(&model, rig, subject, 1, 100);
    restart(sim_crash);
    ck_assert_int_eq(log_end_offset(subject), 1);

    /* Recovery has synced what it found. */
    model_append_many(&model, rig, subject, 1, 100);
    restart(sim_power_cut);
    ck_assert_int_eq(log_end_offset(subject), 1);
    ck_assert(!log_is_damaged(subject));
    end();
}
END_TEST

START_TEST(a_transactional_batch_syncs_a_relaxed_log)
{
    begin(DURABILITY_RELAXED);
    model_append_many(&model, rig, subject, 3, 100);
    model_append(&model, rig, subject, (struct batch_shape){.is_transactional = true});
    rig_settle(rig, subject);
    restart(sim_power_cut);
    ck_assert_int_eq(log_end_offset(subject), 4);
    end();
}
END_TEST

START_TEST(appends_wait_for_room_while_the_disk_hangs)
{
    begin(DURABILITY_SYNC);
    bool has_room = false;
    struct task wake;
    task_init(&wake, sim_node_loop(rig->node), set_flag, &has_room);
    struct log_store_waiter waiter = {.wake = &wake};
    sim_hang_lanes(rig->node, "");
    while (log_store_has_room(rig->store, &waiter)) {
        append(subject, 5000);
        ck_assert_int_le(model_size(), rig->settings.log_memory_bytes);
    }
    ck_assert(!sim_run_until(rig->sim, sim_flag_is_set, &has_room, 100));
    sim_release_lanes(rig->node);
    ck_assert(sim_run_until(rig->sim, sim_flag_is_set, &has_room, 100));
    ck_assert(log_store_has_room(rig->store, &waiter));
    end();
}
END_TEST

/* Feeds 12 logs alike, and returns the most that the disk was given in one millisecond. */
static uint64_t feed_logs_alike(size_t value_size, int64_t span_ms)
{
    rig = rig_open(1);
    rig_shut_down(rig, 1);
    rig->settings.log_memory_bytes = 24 * MIB;
    rig_start(rig);
    struct log *logs[12];
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        logs[i] = rig_create(rig, rig_id(0, (int32_t)i));
    }
    uint64_t most = 0;
    for (size_t ms = 0; ms < (size_t)span_ms; ms++) {
        const uint64_t before = sim_disk_counts(rig->node).bytes_written;
        append(logs[ms % COUNT_OF(logs)], value_size);
        sim_run_for(rig->sim, 1);
        most = MAX(most, sim_disk_counts(rig->node).bytes_written - before);
    }
    ck_assert_int_gt(rig_file_size(rig, FIRST_SEGMENT), model_size() / 24);
    end();
    return most;
}

START_TEST(logs_that_are_fed_alike_reach_their_segments_in_turn)
{
    ck_assert_uint_lt(feed_logs_alike(20000, 900), 800 * KIB);
    ck_assert_uint_lt(feed_logs_alike(2000, 1200), 800 * KIB); /* Ahead of a checkpoint. */
}
END_TEST

START_TEST(tiny_batches_count_with_what_it_takes_to_find_them)
{
    begin(DURABILITY_SYNC);
    struct log_store_waiter waiter = {.wake = &rig->idle};
    while (log_store_has_room(rig->store, &waiter)) {
        append(subject, 1);
    }
    ck_assert_int_le(model_size() + 60 * (int64_t)model.count, rig->settings.log_memory_bytes);
    end();
}
END_TEST

START_TEST(deferred_syncs_come_by_time_or_at_the_end_and_nothing_is_durable_before)
{
    begin(DURABILITY_SYNC);
    log_defer_syncs(subject, true);
    append(subject, 200000);
    append(subject, 100);
    sim_run_for(rig->sim, 500);
    ck_assert_int_eq(log_durable_end(subject), 0);
    sim_run_for(rig->sim, 500);
    append(subject, 100);
    rig_settle(rig, subject);

    append(subject, 100);
    sim_run_for(rig->sim, 10);
    ck_assert_int_eq(log_durable_end(subject), 3);
    log_defer_syncs(subject, false);
    rig_settle(rig, subject);
    restart(sim_power_cut);
    ck_assert_int_eq(log_end_offset(subject), 4);
    model_check_log(&model, rig, subject);
    end();
}
END_TEST

START_TEST(a_growing_tail_finds_its_next_chunk_ready_and_gives_all_back_when_idle)
{
    begin(DURABILITY_SYNC);
    rig->settings.log_memory_bytes = 16 * MIB;
    restart(sim_crash);
    const struct tail_pool *pool = &rig->store->tails;
    for (int i = 0; i < 9; i++) {
        model_append_many(&model, rig, subject, 1, 1500000);
        sim_run_for(rig->sim, 10);
        ck_assert_uint_eq(pool->lent.count, i < 7);
    }
    model_check_log(&model, rig, subject);
    sim_run_for(rig->sim, 41000);
    ck_assert(tail_pool_is_empty(pool));
    end();
}
END_TEST

START_TEST(what_a_reader_holds_outlives_the_tail)
{
    begin(DURABILITY_RELAXED);
    struct chain held = {0};
    int64_t next = 0;
    for (int i = 0; i < 100; i++) {
        model_append_many(&model, rig, subject, 1, 40000);
        ck_assert(log_read_tail(subject, (struct log_range){i, i + 1, MIB, .at_least_one = true},
                                &held, &next));
    }
    ck_assert(!log_read_tail(subject, (struct log_range){0, 1, MIB, .at_least_one = true}, &held,
                             &(int64_t){0}));
    model_check_records(&model, &held, 0, next);

    /* By now so many chunks are pinned that it is given copies. */
    ck_assert_uint_eq(ARRAY_LAST(held).blob->size, ARRAY_LAST(model).bytes.size);
    chain_deinit(&held);
    end();
}
END_TEST

START_TEST(the_journal_and_the_checkpoint_stay_small)
{
    begin(DURABILITY_SYNC);
    for (int64_t id = 0; id < 1000; id++) {
        const struct producer_stamp producer = {.id = id};
        model_append(&model, rig, subject, (struct batch_shape){.producer = &producer});
    }
    for (int i = 0; i < 200; i++) {
        model_append_many(&model, rig, subject, 1, 50000);
        sim_run_for(rig->sim, i < 150 ? 0 : 1100);
    }
    ck_assert_int_lt(rig_file_size(rig, "journal.0"), 3 * MIB);
    ck_assert_int_lt(rig_file_size(rig, "journal.1"), 3 * MIB);
    ck_assert_int_lt(rig_file_size(rig, "checkpoint"), 512 * KIB);
    restart(sim_power_cut);
    ck_assert_int_eq(log_end_offset(subject), 1200);
    model_check_log(&model, rig, subject);
    end();
}
END_TEST

START_TEST(recovery_reads_a_bounded_amount_however_fast_the_log_grew)
{
    begin(DURABILITY_SYNC);
    for (int i = 0; i < 40; i++) {
        model_append_many(&model, rig, subject, 1, MIB);
    }
    const uint64_t before = sim_disk_counts(rig->node).bytes_read;
    restart(sim_power_cut);
    ck_assert_int_eq(log_end_offset(subject), 40);
    ck_assert_uint_lt(sim_disk_counts(rig->node).bytes_read - before, 20 * MIB);
    end();
}
END_TEST

START_TEST(open_files_are_bounded_and_idle_logs_cost_nothing)
{
    begin(DURABILITY_SYNC);
    rig->settings.topic_defaults.retention_ms = 1000000;
    for (int32_t i = 1; i <= 1500; i++) {
        struct log *log = log_store_create(rig->store, rig_id(0, i), BYTES("t"));
        log_configure(log, &rig->settings.topic_defaults);
        append(log, 10);
    }
    sim_run_for(rig->sim, 10000);
    const struct sim_disk_counts busy = sim_disk_counts(rig->node);
    ck_assert_uint_lt(busy.open_files, SIM_DESCRIPTOR_LIMIT / 4 + 10);

    sim_run_for(rig->sim, 100000);
    const struct sim_disk_counts idle = sim_disk_counts(rig->node);
    ck_assert_uint_eq(idle.operations, busy.operations);
    ck_assert_uint_eq(idle.open_files, 4); /* The journal's. */
    ck_assert(!log_read_tail(rig_find(rig, rig_id(0, 1)),
                             (struct log_range){0, 1, MIB, .at_least_one = true},
                             &(struct chain){0}, &(int64_t){0}));
    end();
}
END_TEST

START_TEST(a_failed_sync_is_final)
{
    begin(DURABILITY_SYNC);
    model_append_many(&model, rig, subject, 1, 100);
    sim_fail_at(rig->node, 1, EIO);
    append(subject, 100);
    sim_run_for(rig->sim, 10);
    ck_assert(log_store_has_failed(rig->store));

    const uint64_t operations = sim_disk_counts(rig->node).operations;
    append(subject, 100);
    sim_run_for(rig->sim, 5000);
    ck_assert_int_eq(log_durable_end(subject), 1);
    ck_assert(!log_store_shut_down(rig->store, 3, &rig->err));
    ck_assert_uint_eq(sim_disk_counts(rig->node).operations, operations);
    restart(sim_crash);
    ck_assert_int_eq(log_store_clean_epoch(rig->store), -1);
    ck_assert_int_ge(log_end_offset(subject), 1);
    end();
}
END_TEST

START_TEST(replay_does_not_revive_a_cut_record)
{
    begin(DURABILITY_SYNC);
    model_append_many(&model, rig, subject, 10, 100);
    log_set_high_watermark(subject, 8);
    log_cut(subject, 4, true);
    ck_assert(log_is_busy(subject));
    rig_settle(rig, subject);
    ck_assert_int_eq(log_high_watermark(subject), 4);
    ck_assert_uint_eq(rig_count_names(rig, NULL, ".aside"), 1);
    model_cut(&model, 4);

    /* Too large for the journal, so nothing there covers the old entries' bytes. */
    model_append_many(&model, rig, subject, 1, 600000);
    restart(sim_power_cut);
    ck_assert_int_eq(log_end_offset(subject), 5);
    model_check_log(&model, rig, subject);
    end();
}
END_TEST

START_TEST(a_cut_or_a_deletion_overtakes_a_read)
{
    begin(DURABILITY_SYNC);
    model_append_many(&model, rig, subject, 10, 100);
    restart(sim_crash);
    const struct log_range range = {0, 5, MIB, .at_least_one = true};
    struct log_read *read = log_read_open(subject, range, &rig->idle);
    log_cut(subject, 5, false);
    ck_assert_int_eq(rig_await(rig, read).error, KAFKA_OFFSET_OUT_OF_RANGE);

    rig_settle(rig, subject);
    read = log_read_open(subject, range, &rig->idle);
    log_store_remove(rig->store, rig_id(0, 0), LOG_PURGE);
    sim_run_for(rig->sim, 100);
    ck_assert_int_eq(rig_await(rig, read).error, KAFKA_OFFSET_OUT_OF_RANGE);
    end();
}
END_TEST

START_TEST(an_unwatched_log_is_kept_aside_until_it_is_deleted)
{
    begin(DURABILITY_SYNC);
    log_watch(rig_create(rig, rig_id(0, 1)), &rig->idle);
    model_append_many(&model, rig, subject, 3, 100);
    log_store_set_aside_unwatched(rig->store);
    ck_assert_ptr_null(log_store_find(rig->store, rig_id(0, 0)));
    sim_run_for(rig->sim, 100);
    rig_stop(rig, sim_power_cut);
    rig_start(rig);
    ck_assert_ptr_null(log_store_find(rig->store, rig_id(0, 0)));
    ck_assert_ptr_nonnull(log_store_find(rig->store, rig_id(0, 1)));

    struct dir_listing listing;
    ck_assert(dir_list(rig->dir, &listing, &rig->err));
    struct string segment =
        string_format("%s/00000000000000000000.log", listing.items[0].name.data);
    ck_assert_int_eq(rig_file_size(rig, segment.data), model_size());
    string_deinit(&segment);
    dir_listing_deinit(&listing);

    bool is_done = false;
    struct task wake;
    task_init(&wake, sim_node_loop(rig->node), set_flag, &is_done);
    struct log_store_waiter waiter = {.wake = &wake};
    log_store_remove(rig->store, rig_id(0, 0), LOG_PURGE);
    ck_assert(!log_store_deletions_are_done(rig->store, &waiter));
    sim_run_for(rig->sim, 100);
    ck_assert(is_done);
    ck_assert_uint_eq(rig_count_names(rig, NULL, ".aside") + rig_count_names(rig, NULL, ".deleted"),
                      0);
    end();
}
END_TEST

SUITE(log, an_append_is_readable_at_once_and_durable_later,
      one_sync_covers_the_small_appends_of_many_logs,
      a_large_append_is_written_once_and_soon_loses_its_padding,
      a_middling_append_skips_the_journal_only_if_it_needs_no_sync,
      a_relaxed_append_survives_the_process_but_not_the_power,
      a_transactional_batch_syncs_a_relaxed_log, appends_wait_for_room_while_the_disk_hangs,
      what_a_reader_holds_outlives_the_tail,
      a_growing_tail_finds_its_next_chunk_ready_and_gives_all_back_when_idle,
      deferred_syncs_come_by_time_or_at_the_end_and_nothing_is_durable_before,
      tiny_batches_count_with_what_it_takes_to_find_them,
      logs_that_are_fed_alike_reach_their_segments_in_turn,
      the_journal_and_the_checkpoint_stay_small,
      recovery_reads_a_bounded_amount_however_fast_the_log_grew,
      open_files_are_bounded_and_idle_logs_cost_nothing, a_failed_sync_is_final,
      replay_does_not_revive_a_cut_record, a_cut_or_a_deletion_overtakes_a_read,
      an_unwatched_log_is_kept_aside_until_it_is_deleted)
