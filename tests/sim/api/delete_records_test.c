#include "protocol/messages/delete_records.h"
#include "tests/sim/api/config_asks.h"
#include "tests/sim/drill/private.h"

enum {
    ASK_EARLIEST = -2,
    TIMEOUT_MS = 500,
};

static struct drill_call *send_deletion(struct ask ask, int16_t version, int64_t offset,
                                        int32_t timeout_ms)
{
    const struct delete_records_request request = {
        .topics = ITEMS(
            struct delete_records_request_topic,
            {ask.topic, ITEMS(struct delete_records_request_partition, {ask.partition, offset})}),
        .timeout_ms = timeout_ms,
    };
    return drill_send(drill_connect(ask.broker), &delete_records_api, version, &request);
}

static const struct delete_records_response_partition *answer_to(struct drill_call *call)
{
    const struct delete_records_response *response = drill_receive(call);
    return response->topics.items[0].partitions.items;
}

static const struct delete_records_response_partition *delete_before(struct ask ask, int64_t offset)
{
    return answer_to(send_deletion(ask, delete_records_api.max_version, offset, TIMEOUT_MS));
}

static int64_t start_offset(struct ask ask)
{
    return send_list_offsets(ask, 7, list_offsets_at(ask, ASK_EARLIEST))->offset;
}

START_TEST(the_start_moves_into_a_batch_and_never_back_and_the_space_is_freed)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3");
    append_records(orders, 10);
    for (int16_t version = 0; version <= delete_records_api.max_version; version++) {
        const struct delete_records_response_partition *answer =
            answer_to(send_deletion(orders, version, 2 + version, TIMEOUT_MS));
        ck_assert_error(answer->error_code, NONE);
        ck_assert_int_eq(answer->low_watermark, 2 + version);
    }
    ck_assert_int_eq(delete_before(orders, 1)->low_watermark, 4);
    ck_assert_int_eq(start_offset(orders), 4);
    ck_assert_int_eq(send_list_offsets(orders, 7, list_offsets_at(orders, 0))->offset, 4);
    ck_assert_error(fetch_answer(send_fetch(orders, fetch_from(orders, 3)))->error_code,
                    OFFSET_OUT_OF_RANGE);
    ck_assert_int_eq(fetch_answer(send_fetch(orders, fetch_from(orders, 4)))->log_start_offset, 4);

    ck_assert_int_eq(delete_before(orders, -1)->low_watermark, 10);
    sim_run_for(drill_sim(drill), 100);
    for (int32_t id = 1; id <= 3; id++) {
        ck_assert_int_eq(ask_log_size(ask_broker(orders, id)), 0);
    }
    ck_assert_int_eq(ask_produce(orders, drill_batch(drill, NO_PRODUCER, 1))->log_start_offset, 10);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_timeout_of_0_still_waits_for_the_disk)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    append_records(orders, 10);
    ck_assert_int_eq(answer_to(send_deletion(orders, 2, 3, 0))->low_watermark, 3);
    drill_abandon(&drill);
}
END_TEST

START_TEST(each_refusal_has_kafkas_error)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3");
    append_records(orders, 10);
    ck_assert_error(delete_before(orders, 11)->error_code, OFFSET_OUT_OF_RANGE);
    ck_assert_error(delete_before(orders, -2)->error_code, OFFSET_OUT_OF_RANGE);
    ck_assert_int_eq(delete_before(orders, 11)->low_watermark, -1);
    ck_assert_error(delete_before(ask_broker(orders, 2), 1)->error_code, NOT_LEADER_OR_FOLLOWER);
    ck_assert_error(delete_before(ask_partition(orders, 1), 1)->error_code,
                    UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_error(delete_before(ask_topic(orders, "absent"), 1)->error_code,
                    UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_error(delete_before(ask_topic(orders, "__consumer_offsets"), 0)->error_code,
                    INVALID_TOPIC_EXCEPTION);
    alter_topic_settings(orders, "cleanup.policy=compact");
    ck_assert_error(delete_before(orders, 1)->error_code, POLICY_VIOLATION);
    ck_assert_int_eq(start_offset(orders), 0);
    alter_topic_settings(orders, "cleanup.policy=compact,delete");
    ck_assert_int_eq(delete_before(orders, 1)->low_watermark, 1);
    drill_abandon(&drill);
}
END_TEST

START_TEST(the_answer_waits_for_every_disk_in_the_isr_so_it_survives_their_power)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3");
    append_records(orders, 10);
    sim_hang_lanes(drill_machine(drill_broker(drill, 2)), "log-write");
    ck_assert_error(delete_before(orders, 3)->error_code, REQUEST_TIMED_OUT);
    drill_heal(drill);
    ck_assert_error(delete_before(orders, 5)->error_code, NONE);

    for (int32_t id = 1; id <= 3; id++) {
        sim_set_power_loss(drill_machine(drill_broker(drill, id)), SIM_LOSS_TOTAL);
        drill_power_cut(drill_broker(drill, id));
    }
    for (int32_t id = 1; id <= 3; id++) {
        drill_restart(drill_broker(drill, id));
    }
    sim_run_for(drill_sim(drill), 1000);
    drill_stop(orders.broker);
    sim_run_for(drill_sim(drill), 3000);
    const int32_t leader = ask_metadata(ask_broker(orders, 2))->partitions.items[0].leader_id;
    ck_assert_int_eq(start_offset(ask_broker(orders, leader)), 5);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_replica_that_was_away_or_wiped_learns_the_start_before_it_can_lead)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 2});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2 segment.bytes=1024");
    for (int i = 0; i < 5; i++) {
        append_records(orders, 30);
    }
    struct drill_node *follower = drill_broker(drill, 2);
    drill_stop(follower);
    ck_assert_int_eq(delete_before(orders, 100)->low_watermark, 100);
    if (_i == 1) {
        drill_wipe(follower);
    }
    drill_restart(follower);
    while (ask_metadata(orders)->partitions.items[0].isr_nodes.count < 2) {
        sim_run_for(drill_sim(drill), 1);
    }
    drill_kill(orders.broker);
    await_leader(ask_broker(orders, 2), 2);
    ck_assert_int_eq(start_offset(ask_broker(orders, 2)), 100);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_leader_that_has_lost_its_checkpoint_learns_the_start_from_its_followers)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3");
    append_records(orders, 10);
    ck_assert_error(delete_before(orders, 5)->error_code, NONE);
    sim_run_for(drill_sim(drill), 2000);
    for (int32_t id = 1; id <= 3; id++) {
        drill_kill(drill_broker(drill, id));
    }
    struct dir *data = node_open_data(orders.broker);
    struct error err;
    ck_assert(dir_remove(data, "checkpoint", &err) && dir_remove(data, "journal.0", &err) &&
              dir_remove(data, "journal.1", &err));
    node_close_data(orders.broker, &data);
    for (int32_t id = 1; id <= 3; id++) {
        drill_restart(drill_broker(drill, id));
    }
    sim_run_for(drill_sim(drill), 2000);
    await_leader(orders, 1);
    ck_assert_int_eq(start_offset(orders), 5);
    drill_abandon(&drill);
}
END_TEST

START_TEST(an_emptied_follower_deletes_nothing_that_a_lossy_leader_took_since)
{
    struct drill *drill = drill_open(
        (struct drill_shape){.brokers = 2, .settings = "log.retention.check.interval.ms=500"});
    const struct ask orders =
        ask_new_topic(drill, "orders", "on=1,2 unclean.leader.election.enable=true");
    const struct ask successor = ask_broker(orders, 2);
    append_records(orders, 5);
    drill_stop(successor.broker);
    append_records(orders, 5);
    ck_assert_int_eq(delete_before(orders, -1)->low_watermark, 10);
    drill_kill(orders.broker);
    drill_restart(successor.broker);
    sim_run_for(drill_sim(drill), 1000);
    await_leader(successor, 2);
    append_records(successor, 15);

    /* It frees its segments after it has become a follower, and before its first report. */
    sim_cut(drill_machine(orders.broker), drill_machine(successor.broker));
    drill_restart(orders.broker);
    sim_run_for(drill_sim(drill), 1500);
    drill_heal(drill);
    sim_run_for(drill_sim(drill), 3000);
    ck_assert_uint_eq(ask_metadata(successor)->partitions.items[0].isr_nodes.count, 2);
    ck_assert_int_le(start_offset(successor), 5);
    drill_abandon(&drill);
}
END_TEST

SUITE(delete_records, an_emptied_follower_deletes_nothing_that_a_lossy_leader_took_since,
      a_leader_that_has_lost_its_checkpoint_learns_the_start_from_its_followers,
      the_start_moves_into_a_batch_and_never_back_and_the_space_is_freed,
      a_timeout_of_0_still_waits_for_the_disk, each_refusal_has_kafkas_error,
      the_answer_waits_for_every_disk_in_the_isr_so_it_survives_their_power)

LOOP_SUITE(late_deletion, 2, a_replica_that_was_away_or_wiped_learns_the_start_before_it_can_lead)
