#include "protocol/messages/offset_for_leader_epoch.h"
#include "tests/sim/api/asks.h"

enum {
    LATEST = -1,
    EARLIEST = -2,
    MAX_TIMESTAMP = -3,
};

static const struct list_offsets_response_partition *look_up(struct ask ask, int16_t version,
                                                             int64_t timestamp_ms)
{
    return send_list_offsets(ask, version, list_offsets_at(ask, timestamp_ms));
}

static const struct offset_for_leader_epoch_response_partition *
ask_epoch_end(struct ask ask, int16_t version, int32_t epoch, int32_t current_epoch)
{
    const struct offset_for_leader_epoch_request request = {
        .replica_id = -1,
        .topics = ITEMS(struct offset_for_leader_epoch_request_topic,
                        {ask.topic, ITEMS(struct offset_for_leader_epoch_request_partition,
                                          {ask.partition, current_epoch, epoch})}),
    };
    const struct offset_for_leader_epoch_response *response =
        drill_request(ask.broker, &offset_for_leader_epoch_api, version, &request);
    return &response->topics.items[0].partitions.items[0];
}

static int32_t leader_epoch(struct ask ask)
{
    return ask_metadata(ask)->partitions.items[0].leader_epoch;
}

START_TEST(every_version_gives_both_ends)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    ck_assert_int_eq(look_up(orders, 7, LATEST)->offset, 0);
    ck_assert_int_eq(look_up(orders, 7, MAX_TIMESTAMP)->offset, -1);
    append_records(orders, 5);
    ck_assert_int_eq(look_up(orders, 0, LATEST)->old_style_offsets.items[0], 5);
    ck_assert_int_eq(look_up(orders, 0, EARLIEST)->old_style_offsets.items[0], 0);
    for (int16_t version = 1; version <= list_offsets_api.max_version; version++) {
        ck_assert_int_eq(look_up(orders, version, EARLIEST)->offset, 0);
        const struct list_offsets_response_partition *end = look_up(orders, version, LATEST);
        ck_assert_int_eq(end->offset, 5);
        ck_assert_int_eq(end->leader_epoch, version < 4 ? -1 : leader_epoch(orders));
    }
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_time_finds_the_first_record_at_or_after_it_in_every_codec)
{
    static const int64_t answers[][3] = {
        /* Asked, offset, timestamp. */
        {0, 0, 100},   {101, 1, 110},           {150, 2, 300},       {301, 3, 320},
        {321, -1, -1}, {MAX_TIMESTAMP, 3, 320}, {INT64_MAX, -1, -1},
    };
    const struct int64_array batches[] = {ITEMS(int64_t, 100, 110), ITEMS(int64_t, 300, 320, 310),
                                          ITEMS(int64_t, 200, 320)};
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "partitions=5");
    for (enum codec codec = CODEC_NONE; codec <= CODEC_ZSTD; codec++) {
        const struct ask ask = ask_partition(orders, (int32_t)codec);
        for (size_t i = 0; i < COUNT_OF(batches); i++) {
            ck_assert_error(ask_produce(ask, batch_at_times(drill, codec, batches[i]))->error_code,
                            NONE);
        }
        for (size_t i = 0; i < COUNT_OF(answers); i++) {
            const struct list_offsets_response_partition *found = look_up(ask, 7, answers[i][0]);
            ck_assert_error(found->error_code, NONE);
            ck_assert_int_eq(found->offset, answers[i][1]);
            ck_assert_int_eq(found->timestamp, answers[i][2]);
        }
    }
    drill_abandon(&drill);
}
END_TEST

START_TEST(with_nothing_tiered_the_local_start_is_the_start)
{
    const struct {
        int64_t question;
        int16_t first_version;
        int64_t offset;
    } cases[] = {{-4, 8, 0}, {-5, 9, -1}, {-6, 11, -1}};
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    append_records(orders, 3);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct list_offsets_request *request = list_offsets_at(orders, cases[i].question);
        const struct list_offsets_response_partition *answer =
            send_list_offsets(orders, cases[i].first_version, request);
        ck_assert_error(answer->error_code, NONE);
        ck_assert_int_eq(answer->offset, cases[i].offset);
        ck_assert_error(
            send_list_offsets(orders, (int16_t)(cases[i].first_version - 1), request)->error_code,
            UNSUPPORTED_VERSION);
    }
    drill_abandon(&drill);
}
END_TEST

START_TEST(questions_that_cannot_be_answered_get_kafkas_errors)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2");
    const struct ask absent = ask_topic(orders, "absent");
    const struct ask follower = ask_broker(orders, 2);
    ck_assert_error(look_up(absent, 7, LATEST)->error_code, UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_error(look_up(follower, 7, LATEST)->error_code, NOT_LEADER_OR_FOLLOWER);
    ck_assert_error(look_up(orders, 6, MAX_TIMESTAMP)->error_code, UNSUPPORTED_VERSION);
    ck_assert_error(look_up(orders, 7, -4)->error_code, UNSUPPORTED_VERSION);
    ck_assert_error(ask_epoch_end(absent, 4, 0, -1)->error_code, UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_error(ask_epoch_end(follower, 4, 0, -1)->error_code, NOT_LEADER_OR_FOLLOWER);
    ck_assert_error(ask_epoch_end(orders, 4, 0, 99)->error_code, UNKNOWN_LEADER_EPOCH);
    drill_close(&drill);
}
END_TEST

START_TEST(a_new_leader_shows_no_end_until_its_watermark_is_known)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask old = ask_new_topic(drill, "orders", "on=1,2,3");
    const struct ask orders = ask_broker(old, 2);
    append_records(old, 2);
    struct sim_node *third = drill_machine(drill_broker(drill, 3));
    sim_cut(drill_machine(old.broker), third);
    sim_cut(drill_machine(orders.broker), third);
    drill_send(drill_connect(old.broker), &produce_api, 11,
               produce_of(old, drill_batch(drill, NO_PRODUCER, 3)));
    sim_run_for(drill_sim(drill), 50);
    drill_kill(old.broker);
    await_leader(orders, 2);

    ck_assert_error(look_up(orders, 5, LATEST)->error_code, OFFSET_NOT_AVAILABLE);
    ck_assert_error(look_up(orders, 4, LATEST)->error_code, LEADER_NOT_AVAILABLE);
    ck_assert_int_eq(look_up(orders, 5, EARLIEST)->offset, 0);
    drill_heal(drill);
    append_records(orders, 1);
    ck_assert_int_eq(ask_end_offset(orders), 6);
    drill_abandon(&drill);
}
END_TEST

START_TEST(an_epoch_ends_where_the_next_began)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask old = ask_new_topic(drill, "orders", "on=1,2,3");
    const struct ask orders = ask_broker(old, 2);
    const int32_t first = leader_epoch(old);
    append_records(old, 3);
    drill_stop(old.broker);
    await_leader(orders, 2);
    const int32_t second = leader_epoch(orders);
    ck_assert_int_eq(ask_epoch_end(orders, 4, second, second)->leader_epoch, second);
    ck_assert_int_eq(ask_epoch_end(orders, 4, second, second)->end_offset, 3);

    append_records(orders, 2);
    for (int16_t version = 2; version <= offset_for_leader_epoch_api.max_version; version++) {
        ck_assert_int_eq(ask_epoch_end(orders, version, first, second)->end_offset, 3);
        ck_assert_int_eq(ask_epoch_end(orders, version, first, second)->leader_epoch, first);
        ck_assert_int_eq(ask_epoch_end(orders, version, second, second)->end_offset, 5);
        ck_assert_int_eq(ask_epoch_end(orders, version, second + 1, second)->end_offset, -1);
        ck_assert_error(ask_epoch_end(orders, version, first, first)->error_code,
                        FENCED_LEADER_EPOCH);
    }
    drill_abandon(&drill);
}
END_TEST

SUITE(log_offsets, every_version_gives_both_ends,
      a_time_finds_the_first_record_at_or_after_it_in_every_codec,
      with_nothing_tiered_the_local_start_is_the_start,
      questions_that_cannot_be_answered_get_kafkas_errors,
      a_new_leader_shows_no_end_until_its_watermark_is_known, an_epoch_ends_where_the_next_began)
