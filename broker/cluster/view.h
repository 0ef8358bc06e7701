/* What this broker knows of the cluster. broker/cluster writes it; the rest only read it. */
#pragma once

#include "common/settings/dynamic_settings.h"
#include "metadata/image.h"

struct keyring;

struct cluster_view {
    struct uuid cluster_id;
    struct keyring *keyring;
    int32_t broker_id;
    int64_t broker_epoch; /* -1 until it has registered. */
    struct image image;
    struct dynamic_settings settings; /* Those in force. */
    bool has_lost_controller;         /* For longer than it takes to elect another. */
};
