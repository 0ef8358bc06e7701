#include "protocol/messages/delete_topics.h"
#include "tests/sim/api/asks.h"

static struct ask about(struct drill *drill, int32_t broker_id, const char *name)
{
    return (struct ask){drill, drill_broker(drill, broker_id), .topic = bytes_of(name)};
}

static const struct delete_topics_response_topic *
ask_delete(struct drill_node *broker, struct delete_topics_request_topic topic)
{
    const struct delete_topics_request request = {.topics = {.items = &topic, .count = 1}};
    const struct delete_topics_response *response =
        drill_request(broker, &delete_topics_api, delete_topics_api.max_version, &request);
    ck_assert_uint_eq(response->topics.count, 1);
    return &response->topics.items[0];
}

static struct delete_topics_request_topic by_name(const char *name)
{
    return (struct delete_topics_request_topic){.name = bytes_of(name)};
}

START_TEST(any_broker_creates_and_deletes_at_every_version_and_shows_it_at_once)
{
    struct drill *drill = drill_open((struct drill_shape){.settings = "num.partitions=2"});
    const struct create_topics_request create = {
        .topics = ITEMS(struct create_topics_request_topic, topic_named("orders"))};
    const struct delete_topics_request delete = {
        .topics = ITEMS(struct delete_topics_request_topic, by_name("orders")),
        .topic_names = ITEMS(struct bytes, BYTES("orders"))};
    for (int16_t version = 0; version <= create_topics_api.max_version; version++) {
        const struct ask orders = about(drill, 1 + version % 3, "orders");
        const struct create_topics_response *created =
            drill_request(orders.broker, &create_topics_api, version, &create);
        ck_assert_error(created->topics.items[0].error_code, NONE);
        ck_assert_uint_eq(ask_metadata(orders)->partitions.count, 2);
        ck_assert_uint_eq(ask_metadata(orders)->partitions.items[0].replica_nodes.count, 3);

        const struct delete_topics_response *deleted =
            drill_request(orders.broker, &delete_topics_api,
                          MIN(version, delete_topics_api.max_version), &delete);
        ck_assert_error(deleted->topics.items[0].error_code, NONE);
        ck_assert_bytes_eq(deleted->topics.items[0].name, orders.topic);
        ck_assert_error(ask_metadata(orders)->error_code, UNKNOWN_TOPIC_OR_PARTITION);
    }
    drill_close(&drill);
}
END_TEST

START_TEST(any_factor_up_to_the_broker_count_is_taken)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const char *names[] = {"one", "two", "three", "four"};
    for (int16_t factor = 1; factor <= 4; factor++) {
        struct create_topics_request_topic topic = topic_named(names[factor - 1]);
        topic.replication_factor = factor;
        const struct create_topics_response_topic *result =
            ask_create(drill_broker(drill, 1), topic);
        ck_assert_int_eq(result->error_code,
                         factor <= 3 ? KAFKA_NONE : KAFKA_INVALID_REPLICATION_FACTOR);
        ck_assert_int_eq(result->replication_factor, factor <= 3 ? factor : -1);
    }
    drill_close(&drill);
}
END_TEST

START_TEST(bad_names_and_counts_get_kafkas_errors)
{
    static const struct {
        const char *name;
        int32_t partitions;
        int16_t factor;
        enum kafka_error error;
    } cases[] = {
        {"a.b", 1, 1, KAFKA_NONE},
        {"a.b", 1, 1, KAFKA_TOPIC_ALREADY_EXISTS},
        {"a_b", 1, 1, KAFKA_INVALID_TOPIC_EXCEPTION},
        {"", 1, 1, KAFKA_INVALID_TOPIC_EXCEPTION},
        {"..", 1, 1, KAFKA_INVALID_TOPIC_EXCEPTION},
        {"../x", 1, 1, KAFKA_INVALID_TOPIC_EXCEPTION},
        {"x", 0, 1, KAFKA_INVALID_PARTITIONS},
        {"x", -2, 1, KAFKA_INVALID_PARTITIONS},
        {"x", INT32_MAX, 1, KAFKA_POLICY_VIOLATION},
        {"__cluster_metadata", 1, 1, KAFKA_INVALID_REQUEST},
        {"x", 1, 0, KAFKA_INVALID_REPLICATION_FACTOR},
        {"x", 1, -2, KAFKA_INVALID_REPLICATION_FACTOR},
    };
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct create_topics_response_topic *result =
            ask_create(drill_broker(drill, 1),
                       (struct create_topics_request_topic){.name = bytes_of(cases[i].name),
                                                            .num_partitions = cases[i].partitions,
                                                            .replication_factor = cases[i].factor});
        ck_assert_msg(result->error_code == cases[i].error, "case %zu gave %s", i,
                      kafka_error_name(result->error_code));
        ck_assert((result->error_message.size > 0) == (cases[i].error != KAFKA_NONE));
    }
    drill_close(&drill);
}
END_TEST

START_TEST(assignments_may_come_in_any_order_but_must_be_complete)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = about(drill, 1, "orders");
    const struct create_topics_request_assignment first = {0, ITEMS(int32_t, 2, 1)};
    const struct create_topics_request_assignment wrong_seconds[] = {
        {0, ITEMS(int32_t, 3, 2)}, {2, ITEMS(int32_t, 3, 2)}, {-1, ITEMS(int32_t, 3, 2)},
        {1, ITEMS(int32_t, 3, 3)}, {1, ITEMS(int32_t, 3, 9)}, {1, ITEMS(int32_t, 3)},
        {.partition_index = 1},
    };
    struct create_topics_request_assignment pair[] = {{1, ITEMS(int32_t, 3, 2)}, first};
    const struct create_topics_request_assignment second = pair[0];
    struct create_topics_request_topic topic = topic_named("orders");
    topic.assignments.items = pair;
    topic.assignments.count = 2;
    for (size_t i = 0; i < COUNT_OF(wrong_seconds); i++) {
        pair[0] = wrong_seconds[i];
        ck_assert_error(ask_create(orders.broker, topic)->error_code, INVALID_REPLICA_ASSIGNMENT);
    }
    pair[0] = second;
    topic.num_partitions = 2;
    ck_assert_error(ask_create(orders.broker, topic)->error_code, INVALID_REQUEST);

    topic.num_partitions = -1;
    ck_assert_error(ask_create(orders.broker, topic)->error_code, NONE);
    ck_assert_int_eq(ask_metadata(orders)->partitions.items[0].leader_id, 2);
    ck_assert_int_eq(ask_metadata(orders)->partitions.items[1].leader_id, 3);
    drill_close(&drill);
}
END_TEST

START_TEST(each_topic_of_a_request_has_its_own_outcome_and_validation_creates_none)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask good = about(drill, 1, "good");
    struct create_topics_request request = {
        .topics =
            ITEMS(struct create_topics_request_topic, topic_named("twice"),
                  topic_named("__consumer_offsets"), topic_named("twice"), topic_named("good")),
    };
    for (int round = 0; round < 2; round++) {
        request.validate_only = round == 0;
        const struct create_topics_response *response =
            drill_request(good.broker, &create_topics_api, 7, &request);
        ck_assert_uint_eq(response->topics.count, 3);
        ck_assert_error(response->topics.items[0].error_code, INVALID_REQUEST);
        ck_assert_error(response->topics.items[1].error_code, TOPIC_ALREADY_EXISTS);
        ck_assert_error(response->topics.items[2].error_code, NONE);
        ck_assert_int_eq(response->topics.items[2].num_partitions, 1);
        ck_assert(uuid_equal(ask_metadata(good)->topic_id, response->topics.items[2].topic_id) ==
                  !request.validate_only);
    }
    drill_close(&drill);
}
END_TEST

START_TEST(a_request_too_large_to_forward_loses_its_excess_and_not_the_session)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    struct arena *arena = drill_arena(drill);
    struct create_topics_request create = {.validate_only = true};
    struct delete_topics_request delete = {0};
    for (int i = 0; i < 4000; i++) {
        const struct bytes name = arena_format(arena, "%0249d", i);
        *create_topics_request_topic_array_push(&create.topics, arena) =
            topic_named((const char *)name.data);
        *string_array_push(&delete.topic_names, arena) = name;
    }
    const struct create_topics_response *created =
        drill_request(drill_broker(drill, 1), &create_topics_api, 4, &create);
    ck_assert_error(created->topics.items[0].error_code, NONE);
    ck_assert_error(ARRAY_LAST(created->topics).error_code, POLICY_VIOLATION);
    const struct delete_topics_response *deleted =
        drill_request(drill_broker(drill, 1), &delete_topics_api, 4, &delete);
    ck_assert_error(deleted->topics.items[0].error_code, UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_error(ARRAY_LAST(deleted->topics).error_code, POLICY_VIOLATION);
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "registered with controller"), 1);
    drill_close(&drill);
}
END_TEST

START_TEST(a_deletion_needs_exactly_one_of_name_and_id)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    struct drill_node *broker = drill_broker(drill, 1);
    const struct uuid id = ask_create(broker, topic_named("orders"))->topic_id;
    const struct delete_topics_request_topic by_id = {.topic_id = id};
    const struct delete_topics_request_topic by_both = {BYTES("orders"), id};
    ck_assert_error(ask_delete(broker, by_name(NULL))->error_code, INVALID_REQUEST);
    ck_assert_error(ask_delete(broker, by_both)->error_code, INVALID_REQUEST);

    const struct delete_topics_request twice = {
        .topics = ITEMS(struct delete_topics_request_topic, by_id, by_id)};
    const struct delete_topics_response *response =
        drill_request(broker, &delete_topics_api, 6, &twice);
    ck_assert_uint_eq(response->topics.count, 1);
    ck_assert_error(response->topics.items[0].error_code, INVALID_REQUEST);

    ck_assert_bytes_eq(ask_delete(broker, by_id)->name, BYTES("orders"));
    ck_assert_error(ask_delete(broker, by_id)->error_code, UNKNOWN_TOPIC_ID);
    ck_assert_error(ask_delete(broker, by_name("orders"))->error_code, UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_int_ne(ask_delete(broker, by_name("__consumer_offsets"))->error_code, KAFKA_NONE);
    drill_close(&drill);
}
END_TEST

START_TEST(deletion_can_be_turned_off)
{
    struct drill *drill =
        drill_open((struct drill_shape){.brokers = 1, .settings = "delete.topic.enable=false"});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    ck_assert_error(ask_delete(orders.broker, by_name("orders"))->error_code,
                    TOPIC_DELETION_DISABLED);
    drill_close(&drill);
}
END_TEST

START_TEST(with_no_controller_both_time_out)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    drill_kill(drill_controller(drill, 1));
    ck_assert_error(ask_create(orders.broker, topic_named("new"))->error_code, REQUEST_TIMED_OUT);
    ck_assert_error(ask_delete(orders.broker, by_name("orders"))->error_code, REQUEST_TIMED_OUT);
    drill_close(&drill);
}
END_TEST

/* The active controller commits what the broker sends, and dies with its answer undelivered. */
static const void *send_across_failover(struct drill *drill, const struct api *api,
                                        const void *request)
{
    struct drill_node *broker = drill_broker(drill, 1);
    struct drill_node *active = drill_active_controller(drill);
    sim_cut_one_way(drill_machine(active), drill_machine(broker));
    struct drill_call *call = drill_send(drill_connect(broker), api, api->max_version, request);
    sim_run_for(drill_sim(drill), 100);
    drill_kill(active);
    const void *response = drill_receive(call);
    drill_heal(drill);
    drill_restart(active);
    sim_run_for(drill_sim(drill), 1000);
    return response;
}

START_TEST(a_write_whose_answer_died_with_its_controller_still_reports_success)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1, .controllers = 3});
    const struct ask orders = about(drill, 1, "orders");
    const struct create_topics_request create = {
        .topics = ITEMS(struct create_topics_request_topic, topic_named("orders"))};
    const struct create_topics_response *created =
        send_across_failover(drill, &create_topics_api, &create);
    ck_assert_error(created->topics.items[0].error_code, NONE);
    const struct uuid id = created->topics.items[0].topic_id;
    ck_assert(uuid_equal(ask_metadata(orders)->topic_id, id));

    const struct delete_topics_request delete = {
        .topics = ITEMS(struct delete_topics_request_topic, {.topic_id = id})};
    const struct delete_topics_response *deleted =
        send_across_failover(drill, &delete_topics_api, &delete);
    ck_assert_error(deleted->topics.items[0].error_code, NONE);
    ck_assert_bytes_eq(deleted->topics.items[0].name, orders.topic);
    ck_assert_error(ask_metadata(orders)->error_code, UNKNOWN_TOPIC_OR_PARTITION);
    drill_close(&drill);
}
END_TEST

SUITE(topics, any_broker_creates_and_deletes_at_every_version_and_shows_it_at_once,
      any_factor_up_to_the_broker_count_is_taken, bad_names_and_counts_get_kafkas_errors,
      assignments_may_come_in_any_order_but_must_be_complete,
      each_topic_of_a_request_has_its_own_outcome_and_validation_creates_none,
      a_request_too_large_to_forward_loses_its_excess_and_not_the_session,
      a_deletion_needs_exactly_one_of_name_and_id, deletion_can_be_turned_off,
      with_no_controller_both_time_out,
      a_write_whose_answer_died_with_its_controller_still_reports_success)
