/* A member with the consumer protocol, in a simulated cluster. It obeys each answer at once. */
#pragma once

#include "protocol/messages/consumer_group_describe.h"
#include "protocol/messages/consumer_group_heartbeat.h"
#include "tests/sim/api/group_client.h"

#define CONSUMER_SESSION_MS 45000
#define CONSUMER_REBALANCE_MS 20000

struct consumer_client {
    struct group_client base; /* Its generation is the member's epoch. */
    struct bytes regex;       /* If null, it subscribes to "orders". */
    struct bytes assignor;
    struct topic_partitions_array owned;
};

/* It has yet to join. */
struct consumer_client consumer_client_of(const struct group_client *outsider, const char *id);

/* With every field. */
struct consumer_group_heartbeat_request *consumer_request(const struct consumer_client *client);
void consumer_take(struct consumer_client *client,
                   const struct consumer_group_heartbeat_response *response);
const struct consumer_group_heartbeat_response *
consumer_send(struct consumer_client *client,
              const struct consumer_group_heartbeat_request *request);
enum kafka_error consumer_beat(struct consumer_client *client);
enum kafka_error consumer_leave(struct consumer_client *client, int32_t epoch);

size_t consumer_count(const struct consumer_client *client);

/* They heartbeat until their group is stable. Fails if two ever own one partition. */
void consumers_settle(struct consumer_client *clients, size_t count);

const struct consumer_group_describe_response_group *
consumers_describe(const struct group_client *client);
