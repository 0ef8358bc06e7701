/* What a log knows of transactions. */
#include <errno.h>

#include "protocol/batch_layout.h"
#include "storage/log/aborts.h"
#include "storage/log/endings.h"
#include "storage/log/salvage.h"
#include "tests/unit/storage/log/rig.h"

enum {
    ANN = 1,
    BOB = 2,
    MANY = 3 * ABORTS_KEPT,
};

#define FIRST_SEGMENT "t-0/00000000000000000000.log"
#define FIRST_ABORTS "t-0/00000000000000000001" ABORTS_SUFFIX

static struct rig *rig;
static struct log *subject;
static struct model model;
static struct aborted_transactions found;

static void begin(void)
{
    rig = rig_open(1);
    subject = rig_create(rig, rig_id(0, 0));
}

static void end(void)
{
    ARRAY_DEINIT(found);
    model_deinit(&model);
    rig_close(&rig);
}

static void start(void)
{
    rig_start(rig);
    subject = rig_find(rig, rig_id(0, 0));
}

static void restart(void)
{
    rig_shut_down(rig, 1);
    start();
}

static void send(int64_t id, int16_t epoch, int32_t sequence)
{
    const struct producer_stamp producer = {id, epoch, sequence};
    model_append(&model, rig, subject,
                 (struct batch_shape){.producer = &producer, .is_transactional = true});
}

static void mark(struct marker marker)
{
    model_append_marker(&model, subject, marker);
}

static void commit_all(void)
{
    rig_settle(rig, subject);
    log_set_high_watermark(subject, log_end_offset(subject));
    sim_run_for(rig->sim, 100);
}

static void cut(int64_t offset)
{
    log_cut(subject, offset, false);
    rig_settle(rig, subject);
    model_cut(&model, log_end_offset(subject));
}

static struct producer_standing standing(int64_t id)
{
    return producers_find(log_producers(subject), id);
}

static struct sequence_verdict judge(int16_t epoch, int32_t sequence, bool is_transactional)
{
    return log_check_sequence(subject,
                              &(struct batch_header){.end_offset = 1,
                                                     .producer_id = ANN,
                                                     .producer_epoch = epoch,
                                                     .base_sequence = sequence,
                                                     .is_transactional = is_transactional});
}

static size_t count_aborts(int64_t from, int64_t to)
{
    ck_assert_int_eq(rig_find_aborts(rig, subject, from, to, &found), KAFKA_NONE);
    return found.count;
}

static size_t count_files(void)
{
    return rig_count_names(rig, "t-0", ABORTS_SUFFIX);
}

START_TEST(a_transaction_holds_the_stable_offset_until_its_marker_is_committed)
{
    begin();
    model_append_many(&model, rig, subject, 1, 10);
    send(ANN, 0, 0);
    send(BOB, 0, 0);
    mark((struct marker){ANN, .is_commit = true});
    mark((struct marker){BOB, .is_commit = false});
    const int64_t stable[] = {0, 1, 1, 1, 2, 5};
    for (int64_t watermark = 0; watermark <= 5; watermark++) {
        log_set_high_watermark(subject, watermark);
        restart();
        ck_assert_int_eq(log_stable_offset(subject), stable[watermark]);
    }
    ck_assert_uint_eq(count_aborts(0, 2), 0);
    ck_assert_uint_eq(count_aborts(4, 5), 1);
    ck_assert_int_eq(found.items[0].producer_id, BOB);
    ck_assert_int_eq(found.items[0].first_offset, 2);
    end();
}
END_TEST

START_TEST(a_marker_may_raise_the_epoch_and_then_the_sequence_starts_anew)
{
    begin();
    send(ANN, 3, 0);
    ck_assert_int_eq(judge(3, 1, false).error, KAFKA_INVALID_TXN_STATE);
    mark((struct marker){ANN, 3, .timestamp_ms = 10});
    ck_assert(judge(3, 0, true).is_duplicate);
    ck_assert_int_eq(judge(3, 1, false).error, KAFKA_NONE);

    mark((struct marker){ANN, 4, .timestamp_ms = 11});
    ck_assert_int_eq(standing(ANN).last_sequence, -1);
    ck_assert_int_eq(judge(3, 0, true).error, KAFKA_INVALID_PRODUCER_EPOCH);
    ck_assert_int_eq(judge(4, 1, true).error, KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER);
    ck_assert(judge(4, 0, true).error == KAFKA_NONE && !judge(4, 0, true).is_duplicate);

    /* A coordinator's batches have no sequence. */
    send(ANN, 4, -1);
    ck_assert(judge(4, -1, true).error == KAFKA_NONE && !judge(4, -1, true).is_duplicate);
    ck_assert_int_eq(judge(3, -1, true).error, KAFKA_INVALID_PRODUCER_EPOCH);
    ck_assert_int_eq(standing(ANN).transaction_offset, 3);
    end();
}
END_TEST

static struct marker_verdict judge_marker(int16_t epoch, int32_t coordinator_epoch, int64_t time_ms)
{
    return log_check_marker(subject,
                            &(struct marker){ANN, epoch, coordinator_epoch, time_ms, true});
}

START_TEST(a_cut_reopens_a_transaction_and_brings_back_the_marker_before)
{
    begin();
    ck_assert(!judge_marker(0, 0, -1).is_repeat);
    send(ANN, 2, 0);
    mark((struct marker){ANN, 2, 5, 100, true});
    for (int32_t sequence = 1; sequence <= 12; sequence++) {
        send(ANN, 2, sequence);
    }
    /* From memory, and then by a rescan. */
    for (int is_committed = 0; is_committed <= 1; is_committed++) {
        mark((struct marker){ANN, 3, 6, 200, false});
        if (is_committed) {
            commit_all();
        }
        restart();
        ck_assert_int_eq(judge_marker(2, 6, 300).error, KAFKA_INVALID_PRODUCER_EPOCH);
        ck_assert_int_eq(judge_marker(3, 5, 300).error, KAFKA_TRANSACTION_COORDINATOR_FENCED);

        cut(3);
        ck_assert_int_eq(standing(ANN).transaction_offset, 2);
        ck_assert_int_eq(standing(ANN).epoch, 2);
        ck_assert(standing(ANN).has_committed);
        ck_assert(judge_marker(2, 5, 100).is_repeat);
        ck_assert_int_eq(judge_marker(2, 5, 100).end_offset, 2);
        ck_assert(!judge_marker(2, 5, 101).is_repeat);
        ck_assert_int_eq(judge(2, 2, true).error, KAFKA_NONE);
        ck_assert_uint_eq(count_aborts(0, 3), 0);
    }
    ck_assert_int_eq(log_stable_offset(subject), 2);
    cut(2);
    ck_assert_uint_eq(log_open_transaction_count(subject), 0);
    end();
}
END_TEST

START_TEST(a_rescan_that_meets_a_bad_batch_ends_the_log_there)
{
    begin();
    rig->settings.topic_defaults.index_interval_bytes = 0;
    restart();
    model_abort_many(&model, rig, subject, ANN, 10);
    commit_all();
    restart();
    const size_t pair_size = model.items[0].header.size + MARKER_SIZE;
    rig_flip_byte(rig, FIRST_SEGMENT, (int64_t)(3 * pair_size - 1));
    cut(15);
    ck_assert_int_eq(log_end_offset(subject), 5);
    ck_assert(log_is_damaged(subject));
    ck_assert_uint_eq(rig_count_names(rig, NULL, ASIDE_SUFFIX), 1);
    ck_assert_int_eq(log_stable_offset(subject), 4);
    ck_assert_uint_eq(count_aborts(0, 4), 2);
    end();
}
END_TEST

START_TEST(a_control_batch_that_is_no_marker_changes_nothing)
{
    begin();
    send(ANN, 0, 0);
    uint8_t *data = memory_alloc(MARKER_SIZE);
    marker_make(&(struct marker){ANN, .producer_epoch = 9}, data);
    data[BATCH_HEADER_SIZE] = 0x7e; /* The record is longer than the batch. */
    model_append_built(&model, subject, batch_seal(data, MARKER_SIZE), 0);
    commit_all();
    rig_stop(rig, sim_crash);
    start();
    ck_assert_int_eq(log_end_offset(subject), 2);
    ck_assert_int_eq(standing(ANN).transaction_offset, 0);
    ck_assert_int_eq(standing(ANN).epoch, 0);
    end();
}
END_TEST

START_TEST(a_producer_is_kept_while_its_transaction_is_open)
{
    begin();
    send(ANN, 0, 0);
    mark((struct marker){.producer_id = BOB});
    for (int64_t id = 100; id <= 100 + PRODUCERS_MAX; id++) {
        const struct producer_stamp plain = {.id = id};
        model_append(&model, rig, subject, (struct batch_shape){.producer = &plain});
    }
    ck_assert_int_eq(standing(100).epoch, -1);
    ck_assert_int_eq(standing(BOB).epoch, 0);
    for (int64_t id = 100000; id < 100000 + PRODUCERS_MAX; id++) {
        mark((struct marker){.producer_id = id});
    }
    ck_assert_int_eq(standing(BOB).epoch, -1);
    ck_assert_uint_gt(log_producers(subject)->forgotten_marker_count, 0);
    ck_assert_int_eq(standing(100 + PRODUCERS_MAX).epoch, 0);

    sim_shift_wall_clock(rig->node, rig->settings.producer_id_expiration_ms + 1);
    sim_run_for(rig->sim, 1100);
    ck_assert_uint_eq(log_producers(subject)->by_id.count, 1);
    ck_assert_int_eq(standing(ANN).transaction_offset, 0);
    end();
}
END_TEST

START_TEST(too_many_uncommitted_markers_hold_the_stable_offset_longer)
{
    begin();
    send(BOB, 0, 0);
    model_abort_many(&model, rig, subject, ANN, 1);
    mark((struct marker){.producer_id = BOB});
    model_abort_many(&model, rig, subject, ANN, ENDINGS_MAX);
    log_set_high_watermark(subject, 3);
    restart();
    ck_assert_int_eq(log_stable_offset(subject), 0);
    log_set_high_watermark(subject, ENDINGS_MAX + 1);
    ck_assert_int_eq(log_stable_offset(subject), ENDINGS_MAX);
    cut(3);
    ck_assert_int_eq(standing(BOB).transaction_offset, 0);
    end();
}
END_TEST

START_TEST(markers_that_are_settled_early_hold_a_transaction_that_began_among_them)
{
    begin();
    mark((struct marker){.producer_id = BOB});
    send(BOB, 0, 0);
    model_abort_many(&model, rig, subject, ANN, ENDINGS_MAX);
    log_set_high_watermark(subject, 4);
    ck_assert_int_le(log_stable_offset(subject), 1);
    end();
}
END_TEST

START_TEST(a_marker_alone_says_nothing_of_the_sequence)
{
    begin();
    mark((struct marker){ANN, 3, .is_commit = true});
    restart();
    ck_assert(judge(3, 500, true).is_new_producer);
    ck_assert_int_eq(judge(2, 500, true).error, KAFKA_INVALID_PRODUCER_EPOCH);
    send(ANN, 3, 500);
    ck_assert_int_eq(judge(3, 502, true).error, KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER);
    end();
}
END_TEST

START_TEST(aborts_leave_the_checkpoint_for_files_that_go_with_their_segments)
{
    begin();
    rig->settings.topic_defaults.segment_bytes = 100000;
    restart();
    send(BOB, 0, 0);
    model_abort_many(&model, rig, subject, ANN, ABORTS_PER_FILE + MANY);
    mark((struct marker){.producer_id = BOB});
    commit_all();
    restart();
    const int64_t end_offset = log_end_offset(subject);
    ck_assert_uint_eq(count_files(), 2);
    ck_assert_int_lt(rig_file_size(rig, "checkpoint"), 10000);
    ck_assert_uint_eq(count_aborts(0, end_offset), ABORTS_PER_FILE + MANY + 1);
    ck_assert_uint_eq(count_aborts(2, 4), 3);

    rig_shut_down(rig, 1);
    rig_remove(rig, "checkpoint");
    rig_remove(rig, "t-0/00000000000000000002" ABORTS_SUFFIX);
    start();
    ck_assert_uint_eq(count_files(), 2);
    commit_all();
    ck_assert_uint_eq(count_aborts(0, end_offset), ABORTS_PER_FILE + MANY + 1);

    /* A reader near the end needs no file. */
    const struct abort_range last = {end_offset - (int64_t)ABORTS_KEPT, end_offset, 0};
    struct log_aborts *search = log_aborts_open(subject, last, &rig->idle);
    ck_assert(log_aborts_result(search)->is_done);
    log_aborts_close(&search);

    log_delete_before(subject, end_offset - 2);
    sim_run_for(rig->sim, 3000);
    ck_assert_uint_lt(count_files(), 2);
    ck_assert_uint_eq(count_aborts(end_offset - 2, end_offset), 2);

    /* These records were read before their segment went. */
    search = log_aborts_open(subject, (struct abort_range){0, 10, 0}, &rig->idle);
    ck_assert_int_eq(log_aborts_result(search)->error, KAFKA_OFFSET_OUT_OF_RANGE);
    log_aborts_close(&search);
    end();
}
END_TEST

START_TEST(a_damaged_or_missing_file_is_rebuilt_while_the_log_serves)
{
    begin();
    model_abort_many(&model, rig, subject, ANN, MANY);
    commit_all();
    for (size_t round = 0; round < 2; round++) {
        if (round == 0) {
            rig_flip_byte(rig, FIRST_ABORTS, 100);
        } else {
            rig_remove(rig, FIRST_ABORTS);
        }
        ck_assert_int_eq(rig_find_aborts(rig, subject, 0, 10, &found), KAFKA_STORAGE_ERROR);
        model_abort_many(&model, rig, subject, ANN, MANY);
        commit_all();
        sim_run_for(rig->sim, 3000);
        ck_assert_uint_eq(count_aborts(0, log_end_offset(subject)), (round + 2) * MANY);
    }
    ck_assert_uint_eq(sim_count_diagnostics(rig->sim, "are known again"), 2);
    end();
}
END_TEST

static bool has_logged(void *text)
{
    return sim_count_diagnostics(rig->sim, text) > 0;
}

static void begin_with_filed_aborts(void)
{
    begin();
    rig->settings.topic_defaults.segment_bytes = 20000;
    restart();
    model_abort_many(&model, rig, subject, ANN, MANY);
    commit_all();
}

static void provoke_rebuilding(void)
{
    rig_flip_byte(rig, FIRST_ABORTS, 100);
    ck_assert_int_eq(rig_find_aborts(rig, subject, 0, 10, &found), KAFKA_STORAGE_ERROR);
    ck_assert(sim_run_until(rig->sim, has_logged, "to rebuild it", 1000));
}

static void turn_compaction_on(void)
{
    rig->settings.topic_defaults.cleanup_policy = CLEANUP_COMPACT;
    log_configure(subject, &rig->settings.topic_defaults);
    sim_run_for(rig->sim, 1000);
}

static void end_rebuilt_and_compacted(void)
{
    sim_release_lanes(rig->node);
    ck_assert(sim_run_until(rig->sim, has_logged, "is cleaned", 5000));
    ck_assert(has_logged("are known again") && !has_logged("cannot compact"));
    end();
}

START_TEST(compaction_waits_while_files_of_aborts_are_rebuilt)
{
    begin_with_filed_aborts();
    provoke_rebuilding();
    sim_hang_lanes(rig->node, "log-aborts");
    turn_compaction_on();
    ck_assert(!has_logged("cannot compact") && !has_logged("is cleaned"));
    end_rebuilt_and_compacted();
}
END_TEST

START_TEST(rebuilding_waits_until_a_pass_has_stopped)
{
    begin_with_filed_aborts();
    sim_hang_lanes(rig->node, "log-clean");
    turn_compaction_on();
    provoke_rebuilding();
    sim_run_for(rig->sim, 1000);
    ck_assert(!has_logged("are known again"));
    end_rebuilt_and_compacted();
}
END_TEST

static bool has_purged(void *context)
{
    return log_aborts_floor(context) > 0;
}

START_TEST(a_marker_that_is_compacted_away_before_the_next_checkpoint_still_counts)
{
    begin();
    struct topic_settings *settings = &rig->settings.topic_defaults;
    settings->cleanup_policy = CLEANUP_COMPACT;
    settings->segment_bytes = 1000;
    settings->delete_retention_ms = 0;
    log_configure(subject, settings);
    send(ANN, 0, 0);
    model_append_many(&model, rig, subject, 2, 800);
    restart();

    /* The second marker is the one to be remembered, which frees the first. */
    mark((struct marker){ANN, .timestamp_ms = 1});
    model_append_many(&model, rig, subject, 2, 900);
    mark((struct marker){ANN, .timestamp_ms = 2});
    model_append_many(&model, rig, subject, 2, 900);
    commit_all();
    ck_assert(sim_run_until(rig->sim, has_purged, subject, 600));
    sim_run_for(rig->sim, 50);
    rig_stop(rig, sim_crash);
    start();
    ck_assert_int_eq(log_end_offset(subject), 9);
    ck_assert_uint_eq(count_aborts(0, 9), 0);
    end();
}
END_TEST

START_TEST(a_filing_that_fails_loses_nothing)
{
    begin();
    for (uint64_t operation = 1; operation <= 4; operation++) {
        model_abort_many(&model, rig, subject, ANN, MANY);
        rig_settle(rig, subject);
        sim_run_for(rig->sim, 1500);
        sim_fail_at(rig->node, operation, ENOSPC);
        commit_all();
        sim_run_for(rig->sim, 1500);
        ck_assert_uint_eq(count_aborts(0, log_end_offset(subject)), operation * MANY);
    }
    ck_assert_uint_gt(sim_count_diagnostics(rig->sim, "have to wait"), 0);
    ck_assert_int_eq(rig_file_size(rig, FIRST_ABORTS), (int64_t)(4 * MANY - ABORTS_KEPT) * 24);
    end();
}
END_TEST

START_TEST(a_search_may_be_closed_early_or_outlive_its_log)
{
    begin();
    model_abort_many(&model, rig, subject, ANN, MANY);
    commit_all();
    const struct abort_range range = {0, 10, 0};
    struct log_aborts *closed = log_aborts_open(subject, range, &rig->idle);
    struct log_aborts *search = log_aborts_open(subject, range, &rig->idle);
    log_aborts_close(&closed);
    sim_hang_lanes(rig->node, "log-read");
    log_store_remove(rig->store, rig_id(0, 0), LOG_PURGE);
    sim_run_for(rig->sim, 100);
    sim_release_lanes(rig->node);
    sim_run_for(rig->sim, 100);
    ck_assert_int_eq(log_aborts_result(search)->error, KAFKA_OFFSET_OUT_OF_RANGE);
    log_aborts_close(&search);
    end();
}
END_TEST

START_TEST(a_marker_syncs_a_relaxed_log_also_where_syncs_are_deferred)
{
    begin();
    rig->settings.topic_defaults.durability = DURABILITY_RELAXED;
    restart();
    log_defer_syncs(subject, true);
    model_append_many(&model, rig, subject, 3, 100);
    mark((struct marker){.producer_id = ANN});
    rig_settle(rig, subject);
    rig_stop(rig, sim_power_cut);
    start();
    ck_assert_int_eq(log_end_offset(subject), 4);
    end();
}
END_TEST

/* A bit for each offset that the file's aborted transactions hold. */
static unsigned find_aborted_offsets(const struct aside_files *files, size_t index)
{
    unsigned offsets = 0;
    found.count = 0;
    salvage_find_aborted(rig->dir, files, &files->items[index], &found);
    EACH (batch, model) {
        if (!batch->header.is_control && aborted_contain(&found, &batch->header)) {
            offsets |= 1U << batch->header.base_offset;
        }
    }
    return offsets;
}

START_TEST(salvage_takes_for_aborted_only_what_a_marker_shows_to_be)
{
    begin();
    rig->settings.topic_defaults.segment_bytes = 1000;
    restart();
    send(BOB, 0, 0);
    send(ANN, 0, 0);
    mark((struct marker){ANN, .is_commit = true});
    send(ANN, 0, 1);
    mark((struct marker){ANN, .is_commit = false});
    send(ANN, 0, 2);
    model_append_many(&model, rig, subject, 1, 800);
    mark((struct marker){BOB, .is_commit = false});
    rig_settle(rig, subject);
    log_cut(subject, 0, true);
    rig_settle(rig, subject);

    struct aside_files files;
    ck_assert(salvage_list(rig->dir, &files, &rig->err));
    ck_assert_uint_eq(files.count, 2);
    ck_assert_uint_eq(find_aborted_offsets(&files, 0), 1U << 0 | 1U << 3);
    ck_assert_uint_eq(find_aborted_offsets(&files, 1), 0);

    /* The loss of a commit must not hand its records to the next abort. */
    rig_flip_byte(rig, files.items[0].path.data,
                  (int64_t)(2 * model.items[0].header.size + MARKER_SIZE - 1));
    ck_assert_uint_eq(find_aborted_offsets(&files, 0), 1U << 3);
    aside_files_deinit(&files);
    end();
}
END_TEST

SUITE(log_transaction, a_transaction_holds_the_stable_offset_until_its_marker_is_committed,
      a_marker_may_raise_the_epoch_and_then_the_sequence_starts_anew,
      a_cut_reopens_a_transaction_and_brings_back_the_marker_before,
      a_rescan_that_meets_a_bad_batch_ends_the_log_there,
      a_control_batch_that_is_no_marker_changes_nothing,
      a_producer_is_kept_while_its_transaction_is_open,
      too_many_uncommitted_markers_hold_the_stable_offset_longer,
      markers_that_are_settled_early_hold_a_transaction_that_began_among_them,
      a_marker_alone_says_nothing_of_the_sequence,
      aborts_leave_the_checkpoint_for_files_that_go_with_their_segments,
      a_damaged_or_missing_file_is_rebuilt_while_the_log_serves,
      compaction_waits_while_files_of_aborts_are_rebuilt, rebuilding_waits_until_a_pass_has_stopped,
      a_marker_that_is_compacted_away_before_the_next_checkpoint_still_counts,
      a_filing_that_fails_loses_nothing, a_search_may_be_closed_early_or_outlive_its_log,
      a_marker_syncs_a_relaxed_log_also_where_syncs_are_deferred,
      salvage_takes_for_aborted_only_what_a_marker_shows_to_be)
