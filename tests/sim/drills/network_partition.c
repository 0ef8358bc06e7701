/* Links between nodes fail, while clients still reach every broker. */
#include "protocol/messages/list_offsets.h"
#include "tests/sim/drills/stage.h"

static struct stage open_stage(int seed)
{
    return stage_open((struct drill_shape){.seed = (uint64_t)seed, .controllers = 3}, "on=1,2,3");
}

/* Redpanda #2856. */
START_TEST(clients_leave_a_leader_that_is_cut_off_from_every_node)
{
    struct stage stage = open_stage(_i);
    struct load load = load_start(&stage);
    drill_isolate_from_peers(stage.a);
    stage_time_write(&stage, "a write after the leader was cut off", 5000);
    load_finish(&load);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(and_one_that_is_cut_off_only_from_the_controllers)
{
    struct stage stage = open_stage(_i);
    struct load load = load_start(&stage);
    drill_isolate_from_controllers(stage.a);
    drill_await_leader_other_than(stage.orders, stage.a);
    stage_time_write(&stage, "a write after the leader was replaced unawares", 5000);
    load_finish(&load);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_leader_that_is_cut_off_only_from_its_followers_hands_over)
{
    struct stage stage = open_stage(_i);
    struct load load = load_start(&stage);
    stage_cut(stage.a, stage.b);
    stage_cut(stage.a, stage.c);
    stage_time_write(&stage, "a write after the leader lost its followers", 15000);
    load_finish(&load);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(followers_that_lose_only_the_controllers_keep_the_partition_writable)
{
    struct stage stage = open_stage(_i);
    struct load load = load_start(&stage);
    drill_isolate_from_controllers(stage.b);
    drill_isolate_from_controllers(stage.c);
    stage_await_line(&stage, "fenced: broker 2");
    stage_await_line(&stage, "fenced: broker 3");
    load_finish(&load);
    stage_await_view(&stage, stage.a, stage.a, 3);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_controller_that_loses_every_broker_moves_nothing)
{
    struct stage stage = open_stage(_i);
    struct load load = load_start(&stage);
    EACH (broker, stage.drill->brokers) {
        drill_isolate_from_controllers(broker);
    }
    sim_run_for(stage.sim, STAGE_LULL_MS);
    load_finish(&load);
    ck_assert_uint_eq(sim_count_diagnostics(stage.sim, "orders-0: leader"), 0);
    drill_close(&stage.drill);
}
END_TEST

static enum kafka_error ask_latest(struct drill_node *broker, int32_t leader_epoch)
{
    struct list_offsets_request_partition question = {.current_leader_epoch = leader_epoch,
                                                      .timestamp = -1};
    struct list_offsets_request_topic topic = {.name = BYTES("orders"),
                                               .partitions = {.items = &question, .count = 1}};
    const struct list_offsets_request request = {.replica_id = -1,
                                                 .topics = {.items = &topic, .count = 1}};
    const struct list_offsets_response *response =
        drill_request(broker, &list_offsets_api, list_offsets_api.max_version, &request);
    return response != NULL ? response->topics.items[0].partitions.items[0].error_code
                            : KAFKA_NETWORK_EXCEPTION;
}

/* Redpanda #2954. */
START_TEST(a_replaced_leader_gives_no_latest_offset_to_a_client_that_knows_better)
{
    struct stage stage = open_stage(_i);
    drill_isolate_from_peers(stage.a);
    drill_await_leader_other_than(stage.orders, stage.a);
    drill_produce(stage.orders, ACKS_ALL, 10);
    ck_assert_int_ne(ask_latest(stage.a, drill_describe(stage.orders)->leader_epoch), KAFKA_NONE);
    drill_close(&stage.drill);
}
END_TEST

/* KAFKA-14154. The proposal reaches a controller that is still in office, and cannot commit. */
START_TEST(a_proposal_is_sent_again_to_the_next_controller)
{
    struct stage stage =
        stage_open((struct drill_shape){.seed = (uint64_t)_i,
                                        .controllers = 3,
                                        .settings = STAGE_LAG_ONLY
                                        " controller.quorum.election.timeout.ms=1500"},
                   "on=1,2,3");
    drill_isolate_from_controllers(stage.controller);
    stage_cut(stage.a, stage.c);
    drill_produce(stage.orders, ACKS_ALL, 10);
    stage_await_view(&stage, stage.a, stage.a, 2);
    ck_assert_ptr_ne(drill_active_controller(stage.drill), stage.controller);
    drill_close(&stage.drill);
}
END_TEST

DRILL_SUITE(network_partition, clients_leave_a_leader_that_is_cut_off_from_every_node,
            and_one_that_is_cut_off_only_from_the_controllers,
            a_leader_that_is_cut_off_only_from_its_followers_hands_over,
            followers_that_lose_only_the_controllers_keep_the_partition_writable,
            a_controller_that_loses_every_broker_moves_nothing,
            a_replaced_leader_gives_no_latest_offset_to_a_client_that_knows_better,
            a_proposal_is_sent_again_to_the_next_controller)
