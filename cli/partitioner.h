/* Which partition a keyed record goes to. */
#pragma once

#include "common/bytes.h"

/* As Java's producer chooses, so that both put a key in the same place. */
int32_t partitioner_choose(struct bytes key, int32_t partition_count);
