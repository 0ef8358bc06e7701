/*
 * Who leads a partition, and who loses a seat in its ISR, given how its replicas stand.
 *
 * It looks at the present and not at events, so it can be asked at any time, and asking again
 * after its change finds nothing more to do. A partition with no leader has an empty ISR.
 */
#pragma once

#include "controller/decide/partition.h"

struct partition_change decide_leadership(const struct partition_facts *facts, struct arena *arena);

/* Whether the first replica could take over from the present leader. */
bool preferred_leader_is_ready(const struct partition_facts *facts);
