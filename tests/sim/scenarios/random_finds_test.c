/* What random runs found, by the fewest steps that lead there. */
#include "net/link.h"
#include "protocol/internal/replica_fetch.h"
#include "protocol/messages/consumer_group_heartbeat.h"
#include "protocol/messages/delete_records.h"
#include "protocol/messages/heartbeat.h"
#include "tests/sim/api/asks.h"
#include "tests/sim/api/group_client.h"
#include "tests/sim/drills/stage.h"

START_TEST(an_emptied_log_that_was_in_sync_after_a_loss_keeps_its_offsets)
{
    struct stage stage =
        stage_open((struct drill_shape){.seed = (uint64_t)_i,
                                        .settings = "log.retention.check.interval.ms=100"},
                   "on=1,2,3 durability=relaxed retention.ms=5000");
    stage.orders->ledger.is_waived = true;
    stage_blackout(&stage, NULL);
    drill_await_isr_size(stage.orders, 3);
    drill_produce(stage.orders, ACKS_ALL, 10);
    sim_run_for(stage.sim, 6000);

    const size_t resets = sim_count_diagnostics(stage.sim, "starting again");
    struct drill_node *leader = drill_leader(stage.orders);
    drill_pause(leader);
    drill_await_leader_other_than(stage.orders, leader);
    drill_resume(leader);
    drill_await_isr_size(stage.orders, 3);
    ck_assert_uint_eq(sim_count_diagnostics(stage.sim, "starting again"), resets);
    drill_abandon(&stage.drill);
}
END_TEST

START_TEST(a_witness_that_alone_deleted_its_records_keeps_its_offsets)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3 durability=relaxed min.insync.replicas=3");
    stage.orders->ledger.is_waived = true;
    stage_blackout(&stage, NULL);
    drill_await_isr_size(stage.orders, 3);
    drill_produce(stage.orders, ACKS_ALL, 10);

    struct drill_node *old = drill_leader(stage.orders);
    drill_isolate_from_peers(old);
    const struct delete_records_request deletion = {
        .topics =
            ITEMS(struct delete_records_request_topic,
                  {BYTES("orders"), ITEMS(struct delete_records_request_partition, {0, -1})})};
    drill_request(old, &delete_records_api, delete_records_api.max_version, &deletion);
    drill_await_leader_other_than(stage.orders, old);

    const size_t resets = sim_count_diagnostics(stage.sim, "starting again");
    drill_heal(stage.drill);
    drill_await_isr_size(stage.orders, 3);
    ck_assert_uint_eq(sim_count_diagnostics(stage.sim, "starting again"), resets);
    drill_abandon(&stage.drill);
}
END_TEST

static enum kafka_error write_one(const struct stage *stage, struct drill_node *broker,
                                  int32_t sequence)
{
    const struct ask ask = {stage->drill, broker, BYTES("orders"), drill_topic_id(stage->orders),
                            0};
    const struct producer_stamp stamp = {4242, 0, sequence};
    return ask_produce(ask, drill_batch(stage->drill, stamp, 1))->error_code;
}

START_TEST(a_replaced_leader_calls_no_sequence_out_of_order)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    ck_assert_error(write_one(&stage, stage.a, 0), NONE);
    drill_isolate_from_peers(stage.a);
    struct drill_node *successor = drill_await_leader_other_than(stage.orders, stage.a);
    ck_assert_error(write_one(&stage, successor, 1), NONE);
    ck_assert_error(write_one(&stage, stage.a, 2), NOT_LEADER_OR_FOLLOWER);

    const int64_t start_us = sim_elapsed_us(stage.sim);
    ck_assert_error(write_one(&stage, successor, 3), OUT_OF_ORDER_SEQUENCE_NUMBER);
    ck_assert_int_lt(sim_elapsed_us(stage.sim) - start_us, 50000);
    drill_abandon(&stage.drill);
}
END_TEST

START_TEST(a_refusal_waits_for_a_silent_follower_only_until_it_is_dropped)
{
    struct stage stage = stage_open(
        (struct drill_shape){.seed = (uint64_t)_i, .settings = STAGE_LAG_ONLY}, "on=1,2,3");
    ck_assert_error(write_one(&stage, stage.a, 0), NONE);
    stage_cut(stage.a, stage.c);
    ck_assert_error(write_one(&stage, stage.a, 2), OUT_OF_ORDER_SEQUENCE_NUMBER);
    ck_assert_uint_eq(drill_describe(stage.orders)->isr_nodes.count, 2);

    /* With a short ISR, a witness outside it could be leading. */
    drill_kill(stage.b);
    stage_await_view(&stage, stage.a, stage.a, 1);
    ck_assert_error(write_one(&stage, stage.a, 2), NOT_ENOUGH_REPLICAS);
    drill_abandon(&stage.drill);
}
END_TEST

static struct drill_call *send_to(struct drill_node *broker, const struct api *api,
                                  const void *request)
{
    return drill_send(drill_connect(broker), api, MIN(api->max_version, 9), request);
}

START_TEST(a_replaced_coordinator_fences_no_member_of_its_successor)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    struct group_client first = group_client_of(stage.drill, "billing");
    first.instance_id = BYTES("till");
    group_form(&first, 1);
    struct drill_node *old = first.coordinator;
    drill_isolate_from_peers(old);

    struct group_client second = first;
    second.member_id = BYTES("");
    second.avoided = old;
    group_find_coordinator(&second);
    const struct join_group_response *joined =
        group_finish_join(&second, group_begin_join(&second, drill_connect(second.coordinator)));

    const struct heartbeat_request beat = {second.group_id, second.generation, second.member_id,
                                           second.instance_id};
    struct consumer_group_heartbeat_request *modern =
        message_new(consumer_group_heartbeat_api.request, drill_arena(stage.drill));
    modern->group_id = second.group_id;
    modern->member_id = BYTES("one that has moved the group to its protocol");
    modern->member_epoch = 2;
    struct drill_call *calls[] = {
        send_to(old, &heartbeat_api, &beat),
        send_to(old, &join_group_api, group_join_request(&second)),
        send_to(old, &sync_group_api, group_sync_request(&second, joined)),
        send_to(old, &consumer_group_heartbeat_api, modern),
        send_to(old, &offset_commit_api, group_commit_request(&second, 1)),
    };
    const struct heartbeat_response *beaten = drill_receive(calls[0]);
    ck_assert_error(beaten->error_code, NOT_COORDINATOR);
    joined = drill_receive(calls[1]);
    ck_assert_error(joined->error_code, NOT_COORDINATOR);
    const struct sync_group_response *synced = drill_receive(calls[2]);
    ck_assert_error(synced->error_code, NOT_COORDINATOR);
    const struct consumer_group_heartbeat_response *told = drill_receive(calls[3]);
    ck_assert_error(told->error_code, NOT_COORDINATOR);
    ck_assert_error(group_commit_error(drill_receive(calls[4])), NOT_COORDINATOR);

    first.coordinator = second.coordinator;
    ck_assert_error(group_heartbeat(&first), FENCED_INSTANCE_ID);
    ck_assert_error(group_commit(&first, 1), FENCED_INSTANCE_ID);
    drill_abandon(&stage.drill);
}
END_TEST

/* As a follower does that leaves broker 1 for its successor. */
static void announce_epoch(const struct stage *stage, int32_t leader_epoch)
{
    const struct replica_fetch_request report = {
        .broker_id = 2,
        .is_report_only = true,
        .departures = ITEMS(struct replica_fetch_request_departure,
                            {drill_topic_id(stage->orders), 0, leader_epoch}),
    };
    const struct link_options options = {.address =
                                             sim_address(stage->a->machine, DRILL_INTERNAL_PORT),
                                         .keyring = &stage->drill->keyring};
    struct link *link = link_open(stage->drill->site.loop, &options);
    sim_run_for(stage->sim, 100);
    link_send(link, &replica_fetch_api, &report);
    sim_run_for(stage->sim, 100);
    link_close(&link);
}

START_TEST(a_peers_false_leader_epoch_costs_one_election)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    announce_epoch(&stage, INT32_MAX);
    drill_await_leader_other_than(stage.orders, stage.a);
    drill_await_isr_size(stage.orders, 3);
    drill_stop(stage.b);
    stage_await_view(&stage, stage.a, stage.a, 2);
    drill_produce(stage.orders, ACKS_ALL, 10);
    drill_close(&stage.drill);
}
END_TEST

LOOP_SUITE(random_finds, 3, an_emptied_log_that_was_in_sync_after_a_loss_keeps_its_offsets,
           a_witness_that_alone_deleted_its_records_keeps_its_offsets,
           a_replaced_leader_calls_no_sequence_out_of_order,
           a_refusal_waits_for_a_silent_follower_only_until_it_is_dropped,
           a_replaced_coordinator_fences_no_member_of_its_successor,
           a_peers_false_leader_epoch_costs_one_election)
