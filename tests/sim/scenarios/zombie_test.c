/* A leader that the controller cannot reach: when it stops serving, and when it must not. */
#include "protocol/messages/list_offsets.h"
#include "protocol/messages/offset_fetch.h"
#include "tests/sim/drills/stage.h"

enum {
    DOCUMENTED_BOUND_MS = 4000,
    MOMENT_MS = 50,
    LONG_WAIT_MS = 10000,
};

static struct stage open_stage(int seed, const char *spec)
{
    return stage_open((struct drill_shape){.seed = (uint64_t)seed}, spec);
}

static enum kafka_error ask_latest_offset(struct drill_node *broker)
{
    struct list_offsets_request_partition question = {.current_leader_epoch = -1, .timestamp = -1};
    struct list_offsets_request_topic topic = {.name = BYTES("orders"),
                                               .partitions = {.items = &question, .count = 1}};
    const struct list_offsets_request request = {.replica_id = -1,
                                                 .topics = {.items = &topic, .count = 1}};
    const struct list_offsets_response *response =
        drill_request(broker, &list_offsets_api, list_offsets_api.max_version, &request);
    return response->topics.items[0].partitions.items[0].error_code;
}

static struct drill_call *send_write(const struct stage *stage, enum acks acks)
{
    return stage_send_write(stage, drill_connect(stage->a), acks, 1);
}

START_TEST(an_isolated_leader_stops_serving_within_the_bound)
{
    struct stage stage = open_stage(_i, "on=1,2,3");
    drill_isolate_from_peers(stage.a);
    struct drill_call *waiting = send_write(&stage, ACKS_ALL);
    sim_run_for(stage.sim, DOCUMENTED_BOUND_MS);

    ck_assert_int_eq(ask_latest_offset(stage.a), KAFKA_NOT_LEADER_OR_FOLLOWER);
    ck_assert(drill_call_is_over(waiting));
    ck_assert_int_eq(stage_outcome(waiting), KAFKA_NOT_LEADER_OR_FOLLOWER);
    ck_assert_int_eq(stage_outcome(send_write(&stage, ACKS_LEADER)), KAFKA_NOT_LEADER_OR_FOLLOWER);
    drill_close(&stage.drill);
}
END_TEST

/* Of groups that between them use every partition of the offsets topic. */
static size_t count_coordinated_groups(struct drill_node *broker)
{
    size_t count = 0;
    for (const char *name = "abc"; *name != '\0'; name++) {
        const struct offset_fetch_request request = {.group_id = bytes_at(name, 1),
                                                     .topics.is_null = true};
        const struct offset_fetch_response *response =
            drill_request(broker, &offset_fetch_api, 7, &request);
        count += response->error_code != KAFKA_NOT_COORDINATOR;
    }
    return count;
}

START_TEST(an_isolated_coordinator_gives_no_stale_offsets)
{
    struct stage stage = open_stage(_i, "on=1,2,3");
    survey_await_health(stage.drill, DRILL_PATIENCE_MS);
    ck_assert_uint_gt(count_coordinated_groups(stage.a), 0);
    drill_isolate_from_peers(stage.a);
    sim_run_for(stage.sim, DOCUMENTED_BOUND_MS);
    ck_assert_uint_eq(count_coordinated_groups(stage.a), 0);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(followers_tell_an_old_leader_of_the_new_epoch)
{
    struct stage stage = open_stage(_i, "on=1,2,3");
    drill_isolate_from_controllers(stage.a);
    drill_await_leader_other_than(stage.orders, stage.a);
    sim_run_for(stage.sim, MOMENT_MS);
    ck_assert_uint_eq(sim_count_diagnostics(stage.sim, "still looking for the active"), 0);
    ck_assert_int_eq(ask_latest_offset(stage.a), KAFKA_NOT_LEADER_OR_FOLLOWER);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_leader_that_nobody_could_replace_goes_on)
{
    struct stage stage = open_stage(_i, "on=1");
    drill_isolate_from_peers(stage.a);
    sim_run_for(stage.sim, LONG_WAIT_MS);
    ck_assert_int_eq(stage_outcome(send_write(&stage, ACKS_ALL)), KAFKA_NONE);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(with_no_controller_one_idle_follower_keeps_a_leader_serving)
{
    struct stage stage = open_stage(_i, "on=1,2,3");
    drill_kill(stage.controller);
    drill_pause(stage.b);
    sim_run_for(stage.sim, LONG_WAIT_MS);
    ck_assert_int_eq(ask_latest_offset(stage.a), KAFKA_NONE);

    drill_pause(stage.c);
    sim_run_for(stage.sim, DOCUMENTED_BOUND_MS);
    ck_assert_int_eq(ask_latest_offset(stage.a), KAFKA_NOT_LEADER_OR_FOLLOWER);

    drill_heal(stage.drill);
    drill_produce(stage.orders, ACKS_ALL, 10);
    drill_close(&stage.drill);
}
END_TEST

LOOP_SUITE(zombie, 2, an_isolated_leader_stops_serving_within_the_bound,
           an_isolated_coordinator_gives_no_stale_offsets,
           followers_tell_an_old_leader_of_the_new_epoch,
           a_leader_that_nobody_could_replace_goes_on,
           with_no_controller_one_idle_follower_keeps_a_leader_serving)
