/* Whose timestamps records bear, and the bounds on a producer's. */
#include "tests/sim/api/config_asks.h"

#define MINUTE_MS ((int64_t)60000)

static int64_t wall_ms(struct ask ask)
{
    return loop_wall_ms(sim_node_loop(drill_machine(ask.broker)));
}

/* The timestamp is in the middle of a batch whose other records bear the broker's time. */
static enum kafka_error produce_at(struct ask ask, enum codec codec, int64_t timestamp_ms)
{
    const int64_t now_ms = wall_ms(ask);
    const struct int64_array times_ms = ITEMS(int64_t, now_ms, timestamp_ms, now_ms);
    return ask_produce(ask, batch_at_times(ask.drill, codec, times_ms))->error_code;
}

START_TEST(by_default_a_record_may_be_an_hour_ahead_and_of_any_age)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    const int64_t now_ms = wall_ms(orders);
    ck_assert_error(produce_at(orders, CODEC_NONE, now_ms + 61 * MINUTE_MS), INVALID_TIMESTAMP);
    ck_assert_error(produce_at(orders, CODEC_LZ4, now_ms + 61 * MINUTE_MS), INVALID_TIMESTAMP);
    ck_assert_error(produce_at(orders, CODEC_NONE, INT64_MAX), INVALID_TIMESTAMP);
    ck_assert_int_eq(ask_end_offset(orders), 0);
    ck_assert_error(produce_at(orders, CODEC_NONE, now_ms + 60 * MINUTE_MS), NONE);
    ck_assert_error(produce_at(orders, CODEC_NONE, 0), NONE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_topic_sets_its_own_bounds_and_a_record_without_a_time_passes_them)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(
        drill, "orders",
        "message.timestamp.before.max.ms=600000 message.timestamp.after.max.ms=7200000");
    const int64_t now_ms = wall_ms(orders);
    ck_assert_error(produce_at(orders, CODEC_NONE, now_ms - 11 * MINUTE_MS), INVALID_TIMESTAMP);
    ck_assert_error(produce_at(orders, CODEC_GZIP, now_ms - 11 * MINUTE_MS), INVALID_TIMESTAMP);
    ck_assert_error(produce_at(orders, CODEC_NONE, -2), INVALID_TIMESTAMP);
    ck_assert_error(produce_at(orders, CODEC_GZIP, now_ms - 9 * MINUTE_MS), NONE);
    ck_assert_error(produce_at(orders, CODEC_NONE, now_ms + 119 * MINUTE_MS), NONE);
    ck_assert_error(produce_at(orders, CODEC_NONE, NO_TIMESTAMP), NONE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_follower_with_a_wrong_clock_still_points_to_the_leader)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 2});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2");
    sim_shift_wall_clock(drill_machine(drill_broker(drill, 2)), -120 * MINUTE_MS);
    ck_assert_error(produce_at(ask_broker(orders, 2), CODEC_NONE, wall_ms(orders)),
                    NOT_LEADER_OR_FOLLOWER);
    drill_abandon(&drill);
}
END_TEST

START_TEST(with_log_append_time_records_bear_the_leaders_clock_whatever_they_claim)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    const struct records early =
        batch_at_times(drill, CODEC_NONE, (struct int64_array)ITEMS(int64_t, 5));
    ck_assert_int_eq(ask_produce(orders, early)->log_append_time_ms, -1);
    alter_topic_settings(orders, "message.timestamp.type=LogAppendTime compression.type=lz4");
    for (enum codec codec = CODEC_NONE; codec <= CODEC_ZSTD; codec++) {
        sim_run_for(drill_sim(drill), 10);
        const int64_t before_ms = wall_ms(orders);
        const struct produce_response_partition *answer = ask_produce(
            orders, batch_at_times(drill, codec, (struct int64_array)ITEMS(int64_t, 5, INT64_MAX)));
        const int64_t time_ms = answer->log_append_time_ms;
        ck_assert(before_ms <= time_ms && time_ms <= wall_ms(orders));

        const struct batch_header stored = stored_batch(orders, answer->base_offset).header;
        ck_assert(stored.has_log_append_time);
        ck_assert_int_eq(stored.max_timestamp_ms, time_ms);
        const struct list_offsets_response_partition *found =
            send_list_offsets(orders, 7, list_offsets_at(orders, before_ms));
        ck_assert_int_eq(found->offset, answer->base_offset);
        ck_assert_int_eq(found->timestamp, time_ms);
    }
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_repeat_is_told_its_originals_time_by_any_leader)
{
    struct drill *drill = drill_open(
        (struct drill_shape){.brokers = 2, .settings = "log.message.timestamp.type=LogAppendTime"});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2");
    const struct records records = drill_batch(drill, (struct producer_stamp){7, 0, 0}, 2);
    const int64_t time_ms = ask_produce(orders, records)->log_append_time_ms;
    ck_assert_int_gt(time_ms, 0);

    const struct ask second = ask_broker(orders, 2);
    drill_stop(orders.broker);
    await_leader(second, 2);
    ck_assert_int_eq(ask_produce(second, records)->log_append_time_ms, time_ms);
    drill_stop(second.broker);
    drill_restart(second.broker);
    await_leader(second, 2);
    ck_assert_int_eq(ask_produce(second, records)->log_append_time_ms, time_ms);
    drill_abandon(&drill);
}
END_TEST

SUITE(timestamps, with_log_append_time_records_bear_the_leaders_clock_whatever_they_claim,
      a_repeat_is_told_its_originals_time_by_any_leader,
      by_default_a_record_may_be_an_hour_ahead_and_of_any_age,
      a_topic_sets_its_own_bounds_and_a_record_without_a_time_passes_them,
      a_follower_with_a_wrong_clock_still_points_to_the_leader)
