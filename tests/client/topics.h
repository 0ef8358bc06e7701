/* Creating and inspecting a topic on a local cluster of Ballast or of Kafka. These calls block. */
#pragma once

#include "tests/client/connection.h"

/* Brokers 1 to 3, on neighbouring ports of the loopback address. Each holds every partition. */
#define BROKER_COUNT 3

struct topic {
    const char *name;
    int32_t partition_count;
    uint16_t first_port;     /* Broker 1's. */
    bool is_alone;           /* Broker 1 is the only one. */
    uint16_t first_tls_port; /* Unless it is 0, the load goes to these listeners, over TLS. */
};

static inline int32_t topic_broker_count(const struct topic *topic)
{
    return topic->is_alone ? 1 : BROKER_COUNT;
}

struct partition_state {
    int32_t leader; /* -1 if there is none. */
    size_t isr_size;
};

struct address topic_broker_address(const struct topic *topic, int32_t broker);

/* The same, or that of the broker's listener with TLS if the topic has one. */
struct address topic_load_address(const struct topic *topic, int32_t broker);

/* Partitions go to the brokers in turn, so that every system under test has the same layout. */
static inline int32_t topic_preferred_leader(const struct topic *topic, int32_t partition)
{
    return partition % topic_broker_count(topic) + 1;
}

/* `settings` are written "KEY=VALUE", and end with NULL. */
bool topic_create(const struct topic *topic, const char *const *settings, struct error *err);
bool topic_delete(const struct topic *topic, struct error *err);

/* Fills a state for each partition, as `broker` knows it. */
bool topic_describe(const struct topic *topic, int32_t broker, struct partition_state *states,
                    struct error *err);

/* Fails, naming the partition, unless every broker says that each has a leader and a whole ISR. */
bool topic_check_whole(const struct topic *topic, struct error *err);
bool topic_await_whole(const struct topic *topic, int64_t timeout_ms, struct error *err);

/* Fills the high watermark of each partition, from its leader. */
bool topic_end_offsets(const struct topic *topic, int64_t *offsets, struct error *err);

/* Fails, naming the partition, unless each high watermark is the one in `expected`. */
bool topic_check_end_offsets(const struct topic *topic, const int64_t *expected, struct error *err);
