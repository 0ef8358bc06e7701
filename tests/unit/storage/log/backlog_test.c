/* Readers that are behind: what is read ahead for them, and how they give way to appends. */
#include "tests/unit/storage/log/rig.h"

static struct rig *rig;
static struct log *subject;
static struct log *live;
static struct model model;
static struct model others;

/* None of the subject's batches is in the tail afterwards. */
static void begin(int32_t segment_bytes, size_t count, size_t value_size)
{
    rig = rig_open(1);
    rig->settings.topic_defaults.segment_bytes = segment_bytes;
    subject = rig_create(rig, rig_id(0, 0));
    rig_create(rig, rig_id(0, 1));
    model_append_many(&model, rig, subject, count, value_size);
    rig_shut_down(rig, 1);
    rig_start(rig);
    subject = rig_find(rig, rig_id(0, 0));
    live = rig_find(rig, rig_id(0, 1));
}

static void end(void)
{
    model_deinit(&model);
    model_deinit(&others);
    rig_close(&rig);
}

static struct log_range backlog(int64_t from, size_t max_bytes)
{
    return (struct log_range){from, log_end_offset(subject), max_bytes, .at_least_one = true,
                              .is_backlog = true};
}

static int64_t check(struct log_range range, struct log_read_result *result)
{
    ck_assert_int_eq(result->error, KAFKA_NONE);
    ck_assert_int_gt(result->next, range.from);
    ck_assert_int_le(result->next, range.to);
    ck_assert(result->records.size <= range.max_bytes || result->next == range.from + 1);
    model_check_records(&model, &result->records, range.from, result->next);
    chain_deinit(&result->records);
    return result->next;
}

/* Returns the next offset. */
static int64_t take(struct log_range range)
{
    struct log_read_result result = rig_read(rig, subject, range);
    return check(range, &result);
}

static uint64_t bytes_read(void)
{
    return sim_disk_counts(rig->node).bytes_read;
}

START_TEST(each_byte_is_read_once_whatever_the_size_of_the_batches)
{
    const size_t sizes[] = {100, 5000, 110000, 190000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        begin(1500000, 3000000 / (sizes[i] + 100), sizes[i]);
        const uint64_t before = bytes_read();
        for (int64_t from = 0; from < log_end_offset(subject);) {
            from = take(backlog(from, 300000));
            sim_run_for(rig->sim, from % 2 * 10);
        }
        ck_assert_uint_lt(bytes_read() - before, (uint64_t)log_size_bytes(subject) / 50 * 51);
        end();
    }
}
END_TEST

START_TEST(the_next_read_is_ready_when_it_is_asked_for_but_not_for_ever)
{
    begin(INT32_MAX, 100, 20000);
    int64_t next = take(backlog(0, 200000));
    sim_run_for(rig->sim, 10);
    struct log_read *read = log_read_open(subject, backlog(next, 200000), &rig->idle);
    ck_assert(log_read_result(read)->is_done);
    next = check(backlog(next, 200000), log_read_result(read));
    log_read_close(&read);

    sim_run_for(rig->sim, 1100);
    read = log_read_open(subject, backlog(next, 200000), &rig->idle);
    ck_assert(!log_read_result(read)->is_done);
    log_read_close(&read);
    end();
}
END_TEST

START_TEST(a_reader_that_asks_for_less_gets_no_more)
{
    begin(INT32_MAX, 100, 20000);
    int64_t next = take(backlog(0, 200000));
    next = take(backlog(next, 50000));
    struct log_range range = backlog(next, 50000);
    range.to = next + 1;
    take(range);
    end();
}
END_TEST

START_TEST(a_batch_past_the_limit_comes_whole_after_a_guess_has_missed_it)
{
    begin(INT32_MAX, 4, 20000);
    model_append_many(&model, rig, subject, 1, 300000);
    model_append_many(&model, rig, subject, 100, 20000);
    ck_assert_int_eq(take(backlog(0, 100000)), 4);
    ck_assert_int_eq(take(backlog(4, 100000)), 5);
    end();
}
END_TEST

START_TEST(what_was_read_ahead_does_not_outlive_a_cut)
{
    for (int64_t pause_ms = 0; pause_ms <= 10; pause_ms += 10) {
        begin(INT32_MAX, 100, 20000);
        const int64_t next = take(backlog(0, 200000));
        sim_run_for(rig->sim, pause_ms);
        log_cut(subject, next, false);
        rig_settle(rig, subject);
        model_cut(&model, next);
        model_append_many(&model, rig, subject, 200, 19000);
        take(backlog(next, 200000));
        end();
    }
}
END_TEST

START_TEST(a_bad_batch_is_reported_only_to_who_asks_for_it)
{
    begin(INT32_MAX, 100, 20000);
    rig_flip_byte(rig, "t-0/00000000000000000000.log", 9 * (int64_t)model.items[0].bytes.size + 99);
    ck_assert_int_eq(take(backlog(0, 200000)), 9);
    sim_run_for(rig->sim, 10);
    ck_assert_uint_eq(sim_count_diagnostics(rig->sim, "cannot read"), 0);
    ck_assert_int_eq(rig_read(rig, subject, backlog(9, 200000)).error, KAFKA_STORAGE_ERROR);
    end();
}
END_TEST

enum {
    CROWD_SIZE = 10
};

/* Opens a read for each reader that is not at the end, all before any is awaited. */
static void open_crowd(struct log_read **reads, struct log_range *ranges)
{
    for (size_t i = 0; i < CROWD_SIZE; i++) {
        reads[i] =
            ranges[i].from < ranges[i].to ? log_read_open(subject, ranges[i], &rig->idle) : NULL;
    }
}

START_TEST(readers_at_about_one_place_cost_the_disk_little_more_than_one)
{
    for (int64_t gap = 0; gap <= 2; gap += 2) {
        begin(3000000, 600, 20000);
        rig_shut_down(rig, 2);
        rig->settings.log_memory_bytes = 4 * MIB; /* Those with lower limits fall back. */
        rig_start(rig);
        subject = rig_find(rig, rig_id(0, 0));
        struct log_range ranges[CROWD_SIZE];
        for (size_t i = 0; i < CROWD_SIZE; i++) {
            ranges[i] = backlog(gap * (int64_t)i, 200000 - 10000 * (size_t)gap * (i % 3));
        }
        const uint64_t before = bytes_read();
        for (bool is_behind = true; is_behind;) {
            is_behind = false;
            struct log_read *reads[CROWD_SIZE];
            open_crowd(reads, ranges);
            for (size_t i = 0; i < CROWD_SIZE; i++) {
                if (reads[i] != NULL) {
                    struct log_read_result result = rig_await(rig, reads[i]);
                    ranges[i].from = check(ranges[i], &result);
                    is_behind = true;
                }
            }
        }
        ck_assert_uint_lt(bytes_read() - before,
                          (uint64_t)log_size_bytes(subject) * (gap == 0 ? 11 : 15) / 10);
        end();
    }
}
END_TEST

/* Two readers read the first batches, which are kept from then on. */
static void read_in_company(void)
{
    for (int i = 0; i < 2; i++) {
        take(backlog(0, 200000));
    }
}

static bool is_in_memory(struct log_range range)
{
    struct log_read *read = log_read_open(subject, range, &rig->idle);
    const bool is_done = log_read_result(read)->is_done;
    if (is_done) {
        check(range, log_read_result(read));
    }
    log_read_close(&read);
    return is_done;
}

START_TEST(what_is_kept_for_others_obeys_their_limits_and_is_soon_dropped)
{
    begin(INT32_MAX, 100, 20000);
    read_in_company();
    ck_assert(is_in_memory(backlog(3, 50000)));
    ck_assert(is_in_memory(backlog(3, 1)));
    struct log_range range = backlog(3, 200000);
    range.to = 5;
    ck_assert(is_in_memory(range));
    sim_run_for(rig->sim, 1100);
    ck_assert(!is_in_memory(range));
    end();
}
END_TEST

START_TEST(what_is_kept_for_others_does_not_outlive_a_cut)
{
    begin(INT32_MAX, 100, 20000);
    read_in_company();
    log_cut(subject, 2, false);
    rig_settle(rig, subject);
    model_cut(&model, 2);
    model_append_many(&model, rig, subject, 200, 19000);
    take(backlog(0, 200000));
    end();
}
END_TEST

START_TEST(those_who_wait_for_a_read_are_answered_if_its_reader_leaves_or_it_is_overtaken)
{
    for (int is_cut = 0; is_cut <= 1; is_cut++) {
        begin(INT32_MAX, 100, 20000);
        struct log_range ranges[CROWD_SIZE];
        for (size_t i = 0; i < CROWD_SIZE; i++) {
            ranges[i] = backlog(0, 200000);
        }
        struct log_read *reads[CROWD_SIZE];
        open_crowd(reads, ranges);
        log_read_close(&reads[0]);
        log_read_close(&reads[1]);
        if (is_cut) {
            log_cut(subject, 2, false);
        }
        for (size_t i = 2; i < CROWD_SIZE; i++) {
            struct log_read_result result = rig_await(rig, reads[i]);
            if (is_cut) {
                ck_assert_int_eq(result.error, KAFKA_OFFSET_OUT_OF_RANGE);
            } else {
                check(ranges[i], &result);
            }
        }
        end();
    }
}
END_TEST

/* What the slowest of three readers gets in 300 ms, beside an append each millisecond. */
static int64_t read_beside(struct log *const *grown, size_t value_size, bool is_backlog)
{
    begin(INT32_MAX, 450, 100000);
    struct log_read *reads[3] = {0};
    int64_t offsets[3] = {0, 150, 300}; /* Too far apart to share their reads. */
    for (int ms = 0; ms < 300; ms++) {
        if (value_size > 0) {
            model_append(*grown == live ? &others : &model, rig, *grown,
                         (struct batch_shape){.value_size = value_size});
        }
        sim_run_for(rig->sim, 1);
        for (size_t i = 0; i < COUNT_OF(reads); i++) {
            struct log_range range = backlog(offsets[i], MIB);
            range.to = 150 * ((int64_t)i + 1);
            range.is_backlog = is_backlog;
            if (reads[i] != NULL && log_read_result(reads[i])->is_done) {
                offsets[i] = check(range, log_read_result(reads[i]));
                log_read_close(&reads[i]);
            } else if (reads[i] == NULL && offsets[i] < range.to) {
                reads[i] = log_read_open(subject, range, &rig->idle);
            }
        }
    }
    for (size_t i = 0; i < COUNT_OF(reads); i++) {
        log_read_close(&reads[i]);
    }
    end();
    return MIN(offsets[0], MIN(offsets[1] - 150, offsets[2] - 300)) * 100000;
}

START_TEST(readers_share_the_rate_while_appends_come_and_each_outruns_its_log)
{
    const int64_t share = 16 * MIB * 3 / 10 / 3;
    const int64_t paced = read_beside(&live, 20000, true);
    ck_assert_int_gt(paced, share / 2);
    ck_assert_int_lt(paced, share * 3 / 2);
    ck_assert_int_gt(read_beside(&subject, 20000, true), (int64_t)300 * 20000);
    ck_assert_int_eq(read_beside(&live, 0, true), 15000000);
    ck_assert_int_eq(read_beside(&live, 100, false), 15000000);
}
END_TEST

START_TEST(reads_that_are_closed_while_they_wait_cost_nothing)
{
    begin(INT32_MAX, 100, 20000);
    model_append_many(&others, rig, live, 1, 100);
    const uint64_t before = bytes_read();
    for (int i = 0; i < 50; i++) {
        struct log_read *read = log_read_open(subject, backlog(0, 200000), &rig->idle);
        log_read_close(&read);
    }
    sim_run_for(rig->sim, 500);
    ck_assert_uint_lt(bytes_read() - before, 300000);
    end();
}
END_TEST

SUITE(log_backlog, reads_that_are_closed_while_they_wait_cost_nothing,
      each_byte_is_read_once_whatever_the_size_of_the_batches,
      the_next_read_is_ready_when_it_is_asked_for_but_not_for_ever,
      a_reader_that_asks_for_less_gets_no_more,
      a_batch_past_the_limit_comes_whole_after_a_guess_has_missed_it,
      what_was_read_ahead_does_not_outlive_a_cut, a_bad_batch_is_reported_only_to_who_asks_for_it,
      readers_at_about_one_place_cost_the_disk_little_more_than_one,
      what_is_kept_for_others_obeys_their_limits_and_is_soon_dropped,
      what_is_kept_for_others_does_not_outlive_a_cut,
      those_who_wait_for_a_read_are_answered_if_its_reader_leaves_or_it_is_overtaken,
      readers_share_the_rate_while_appends_come_and_each_outruns_its_log)
