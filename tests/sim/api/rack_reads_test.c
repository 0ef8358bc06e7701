/* Consumers that read from a follower in their own rack. Broker N is in the rack rN. */
#include "tests/sim/api/config_asks.h"

#define RACKS "broker.rack=r%id% "
#define BY_RACK                                                                                    \
    RACKS "replica.selector.class=org.apache.kafka.common.replica.RackAwareReplicaSelector "

static struct fetch_request *fetch_in(const char *rack, struct ask ask, int64_t offset)
{
    struct fetch_request *request = fetch_from(ask, offset);
    request->rack_id = bytes_of(rack);
    return request;
}

static const struct fetch_response_partition *read_in(const char *rack, struct ask ask,
                                                      int64_t offset)
{
    return fetch_answer(send_fetch(ask, fetch_in(rack, ask, offset)));
}

static struct drill_call *wait_in(const char *rack, struct ask ask, int64_t offset)
{
    struct fetch_request *request = fetch_in(rack, ask, offset);
    request->max_wait_ms = INT32_MAX;
    struct drill_call *call = drill_send(drill_connect(ask.broker), &fetch_api, 16, request);
    sim_run_for(drill_sim(ask.drill), 20);
    return call;
}

static void assert_served(const struct fetch_response_partition *answer, int64_t end)
{
    ck_assert_error(answer->error_code, NONE);
    ck_assert_int_eq(answer->preferred_read_replica, -1);
    ck_assert_int_eq(fetched_end(answer), end);
}

START_TEST(a_leader_sends_on_only_consumers_in_the_rack_of_a_follower_and_gives_them_nothing)
{
    struct drill *drill = drill_open((struct drill_shape){.settings = BY_RACK});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2");
    append_records(orders, 3);
    for (int64_t offset = 0; offset <= 3; offset += 3) {
        const struct fetch_response_partition *answer =
            fetch_answer(drill_receive(wait_in("r2", orders, offset)));
        ck_assert_error(answer->error_code, NONE);
        ck_assert_int_eq(answer->preferred_read_replica, 2);
        ck_assert_int_eq(answer->high_watermark, 3);
        ck_assert_int_eq(fetched_end(answer), -1);
    }
    const char *const others[] = {"", "r1", "r3"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_served(read_in(others[i], orders, 0), 3);
    }
    ck_assert_error(read_in("r2", orders, 4)->error_code, OFFSET_OUT_OF_RANGE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(without_the_selector_a_leader_serves_every_rack)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 2, .settings = RACKS});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2");
    append_records(orders, 3);
    assert_served(read_in("r2", orders, 0), 3);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_follower_shows_what_is_committed_as_soon_as_it_is)
{
    struct drill *drill = drill_open((struct drill_shape){.settings = BY_RACK});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3");
    const struct ask near = ask_broker(orders, 2);
    struct drill_call *call = wait_in("r2", near, 0);
    append_records(orders, 2);
    sim_run_for(drill_sim(drill), 20);
    ck_assert(drill_call_is_over(call));
    assert_served(fetch_answer(drill_receive(call)), 2);

    drill_pause(drill_broker(drill, 3));
    drill_send(drill_connect(orders.broker), &produce_api, 12,
               produce_of(orders, drill_batch(drill, NO_PRODUCER, 2)));
    sim_run_for(drill_sim(drill), 100);
    assert_served(read_in("r2", near, 0), 2);
    assert_served(read_in("r2", near, 4), -1);
    ck_assert_error(read_in("r2", near, 5)->error_code, OFFSET_OUT_OF_RANGE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_follower_leaves_the_rest_to_the_leader)
{
    struct drill *drill = drill_open((struct drill_shape){.settings = BY_RACK});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2");
    const struct ask near = ask_broker(orders, 2);
    append_records(orders, 3);
    ck_assert_error(read_in("", near, 0)->error_code, NOT_LEADER_OR_FOLLOWER);
    ck_assert_error(read_in("r3", ask_broker(orders, 3), 0)->error_code, NOT_LEADER_OR_FOLLOWER);

    const int32_t epoch = ask_metadata(orders)->partitions.items[0].leader_epoch;
    struct fetch_request *request = fetch_in("r2", near, 4);
    struct fetch_request_partition *asked = &request->topics.items[0].partitions.items[0];
    asked->last_fetched_epoch = epoch;
    const struct fetch_response_partition *answer = fetch_answer(send_fetch(near, request));
    ck_assert_error(answer->error_code, NOT_LEADER_OR_FOLLOWER);
    ck_assert_int_eq(answer->diverging_epoch.end_offset, -1);
    asked->current_leader_epoch = epoch + 1;
    ck_assert_error(fetch_answer(send_fetch(near, request))->error_code, UNKNOWN_LEADER_EPOCH);

    asked->current_leader_epoch = epoch;
    asked->fetch_offset = 3;
    request->max_wait_ms = INT32_MAX;
    struct drill_call *call = drill_send(drill_connect(near.broker), &fetch_api, 16, request);
    sim_run_for(drill_sim(drill), 20);
    drill_stop(orders.broker);
    ck_assert_error(fetch_answer(drill_receive(call))->error_code, FENCED_LEADER_EPOCH);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_follower_that_falls_behind_gives_its_consumers_back_whether_or_not_it_is_told)
{
    for (int is_told = 0; is_told <= 1; is_told++) {
        struct drill *drill = drill_open((struct drill_shape){.brokers = 2, .settings = BY_RACK});
        const struct ask orders = ask_new_topic(drill, "orders", "on=1,2");
        const struct ask near = ask_broker(orders, 2);
        struct drill_call *call = wait_in("r2", near, 0);
        sim_cut(drill_machine(orders.broker), drill_machine(near.broker));
        if (!is_told) {
            drill_isolate_from_controllers(near.broker);
        }
        append_records(orders, 3);
        ck_assert_error(fetch_answer(drill_receive(call))->error_code, NOT_LEADER_OR_FOLLOWER);
        assert_served(read_in("r2", orders, 0), 3);
        drill_abandon(&drill);
    }
}
END_TEST

START_TEST(a_leader_keeps_a_consumer_whose_offset_the_follower_has_deleted)
{
    struct drill *drill = drill_open((struct drill_shape){
        .brokers = 2, .settings = BY_RACK "log.retention.check.interval.ms=100"});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2 internal.segment.bytes=1024");
    const struct ask near = ask_broker(orders, 2);
    for (int i = 0; i < 20; i++) {
        append_records(orders, 10);
    }
    alter_broker_settings(near, "2", "log.retention.bytes=1024");
    sim_run_for(drill_sim(drill), 3000);
    ck_assert_error(read_in("r2", near, 0)->error_code, OFFSET_OUT_OF_RANGE);
    ck_assert_int_gt(fetched_end(read_in("r2", orders, 0)), 0);
    ck_assert_int_eq(read_in("r2", orders, 199)->preferred_read_replica, 2);
    drill_abandon(&drill);
}
END_TEST

SUITE(rack_reads, a_leader_sends_on_only_consumers_in_the_rack_of_a_follower_and_gives_them_nothing,
      without_the_selector_a_leader_serves_every_rack,
      a_follower_shows_what_is_committed_as_soon_as_it_is, a_follower_leaves_the_rest_to_the_leader,
      a_follower_that_falls_behind_gives_its_consumers_back_whether_or_not_it_is_told,
      a_leader_keeps_a_consumer_whose_offset_the_follower_has_deleted)
