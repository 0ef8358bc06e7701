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

/* For the next decision alone: that broker has found its log damaged, as after a crash. */
void leadership_discredit(struct partition_facts *facts, int32_t broker_id);

/*
 * For a leader whose ISR is short while no follower gains on it: it may reach the controller, but
 * not them. Another takes over if the others are enough to commit without it.
 */
struct partition_change decide_handover(const struct partition_facts *facts, struct arena *arena);
