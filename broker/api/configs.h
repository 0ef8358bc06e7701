/* Settings with their values and sources, as the APIs that show and change them have them. */
#pragma once

#include "broker/cluster/cluster.h"
#include "common/settings/describe.h"

/* The numbers of these two are Kafka's. */
enum resource_type {
    RESOURCE_TOPIC = 2,
    RESOURCE_BROKER = 4,
};

enum config_source {
    CONFIG_FROM_TOPIC = 1,
    CONFIG_FROM_BROKER = 2,
    CONFIG_FROM_ALL_BROKERS = 3,
    CONFIG_FROM_FILE = 4,
    CONFIG_FROM_DEFAULT = 5,
};

struct config {
    const struct setting_description *setting;
    struct bytes value; /* The one in force. */
    enum config_source source;
    struct bytes all_brokers_value; /* Null if there is none. */
};

struct configs {
    struct config *items;
    size_t count;
};

/* The results of these three borrow from their arguments. */
struct configs configs_of_broker(const struct cluster_parts *parts, struct arena *arena);

/* Only those that have been set for all brokers. */
struct configs configs_of_all_brokers(const struct cluster_parts *parts, struct arena *arena);

/* `defaults` is from settings_describe_topic. `min_isr` is what the topic's comes to. */
struct configs configs_of_topic(struct setting_descriptions defaults,
                                const struct topic_record *topic, int32_t min_isr,
                                struct arena *arena);

/* Takes this broker's own id, or nothing for ALL_BROKERS. False for any other name. */
bool configs_read_broker_name(const struct cluster_parts *parts, struct bytes name,
                              int32_t *broker_id, struct error *err);

/* What one request has spent on checking settings, which must not stall the loop. Starts zeroed. */
struct config_checks {
    size_t spent;
};

/* As topic_settings_set, with INVALID_CONFIG; or POLICY_VIOLATION, once too much is spent. */
enum kafka_error config_checks_set(struct config_checks *checks, struct topic_settings *settings,
                                   struct setting override, struct error *err);
