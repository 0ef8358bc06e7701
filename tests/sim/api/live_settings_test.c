/* What changed settings do to replicas that are running. */
#include "tests/sim/api/config_asks.h"

static enum kafka_error produce_some(struct ask ask, int32_t count)
{
    return ask_produce(ask, drill_batch(ask.drill, NO_PRODUCER, count))->error_code;
}

/* Lets the round of pushes that answered one broker reach the others. */
static void let_pushes_arrive(struct drill *drill)
{
    sim_run_for(drill_sim(drill), 20);
}

static void cut_all_power(struct drill *drill)
{
    for (int32_t id = 1; id <= 3; id++) {
        sim_set_power_loss(drill_machine(drill_broker(drill, id)), SIM_LOSS_TOTAL);
        drill_power_cut(drill_broker(drill, id));
    }
    for (int32_t id = 1; id <= 3; id++) {
        drill_restart(drill_broker(drill, id));
    }
}

static struct drill_call *begin_switch_to_sync(struct drill *drill, int32_t broker_id)
{
    return drill_send(drill_connect(drill_broker(drill, broker_id)), &incremental_alter_configs_api,
                      1, alteration_of(drill, TOPIC, "orders", "durability=sync"));
}

START_TEST(a_size_limit_binds_the_leader_and_its_successor)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3");
    alter_topic_settings(orders, "max.message.bytes=500");
    ck_assert_error(produce_some(orders, 100), MESSAGE_TOO_LARGE);

    drill_stop(orders.broker);
    const struct ask successor = ask_broker(orders, 2);
    await_leader(successor, 2);
    ck_assert_error(produce_some(successor, 100), MESSAGE_TOO_LARGE);
    alter_topic_settings(successor, "max.message.bytes");
    ck_assert_error(produce_some(successor, 100), NONE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(every_replica_rolls_and_trims_by_the_new_settings)
{
    struct drill *drill =
        drill_open((struct drill_shape){.settings = "log.retention.check.interval.ms=200"});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3");
    alter_topic_settings(orders, "segment.bytes=4096");
    let_pushes_arrive(drill);
    for (int i = 0; i < 20; i++) {
        append_records(orders, 100);
    }
    const int64_t whole_size = ask_log_size(orders);
    alter_topic_settings(orders, "retention.bytes=4096");
    sim_run_for(drill_sim(drill), 2000);
    for (int32_t id = 1; id <= 3; id++) {
        ck_assert_int_lt(ask_log_size(ask_broker(orders, id)), whole_size / 4);
    }
    drill_abandon(&drill);
}
END_TEST

START_TEST(min_insync_replicas_stops_and_frees_the_watermark)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3");
    drill_stop(drill_broker(drill, 3));
    alter_topic_settings(orders, "min.insync.replicas=9");
    let_pushes_arrive(drill);
    ck_assert_error(produce_some(orders, 1), NOT_ENOUGH_REPLICAS);

    struct produce_request *unconfirmed = produce_of(orders, drill_batch(drill, NO_PRODUCER, 5));
    unconfirmed->acks = ACKS_LEADER;
    drill_request(orders.broker, &produce_api, produce_api.max_version, unconfirmed);
    sim_run_for(drill_sim(drill), 500);
    ck_assert_int_eq(ask_end_offset(orders), 0);

    alter_topic_settings(orders, "min.insync.replicas");
    let_pushes_arrive(drill);
    ck_assert_int_eq(ask_end_offset(orders), 5);
    ck_assert_bytes_eq(ask_config(orders, TOPIC, "orders", "min.insync.replicas")->value,
                       BYTES("2"));
    drill_abandon(&drill);
}
END_TEST

START_TEST(allowing_unclean_elections_ends_a_wait)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_broker(ask_new_topic(drill, "orders", "on=1,2"), 3);
    drill_stop(drill_broker(drill, 2));
    append_records(ask_broker(orders, 1), 5);
    drill_kill(drill_broker(drill, 1));
    drill_restart(drill_broker(drill, 2));
    sim_run_for(drill_sim(drill), 5000);
    ck_assert_int_eq(ask_metadata(orders)->partitions.items[0].leader_id, -1);

    alter_topic_settings(orders, "unclean.leader.election.enable=true");
    await_leader(orders, 2);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_power_cut_just_after_a_switch_to_sync_loses_nothing)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    struct drill_topic *orders = drill_topic(drill, "orders", "on=1,2,3 durability=relaxed");
    drill_produce(orders, ACKS_ALL, 100);
    for (int32_t id = 1; id <= 3; id++) {
        sim_slow_disk(drill_machine(drill_broker(drill, id)), 200000);
    }
    const struct incremental_alter_configs_response *response =
        drill_receive(begin_switch_to_sync(drill, 2));
    ck_assert_error(response->responses.items[0].error_code, NONE);
    cut_all_power(drill);
    ck_assert_int_eq(drill_consume_all(orders), 100);
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "may have been lost"), 0);
    drill_close(&drill);
}
END_TEST

START_TEST(a_follower_that_has_not_heard_of_the_switch_confirms_nothing)
{
    struct drill *drill =
        drill_open((struct drill_shape){.settings = "broker.session.timeout.ms=10000"});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3 durability=relaxed");
    append_records(orders, 5);
    drill_isolate_from_controllers(drill_broker(drill, 3));
    struct drill_call *alteration = begin_switch_to_sync(drill, 1);
    sim_run_for(drill_sim(drill), 100);
    struct drill_call *write =
        drill_send(drill_connect(orders.broker), &produce_api, produce_api.max_version,
                   produce_of(orders, drill_batch(drill, NO_PRODUCER, 1)));
    sim_run_for(drill_sim(drill), 1000);
    ck_assert(!drill_call_is_over(alteration) && !drill_call_is_over(write));

    drill_heal(drill);
    ck_assert_error(produce_answer(drill_receive(write))->error_code, NONE);
    const struct incremental_alter_configs_response *response = drill_receive(alteration);
    ck_assert_error(response->responses.items[0].error_code, NONE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_power_cut_in_the_middle_of_a_switch_is_recovered_from_as_relaxed)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3 durability=relaxed");
    append_records(orders, 100);
    for (int32_t id = 1; id <= 3; id++) {
        sim_hang_lanes(drill_machine(drill_broker(drill, id)), "");
    }
    struct drill_call *alteration = begin_switch_to_sync(drill, 1);
    sim_run_for(drill_sim(drill), 500);
    ck_assert(!drill_call_is_over(alteration));
    cut_all_power(drill);

    sim_run_for(drill_sim(drill), 5000);
    ck_assert_uint_gt(sim_count_diagnostics(drill_sim(drill), "may have been lost"), 0);
    alter_topic_settings(orders, "durability=sync");
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_switch_that_cannot_finish_says_so_and_finishes_later)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 2});
    const struct ask orders =
        ask_new_topic(drill, "orders", "on=1,2 min.insync.replicas=2 durability=relaxed");
    drill_stop(drill_broker(drill, 2));
    const struct incremental_alter_configs_response *response =
        drill_receive(begin_switch_to_sync(drill, 1));
    ck_assert_error(response->responses.items[0].error_code, REQUEST_TIMED_OUT);
    ck_assert_ptr_nonnull(
        strstr(text_of(drill, response->responses.items[0].error_message), "partition 0"));
    drill_restart(drill_broker(drill, 2));
    alter_topic_settings(orders, "durability=sync");
    drill_close(&drill);
}
END_TEST

START_TEST(after_a_switch_to_relaxed_writes_wait_for_no_sync)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    append_records(orders, 1);
    alter_topic_settings(orders, "durability=relaxed");
    let_pushes_arrive(drill);
    const uint64_t syncs = sim_disk_counts(drill_machine(orders.broker)).syncs;
    for (int i = 0; i < 20; i++) {
        append_records(orders, 1);
    }
    ck_assert_uint_lt(sim_disk_counts(drill_machine(orders.broker)).syncs - syncs, 5);
    drill_abandon(&drill);
}
END_TEST

SUITE(live_settings, a_size_limit_binds_the_leader_and_its_successor,
      every_replica_rolls_and_trims_by_the_new_settings,
      min_insync_replicas_stops_and_frees_the_watermark, allowing_unclean_elections_ends_a_wait,
      a_power_cut_just_after_a_switch_to_sync_loses_nothing,
      a_follower_that_has_not_heard_of_the_switch_confirms_nothing,
      a_power_cut_in_the_middle_of_a_switch_is_recovered_from_as_relaxed,
      a_switch_that_cannot_finish_says_so_and_finishes_later,
      after_a_switch_to_relaxed_writes_wait_for_no_sync)
