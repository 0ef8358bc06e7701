#include "tests/sim/api/consumer_client.h"

#include "broker/group/consumer/holdings.h"
#include "tests/sim/api/asks.h"

#define MAX_ROUNDS 20

struct consumer_client consumer_client_of(const struct group_client *outsider, const char *id)
{
    struct consumer_client client = {.base = *outsider};
    client.base.member_id = bytes_of(id);
    client.base.generation = 0;
    return client;
}

struct consumer_group_heartbeat_request *consumer_request(const struct consumer_client *client)
{
    struct arena *arena = drill_arena(client->base.drill);
    struct consumer_group_heartbeat_request *request =
        ARENA_NEW(arena, struct consumer_group_heartbeat_request);
    *request = (struct consumer_group_heartbeat_request){
        .group_id = client->base.group_id,
        .member_id = client->base.member_id,
        .member_epoch = client->base.generation,
        .instance_id = client->base.instance_id,
        .rebalance_timeout_ms = CONSUMER_REBALANCE_MS,
        .subscribed_topic_regex = client->regex,
        .server_assignor = client->assignor,
        .topic_partitions = client->owned,
    };
    if (bytes_is_null(client->regex)) {
        *string_array_push(&request->subscribed_topic_names, arena) = BYTES("orders");
    }
    return request;
}

void consumer_take(struct consumer_client *client,
                   const struct consumer_group_heartbeat_response *response)
{
    if (response->error_code == KAFKA_NONE) {
        client->base.generation = response->member_epoch;
    }
    if (response->has_assignment) {
        client->owned = response->assignment.topic_partitions;
    }
}

const struct consumer_group_heartbeat_response *
consumer_send(struct consumer_client *client,
              const struct consumer_group_heartbeat_request *request)
{
    const struct consumer_group_heartbeat_response *response =
        group_ask(&client->base, &consumer_group_heartbeat_api, request);
    consumer_take(client, response);
    return response;
}

enum kafka_error consumer_beat(struct consumer_client *client)
{
    return consumer_send(client, consumer_request(client))->error_code;
}

enum kafka_error consumer_leave(struct consumer_client *client, int32_t epoch)
{
    client->base.generation = epoch;
    client->owned = (struct topic_partitions_array){0};
    return consumer_beat(client);
}

size_t consumer_count(const struct consumer_client *client)
{
    size_t count = 0;
    EACH (topic, client->owned) {
        count += topic->partitions.count;
    }
    return count;
}

static void check_disjoint(const struct consumer_client *clients, size_t count)
{
    struct holdings all = {0};
    for (size_t i = 0; i < count; i++) {
        struct holdings owned = holdings_from_ids(clients[i].owned);
        EACH (holding, owned) {
            ARRAY_PUSH(all, *holding);
        }
        ARRAY_DEINIT(owned);
    }
    const size_t claims = all.count;
    holdings_sort(&all);
    ck_assert_msg(all.count == claims, "a partition has two owners");
    ARRAY_DEINIT(all);
}

void consumers_settle(struct consumer_client *clients, size_t count)
{
    for (int round = 0; round < MAX_ROUNDS; round++) {
        for (size_t i = 0; i < count; i++) {
            ck_assert_error(consumer_beat(&clients[i]), NONE);
            check_disjoint(clients, count);
        }
        if (round > 0 &&
            bytes_equal(consumers_describe(&clients->base)->group_state, BYTES("Stable"))) {
            return;
        }
    }
    ck_abort_msg("the group did not become stable");
}

const struct consumer_group_describe_response_group *
consumers_describe(const struct group_client *client)
{
    const struct consumer_group_describe_request request = {
        .group_ids = ITEMS(struct bytes, client->group_id)};
    const struct consumer_group_describe_response *response =
        group_ask(client, &consumer_group_describe_api, &request);
    return &response->groups.items[0];
}
