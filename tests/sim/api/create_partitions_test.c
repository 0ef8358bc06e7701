/* CreatePartitions. The error codes were taken from Kafka 4.4. */
#include "protocol/messages/create_partitions.h"
#include "tests/sim/api/config_asks.h"

/* `assignments` has a digit for each broker and spaces between partitions, or is NULL. */
static struct create_partitions_request *growth_of(struct drill *drill, const char *name,
                                                   int32_t count, const char *assignments)
{
    struct arena *arena = drill_arena(drill);
    struct create_partitions_request *request = message_new(create_partitions_api.request, arena);
    request->timeout_ms = 20000;
    struct create_partitions_request_topic *topic =
        create_partitions_request_topic_array_push(&request->topics, arena);
    topic->name = bytes_of(name);
    topic->count = count;
    for (struct bytes rest = bytes_of(assignments); !bytes_is_null(rest);) {
        const struct bytes digits = bytes_split(&rest, ' ');
        struct int32_array *ids =
            &create_partitions_request_assignment_array_push(&topic->assignments, arena)
                 ->broker_ids;
        for (size_t i = 0; i < digits.size; i++) {
            *int32_array_push(ids, arena) = digits.data[i] - '0';
        }
    }
    return request;
}

static enum kafka_error grow(struct ask ask, const struct create_partitions_request *request)
{
    const struct create_partitions_response *response =
        drill_request(ask.broker, &create_partitions_api, 3, request);
    ck_assert_uint_eq(response->results.count, 1);
    return response->results.items[0].error_code;
}

START_TEST(added_partitions_even_out_the_topic_and_take_records)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=2,3 min.insync.replicas=2");
    append_records(orders, 3);
    ck_assert_error(grow(orders, growth_of(drill, "orders", 3, NULL)), NONE);
    ck_assert_error(grow(orders, growth_of(drill, "orders", 5, "31 12")), NONE);

    const struct metadata_response_partition_array partitions = ask_metadata(orders)->partitions;
    ck_assert_uint_eq(partitions.count, 5);
    ck_assert_int_eq(partitions.items[1].leader_id * partitions.items[2].leader_id, 1 * 3);
    ck_assert_int_eq(partitions.items[3].leader_id, 3);
    sim_run_for(drill_sim(drill), 500);
    EACH (partition, partitions) {
        const struct ask leader =
            ask_partition(ask_broker(orders, partition->leader_id), partition->partition_index);
        ck_assert_uint_eq(partition->replica_nodes.count, 2);
        append_records(leader, 2);
        ck_assert_int_eq(ask_end_offset(leader), partition->partition_index == 0 ? 5 : 2);
    }

    drill_stop(drill_broker(drill, 1));
    const struct ask fourth = ask_partition(ask_broker(orders, 3), 3);
    ck_assert_error(ask_produce(fourth, drill_batch(drill, NO_PRODUCER, 1))->error_code,
                    NOT_ENOUGH_REPLICAS);
    drill_close(&drill);
}
END_TEST

START_TEST(a_refusal_and_a_validation_change_nothing)
{
    static const struct {
        const char *name;
        int32_t count;
        enum kafka_error error;
        const char *assignments;
    } refusals[] = {
        {"orders", 1, KAFKA_INVALID_PARTITIONS, NULL},
        {"orders", INT32_MIN, KAFKA_INVALID_PARTITIONS, NULL},
        {"orders", 100001, KAFKA_POLICY_VIOLATION, NULL},
        {"orders", 3, KAFKA_INVALID_REPLICA_ASSIGNMENT, "12"},
        {"orders", 2, KAFKA_INVALID_REPLICA_ASSIGNMENT, "1"},
        {"orders", 2, KAFKA_INVALID_REPLICA_ASSIGNMENT, "11"},
        {"orders", 2, KAFKA_INVALID_REPLICA_ASSIGNMENT, "19"},
        {"orders", 2, KAFKA_INVALID_REPLICA_ASSIGNMENT, ""},
        {"absent", 2, KAFKA_UNKNOWN_TOPIC_OR_PARTITION, NULL},
        {"__consumer_offsets", 99, KAFKA_INVALID_REQUEST, NULL},
    };
    struct drill *drill = drill_open((struct drill_shape){.brokers = 2});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2");
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        ck_assert_int_eq(grow(orders, growth_of(drill, refusals[i].name, refusals[i].count,
                                                refusals[i].assignments)),
                         refusals[i].error);
    }
    struct create_partitions_request *request = growth_of(drill, "orders", 100000, NULL);
    request->validate_only = true;
    ck_assert_error(grow(orders, request), NONE);

    request = growth_of(drill, "orders", 2, NULL);
    const struct create_partitions_request_topic repeat = request->topics.items[0];
    *create_partitions_request_topic_array_push(&request->topics, drill_arena(drill)) = repeat;
    ck_assert_error(grow(orders, request), INVALID_REQUEST);
    ck_assert_uint_eq(ask_metadata(orders)->partitions.count, 1);
    drill_close(&drill);
}
END_TEST

/* Some of these moments fall between the commit and its answer. */
START_TEST(the_death_of_the_controller_at_any_moment_still_gives_success)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1, .controllers = 3});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    for (int32_t delay_ms = 0; delay_ms < 12; delay_ms++) {
        struct drill_node *active = drill_active_controller(drill);
        struct drill_call *call = drill_send(drill_connect(orders.broker), &create_partitions_api,
                                             3, growth_of(drill, "orders", 2 + delay_ms, NULL));
        sim_run_for(drill_sim(drill), delay_ms);
        drill_kill(active);
        const struct create_partitions_response *response = drill_receive(call);
        ck_assert_error(response->results.items[0].error_code, NONE);
        drill_restart(active);
        sim_run_for(drill_sim(drill), 1000);
    }
    ck_assert_uint_eq(ask_metadata(orders)->partitions.count, 13);
    drill_close(&drill);
}
END_TEST

START_TEST(without_a_controller_the_answer_is_a_timeout)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    drill_kill(drill_active_controller(drill));
    ck_assert_error(grow(orders, growth_of(drill, "orders", 2, NULL)), REQUEST_TIMED_OUT);
    drill_close(&drill);
}
END_TEST

SUITE(create_partitions, added_partitions_even_out_the_topic_and_take_records,
      a_refusal_and_a_validation_change_nothing,
      the_death_of_the_controller_at_any_moment_still_gives_success,
      without_a_controller_the_answer_is_a_timeout)
