/* Writes and syncs that fail, and a disk that has no room at all. */
#include <errno.h>

#include "storage/log/folder.h"
#include "storage/log/scrub.h"
#include "tests/unit/storage/log/rig.h"

#define SEGMENT_0 "t-0/00000000000000000000.log"

static struct rig *rig;
static struct log *subject;
static struct log *other;
static struct model model;
static struct model others;

static void find_logs(void)
{
    subject = rig_find(rig, rig_id(0, 0));
    other = rig_find(rig, rig_id(0, 1));
}

static void begin(int32_t segment_bytes)
{
    rig = rig_open(1);
    rig->settings.topic_defaults.segment_bytes = segment_bytes;
    subject = rig_create(rig, rig_id(0, 0));
    other = rig_create(rig, rig_id(0, 1));
    sim_run_for(rig->sim, 1100);
}

static void end(void)
{
    model_deinit(&model);
    model_deinit(&others);
    rig_close(&rig);
}

static void append(size_t size)
{
    model_append(&model, rig, subject, (struct batch_shape){.value_size = size});
}

static size_t lines(const char *text)
{
    return sim_count_diagnostics(rig->sim, text);
}

static void check_whole_after_power_cut(void)
{
    ck_assert(!log_store_has_failed(rig->store) && !log_is_flawed(subject));
    ck_assert_int_eq(log_durable_end(subject), (int64_t)model.count);
    rig_stop(rig, sim_power_cut);
    rig_start(rig);
    find_logs();
    ck_assert_int_eq(log_end_offset(subject), (int64_t)model.count);
    model_check_log(&model, rig, subject);
    model_check_log(&others, rig, other);
}

/* The journal, a direct write, a roll and a checkpoint. False if they took fewer operations. */
static bool write_in_every_way(uint64_t operation, int code)
{
    begin(1000000);
    const uint64_t before = sim_disk_counts(rig->node).operations;
    sim_fail_at(rig->node, operation, code);
    const size_t sizes[] = {5000, 600000, 5000, 600000, 5000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        append(sizes[i]);
        model_append(&others, rig, other, (struct batch_shape){.value_size = 100});
        sim_run_for(rig->sim, 10);
    }
    sim_run_for(rig->sim, 3000);
    const bool has_struck = sim_disk_counts(rig->node).operations - before >= operation;
    sim_fail_at(rig->node, 0, 0);
    return has_struck;
}

START_TEST(a_failed_sync_of_a_logs_file_is_final_for_that_file_only)
{
    size_t renewals = 0;
    for (uint64_t operation = 1; write_in_every_way(operation, EIO); operation++) {
        ck_assert_uint_eq(lines("no more writes: syncing data/t-0/"), 0);
        ck_assert_uint_eq(lines("no more writes: syncing data/t-1/"), 0);
        if (lines("as a new file") > 0) {
            renewals++;
            check_whole_after_power_cut();
        }
        end();
    }
    end();
    ck_assert_uint_ge(renewals, 8);
}
END_TEST

START_TEST(a_lack_of_descriptors_only_delays_a_write)
{
    size_t delays = 0;
    for (uint64_t operation = 1; write_in_every_way(operation, EMFILE); operation++) {
        /* The simulator can give this error to a sync, which Linux never does. */
        if (lines("no more writes: syncing") == 0) {
            delays += lines("a write has to wait: opening");
            check_whole_after_power_cut();
        }
        end();
    }
    end();
    ck_assert_uint_ge(delays, 10);
}
END_TEST

static bool is_flawed(void *log)
{
    return log_is_flawed(log);
}

/* Has the next checkpoint's sync of the first segment fail, and the kernel forget its pages. */
static void lose_pages(enum durability durability, size_t size)
{
    for (uint64_t operation = 1;; operation++) {
        ck_assert_uint_lt(operation, 20);
        begin(INT32_MAX);
        rig->settings.topic_defaults.durability = durability;
        find_logs();
        model_append_many(&model, rig, subject, 3, size);
        sim_fail_at(rig->node, operation, EIO);
        if (sim_run_until(rig->sim, is_flawed, subject, 6000) && lines("syncing data/" SEGMENT_0)) {
            break;
        }
        end();
    }
    struct file *file = file_open(rig->dir, SEGMENT_0, FILE_READ, &rig->err);
    file_drop_cache(file, 0, INT32_MAX);
    file_close(&file);
    ck_assert_int_eq(log_durable_end(subject), 0);
    model_append_many(&others, rig, other, 1, 100);
    sim_run_for(rig->sim, 3000);
}

START_TEST(the_journal_restores_what_a_failed_sync_has_dropped)
{
    lose_pages(DURABILITY_SYNC, 5000);
    check_whole_after_power_cut();
    end();
}
END_TEST

START_TEST(a_peer_restores_what_the_journal_never_had)
{
    lose_pages(DURABILITY_RELAXED, 100000);
    for (int64_t offset = 0; offset < 3; offset++) {
        ck_assert_int_eq(log_patch_wanted(subject), offset);
        ck_assert(log_patch(subject, model.items[offset].bytes));
        sim_run_for(rig->sim, 50);
    }
    check_whole_after_power_cut();
    end();
}
END_TEST

static bool is_renewing(void *context)
{
    (void)context;
    return lines("as a new file") > 0;
}

/* The next sync fails, and the kernel forgets the file's pages before it is renewed. */
static void spoil(const char *path)
{
    sim_fail_sync_at(rig->node, 1, EIO);
    ck_assert(sim_run_until(rig->sim, is_renewing, NULL, 6000));
    struct file *file = file_open(rig->dir, path, FILE_READ, &rig->err);
    file_drop_cache(file, 0, INT32_MAX);
    file_close(&file);
    sim_run_for(rig->sim, 500);
}

static void set_durability(enum durability durability)
{
    rig->settings.topic_defaults.durability = durability;
    find_logs();
}

START_TEST(a_round_that_waits_during_a_renewal_writes_its_batches_again)
{
    size_t waits = 0;
    for (uint64_t operation = 1; operation <= 3; operation++) {
        begin(INT32_MAX);
        set_durability(DURABILITY_RELAXED);
        sim_hang_lanes(rig->node, "log-checkpoint");
        append(5000);
        sim_run_for(rig->sim, 6000);
        append(20000);
        set_durability(DURABILITY_SYNC);
        sim_fail_at(rig->node, operation, EMFILE);
        sim_run_for(rig->sim, 10);
        if (lines("a write has to wait: opening") > 0) {
            waits++;
            sim_release_lanes(rig->node);
            spoil(SEGMENT_0);
            check_whole_after_power_cut();
        }
        end();
    }
    ck_assert_uint_gt(waits, 0);
}
END_TEST

static bool sync_first_segment(struct chore *chore)
{
    struct sync_set syncs = {.chore = chore};
    sync_set_add_file(&syncs, SEGMENT_0);
    return sync_set_run(&syncs, rig->dir, &chore->err);
}

/* Simulated jobs never overlap, so this stands for two that have both been given their turn. */
START_TEST(a_sync_does_not_count_once_another_lane_has_taken_the_error)
{
    begin(INT32_MAX);
    struct chore first = {.chores = &rig->store->chores};
    struct chore second = first;
    ck_assert(sync_first_segment(&second));
    sim_fail_sync_at(rig->node, 1, EIO);
    ck_assert(!sync_first_segment(&first));
    ck_assert(!sync_first_segment(&second));
    ck_assert_int_eq(second.err.code, EAGAIN);
    chore_note_replaced(&first);
    ck_assert(sync_first_segment(&second));
    end();
}
END_TEST

START_TEST(a_renewed_file_is_checked_though_its_log_has_another_flaw)
{
    enum {
        PATCH,
        RESTART,
        RETENTION,
        WAYS
    };
    for (int way = 0; way < WAYS; way++) {
        begin(350000);
        set_durability(DURABILITY_RELAXED);
        model_append_many(&model, rig, subject, 4, 100000);
        sim_run_for(rig->sim, 6000);
        log_set_high_watermark(subject, 4);
        rig_flip_byte(rig, SEGMENT_0, 1000);
        scrub_suspect(subject, 0);
        ck_assert(sim_run_until(rig->sim, is_flawed, subject, 100));
        append(200000);
        spoil("t-0/00000000000000000003.log");
        if (way == RESTART) {
            rig_shut_down(rig, 5);
            rig_start(rig);
            find_logs();
            sim_run_for(rig->sim, 50);
        }
        if (way == RETENTION) {
            rig->settings.topic_defaults.retention_bytes = 250000;
            find_logs();
        } else {
            ck_assert(log_patch(subject, model.items[0].bytes));
        }
        sim_run_for(rig->sim, 2000);
        ck_assert_int_eq(log_patch_wanted(subject), 4);
        ck_assert(log_patch(subject, model.items[4].bytes));
        sim_run_for(rig->sim, 50);
        check_whole_after_power_cut();
        end();
    }
}
END_TEST

START_TEST(a_renewal_without_room_counts_as_a_stall_and_the_trash_makes_room)
{
    begin(INT32_MAX);
    model_append_many(&model, rig, subject, 8, 400000);
    model_append_many(&others, rig, other, 12, 400000);
    sim_hang_lanes(rig->node, "log-sweep");
    log_store_remove(rig->store, rig_id(0, 1), LOG_PURGE);
    sim_run_for(rig->sim, 2100);
    sim_fill_disk(rig->node, 0);
    append(600000);
    spoil(SEGMENT_0);
    sim_run_for(rig->sim, 3000);
    ck_assert_int_ge(log_store_busy_ms(rig->store), 3000);

    sim_release_lanes(rig->node);
    sim_run_for(rig->sim, 1000);
    ck_assert_int_eq(log_durable_end(subject), 9);
    ck_assert_int_le(log_store_busy_ms(rig->store), 1);
    end();
}
END_TEST

static bool has_nine(void *log)
{
    return log_durable_end(log) == 9;
}

/* The replacement of the subject's file waits for room, and a checkpoint's round for that. */
static void begin_renewal_without_room(void)
{
    begin(4000000);
    model_append_many(&model, rig, subject, 8, 400000);
    model_append_many(&others, rig, other, 30, 400000);
    log_set_high_watermark(other, 30);
    sim_run_for(rig->sim, 2100);
    sim_hang_lanes(rig->node, "log-write");
    model_append(&others, rig, other, (struct batch_shape){.value_size = 100});
    sim_run_for(rig->sim, 1100);
    struct topic_settings rolling = rig->settings.topic_defaults;
    rolling.segment_bytes = 1024;
    log_configure(subject, &rolling);
    append(100);
    sim_fail_sync_at(rig->node, 1, EIO);
    sim_release_lanes(rig->node);
    ck_assert(sim_run_until(rig->sim, is_renewing, NULL, 6000));
    sim_fill_disk(rig->node, 0);
    sim_run_for(rig->sim, 5000);
    ck_assert(!has_nine(subject));
}

START_TEST(retention_makes_room_for_a_renewal)
{
    begin_renewal_without_room();
    rig->settings.topic_defaults.retention_bytes = MIB;
    log_configure(other, &rig->settings.topic_defaults);
    ck_assert(sim_run_until(rig->sim, has_nine, subject, 3000));
    sim_hang_lanes(rig->node, "log-write"); /* The next checkpoint would mend a stale one. */
    sim_run_for(rig->sim, 100);
    check_whole_after_power_cut();
    ck_assert_int_eq(log_first_offset(other), 27);
    ck_assert(!log_is_flawed(other));
    ck_assert_uint_eq(lines("not as they were left"), 0);
    end();
}
END_TEST

START_TEST(a_deletion_of_records_that_has_gone_ahead_is_confirmed_only_in_its_turn)
{
    begin_renewal_without_room();
    log_delete_before(other, 1);
    sim_run_for(rig->sim, 3000);
    ck_assert_int_eq(log_durable_deleted_end(other), 0);
    log_delete_before(other, 20);
    ck_assert(sim_run_until(rig->sim, has_nine, subject, 3000));
    sim_run_for(rig->sim, 100);
    ck_assert_int_eq(log_durable_deleted_end(other), 20);
    check_whole_after_power_cut();
    ck_assert_int_eq(log_start_offset(other), 20);
    end();
}
END_TEST

/* Another program takes all that is free, while appends are on their way. */
static void begin_without_room(void)
{
    begin(1000000);
    model_append_many(&others, rig, other, 40, 400000);
    sim_run_for(rig->sim, 1100);
    sim_fill_disk(rig->node, 0);
    append(600000);
    append(5000);
    log_set_high_watermark(other, 40);
    sim_run_for(rig->sim, 1500);
    ck_assert_int_eq(log_store_space(rig->store).level, SPACE_NONE);
}

static void check_resumed(void)
{
    sim_run_for(rig->sim, 4000);
    ck_assert_int_eq(log_store_space(rig->store).level, SPACE_AMPLE);
    ck_assert_int_eq(rig_file_size(rig, "spare"), MIB);
    model_append_many(&model, rig, subject, 1, 100);
    model_check_log(&model, rig, subject);
    end();
}

START_TEST(a_deletion_frees_a_disk_that_has_no_room_at_all)
{
    begin_without_room();
    log_store_remove(rig->store, rig_id(0, 1), LOG_PURGE);
    check_resumed();
}
END_TEST

START_TEST(retention_frees_a_disk_that_has_no_room_at_all)
{
    begin_without_room();
    rig->settings.topic_defaults.retention_bytes = MIB;
    log_configure(other, &rig->settings.topic_defaults);
    check_resumed();
}
END_TEST

START_TEST(a_store_starts_and_stops_on_a_disk_that_has_no_room_at_all)
{
    begin(INT32_MAX);
    sim_run_for(rig->sim, 1100);
    model_append_many(&model, rig, subject, 3, 50000);
    sim_fill_disk(rig->node, 0);
    rig_stop(rig, sim_crash);
    rig_start(rig);
    sim_fill_disk(rig->node, 0);
    rig_shut_down(rig, 5);
    rig_start(rig);
    ck_assert_int_eq(log_store_clean_epoch(rig->store), 5);
    find_logs();
    check_whole_after_power_cut();
    end();
}
END_TEST

START_TEST(a_cut_that_meets_a_missing_segment_damages_only_its_log)
{
    begin(52000);
    model_append_many(&model, rig, subject, 25, 5000);
    rig_remove(rig, "t-0/00000000000000000010.log");
    log_cut(subject, 15, true);
    rig_settle(rig, subject);
    ck_assert(log_is_damaged(subject));
    model_cut(&model, 10);
    check_whole_after_power_cut();
    end();
}
END_TEST

START_TEST(only_its_own_log_waits_for_what_a_cut_sets_aside)
{
    begin(520000);
    model_append_many(&model, rig, subject, 25, 50000);
    model_append_many(&others, rig, other, 2, 100);
    sim_run_for(rig->sim, 1100);
    const uint64_t written = sim_disk_counts(rig->node).bytes_written;
    sim_hang_lanes(rig->node, "log-aside");
    log_cut(subject, 9, true);
    sim_run_for(rig->sim, 50);
    log_cut(other, 1, false);
    rig_settle(rig, other);
    ck_assert(log_is_busy(subject));

    sim_release_lanes(rig->node);
    rig_settle(rig, subject);
    ck_assert_uint_lt(sim_disk_counts(rig->node).bytes_written - written, 520000);
    ck_assert_uint_eq(rig_count_names(rig, NULL, ASIDE_SUFFIX), 1);
    log_store_remove(rig->store, rig_id(0, 0), LOG_PURGE);
    sim_run_for(rig->sim, 50);
    ck_assert_uint_eq(rig_count_names(rig, NULL, ASIDE_SUFFIX), 0);
    end();
}
END_TEST

START_TEST(any_hung_lane_that_clients_wait_for_makes_the_store_busy)
{
    begin(INT32_MAX);
    sim_hang_lanes(rig->node, "log-read");
    sim_run_for(rig->sim, 3000);
    ck_assert_int_ge(log_store_busy_ms(rig->store), 2000);

    sim_hang_lanes(rig->node, "log-checkpoint");
    model_append_many(&model, rig, subject, 1, 100);
    sim_run_for(rig->sim, 3000);
    ck_assert_int_le(log_store_busy_ms(rig->store), 1);
    struct log_store_waiter waiter = {.wake = &rig->idle};
    while (log_store_has_room(rig->store, &waiter)) {
        model_append_many(&model, rig, subject, 1, 200000);
    }
    ck_assert_int_ge(log_store_busy_ms(rig->store), 1900);
    end();
}
END_TEST

static bool has_moved(void *log)
{
    return log_durable_end(log) > 0;
}

/* As a replica does that copies a log of tiny segments. */
static void append_300_segments(void)
{
    begin(1024);
    for (int i = 0; i < 300; i++) {
        append(900);
    }
}

START_TEST(a_round_closes_only_a_few_segments_and_other_logs_go_between)
{
    append_300_segments();
    model_append(&others, rig, other, (struct batch_shape){.value_size = 100});
    const uint64_t before = sim_disk_counts(rig->node).operations;
    ck_assert(sim_run_until(rig->sim, has_moved, other, 1000));
    ck_assert_uint_lt(sim_disk_counts(rig->node).operations - before, 1000);
    ck_assert_int_lt(log_durable_end(subject), 40);
    ck_assert(log_store_is_crowded(rig->store));

    rig_settle(rig, subject);
    ck_assert(!log_store_is_crowded(rig->store));
    check_whole_after_power_cut();
    end();
}
END_TEST

START_TEST(a_checkpoint_a_cut_and_a_shutdown_wait_for_all_the_rolls)
{
    for (int64_t span_ms = 500; span_ms < 3000; span_ms += 400) {
        append_300_segments();
        sim_slow_disk(rig->node, 200000);
        sim_run_for(rig->sim, span_ms);
        const int64_t durable_end = log_durable_end(subject);
        rig_stop(rig, sim_power_cut);
        rig_start(rig);
        find_logs();
        ck_assert(!log_is_damaged(subject));
        ck_assert_int_ge(log_end_offset(subject), durable_end);
        model_check_log(&model, rig, subject);
        end();
    }
    append_300_segments();
    log_cut(subject, 250, false);
    model_cut(&model, 250);
    rig_shut_down(rig, 5);
    rig_start(rig);
    ck_assert_int_eq(log_store_clean_epoch(rig->store), 5);
    find_logs();
    check_whole_after_power_cut();
    end();
}
END_TEST

SUITE(log_write_faults, a_round_closes_only_a_few_segments_and_other_logs_go_between,
      a_checkpoint_a_cut_and_a_shutdown_wait_for_all_the_rolls,
      a_failed_sync_of_a_logs_file_is_final_for_that_file_only,
      a_lack_of_descriptors_only_delays_a_write,
      the_journal_restores_what_a_failed_sync_has_dropped,
      a_peer_restores_what_the_journal_never_had,
      a_round_that_waits_during_a_renewal_writes_its_batches_again,
      a_sync_does_not_count_once_another_lane_has_taken_the_error,
      a_renewed_file_is_checked_though_its_log_has_another_flaw,
      a_renewal_without_room_counts_as_a_stall_and_the_trash_makes_room,
      retention_makes_room_for_a_renewal,
      a_deletion_of_records_that_has_gone_ahead_is_confirmed_only_in_its_turn,
      a_deletion_frees_a_disk_that_has_no_room_at_all,
      retention_frees_a_disk_that_has_no_room_at_all,
      a_store_starts_and_stops_on_a_disk_that_has_no_room_at_all,
      a_cut_that_meets_a_missing_segment_damages_only_its_log,
      only_its_own_log_waits_for_what_a_cut_sets_aside,
      any_hung_lane_that_clients_wait_for_makes_the_store_busy)
