/* request_percentage, controller_mutation_rate and connection_creation_rate. */
#include "protocol/frame.h"
#include "protocol/messages/api_versions.h"
#include "protocol/messages/create_partitions.h"
#include "protocol/messages/delete_topics.h"
#include "tests/sim/access/probes.h"
#include "tests/sim/quotas/stage.h"

static size_t count_answered(struct drill_call **calls, size_t count)
{
    size_t answered = 0;
    for (size_t i = 0; i < count; i++) {
        answered += drill_call_is_over(calls[i]) && drill_receive(calls[i]) != NULL;
    }
    return answered;
}

/* The simulator's handlers take no time, so a small request costs its 10 microseconds alone. */
START_TEST(requests_on_any_number_of_connections_get_their_share_of_time)
{
    struct ask orders = quota_stage("");
    set_quota(orders, CLIENT("app"), QUOTA_REQUEST_PERCENTAGE, 0.02);
    struct drill_call *calls[200];
    struct drill_connection *app = NULL;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        app = i % 20 == 0 ? connect_as(orders, "app") : app;
        calls[i] = drill_send(app, &metadata_api, metadata_api.max_version, metadata_for(orders));
    }
    stage_wait(orders, 4000);
    ck_assert_near(count_answered(calls, COUNT_OF(calls)), 5 * 20, 6);
    stage_wait(orders, 7000);
    ck_assert_uint_eq(count_answered(calls, COUNT_OF(calls)), COUNT_OF(calls));
    drill_abandon(&orders.drill);
}
END_TEST

/* Whether the API's encoding in that version has a place for it. */
static bool shows_throttle_time(const struct api *api, int16_t version, struct arena *arena)
{
    if (api->set_throttle_time == NULL) {
        return false;
    }
    uint8_t *encodings[2];
    size_t size = 0;
    for (int32_t i = 0; i < 2; i++) {
        void *response = message_new(api->response, arena);
        api->set_throttle_time(response, i);
        struct chain frame = {0};
        frame_encode_response(api, version, 0, response, &frame);
        size = frame.size;
        encodings[i] = arena_alloc(arena, size, 1);
        chain_copy_out(&frame, encodings[i]);
        chain_deinit(&frame);
    }
    return memcmp(encodings[0], encodings[1], size) != 0;
}

START_TEST(no_client_is_left_to_wait_in_a_version_that_cannot_tell_it_to)
{
    struct arena arena = {0};
    const struct probes probes = probes_all();
    EACH (probe, probes) {
        const struct api *api = probe->api;
        for (int16_t version = api->min_version; version <= api->max_version; version++) {
            ck_assert_msg(version < api->first_waiting_version ||
                              shows_throttle_time(api, version, &arena),
                          "%s version %d", api->name, version);
        }
    }
    arena_deinit(&arena);
}
END_TEST

START_TEST(any_api_names_its_throttle_time_and_one_that_cannot_is_answered_late)
{
    struct ask orders = quota_stage("");
    set_quota(orders, CLIENT("app"), QUOTA_REQUEST_PERCENTAGE, 0.0002);
    struct drill_connection *app = connect_as(orders, "app");
    ck_assert_near(CALL(app, metadata, metadata_for(orders))->throttle_time_ms, 4000, 100);
    ck_assert_near(CALL(app, list_offsets, list_offsets_at(orders, -1))->throttle_time_ms, 5000,
                   100);
    const int64_t start_ms = stage_now_ms(orders);
    ck_assert_ptr_nonnull(drill_receive(drill_send(app, &metadata_api, 2, metadata_for(orders))));
    ck_assert_near(stage_now_ms(orders) - start_ms, 10000, 200);
    drill_abandon(&orders.drill);
}
END_TEST

static struct ask stage_with_mutation_rate(void)
{
    const struct ask orders = quota_stage("");
    set_quota(orders, CLIENT("app"), QUOTA_CONTROLLER_MUTATION_RATE, 1);
    return orders;
}

static struct create_topics_request_topic topic_of(const char *name, int32_t partition_count)
{
    struct create_topics_request_topic topic = topic_named(name);
    topic.num_partitions = partition_count;
    return topic;
}

#define CREATION(...)                                                                              \
    (&(struct create_topics_request){                                                              \
        .topics = ITEMS(struct create_topics_request_topic, __VA_ARGS__), .timeout_ms = 30000})

START_TEST(partitions_past_the_rate_are_refused_until_the_throttle_time_is_over)
{
    struct ask orders = stage_with_mutation_rate();
    struct drill_connection *app = connect_as(orders, "app");
    const struct create_topics_response *made = CALL(
        app, create_topics, CREATION(topic_of("a", 6), topic_of("b", 1), topic_of("orders", 1)));
    ck_assert_error(made->topics.items[0].error_code, NONE);
    ck_assert_error(made->topics.items[1].error_code, THROTTLING_QUOTA_EXCEEDED);
    ck_assert_error(made->topics.items[2].error_code, TOPIC_ALREADY_EXISTS);
    ck_assert_near(made->throttle_time_ms, 5000, 200);

    const struct create_partitions_request growth = {
        .topics = ITEMS(struct create_partitions_request_topic,
                        {.name = BYTES("a"), .count = 9, .assignments.is_null = true}),
        .timeout_ms = 30000};
    const struct delete_topics_request deletion = {
        .topics = ITEMS(struct delete_topics_request_topic, {.name = BYTES("a")}),
        .timeout_ms = 30000};
    const struct create_partitions_response *grown =
        CALL(connect_as(orders, "app"), create_partitions, &growth);
    ck_assert_error(grown->results.items[0].error_code, THROTTLING_QUOTA_EXCEEDED);
    ck_assert_int_gt(grown->throttle_time_ms, 0);

    grown = CALL(app, create_partitions, &growth);
    ck_assert_error(grown->results.items[0].error_code, NONE);
    ck_assert_int_eq(grown->throttle_time_ms, 0);
    const struct delete_topics_response *deleted = CALL(app, delete_topics, &deletion);
    ck_assert_error(deleted->topics.items[0].error_code, THROTTLING_QUOTA_EXCEEDED);
    stage_wait(orders, deleted->throttle_time_ms);
    deleted = CALL(app, delete_topics, &deletion);
    ck_assert_error(deleted->topics.items[0].error_code, NONE);
    made = CALL(app, create_topics, CREATION(topic_of("b", 1)));
    ck_assert_near(made->throttle_time_ms, 8500, 700);
    drill_abandon(&orders.drill);
}
END_TEST

START_TEST(a_trial_or_a_refused_creation_costs_nothing)
{
    struct ask orders = stage_with_mutation_rate();
    struct drill_connection *app = connect_as(orders, "app");
    struct create_topics_request *request = CREATION(topic_of("a", 100));
    request->validate_only = true;
    const struct create_topics_response *made = CALL(app, create_topics, request);
    ck_assert_error(made->topics.items[0].error_code, NONE);
    request->validate_only = false;
    request->topics.items[0].replication_factor = 5;
    made = CALL(app, create_topics, request);
    ck_assert_error(made->topics.items[0].error_code, INVALID_REPLICATION_FACTOR);
    made = CALL(app, create_topics, CREATION(topic_of("a", 1)));
    ck_assert_error(made->topics.items[0].error_code, NONE);
    drill_abandon(&orders.drill);
}
END_TEST

START_TEST(an_old_version_waits_and_automatic_creation_is_put_off)
{
    struct ask orders = stage_with_mutation_rate();
    const struct create_topics_response *made =
        drill_receive(drill_send(connect_as(orders, "app"), &create_topics_api, 5,
                                 CREATION(topic_of("a", 3), topic_of("b", 3))));
    ck_assert_error(made->topics.items[1].error_code, NONE);
    ck_assert_near(made->throttle_time_ms, 5000, 200);
    const int64_t start_ms = stage_now_ms(orders);

    struct metadata_request *lookup = metadata_for(ask_topic(orders, "automatic"));
    lookup->allow_auto_topic_creation = true;
    const struct metadata_response *found = CALL(connect_as(orders, "app"), metadata, lookup);
    ck_assert_error(found->topics.items[0].error_code, UNKNOWN_TOPIC_OR_PARTITION);

    made = drill_receive(
        drill_send(connect_as(orders, "app"), &create_topics_api, 5, CREATION(topic_of("c", 1))));
    ck_assert_error(made->topics.items[0].error_code, NONE);
    ck_assert_near(stage_now_ms(orders) - start_ms, 5000, 200);
    ck_assert_error(ask_metadata(ask_topic(orders, "automatic"))->error_code,
                    UNKNOWN_TOPIC_OR_PARTITION);

    stage_wait(orders, 1000);
    found = CALL(connect_as(orders, "app"), metadata, lookup);
    ck_assert_error(found->topics.items[0].error_code, NONE);
    drill_abandon(&orders.drill);
}
END_TEST

START_TEST(connections_past_the_rate_wait_a_second_and_are_then_served_or_closed)
{
    struct ask orders = quota_stage("");
    const struct entity any_address = {.ip = ""};
    set_quota(orders, any_address, QUOTA_CONNECTION_CREATION_RATE, 5);
    struct drill_call *calls[100];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        calls[i] = drill_send(drill_connect(orders.broker), &api_versions_api, 0,
                              &(struct api_versions_request){0});
    }
    stage_wait(orders, 900);
    ck_assert_uint_eq(count_answered(calls, COUNT_OF(calls)), 5);
    stage_wait(orders, 200);
    ck_assert_uint_eq(count_answered(calls, COUNT_OF(calls)), 10);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        ck_assert(drill_call_is_over(calls[i]));
    }
    ck_assert_uint_eq(
        sim_count_diagnostics(drill_sim(orders.drill), "over connection_creation_rate=5"), 1);
    drill_abandon(&orders.drill);
}
END_TEST

SUITE(other_rates, requests_on_any_number_of_connections_get_their_share_of_time,
      no_client_is_left_to_wait_in_a_version_that_cannot_tell_it_to,
      any_api_names_its_throttle_time_and_one_that_cannot_is_answered_late,
      partitions_past_the_rate_are_refused_until_the_throttle_time_is_over,
      a_trial_or_a_refused_creation_costs_nothing,
      an_old_version_waits_and_automatic_creation_is_put_off,
      connections_past_the_rate_wait_a_second_and_are_then_served_or_closed)
