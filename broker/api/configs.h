/* Settings with their values and sources, as the APIs that show and change them have them. */
#pragma once

#include "broker/cluster/cluster.h"
#include "common/settings/describe.h"
#include "metadata/overrides.h"
#include "net/request.h"

struct config {
    struct setting_description setting;
    struct bytes value; /* The one in force. */
    enum config_source source;

    /* What has been set at run time, whether or not it is in force. Null if nothing has. */
    struct bytes broker_value;
    struct bytes all_brokers_value;
};

MESSAGE_ARRAY_WITH_INIT(config, struct config, (void))

/* The results of all these borrow from their arguments. */
struct config_array configs_of_broker(const struct cluster_parts *parts, struct arena *arena);

/* Only those that have been set for all brokers. */
struct config_array configs_of_all_brokers(const struct cluster_parts *parts, struct arena *arena);

/* Of a topic, and of a group, that has no settings of its own. */
struct config_array configs_for_topics(const struct cluster_parts *parts, struct arena *arena);
struct config_array configs_for_groups(const struct cluster_parts *parts, struct arena *arena);

/* `defaults` is from one of those two. `min_isr` is what the topic's comes to. */
struct config_array configs_of_topic(struct config_array defaults, const struct topic_record *topic,
                                     int32_t min_isr, struct arena *arena);
struct config_array configs_of_group(struct config_array defaults, struct setting_array overrides,
                                     struct arena *arena);

/* NULL if there is none of that name. */
struct config *configs_find(struct config_array configs, struct bytes name);

/*
 * Whether the client may do that to the resource, and whether it is of a type that has settings,
 * with a name that could exist. For a broker, that is this one's id, or nothing for ALL_BROKERS.
 */
enum kafka_error configs_check_resource(const struct cluster_parts *parts,
                                        const struct request *request, enum acl_operation operation,
                                        int8_t type, struct bytes name, struct error *err);

/* The resources that a request has named, each with a pointer of the caller's. Zeroed is empty. */
struct named_resources {
    struct map by_type_and_name;
};

/* Returns the pointer that an earlier mention left, or NULL. */
void *named_resources_put(struct named_resources *named, int8_t type, struct bytes name,
                          void *mention);

/* What one request has spent on checking settings, which must not stall the loop. Starts zeroed. */
struct config_checks {
    size_t spent;
};

/* As topic_settings_set, with INVALID_CONFIG; or POLICY_VIOLATION, once too much is spent. */
enum kafka_error config_checks_set(struct config_checks *checks, struct topic_settings *settings,
                                   struct setting override, struct error *err);
