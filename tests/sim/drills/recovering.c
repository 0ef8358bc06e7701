/* Partitions that wait for an operator: what they say, what they keep, and how the wait ends. */
#include "protocol/messages/offset_fetch.h"
#include "tests/sim/drill/damage.h"
#include "tests/sim/drill/moves.h"
#include "tests/sim/drill/recover.h"
#include "tests/sim/drills/stage.h"

enum {
    CHECKPOINT_MS = 2000, /* By then every replica has stored the high watermark. */
    FEW = 7,
};

static void assert_contains(struct bytes text, const char *part)
{
    ck_assert_msg(text.size > 0 && memmem(text.data, text.size, part, strlen(part)) != NULL,
                  "\"%.*s\" lacks \"%s\"", BYTES_ARG(text), part);
}

START_TEST(an_explanation_says_why_a_broker_leads_and_where_each_replica_is)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    drill_kill(stage.a);
    drill_await_leader_other_than(stage.orders, stage.a);
    for (int round = 0; round < 5; round++) { /* More changes than are remembered. */
        drill_kill(stage.c);
        drill_await_isr_size(stage.orders, 1);
        drill_restart(stage.c);
        drill_await_isr_size(stage.orders, 2);
    }
    drill_produce(stage.orders, ACKS_ALL, FEW);

    const struct explain_partition_response *view = drill_explain(stage.c, "orders", 0);
    ck_assert_int_eq(view->partition.leader, 2);
    assert_contains(view->reason, "broker 1 refused connections");
    assert_contains(view->replicas.items[0].trouble, "refused connections");
    ck_assert(bytes_is_null(view->replicas.items[2].trouble));
    ck_assert_uint_eq(view->changes.count, 8);
    assert_contains(ARRAY_LAST(view->changes).text, "broker 3 caught up");
    ck_assert_int_gt(view->changes.items[0].age_ms, ARRAY_LAST(view->changes).age_ms);

    const struct describe_replica_response *leader = drill_position(stage.b, stage.orders);
    ck_assert(leader->is_serving && !drill_position(stage.c, stage.orders)->is_serving);
    ck_assert_int_eq(leader->high_watermark, STAGE_RECORDS + FEW);
    ck_assert_uint_eq(leader->followers.count, 1);
    ck_assert_int_eq(leader->followers.items[0].durable_end, STAGE_RECORDS + FEW);

    ck_assert_int_eq(drill_explain(stage.c, "orders", 1)->error_code,
                     KAFKA_UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_int_eq(drill_explain(stage.c, "absent", 0)->error_code,
                     KAFKA_UNKNOWN_TOPIC_OR_PARTITION);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(with_no_controller_a_broker_explains_what_it_last_heard)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    const struct explain_partition_response *preview = drill_explain(stage.b, "orders", 0);
    drill_kill(stage.controller);
    const struct explain_partition_request request = {.topic = BYTES("orders")};
    const struct explain_partition_response *view =
        drill_request(stage.b, &explain_partition_api, 0, &request);
    ck_assert_int_eq(view->error_code, KAFKA_NOT_CONTROLLER);
    ck_assert_int_eq(view->partition.leader, 1);
    ck_assert_uint_eq(view->replicas.count, 3);
    ck_assert_int_eq(drill_recover(stage.b, preview, 1), KAFKA_REQUEST_TIMED_OUT);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_sole_witness_with_an_empty_disk_waits_and_recovery_keeps_the_followers_records)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3 min.insync.replicas=1");
    stage_leave_a_alone(&stage);
    drill_wipe(stage.a);
    drill_restart(stage.a);
    stage_await_line(&stage, "brokers [2,3] may hold them, and have not answered");
    const struct explain_partition_response *hasty = drill_explain(stage.a, "orders", 0);
    assert_contains(hasty->reason, "brokers [2,3]");
    ck_assert_int_eq(hasty->best_replica, 1);
    ck_assert_int_eq(drill_recover(stage.a, hasty, 2), KAFKA_ELIGIBLE_LEADERS_NOT_AVAILABLE);

    drill_restart(stage.b);
    sim_run_for(stage.sim, STAGE_LULL_MS);
    ck_assert_int_eq(drill_recover(stage.a, hasty, 1), KAFKA_INVALID_UPDATE_VERSION);
    const struct explain_partition_response *preview = drill_explain(stage.a, "orders", 0);
    ck_assert_int_eq(preview->partition.leader, -1);
    ck_assert_int_eq(preview->best_replica, 2);
    ck_assert_int_eq(preview->replicas.items[1].end_offset, STAGE_RECORDS);

    ck_assert_int_eq(drill_recover(stage.a, preview, 2), KAFKA_NONE);
    ck_assert_int_eq(drill_recover(stage.a, preview, 2), KAFKA_NONE);
    ck_assert_int_eq(drill_recover(stage.a, preview, 1), KAFKA_INVALID_UPDATE_VERSION);
    ck_assert_uint_eq(sim_count_diagnostics(stage.sim, "an operator chose"), 1);
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_loss_is_accepted_only_once)
{
    struct stage stage = stage_open_plain(_i, "on=1");
    stage.orders->ledger.is_waived = true;
    drill_stop(stage.a);
    stage_cut_log(stage.a);
    drill_restart(stage.a);
    stage_await_line(&stage, "orders-0 has no leader: waiting for an operator");
    const struct explain_partition_response *preview = drill_explain(stage.b, "orders", 0);
    ck_assert(preview->replicas.items[0].is_damaged);
    ck_assert_int_eq(drill_recover(stage.b, preview, 1), KAFKA_NONE);
    drill_produce(stage.orders, ACKS_ALL, 1);

    sim_run_for(stage.sim, CHECKPOINT_MS);
    drill_kill(stage.a);
    drill_restart(stage.a);
    ck_assert_int_eq(drill_consume_all(stage.orders), preview->replicas.items[0].end_offset + 1);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_follower_keeps_what_the_sole_witness_has_lost_unawares)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3 min.insync.replicas=1");
    stage_leave_a_alone(&stage);
    stage_roll_back(stage.a);
    drill_restart(stage.b);
    stage_await_line(&stage, "orders-0 has no leader: waiting for brokers [1]");
    drill_restart(stage.a);
    sim_run_for(stage.sim, STAGE_LULL_MS);

    /* It takes an operator only if broker 2 had stored a watermark that shows the loss. */
    const struct explain_partition_response *preview = drill_explain(stage.b, "orders", 0);
    if (preview->partition.leader < 0) {
        ck_assert_int_eq(drill_recover(stage.b, preview, preview->best_replica), KAFKA_NONE);
    }
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS);
    drill_close(&stage.drill);
}
END_TEST

/* Every replica that reports has lost the same records, and none knows. Broker 2 stays down. */
static void lead_from_a_short_log(struct stage *stage)
{
    drill_kill(stage->b);
    drill_await_isr_size(stage->orders, 2);
    stage_roll_back(stage->c);
    drill_await_isr_size(stage->orders, 1);
    stage_roll_back(stage->a);
    drill_restart(stage->a);
    drill_restart(stage->c);
    stage_await_view(stage, stage->a, stage->a, 2);
}

START_TEST(a_follower_that_returns_late_and_knows_no_watermark_erases_nothing)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3 min.insync.replicas=1");
    lead_from_a_short_log(&stage);
    const int64_t kept = drill_position(stage.a, stage.orders)->end_offset;
    drill_restart(stage.b);
    stage_await_line(&stage, "orders-0: setting aside offsets");
    drill_await_isr_size(stage.orders, 3);
    ck_assert_int_eq(stage_stop_and_salvage(stage.b), STAGE_RECORDS - kept);
    drill_abandon(&stage.drill);
}
END_TEST

/* Broker 1 leads from a short log. Broker 2 returns, and halts. */
static struct stage open_with_halted_followers(int seed)
{
    struct stage stage = stage_open_plain(seed, "on=1,2,3 min.insync.replicas=1");
    sim_run_for(stage.sim, CHECKPOINT_MS);
    lead_from_a_short_log(&stage);
    drill_restart(stage.b);
    sim_run_for(stage.sim, STAGE_LULL_MS);

    const struct describe_replica_response *position = drill_position(stage.b, stage.orders);
    ck_assert(position->is_halted);
    ck_assert_int_eq(position->end_offset, STAGE_RECORDS);
    return stage;
}

START_TEST(a_halted_follower_can_be_elected)
{
    struct stage stage = open_with_halted_followers(_i);
    ck_assert_int_eq(drill_recover(stage.a, drill_explain(stage.a, "orders", 0), 2), KAFKA_NONE);
    drill_await_isr_size(stage.orders, 3);
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_halted_follower_that_has_restarted_since_the_preview_is_not_elected)
{
    struct stage stage = open_with_halted_followers(_i);
    const struct explain_partition_response *preview = drill_explain(stage.a, "orders", 0);
    drill_kill(stage.b);
    drill_restart(stage.b);
    sim_run_for(stage.sim, STAGE_LULL_MS);
    ck_assert_int_eq(drill_recover(stage.a, preview, 2), KAFKA_INVALID_UPDATE_VERSION);
    drill_abandon(&stage.drill);
}
END_TEST

START_TEST(a_halted_follower_that_is_moved_away_keeps_its_records)
{
    struct stage stage = open_with_halted_followers(_i);
    drill_move(stage.orders, "1,3");
    drill_await_logs_on(stage.orders, "1,3");
    ck_assert_int_eq(stage_stop_and_salvage(stage.b), STAGE_RECORDS);
    drill_abandon(&stage.drill);
}
END_TEST

START_TEST(an_emptied_log_does_not_skip_offsets_that_a_loss_has_given_out_again)
{
    struct stage stage =
        stage_open((struct drill_shape){.seed = (uint64_t)_i,
                                        .settings = "log.retention.check.interval.ms=100"},
                   "on=1,2 min.insync.replicas=1 retention.ms=60000");
    stage.orders->ledger.is_waived = true;
    sim_run_for(stage.sim, 61000);
    drill_kill(stage.b);
    drill_wipe(stage.a);
    drill_restart(stage.a);
    sim_run_for(stage.sim, STAGE_LULL_MS);
    ck_assert_int_eq(drill_recover(stage.a, drill_explain(stage.a, "orders", 0), 1), KAFKA_NONE);
    drill_produce(stage.orders, ACKS_ALL, STAGE_RECORDS);
    drill_produce(stage.orders, ACKS_ALL, FEW);

    drill_restart(stage.b);
    drill_await_isr_size(stage.orders, 2);
    drill_stop(stage.a);
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS + FEW);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(halted_followers_can_be_made_to_follow)
{
    struct stage stage = open_with_halted_followers(_i);
    stage.orders->ledger.is_waived = true;
    const int64_t kept = drill_position(stage.a, stage.orders)->end_offset;
    drill_produce(stage.orders, ACKS_ALL, STAGE_RECORDS);
    ck_assert_int_eq(drill_recover(stage.a, drill_explain(stage.a, "orders", 0), 1), KAFKA_NONE);
    drill_await_isr_size(stage.orders, 3);
    ck_assert(!drill_position(stage.b, stage.orders)->is_halted);
    assert_contains(drill_explain(stage.a, "orders", 0)->reason, "an operator chose");
    ck_assert_int_eq(stage_stop_and_salvage(stage.b), STAGE_RECORDS - kept);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_relaxed_log_that_returns_first_waits_for_a_second_even_with_one_witness_required)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3 min.insync.replicas=1 durability=relaxed");
    stage_leave_a_alone(&stage);
    stage_lose_unsynced(stage.a);
    drill_restart(stage.a);
    stage_await_line(&stage, "orders-0 has no leader: waiting for brokers [2]");
    drill_restart(stage.b);
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_silent_leader_is_deposed_before_logs_are_compared)
{
    struct stage stage = stage_open_plain(_i, "on=1,2 min.insync.replicas=1");
    ck_assert_int_eq(drill_recover(stage.c, drill_explain(stage.c, "orders", 0), -1),
                     KAFKA_ELECTION_NOT_NEEDED);
    drill_kill(stage.b);
    drill_await_isr_size(stage.orders, 1);
    drill_pause(stage.a);
    drill_restart(stage.b);
    sim_run_for(stage.sim, STAGE_LULL_MS);

    const struct explain_partition_response *view = drill_explain(stage.c, "orders", 0);
    ck_assert_int_eq(view->partition.leader, 1);
    ck_assert_int_eq(drill_recover(stage.c, view, -1), KAFKA_NONE);
    view = drill_explain(stage.c, "orders", 0);
    ck_assert_int_eq(view->best_replica, 2);
    ck_assert_int_eq(drill_recover(stage.c, view, 2), KAFKA_NONE);
    drill_produce(stage.orders, ACKS_ALL, FEW);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_partition_whose_brokers_are_all_gone_starts_again_on_another)
{
    struct stage stage = stage_open_plain(_i, "on=1");
    stage.orders->ledger.is_waived = true;
    drill_kill(stage.a);
    stage_await_view(&stage, stage.b, NULL, 0);
    const struct explain_partition_response *view = drill_explain(stage.b, "orders", 0);
    ck_assert_int_eq(view->best_replica, -1);
    ck_assert_uint_eq(view->spare_brokers.count, 1);
    ck_assert_int_eq(view->spare_brokers.items[0], 2);

    drill_move(stage.orders, "2");
    ck_assert_int_eq(drill_recover(stage.b, drill_explain(stage.b, "orders", 0), 2), KAFKA_NONE);
    drill_produce(stage.orders, ACKS_ALL, FEW);
    drill_await_assignment(stage.orders, "[2]");

    drill_restart(stage.a);
    drill_await_logs_on(stage.orders, "2");
    ck_assert_int_eq(stage_stop_and_salvage(stage.a), STAGE_RECORDS);
    drill_close(&stage.drill);
}
END_TEST

static bool is_coordinating(void *broker)
{
    const struct offset_fetch_request request = {.group_id = BYTES("g"), .topics.is_null = true};
    const struct offset_fetch_response *response =
        drill_request(broker, &offset_fetch_api, 7, &request);
    return response->error_code == KAFKA_NONE;
}

START_TEST(the_internal_topics_of_a_single_broker_are_recovered_after_a_new_disk)
{
    struct drill *drill = drill_open((struct drill_shape){.seed = (uint64_t)_i, .brokers = 1});
    struct drill_node *broker = drill_broker(drill, 1);
    survey_await_health(drill, DRILL_PATIENCE_MS);
    sim_run_for(drill_sim(drill), CHECKPOINT_MS);
    drill_wipe(broker);
    drill_restart(broker);
    sim_run_for(drill_sim(drill), STAGE_LULL_MS);
    ck_assert(!is_coordinating(broker));

    static const char *const names[] = {"__consumer_offsets", "__transaction_state"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        for (int32_t index = 0; index < 3; index++) {
            const struct explain_partition_response *preview =
                drill_explain(broker, names[i], index);
            assert_contains(preview->reason, "waiting for an operator");
            ck_assert_int_eq(drill_recover(broker, preview, 1), KAFKA_NONE);
        }
    }
    drill_await(drill, "a coordinator", is_coordinating, broker, DRILL_PATIENCE_MS);
    drill_close(&drill);
}
END_TEST

START_TEST(a_bad_batch_that_no_other_replica_has_does_not_hold_up_the_partition)
{
    struct stage stage = stage_open(
        (struct drill_shape){.seed = (uint64_t)_i, .settings = "log.scrub.interval.ms=1000"},
        "on=1,2 min.insync.replicas=2");
    drill_kill(stage.b);
    drill_await_isr_size(stage.orders, 1);
    for (int batch = 0; batch < 4; batch++) {
        stage_append(&stage, stage.a, NULL, STAGE_RECORDS);
    }
    drill_stop(stage.a); /* So that no copy is left in memory. */
    drill_restart(stage.a);
    stage_await_view(&stage, stage.a, stage.a, 1);
    drill_flip_bit(stage.a, "orders-0/00000000000000000000.log", 70);
    stage_await_line(&stage, "has a bad batch at offset");

    drill_restart(stage.b);
    drill_await_isr_size(stage.orders, 2);
    drill_produce(stage.orders, ACKS_ALL, FEW);
    drill_close(&stage.drill);
}
END_TEST

LOOP_SUITE(recovering, 2, a_halted_follower_that_has_restarted_since_the_preview_is_not_elected,
           a_halted_follower_that_is_moved_away_keeps_its_records,
           an_emptied_log_does_not_skip_offsets_that_a_loss_has_given_out_again,
           a_bad_batch_that_no_other_replica_has_does_not_hold_up_the_partition,
           an_explanation_says_why_a_broker_leads_and_where_each_replica_is,
           with_no_controller_a_broker_explains_what_it_last_heard,
           a_sole_witness_with_an_empty_disk_waits_and_recovery_keeps_the_followers_records,
           a_loss_is_accepted_only_once, a_follower_keeps_what_the_sole_witness_has_lost_unawares,
           a_follower_that_returns_late_and_knows_no_watermark_erases_nothing,
           a_halted_follower_can_be_elected, halted_followers_can_be_made_to_follow,
           a_relaxed_log_that_returns_first_waits_for_a_second_even_with_one_witness_required,
           a_silent_leader_is_deposed_before_logs_are_compared,
           a_partition_whose_brokers_are_all_gone_starts_again_on_another,
           the_internal_topics_of_a_single_broker_are_recovered_after_a_new_disk)
