/* Settings with their values and sources, as DescribeConfigs and CreateTopics report them. */
#pragma once

#include "broker/cluster/cluster.h"
#include "common/settings/describe.h"

/* The numbers are Kafka's. */
enum config_source {
    CONFIG_FROM_TOPIC = 1,
    CONFIG_FROM_FILE = 4,
    CONFIG_FROM_DEFAULT = 5,
};

struct config {
    const struct setting_description *setting;
    struct bytes value; /* The one in force. */
    enum config_source source;
};

struct configs {
    struct config *items;
    size_t count;
};

/* What a topic's records say about its settings. */
struct topic_choices {
    const struct topic_record *record;
    int32_t min_isr;
    enum durability durability;
};

struct configs configs_of_broker(const struct cluster_parts *parts, struct arena *arena);

/* `defaults` is from settings_describe_topic. The result borrows from the arguments. */
struct configs configs_of_topic(struct setting_descriptions defaults, struct topic_choices topic,
                                struct arena *arena);
