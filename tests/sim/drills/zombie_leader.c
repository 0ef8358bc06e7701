/* A leader that the controller cannot reach: when it stops serving, and when it must not. */
#include "protocol/messages/list_offsets.h"
#include "protocol/messages/offset_fetch.h"
#include "tests/sim/api/group_client.h"
#include "tests/sim/drills/stage.h"

#define GROUP "billing"

enum {
    DOCUMENTED_BOUND_MS = 4000,
    MOMENT_MS = 50,
    LONG_WAIT_MS = 10000,
    NO_EPOCH = -1,
};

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

static bool has_stopped_leading(void *broker)
{
    return ask_latest(broker, NO_EPOCH) == KAFKA_NOT_LEADER_OR_FOLLOWER;
}

static void time_wait(const struct stage *stage, const char *what, bool (*holds)(void *broker),
                      struct drill_node *broker, int64_t target_ms)
{
    const int64_t start_us = sim_elapsed_us(stage->sim);
    drill_await(stage->drill, what, holds, broker, DRILL_PATIENCE_MS);
    drill_time(stage->drill, what, sim_elapsed_us(stage->sim) - start_us, target_ms * 1000);
}

static struct drill_call *send_write(const struct stage *stage, enum acks acks)
{
    return stage_send_write(stage, drill_connect(stage->a), acks, 1);
}

/* Redpanda #2954. */
START_TEST(an_isolated_leader_stops_serving_within_the_bound)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    drill_isolate_from_peers(stage.a);
    struct drill_call *waiting = send_write(&stage, ACKS_ALL);
    const int64_t start_us = sim_elapsed_us(stage.sim);
    ck_assert_int_eq(stage_outcome(waiting), KAFKA_NOT_LEADER_OR_FOLLOWER);
    drill_time(stage.drill, "the end of an isolated leadership",
               sim_elapsed_us(stage.sim) - start_us, (int64_t)DOCUMENTED_BOUND_MS * 1000);

    ck_assert(has_stopped_leading(stage.a));
    ck_assert_int_eq(stage_outcome(send_write(&stage, ACKS_LEADER)), KAFKA_NOT_LEADER_OR_FOLLOWER);
    drill_close(&stage.drill);
}
END_TEST

static bool has_stopped_coordinating(void *broker)
{
    const struct offset_fetch_request request = {.group_id = BYTES(GROUP), .topics.is_null = true};
    const struct offset_fetch_response *response =
        drill_request(broker, &offset_fetch_api, 7, &request);
    return response->error_code == KAFKA_NOT_COORDINATOR;
}

/* KAFKA-20634. Its successor writes another commit where the unreplicated one was. */
START_TEST(an_isolated_coordinator_reports_no_commit_done_and_gives_no_stale_offsets)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    struct group_client client = group_client_of(stage.drill, GROUP);
    struct drill_node *old = client.coordinator;
    ck_assert_int_eq(group_commit(&client, 1), KAFKA_NONE);
    drill_isolate_from_peers(old);
    struct drill_call *stranded =
        drill_send(drill_connect(old), &offset_commit_api, offset_commit_api.max_version,
                   group_commit_request(&client, 2));
    time_wait(&stage, "the end of an isolated coordinator", has_stopped_coordinating, old,
              DOCUMENTED_BOUND_MS);

    client.avoided = old;
    group_find_coordinator(&client);
    ck_assert_int_eq(group_committed(&client), 1);
    ck_assert_int_eq(group_commit(&client, 3), KAFKA_NONE);
    drill_heal(stage.drill);
    ck_assert_int_ne(group_commit_error(drill_receive(stranded)), KAFKA_NONE);

    /* Whoever coordinates next reads the commits from its own log. */
    survey_await_health(stage.drill, DRILL_PATIENCE_MS);
    drill_kill(client.coordinator);
    client.avoided = client.coordinator;
    group_find_coordinator(&client);
    ck_assert_int_eq(group_committed(&client), 3);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(followers_tell_an_old_leader_of_the_new_epoch)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    drill_isolate_from_controllers(stage.a);
    drill_await_leader_other_than(stage.orders, stage.a);
    time_wait(&stage, "the news from a follower", has_stopped_leading, stage.a, MOMENT_MS);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_leader_that_nobody_could_replace_goes_on)
{
    struct stage stage = stage_open_plain(_i, "on=1");
    drill_isolate_from_peers(stage.a);
    sim_run_for(stage.sim, LONG_WAIT_MS);
    ck_assert_int_eq(stage_outcome(send_write(&stage, ACKS_ALL)), KAFKA_NONE);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(with_no_controller_one_idle_follower_keeps_a_leader_serving)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    drill_kill(stage.controller);
    drill_pause(stage.b);
    sim_run_for(stage.sim, LONG_WAIT_MS);
    ck_assert_int_eq(ask_latest(stage.a, NO_EPOCH), KAFKA_NONE);

    drill_pause(stage.c);
    time_wait(&stage, "the end of a leadership with no follower", has_stopped_leading, stage.a,
              DOCUMENTED_BOUND_MS);

    drill_heal(stage.drill);
    drill_produce(stage.orders, ACKS_ALL, 10);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_replaced_leader_gives_no_latest_offset_to_a_client_that_knows_better)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    drill_isolate_from_peers(stage.a);
    drill_await_leader_other_than(stage.orders, stage.a);
    drill_produce(stage.orders, ACKS_ALL, 10);
    ck_assert_int_ne(ask_latest(stage.a, drill_describe(stage.orders)->leader_epoch), KAFKA_NONE);
    drill_close(&stage.drill);
}
END_TEST

LOOP_SUITE(zombie_leader, 2, an_isolated_leader_stops_serving_within_the_bound,
           an_isolated_coordinator_reports_no_commit_done_and_gives_no_stale_offsets,
           followers_tell_an_old_leader_of_the_new_epoch,
           a_leader_that_nobody_could_replace_goes_on,
           with_no_controller_one_idle_follower_keeps_a_leader_serving,
           a_replaced_leader_gives_no_latest_offset_to_a_client_that_knows_better)
