/* Several data folders, and moves between them. */
#include <errno.h>

#include "storage/log/aborts.h"
#include "storage/log/handover.h"
#include "storage/log/log_dirs.h"
#include "tests/unit/storage/log/rig.h"

enum {
    A,
    B,
    BROKER_EPOCH = 7,
    MOVE_MS = 60, /* An unthrottled move of the subject takes less. */
};

static struct rig *rig;
static struct log_dirs *dirs;
static int64_t rate;
static struct log *subject;
static struct model model;

static struct log_store *store(size_t index)
{
    return log_dirs_list(dirs)->items[index].store;
}

static void format(const char *path)
{
    struct loop *loop = sim_node_loop(rig->node);
    const struct identity identity = {.role = ROLE_BROKER, .disk_id = loop_random_uuid(loop)};
    ck_assert(identity_format(loop, path, &identity, &rig->err));
}

static bool try_start(const char *paths)
{
    rig->settings.data_path = (struct string){(char *)paths, strlen(paths)};
    dirs = log_dirs_open(sim_node_loop(rig->node), &rig->settings, &rate, &rig->err);
    return dirs != NULL;
}

static struct log *watched(struct log *log)
{
    if (log != NULL) {
        log_watch(log, &rig->idle);
        log_configure(log, &rig->settings.topic_defaults);
    }
    return log;
}

static void start(const char *paths)
{
    ck_assert_msg(try_start(paths), "%s", rig->err.message);
    subject = watched(log_dirs_find(dirs, rig_id(0, 0)));
}

static void stop(void (*end)(struct sim_node *node))
{
    end(rig->node);
    log_dirs_close(&dirs);
    rig_stop(rig, end);
}

static void shut_down(void)
{
    ck_assert_msg(log_dirs_shut_down(dirs, BROKER_EPOCH, &rig->err), "%s", rig->err.message);
    stop(sim_power_cut);
}

static struct log *create(int32_t index, int32_t partition_epoch)
{
    struct log *log = watched(log_dirs_create(dirs, rig_id(0, index), BYTES("t"), partition_epoch));
    rig_settle(rig, log);
    return log;
}

/* The subject is in A, with 25 batches in segments of ten. */
static void begin(uint64_t seed)
{
    rig = rig_open(seed);
    rig_stop(rig, sim_crash);
    rig->settings.role = ROLE_BROKER;
    rig->settings.log_memory_bytes = 2 * MIB;
    rig->settings.topic_defaults.segment_bytes = 52000;
    rate = NO_THROTTLE;
    format("data/a");
    format("data/b");
    start("data/a,data/b");
    subject = create(0, 0);
    model_append_many(&model, rig, subject, 25, 5000);
    log_set_high_watermark(subject, 20);
}

static void end(void)
{
    model_deinit(&model);
    log_dirs_close(&dirs);
    rig_close(&rig);
}

static size_t count_copies(void)
{
    const char *const folders[] = {"a", "b"};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        count += rig_count_names(rig, folders[i], "t-0") +
                 rig_count_names(rig, folders[i], FUTURE_SUFFIX) +
                 rig_count_names(rig, folders[i], ASIDE_SUFFIX);
    }
    return count;
}

static void check_whole_in(size_t index)
{
    rig_settle(rig, subject);
    ck_assert_ptr_eq(log_store_of(subject), store(index));
    ck_assert_ptr_null(log_dirs_future(subject).store);
    ck_assert_uint_eq(count_copies(), 1);
    model_check_log(&model, rig, subject);
    const int64_t start_offset = log_start_offset(subject);

    stop(sim_power_cut);
    start("data/a,data/b");
    ck_assert_ptr_eq(log_store_of(subject), store(index));
    ck_assert(!log_is_damaged(subject));
    ck_assert_int_eq(log_start_offset(subject), start_offset);
    ck_assert_int_eq(log_end_offset(subject), ARRAY_LAST(model).header.end_offset);
    model_check_log(&model, rig, subject);
}

/* Appends every other millisecond. Returns the highest durable end. */
static int64_t keep_appending(int64_t span_ms)
{
    int64_t durable_end = log_durable_end(subject);
    for (int64_t ms = 0; ms < span_ms && sim_is_running(rig->node); ms++) {
        if (ms % 2 == 0 && !log_is_busy(subject)) {
            model_append(&model, rig, subject, (struct batch_shape){.value_size = 3000});
        }
        sim_run_for(rig->sim, 1);
        durable_end = MAX(durable_end, log_durable_end(subject));
    }
    return durable_end;
}

START_TEST(a_new_log_goes_to_the_folder_with_room_and_the_fewest_logs)
{
    begin(1);
    ck_assert_ptr_eq(log_store_of(create(1, 0)), store(B));
    log_dirs_prefer(dirs, BYTES("t"), 2, store(B));
    ck_assert_ptr_eq(log_store_of(create(2, 0)), store(B));

    sim_limit_folder(rig->node, "data/a", 1);
    sim_run_for(rig->sim, 1100);
    ck_assert_int_eq(log_store_space(store(A)).level, SPACE_NONE);
    ck_assert_int_eq(log_store_space(store(B)).level, SPACE_AMPLE);
    ck_assert_ptr_eq(log_store_of(create(3, 0)), store(B));
    end();
}
END_TEST

START_TEST(a_log_moves_there_and_back_while_it_takes_appends)
{
    begin((uint64_t)_i);
    for (int i = 1; i <= 3; i++) {
        log_dirs_move(dirs, subject, store(i % 2 == 1 ? B : A));
        keep_appending(MOVE_MS);
        ck_assert_ptr_eq(log_store_of(subject), store(i % 2 == 1 ? B : A));
    }
    check_whole_in(B);
    ck_assert_int_eq(log_high_watermark(subject), 20);
    end();
}
END_TEST

START_TEST(a_move_keeps_to_its_rate_shows_its_lag_and_can_be_called_off)
{
    begin(1);
    sim_run_for(rig->sim, 1100);
    rate = 20000;
    log_dirs_move(dirs, subject, store(B));
    sim_run_for(rig->sim, 3000);
    const struct log_future future = log_dirs_future(subject);
    ck_assert_ptr_eq(future.store, store(B));
    ck_assert(future.size_bytes > 55000 && future.size_bytes < 65000);
    ck_assert(future.end_offset == 11 || future.end_offset == 12);

    log_dirs_move(dirs, subject, store(A));
    sim_run_for(rig->sim, 200);
    check_whole_in(A);
    end();
}
END_TEST

START_TEST(a_move_follows_a_cut_and_retention)
{
    begin((uint64_t)_i);
    sim_run_for(rig->sim, 1100);
    rate = 100000;
    log_dirs_move(dirs, subject, store(B));
    sim_run_for(rig->sim, 1000);
    log_cut(subject, 13, false);
    model_cut(&model, 13);
    rig_settle(rig, subject);
    model_append_many(&model, rig, subject, 20, 4000);
    rig->settings.topic_defaults.retention_bytes = 60000;
    watched(subject);
    sim_run_for(rig->sim, 4000);
    ck_assert_int_eq(log_start_offset(subject), 10);
    check_whole_in(B);
    end();
}
END_TEST

START_TEST(a_move_takes_the_aborted_transactions_along)
{
    const size_t burst = (size_t)2 * ABORTS_KEPT;
    begin((uint64_t)_i);
    rig->settings.topic_defaults.segment_bytes = 1 << 30;
    watched(subject);
    for (int i = 0; i < 3; i++) {
        model_abort_many(&model, rig, subject, 1, burst);
        rig_settle(rig, subject);
        log_set_high_watermark(subject, log_end_offset(subject));
        log_dirs_move(dirs, subject, store(B));
        sim_run_for(rig->sim, _i);
    }
    sim_run_for(rig->sim, 1000);
    check_whole_in(B);
    ck_assert_uint_eq(rig_count_names(rig, "b/t-0", ABORTS_SUFFIX), 1);
    struct aborted_transactions found = {0};
    ck_assert_int_eq(rig_find_aborts(rig, subject, 0, INT64_MAX, &found), KAFKA_NONE);
    ck_assert_uint_eq(found.count, 3 * burst);
    ARRAY_DEINIT(found);
    end();
}
END_TEST

START_TEST(a_move_to_a_full_folder_is_given_up)
{
    begin(1);
    sim_limit_folder(rig->node, "data/b", (int64_t)MIB + 20000);
    log_dirs_move(dirs, subject, store(B));
    keep_appending(MOVE_MS);
    ck_assert_uint_eq(sim_count_diagnostics(rig->sim, "cannot move t-0 to data/b"), 1);
    check_whole_in(A);
    end();
}
END_TEST

START_TEST(a_target_that_hangs_holds_the_log_for_a_second_at_most)
{
    for (int64_t ms = 0; ms < 12; ms++) {
        begin(1);
        log_dirs_move(dirs, subject, store(B));
        keep_appending(ms);
        sim_hang_lanes(rig->node, "log-move");
        keep_appending(10);
        sim_run_for(rig->sim, 1100);
        ck_assert_int_eq(log_durable_end(subject), log_end_offset(subject));
        sim_release_lanes(rig->node);
        sim_run_for(rig->sim, 1100);
        check_whole_in(B);
        end();
    }
}
END_TEST

START_TEST(a_move_that_cannot_fit_leaves_the_target_its_room)
{
    begin(1);
    model_append_many(&model, rig, subject, 35, 200000);
    sim_limit_folder(rig->node, "data/b", (int64_t)(8 * MIB));
    sim_run_for(rig->sim, 1100);
    rate = 2000000;
    log_dirs_move(dirs, subject, store(B));
    sim_run_for(rig->sim, 5000);
    ck_assert_uint_eq(sim_count_diagnostics(rig->sim, "refusing clients' writes"), 0);
    ck_assert_uint_eq(sim_count_diagnostics(rig->sim, "cannot move t-0 to data/b"), 1);
    check_whole_in(A);
    end();
}
END_TEST

static bool is_in_last_copy(void *context)
{
    const struct log *log = context;
    return log->moving.handover != NULL && log->moving.handover->stage == HANDOVER_COPYING;
}

START_TEST(a_slow_target_is_tried_ever_more_rarely_and_then_given_up)
{
    begin(1);
    log_dirs_move(dirs, subject, store(B));
    for (int attempt = 0; attempt < 10; attempt++) {
        const int64_t began_ms = sim_elapsed_ms(rig->sim);
        ck_assert(sim_run_until(rig->sim, is_in_last_copy, subject, 300000));
        ck_assert_int_ge(sim_elapsed_ms(rig->sim) - began_ms, (400 << attempt) - 400);
        sim_hang_lanes(rig->node, "log-move");
        sim_run_for(rig->sim, 1100);
        sim_release_lanes(rig->node);
    }
    sim_run_for(rig->sim, 300);
    ck_assert_uint_eq(sim_count_diagnostics(rig->sim, "cannot move t-0 to data/b"), 1);
    check_whole_in(A);
    end();
}
END_TEST

static bool fail_with(void *code, struct error *err)
{
    return error_set_errno(err, *(int *)code, "writing");
}

START_TEST(a_target_whose_writes_wait_holds_no_log_unnoticed)
{
    for (int64_t ms = 0; ms < 16; ms++) {
        begin(1);
        int code = ms == 0 ? EMFILE : ENOSPC;
        struct chore obstacle = {.work = fail_with, .context = &code};
        log_dirs_move(dirs, subject, store(B));
        keep_appending(ms);
        chores_submit(&store(B)->chores, LANE_WRITE, &obstacle);
        keep_appending(20);
        sim_run_for(rig->sim, 2000);
        if (log_store_of(subject) == store(A) &&
            log_durable_end(subject) < log_end_offset(subject)) {
            ck_assert_int_gt(ms, 0);
            ck_assert_int_ge(log_dirs_busy_ms(dirs), 1900);
        }
        end();
    }
}
END_TEST

START_TEST(a_move_can_be_overtaken_at_any_moment)
{
    for (int64_t ms = 0; ms < 12; ms++) {
        begin((uint64_t)ms);
        log_dirs_move(dirs, subject, store(B));
        keep_appending(ms);
        if (_i == 0) {
            shut_down();
            start("data/a,data/b");
            ck_assert_int_eq(log_dirs_clean_epoch(dirs), BROKER_EPOCH);
            log_dirs_move(dirs, subject, store(B));
        } else if (_i == 1) {
            log_dirs_move(dirs, subject, store(A));
        } else if (_i == 2) {
            log_cut(subject, 22, false);
            model_cut(&model, 22);
        } else {
            log_dirs_remove(dirs, rig_id(0, 0), LOG_DELETE);
            model_deinit(&model);
            log_dirs_prefer(dirs, BYTES("t"), 0, store(B));
            subject = create(0, 1);
        }
        keep_appending(10);
        sim_run_for(rig->sim, 300);
        check_whole_in(_i == 1 ? A : B);
        end();
    }
}
END_TEST

/* A log that is offered must have all that was confirmed, and keep what it confirms. */
static int64_t serve_from_one_folder(const char *paths, int64_t durable_end)
{
    start(paths);
    log_dirs_set_aside_unwatched(dirs);
    if (subject != NULL) {
        ck_assert_int_ge(log_end_offset(subject), durable_end);
        model_cut(&model, log_end_offset(subject));
        model_append_many(&model, rig, subject, 1, 100);
        durable_end = log_durable_end(subject);
    }
    shut_down();
    return durable_end;
}

static bool survives_fault(int kind, uint64_t operation)
{
    begin(operation);
    const uint64_t before = sim_disk_counts(rig->node).operations;
    if (kind < 2) {
        (kind == 0 ? sim_crash_at : sim_power_cut_at)(rig->node, operation);
    } else {
        sim_fail_at(rig->node, operation, kind == 2 ? EIO : EMFILE);
    }
    log_dirs_move(dirs, subject, store(B));
    int64_t durable_end = keep_appending(20);
    const bool has_struck = sim_disk_counts(rig->node).operations - before >= operation;
    sim_run_for(rig->sim, 300);
    durable_end = MAX(durable_end, keep_appending(4));

    stop(kind == 0 ? sim_crash : sim_power_cut);
    if (kind % 2 == 0) {
        durable_end = serve_from_one_folder("data/a,data/absent", durable_end);
        durable_end = serve_from_one_folder("data/absent,data/b", durable_end);
    }
    start("data/a,data/b");
    ck_assert_ptr_nonnull(subject);
    ck_assert(!log_is_damaged(subject));
    ck_assert_int_ge(log_end_offset(subject), durable_end);
    model_cut(&model, log_end_offset(subject));
    model_check_log(&model, rig, subject);

    log_dirs_move(dirs, subject, store(B));
    sim_run_for(rig->sim, MOVE_MS);
    ck_assert_ptr_eq(log_store_of(subject), store(B));
    ck_assert_uint_eq(count_copies(), 1);
    model_check_log(&model, rig, subject);
    end();
    return has_struck;
}

START_TEST(a_move_loses_nothing_to_a_fault_at_any_file_operation)
{
    uint64_t operation = 1;
    while (survives_fault(_i, operation)) {
        operation++;
    }
    ck_assert_uint_gt(operation, 100);
}
END_TEST

static bool is_arriving(void *context)
{
    const struct log *log = context;
    return log->moving.handover != NULL && log->moving.handover->stage == HANDOVER_ARRIVING;
}

START_TEST(a_log_needs_the_other_folder_only_until_its_move_is_decided)
{
    begin(1);
    log_dirs_move(dirs, subject, store(B));
    ck_assert(sim_run_until(rig->sim, is_arriving, subject, MOVE_MS));
    stop(sim_crash);
    start("data/a,data/absent");
    ck_assert_ptr_null(subject);
    shut_down();

    start("data/a,data/b");
    shut_down();
    start("data/a,data/absent");
    ck_assert_ptr_nonnull(subject);
    shut_down();

    start("data/a,data/b");
    sim_run_for(rig->sim, 200);
    stop(sim_power_cut);
    start("data/absent,data/b");
    ck_assert_ptr_nonnull(subject);
    model_check_log(&model, rig, subject);
    end();
}
END_TEST

START_TEST(a_move_goes_on_after_a_restart)
{
    begin(1);
    rate = 20000;
    log_dirs_move(dirs, subject, store(B));
    sim_run_for(rig->sim, 2000);
    stop(sim_crash);
    rate = NO_THROTTLE;
    start("data/a,data/b");
    sim_run_for(rig->sim, 200);
    check_whole_in(B);
    end();
}
END_TEST

START_TEST(only_the_same_folders_make_a_restart_clean)
{
    begin(1);
    const struct uuid disk_id = log_dirs_identity(dirs)->disk_id;
    shut_down();
    start("data/b,data/a");
    ck_assert(uuid_equal(log_dirs_identity(dirs)->disk_id, disk_id));
    ck_assert_int_eq(log_dirs_clean_epoch(dirs), BROKER_EPOCH);
    ck_assert(!log_dirs_may_hide_logs(dirs));
    shut_down();

    start("data/absent,data/b");
    ck_assert(!uuid_equal(log_dirs_identity(dirs)->disk_id, disk_id));
    ck_assert(subject == NULL && log_dirs_may_hide_logs(dirs) && !log_dirs_have_failed(dirs));
    struct log_store *found = NULL;
    ck_assert_int_eq(log_dirs_resolve(dirs, BYTES("data/absent"), &found), KAFKA_STORAGE_ERROR);
    ck_assert_int_eq(log_dirs_resolve(dirs, BYTES("data/a"), &found), KAFKA_LOG_DIR_NOT_FOUND);
    ck_assert_int_eq(log_dirs_resolve(dirs, BYTES("data/b/"), &found), KAFKA_NONE);
    shut_down();
    ck_assert(!try_start("data/absent,data/gone"));
    end();
}
END_TEST

START_TEST(a_folder_of_another_cluster_and_a_copied_one_are_refused)
{
    begin(1);
    struct identity identity;
    ck_assert(identity_read(log_dirs_home(dirs), &identity, &rig->err));
    shut_down();
    ck_assert(identity_format(sim_node_loop(rig->node), "data/copy", &identity, &rig->err));
    identity.key.secret[0]++;
    ck_assert(identity_format(sim_node_loop(rig->node), "data/alien", &identity, &rig->err));

    ck_assert(!try_start("data/a,data/b,data/copy"));
    ck_assert_str_eq(rig->err.message, "the data folder data/copy is a copy of data/a");
    ck_assert(!try_start("data/b,data/alien"));
    ck_assert_ptr_nonnull(strstr(rig->err.message, "another cluster"));
    start("data/a,data/b");
    ck_assert_int_eq(log_dirs_clean_epoch(dirs), BROKER_EPOCH);
    end();
}
END_TEST

START_TEST(of_a_log_in_two_folders_the_later_is_kept_though_it_is_shorter)
{
    begin(1);
    shut_down();
    start("data/b");
    subject = create(0, 3);
    model_deinit(&model);
    model_append_many(&model, rig, subject, 2, 100);
    shut_down();

    start(_i % 2 == 0 ? "data/a,data/b" : "data/b,data/a");
    ck_assert_int_eq(log_end_offset(subject), 2);
    ck_assert_int_eq(log_dirs_clean_epoch(dirs), -1);
    sim_run_for(rig->sim, 50);
    ck_assert_uint_eq(rig_count_names(rig, "a", ASIDE_SUFFIX), 1);
    ck_assert_uint_eq(rig_count_names(rig, "a", "t-0"), 0);
    end();
}
END_TEST

SUITE(log_dirs, a_new_log_goes_to_the_folder_with_room_and_the_fewest_logs,
      a_move_keeps_to_its_rate_shows_its_lag_and_can_be_called_off,
      a_move_to_a_full_folder_is_given_up, a_target_that_hangs_holds_the_log_for_a_second_at_most,
      a_move_that_cannot_fit_leaves_the_target_its_room,
      a_slow_target_is_tried_ever_more_rarely_and_then_given_up,
      a_target_whose_writes_wait_holds_no_log_unnoticed,
      a_log_needs_the_other_folder_only_until_its_move_is_decided, a_move_goes_on_after_a_restart,
      only_the_same_folders_make_a_restart_clean,
      a_folder_of_another_cluster_and_a_copied_one_are_refused)

LOOP_SUITE(log_moves, 4, a_log_moves_there_and_back_while_it_takes_appends,
           a_move_follows_a_cut_and_retention, a_move_takes_the_aborted_transactions_along,
           a_move_can_be_overtaken_at_any_moment,
           a_move_loses_nothing_to_a_fault_at_any_file_operation,
           of_a_log_in_two_folders_the_later_is_kept_though_it_is_shorter)
