/* The values that topics, brokers and groups are given through the API, in place of the files'. */
#pragma once

#include "common/settings/dynamic_settings.h"
#include "common/settings/topic_settings.h"
#include "metadata/image.h"

/* In place of a broker's id: the default of all brokers. */
#define ALL_BROKERS (-1)

/* Room for both lists of throttled replicas, at the most that a string on the wire holds. */
#define OVERRIDE_MAX_BYTES ((size_t)INT16_MAX)
#define TOPIC_MAX_SETTINGS_BYTES (80 * KIB)

/* The numbers of these three are Kafka's. */
enum resource_type {
    RESOURCE_TOPIC = 2,
    RESOURCE_BROKER = 4,
    RESOURCE_BROKER_LOGGER = 8, /* Ballast has none of this type, or of the next. */
    RESOURCE_CLIENT_METRICS = 16,
    RESOURCE_GROUP = 32,
};

enum config_source {
    CONFIG_FROM_TOPIC = 1,
    CONFIG_FROM_BROKER = 2,
    CONFIG_FROM_ALL_BROKERS = 3,
    CONFIG_FROM_FILE = 4,
    CONFIG_FROM_DEFAULT = 5,
    CONFIG_FROM_GROUP = 8,
};

enum setting_operation {
    OPERATION_SET = 0,
    OPERATION_DELETE = 1,
    OPERATION_APPEND = 2,
    OPERATION_SUBTRACT = 3,
};

/* What ACLs call the owner of these settings. Whatever is no topic or group is the cluster's. */
static inline struct acl_resource acl_of_settings(int8_t type, struct bytes name)
{
    if (type == RESOURCE_TOPIC) {
        return acl_topic(name);
    }
    return type == RESOURCE_GROUP ? acl_group(name) : acl_cluster();
}

/* Null if there is none. */
struct bytes overrides_find(struct setting_array overrides, struct bytes name);

/* In any order. */
bool overrides_equal(struct setting_array a, struct setting_array b);

/* Checks what no single override shows. Each has passed topic_settings_set. */
bool overrides_suit_topic(struct setting_array overrides, enum durability durability,
                          struct error *err);

/* `from_file`, with the overrides of all brokers and then those of this one. */
struct dynamic_settings broker_effective_settings(const struct image *image, int32_t broker_id,
                                                  struct dynamic_settings from_file);

/* A copy that owns its array and its strings. */
struct setting_array overrides_copy(struct setting_array overrides);
void overrides_free(struct setting_array *overrides);
