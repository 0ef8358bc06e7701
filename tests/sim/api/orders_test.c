/* AlterPartitionReassignments, ListPartitionReassignments and ElectLeaders. */
#include "metadata/topic.h"
#include "protocol/messages/alter_partition_reassignments.h"
#include "protocol/messages/elect_leaders.h"
#include "protocol/messages/list_partition_reassignments.h"
#include "tests/sim/drill/moves.h"
#include "tests/sim/drill/private.h"
#include "tests/unit/harness.h"

#define BROKERS(...)                                                                               \
    ((struct int32_array){.items = (int32_t[]){__VA_ARGS__},                                       \
                          .count = sizeof((int32_t[]){__VA_ARGS__}) / sizeof(int32_t)})

enum {
    TIMEOUT_MS = 5000,
    PREFERRED = 0,
    UNCLEAN = 1,
};

typedef struct alter_partition_reassignments_request_partition move;

/* Asks broker 2, and returns the results. */
static const struct alter_partition_reassignments_response_partition *
alter(struct drill *drill, int16_t version, const char *topic, move *moves, size_t count)
{
    struct alter_partition_reassignments_request_topic asked = {bytes_of(topic),
                                                                {.items = moves, .count = count}};
    const struct alter_partition_reassignments_request request = {
        .timeout_ms = TIMEOUT_MS, .topics = {.items = &asked, .count = 1}};
    const struct alter_partition_reassignments_response *response = drill_request(
        drill_broker(drill, 2), &alter_partition_reassignments_api, version, &request);
    ck_assert_int_eq(response->error_code, KAFKA_NONE);
    ck_assert_uint_eq(response->topics.items[0].partitions.count, count);
    return response->topics.items[0].partitions.items;
}

static enum kafka_error alter_one(struct drill *drill, int16_t version, const char *topic, move one)
{
    return alter(drill, version, topic, &one, 1)->error_code;
}

static struct list_partition_reassignments_response_topic_array
list(struct drill *drill, struct list_partition_reassignments_request_topic_array topics)
{
    const struct list_partition_reassignments_request request = {TIMEOUT_MS, topics};
    const struct list_partition_reassignments_response *response =
        drill_request(drill_broker(drill, 1), &list_partition_reassignments_api, 0, &request);
    ck_assert_int_eq(response->error_code, KAFKA_NONE);
    return response->topics;
}

static const struct list_partition_reassignments_request_topic_array every_topic = {.is_null =
                                                                                        true};

/* A NULL `topic` means every partition. */
static const struct elect_leaders_response *elect(struct drill *drill, int16_t version, int8_t type,
                                                  const char *topic)
{
    struct elect_leaders_request_topic asked = {bytes_of(topic), BROKERS(0)};
    const struct elect_leaders_request request = {
        type, {.items = &asked, .count = topic != NULL, .is_null = topic == NULL}, TIMEOUT_MS};
    return drill_request(drill_broker(drill, 2), &elect_leaders_api, version, &request);
}

static enum kafka_error elect_one(struct drill *drill, int16_t version, int8_t type,
                                  const char *topic)
{
    return elect(drill, version, type, topic)->topics.items[0].partitions.items[0].error_code;
}

START_TEST(a_faulty_move_is_refused_and_leaves_nothing_behind)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    struct drill_topic *orders = drill_topic(drill, "orders", "on=1,2");
    struct int32_array crowd;
    int32_array_alloc(&crowd, drill_arena(drill), 100000);
    move moves[] = {{0, BROKERS(1, 9)}, {0, BROKERS(3, 3)}, {0, BROKERS(-1)}, {0, {0}}, {0, crowd}};
    const struct alter_partition_reassignments_response_partition *results =
        alter(drill, 0, "orders", moves, COUNT_OF(moves));
    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        ck_assert_int_eq(results[i].error_code, KAFKA_INVALID_REPLICA_ASSIGNMENT);
    }
    ck_assert_bytes_eq(results[0].error_message,
                       BYTES("the new assignment: broker 9 is not registered"));
    ck_assert_int_eq(alter_one(drill, 0, "absent", (move){0, BROKERS(1)}),
                     KAFKA_UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_int_eq(alter_one(drill, 0, "orders", (move){-1, BROKERS(1)}),
                     KAFKA_UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_int_eq(alter_one(drill, 0, "orders", (move){0, {.is_null = true}}),
                     KAFKA_NO_REASSIGNMENT_IN_PROGRESS);

    /* Only version 1 can forbid a change of the factor, as these requests do. */
    ck_assert_int_eq(alter_one(drill, 1, "orders", (move){0, BROKERS(1, 2, 3)}),
                     KAFKA_INVALID_REPLICATION_FACTOR);
    ck_assert_str_eq(drill_assignment(orders), "[1,2]");
    ck_assert_int_eq(alter_one(drill, 0, "orders", (move){0, BROKERS(1, 2, 3)}), KAFKA_NONE);
    drill_await_assignment(orders, "[1,2,3]");
    drill_close(&drill);
}
END_TEST

START_TEST(many_moves_are_listed_at_once_by_another_broker_and_finish)
{
    enum {
        PARTITIONS = 900
    };
    struct drill *drill = drill_open((struct drill_shape){0});
    struct drill_topic *orders = drill_topic(drill, "orders", "partitions=4 replicas=3");
    drill_kill(drill_broker(drill, 3));
    drill_await_isr_size(orders, 2);

    /* More than one sending holds, and the last word on each partition counts. */
    move *moves = arena_alloc(drill_arena(drill), PARTITIONS, sizeof *moves);
    const struct int32_array third = BROKERS(3);
    for (int32_t i = 0; i < PARTITIONS; i++) {
        moves[i] = (move){PARTITIONS - 1 - i, third};
    }
    moves[PARTITIONS - 1] = (move){1, {.is_null = true}};
    const struct alter_partition_reassignments_response_partition *results =
        alter(drill, 0, "orders", moves, PARTITIONS);
    ck_assert_int_eq(results[0].error_code, KAFKA_UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_int_eq(results[PARTITIONS - 1].error_code, KAFKA_NONE);
    ck_assert_uint_eq(list(drill, every_topic).items[0].partitions.count, 2);

    struct list_partition_reassignments_request_topic asked[] = {
        {BYTES("absent"), BROKERS(0)}, {BYTES("orders"), BROKERS(-1, 1, 3, 4)}};
    const struct list_partition_reassignments_response_topic_array listed =
        list(drill,
             (struct list_partition_reassignments_request_topic_array){.items = asked, .count = 2});
    ck_assert(listed.count == 1 && listed.items[0].partitions.count == 1);
    ck_assert_int_eq(listed.items[0].partitions.items[0].partition_index, 3);

    audit_restore(drill);
    drill_await_no_moves(drill);
    drill_close(&drill);
}
END_TEST

START_TEST(with_no_controller_a_move_times_out_and_the_list_is_the_last_one_heard)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    struct drill_topic *orders = drill_topic(drill, "orders", "on=1,2");
    drill_kill(drill_broker(drill, 3));
    drill_move(orders, "1,3");
    ck_assert_uint_eq(list(drill, every_topic).count, 1);
    drill_kill(drill_controller(drill, 1));
    ck_assert_int_eq(alter_one(drill, 0, "orders", (move){0, BROKERS(1)}), KAFKA_REQUEST_TIMED_OUT);
    ck_assert_uint_eq(list(drill, every_topic).count, 1);
    audit_restore(drill);
    drill_await_assignment(orders, "[1,3]");
    drill_close(&drill);
}
END_TEST

START_TEST(a_preferred_election_returns_leadership_at_every_version)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    struct drill_topic *orders = drill_topic(drill, "orders", "on=1,2,3");
    const char *const turns[] = {"2,3,1", "3,1,2", "1,2,3"};
    for (int16_t version = 0; version <= 2; version++) {
        drill_move(orders, turns[version]);
        ck_assert_int_eq(elect_one(drill, version, PREFERRED, "orders"), KAFKA_NONE);
        ck_assert_int_eq(drill_describe(orders)->leader_id, turns[version][0] - '0');
        ck_assert_int_eq(elect_one(drill, version, PREFERRED, "orders"), KAFKA_ELECTION_NOT_NEEDED);
    }
    ck_assert_int_eq(elect_one(drill, 2, PREFERRED, "absent"), KAFKA_UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_int_eq(elect(drill, 2, 7, "orders")->error_code, KAFKA_INVALID_REQUEST);
    ck_assert_uint_eq(elect(drill, 2, PREFERRED, NULL)->topics.count, 0);

    drill_stop(drill_broker(drill, 1));
    ck_assert_int_eq(elect_one(drill, 2, PREFERRED, "orders"),
                     KAFKA_PREFERRED_LEADER_NOT_AVAILABLE);
    audit_restore(drill);
    survey_await_health(drill, DRILL_PATIENCE_MS);
    ck_assert_uint_gt(elect(drill, 2, PREFERRED, NULL)->topics.count, 0);
    ck_assert_int_eq(drill_describe(orders)->leader_id, 1);
    drill_close(&drill);
}
END_TEST

START_TEST(an_unclean_election_replaces_a_silent_last_witness)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    struct drill_topic *orders = drill_topic(drill, "orders", "on=1,3");
    drill_produce(orders, ACKS_ALL, 10);
    ck_assert_int_eq(elect_one(drill, 1, UNCLEAN, "orders"), KAFKA_ELECTION_NOT_NEEDED);
    drill_stop(drill_broker(drill, 3));
    drill_produce(orders, ACKS_LEADER, 10);
    drill_pause(drill_broker(drill, 1));
    sim_run_for(drill_sim(drill), 5000);
    ck_assert_int_eq(elect_one(drill, 1, UNCLEAN, "orders"), KAFKA_ELIGIBLE_LEADERS_NOT_AVAILABLE);

    drill_restart(drill_broker(drill, 3));
    sim_run_for(drill_sim(drill), 2000);
    ck_assert_int_eq(drill_describe(orders)->leader_id, 1);
    ck_assert_int_eq(elect_one(drill, 1, UNCLEAN, "orders"), KAFKA_NONE);
    ck_assert_int_eq(drill_consume_all(orders), 10);
    drill_close(&drill);
}
END_TEST

SUITE(orders, a_faulty_move_is_refused_and_leaves_nothing_behind,
      many_moves_are_listed_at_once_by_another_broker_and_finish,
      with_no_controller_a_move_times_out_and_the_list_is_the_last_one_heard,
      a_preferred_election_returns_leadership_at_every_version,
      an_unclean_election_replaces_a_silent_last_witness)
