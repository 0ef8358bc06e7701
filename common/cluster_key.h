/* What makes a process a member of a cluster. `ballast format` puts it in each data folder. */
#pragma once

#include "common/uuid.h"

struct cluster_key {
    struct uuid cluster_id;
    uint8_t secret[32];
};
