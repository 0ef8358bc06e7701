/* The settings of a broker that can change while it runs. A plain value. */
#pragma once

#include "common/settings/topic_settings.h"

#define NO_THROTTLE INT64_MAX

struct dynamic_settings {
    /* In bytes a second, or NO_THROTTLE. */
    int64_t leader_throttle_rate;
    int64_t follower_throttle_rate;
    int64_t move_rate; /* Between data folders. */

    /* Of clients. They bind new connections only. */
    int32_t connections_max;
    int32_t connections_per_host_max;

    int32_t network_threads; /* -1: by the count of cores. */
    int32_t handover_load_percent;

    struct topic_settings topic_defaults;
};

/*
 * Applies one override by its Kafka name. Fails, naming the cause, on an unknown name, on a bad
 * value, and on a setting that is read only when the broker starts.
 */
bool dynamic_settings_set(struct dynamic_settings *settings, struct bytes name, struct bytes value,
                          struct error *err);
