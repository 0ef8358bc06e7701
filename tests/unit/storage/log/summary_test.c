/* Leader epochs and producers, as the log derives them from its batches. */
#include "storage/log/producers.h"
#include "tests/unit/storage/log/rig.h"

enum {
    PRODUCER = 77
};

static struct rig *rig;
static struct log *subject;
static struct model model;

static void begin(void)
{
    rig = rig_open(1);
    subject = rig_create(rig, rig_id(0, 0));
}

static void restart(void)
{
    rig_settle(rig, subject);
    rig_stop(rig, sim_power_cut);
    rig_start(rig);
    subject = rig_find(rig, rig_id(0, 0));
}

static void cut(int64_t offset)
{
    log_cut(subject, offset, false);
    rig_settle(rig, subject);
}

static void end(void)
{
    model_deinit(&model);
    rig_close(&rig);
}

/* Every batch here has two records. */
static void produce(int16_t epoch, int32_t sequence)
{
    const struct producer_stamp producer = {PRODUCER, epoch, sequence};
    model_append(&model, rig, subject,
                 (struct batch_shape){.extra_records = 1, .producer = &producer});
}

static struct sequence_verdict judge(int16_t epoch, int32_t sequence)
{
    return log_check_sequence(subject, &(struct batch_header){.end_offset = 2,
                                                              .record_count = 2,
                                                              .producer_id = PRODUCER,
                                                              .producer_epoch = epoch,
                                                              .base_sequence = sequence});
}

static bool is_next(int16_t epoch, int32_t sequence)
{
    const struct sequence_verdict verdict = judge(epoch, sequence);
    return verdict.error == KAFKA_NONE && !verdict.is_duplicate && !verdict.is_new_producer;
}

START_TEST(the_last_five_batches_are_duplicates_before_and_after_a_restart)
{
    begin();
    ck_assert(judge(0, 40).is_new_producer);
    for (int32_t i = 0; i < 12; i++) {
        produce(0, 100 + 2 * i);
    }
    /* Live, then from the journal, and then from the checkpoint. */
    for (int life = 0; life < 3; life++, restart()) {
        ck_assert(is_next(0, 124));
        ck_assert(judge(0, 114).is_duplicate);
        ck_assert_int_eq(judge(0, 114).base_offset, 14);
        ck_assert_int_eq(judge(0, 114).end_offset, 16);
        ck_assert_int_eq(judge(0, 112).error, KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER);
        ck_assert_int_eq(judge(0, 115).error, KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER);
        ck_assert_int_eq(judge(0, 126).error, KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER);
    }
    end();
}
END_TEST

START_TEST(a_new_producer_epoch_starts_at_zero_and_fences_the_old)
{
    begin();
    produce(3, 0);
    produce(3, 2);
    ck_assert_int_eq(judge(4, 4).error, KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER);
    ck_assert(is_next(4, 0));
    produce(4, 0);
    ck_assert(is_next(4, 2));
    ck_assert_int_eq(judge(3, 4).error, KAFKA_INVALID_PRODUCER_EPOCH);

    cut(4);
    ck_assert(is_next(3, 4));
    end();
}
END_TEST

START_TEST(sequences_wrap)
{
    begin();
    produce(0, INT32_MAX);
    ck_assert(is_next(0, 1));
    end();
}
END_TEST

START_TEST(a_cut_of_all_that_is_in_flight_restores_the_window_before_it)
{
    begin();
    for (int32_t i = 0; i < 12; i++) {
        produce(0, 2 * i);
    }
    cut(15);
    for (int life = 0; life < 2; life++, restart()) {
        ck_assert_int_eq(log_end_offset(subject), 14);
        ck_assert(is_next(0, 14));
        ck_assert(judge(0, 4).is_duplicate);
        ck_assert_int_eq(judge(0, 16).error, KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER);
    }
    log_reset(subject, 100);
    rig_settle(rig, subject);
    ck_assert(judge(0, 14).is_new_producer);
    end();
}
END_TEST

START_TEST(a_silent_producer_is_forgotten)
{
    begin();
    produce(0, 0);
    sim_run_for(rig->sim, 1100);
    ck_assert(is_next(0, 2));
    sim_shift_wall_clock(rig->node, rig->settings.producer_id_expiration_ms);
    model_append_many(&model, rig, subject, 1, 10);
    sim_run_for(rig->sim, 1100);
    ck_assert(judge(0, 2).is_new_producer);
    end();
}
END_TEST

START_TEST(past_the_limit_the_longest_silent_producer_is_forgotten)
{
    begin();
    produce(0, 0);
    for (int64_t id = 1; id <= PRODUCERS_MAX; id++) {
        const struct producer_stamp other = {.id = PRODUCER + id};
        model_append(&model, rig, subject, (struct batch_shape){.producer = &other});
        if (id == PRODUCERS_MAX / 2) {
            produce(0, 2);
            restart();
            restart();
        }
    }
    ck_assert(is_next(0, 4));
    for (int64_t id = 1; id <= PRODUCERS_MAX; id += PRODUCERS_MAX / 4) {
        const struct batch_header batch = {.producer_id = PRODUCER + id};
        ck_assert_int_eq(log_check_sequence(subject, &batch).is_new_producer, id == 1);
    }
    end();
}
END_TEST

static void check_epoch_end(int32_t asked, int32_t epoch, int64_t end_offset)
{
    ck_assert_int_eq(log_epoch_end(subject, asked).epoch, epoch);
    ck_assert_int_eq(log_epoch_end(subject, asked).end_offset, end_offset);
}

START_TEST(an_epoch_ends_where_the_next_starts)
{
    begin();
    log_reset(subject, 10);
    rig_settle(rig, subject);
    check_epoch_end(5, -1, 10);
    const int32_t epochs[] = {2, 2, 5, 5, 6};
    for (size_t i = 0; i < COUNT_OF(epochs); i++) {
        model_append(&model, rig, subject, (struct batch_shape){.leader_epoch = epochs[i]});
    }
    check_epoch_end(1, -1, 10);
    check_epoch_end(4, 2, 12);
    check_epoch_end(5, 5, 14);
    check_epoch_end(9, 6, 15);
    ck_assert_int_eq(log_epoch_at(subject, 9), -1);
    ck_assert_int_eq(log_epoch_at(subject, 12), 5);

    cut(12);
    check_epoch_end(9, 2, 12);
    cut(3);
    ck_assert_int_eq(log_start_offset(subject), 3);
    ck_assert_int_eq(log_last_epoch(subject), -1);
    end();
}
END_TEST

SUITE(log_summary, the_last_five_batches_are_duplicates_before_and_after_a_restart,
      a_new_producer_epoch_starts_at_zero_and_fences_the_old, sequences_wrap,
      a_cut_of_all_that_is_in_flight_restores_the_window_before_it, a_silent_producer_is_forgotten,
      past_the_limit_the_longest_silent_producer_is_forgotten, an_epoch_ends_where_the_next_starts)
