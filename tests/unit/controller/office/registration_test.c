/* Runs of a broker that follow one another, and the elections that they cause. */
#include "tests/unit/controller/office/stage.h"

static void crash_all(struct stage *stage)
{
    sim_crash(stage->controller_node);
    for (int32_t id = 1; id <= STAGE_BROKERS; id++) {
        sim_crash(stage->actors[id].node);
    }
    stage_restart_controller(stage);
}

/* Leaves brokers 1 and 2 as the witnesses, and every broker down. */
static struct key strand_on_first(struct stage *stage)
{
    const struct key orders = stage_partition(stage, "orders");
    for (int32_t id = STAGE_BROKERS; id >= 1; id--) {
        sim_crash(stage->actors[id].node);
        sim_run_for(stage->sim, 50);
    }
    return orders;
}

static enum kafka_error register_as(struct stage *stage, struct broker_registration_request request)
{
    const struct broker_registration_response *response =
        stage_call(stage, &broker_registration_api, &request);
    return response->error_code;
}

START_TEST(a_run_keeps_its_broker_epoch_across_sessions_and_controllers)
{
    struct stage *stage = stage_open(_i);
    struct actor *first = &stage->actors[1];
    const int64_t epoch = first->broker_epoch;
    stage_restart_controller(stage);
    sim_run_for(stage->sim, 200);
    ck_assert_int_eq(first->controller_epoch, 2);
    ck_assert_int_eq(first->broker_epoch, epoch);

    stage_restart(stage, first);
    ck_assert_int_gt(first->broker_epoch, epoch);
    stage_close(&stage);
}
END_TEST

START_TEST(a_leader_that_restarts_unseen_does_not_keep_its_epoch)
{
    struct stage *stage = stage_open(_i);
    const struct key orders = stage_partition(stage, "orders");
    sim_power_cut(stage->actors[1].node);
    stage_restart(stage, &stage->actors[1]);
    ck_assert_str_eq(actor_view(&stage->actors[1], orders), "leader 2, isr [2,3]");
    ck_assert_uint_eq(sim_count_diagnostics(stage->sim, "fenced: broker 1 restarted"), 1);
    stage_close(&stage);
}
END_TEST

START_TEST(a_witness_that_stopped_cleanly_leads_without_questions)
{
    struct stage *stage = stage_open(_i);
    const struct key orders = strand_on_first(stage);
    struct actor *second = &stage->actors[2];
    second->script.clean_broker_epoch = second->broker_epoch;
    stage_restart(stage, second);
    ck_assert_str_eq(actor_view(second, orders), "leader 2, isr [2]");
    ck_assert_uint_eq(second->question_count, 0);
    stage_close(&stage);
}
END_TEST

START_TEST(a_clean_stop_vouches_only_for_its_own_run_and_disk)
{
    struct stage *stage = stage_open(_i);
    const struct key orders = strand_on_first(stage);
    struct actor *second = &stage->actors[2];
    second->script.clean_broker_epoch = second->broker_epoch;
    if (_i % 2 == 0) {
        second->script.clean_broker_epoch--;
    } else {
        second->script.disk_id.data[1]++;
    }
    stage_restart(stage, second);
    sim_run_for(stage->sim, 10000);
    ck_assert_str_eq(actor_view(second, orders), "leader -1, isr []");
    ck_assert(brokers_contain(actor_role(second, orders)->suspects, 2));
    ck_assert_uint_eq(
        sim_count_diagnostics(stage->sim, "orders-0 has no leader: waiting for brokers [1],"), 1);
    stage_close(&stage);
}
END_TEST

START_TEST(after_a_crash_of_all_the_longest_log_leads_though_it_returns_last)
{
    struct stage *stage = stage_open(_i);
    const struct key orders = stage_partition(stage, "orders");
    crash_all(stage);
    for (int32_t id = 1; id <= STAGE_BROKERS; id++) {
        stage->actors[id].script.log.end_offset = id;
        stage_restart(stage, &stage->actors[id]);
    }
    ck_assert_str_eq(actor_view(&stage->actors[3], orders), "leader 3, isr [3]");
    stage_close(&stage);
}
END_TEST

START_TEST(a_machine_that_never_returns_does_not_hold_up_the_other_witnesses)
{
    struct stage *stage = stage_open(_i);
    const struct key orders = stage_partition(stage, "orders");
    sim_cut(stage->controller_node, stage->actors[3].node);
    crash_all(stage);
    stage->actors[2].script.log.end_offset = 7;
    stage_restart(stage, &stage->actors[1]);
    stage_restart(stage, &stage->actors[2]);
    sim_run_for(stage->sim, 1000);
    ck_assert_str_eq(actor_view(&stage->actors[2], orders), "leader 2, isr [2]");
    stage_close(&stage);
}
END_TEST

START_TEST(a_recovery_asks_until_answered_and_outlives_its_controller)
{
    struct stage *stage = stage_open(_i);
    const struct key orders = strand_on_first(stage);
    struct actor *second = &stage->actors[2];
    second->script.log.error_code = KAFKA_REPLICA_NOT_AVAILABLE;
    stage_restart(stage, &stage->actors[1]);
    stage_restart(stage, second);
    stage_restart_controller(stage);
    sim_run_for(stage->sim, 3000);
    ck_assert_str_eq(actor_view(second, orders), "leader -1, isr []");

    second->script.log = (struct replica_log_info_response_result){.end_offset = 7};
    sim_run_for(stage->sim, 150);
    ck_assert_str_eq(actor_view(second, orders), "leader 2, isr [2]");
    stage_close(&stage);
}
END_TEST

START_TEST(an_answer_from_an_earlier_run_is_forgotten)
{
    struct stage *stage = stage_open(_i);
    const struct key orders = strand_on_first(stage);
    struct actor *first = &stage->actors[1];
    first->script.log.end_offset = 9;
    stage_restart(stage, first);
    first->script.log.end_offset = 2;
    stage_restart(stage, first);
    stage->actors[2].script.log.end_offset = 5;
    stage_restart(stage, &stage->actors[2]);
    ck_assert_str_eq(actor_view(first, orders), "leader 2, isr [2]");
    stage_close(&stage);
}
END_TEST

START_TEST(a_second_broker_cannot_take_a_running_ones_id)
{
    struct stage *stage = stage_open(_i);
    struct broker_registration_request request = actor_registration(&stage->actors[1]);
    request.broker.incarnation_id.data[0]++;
    request.broker.disk_id.data[1]++;
    ck_assert_int_eq(register_as(stage, request), KAFKA_DUPLICATE_BROKER_REGISTRATION);
    sim_run_for(stage->sim, 3000);
    ck_assert_uint_eq(sim_count_diagnostics(stage->sim, "fenced"), 0);
    stage_close(&stage);
}
END_TEST

START_TEST(an_impossible_registration_is_refused)
{
    struct stage *stage = stage_open(_i);
    struct broker_registration_request good = actor_registration(&stage->actors[1]);
    good.broker.broker_id = 9;
    struct broker_registration_request bad[] = {good, good, good, good, good, good, good};
    bad[0].broker.broker_id = -1;
    bad[1].broker.session_timeout_ms = 0;
    bad[2].broker.internal_endpoint.port = 0;
    bad[3].offsets_topic.partition_count = INT32_MAX;
    bad[4].offsets_topic.replication_factor = 0;
    bad[5].transactions_topic.partition_count = 0;
    bad[6].transactions_topic.min_isr = 0;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        ck_assert_int_eq(register_as(stage, bad[i]), KAFKA_INVALID_REGISTRATION);
    }
    stage_close(&stage);
}
END_TEST

START_TEST(a_controller_shown_a_newer_epoch_does_not_judge)
{
    struct stage *stage = stage_open(_i);
    struct alter_isr_request request = {.controller_epoch = 1, .broker_id = 1, .broker_epoch = 999};
    const struct alter_isr_response *response = stage_call(stage, &alter_isr_api, &request);
    ck_assert_int_eq(response->error_code, KAFKA_STALE_BROKER_EPOCH);
    request.controller_epoch++;
    response = stage_call(stage, &alter_isr_api, &request);
    ck_assert_int_eq(response->error_code, KAFKA_NOT_CONTROLLER);
    stage_close(&stage);
}
END_TEST

LOOP_SUITE(registration, 4, a_run_keeps_its_broker_epoch_across_sessions_and_controllers,
           a_leader_that_restarts_unseen_does_not_keep_its_epoch,
           a_witness_that_stopped_cleanly_leads_without_questions,
           a_clean_stop_vouches_only_for_its_own_run_and_disk,
           after_a_crash_of_all_the_longest_log_leads_though_it_returns_last,
           a_machine_that_never_returns_does_not_hold_up_the_other_witnesses,
           a_recovery_asks_until_answered_and_outlives_its_controller,
           an_answer_from_an_earlier_run_is_forgotten,
           a_second_broker_cannot_take_a_running_ones_id, an_impossible_registration_is_refused,
           a_controller_shown_a_newer_epoch_does_not_judge)
