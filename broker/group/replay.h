/* How the records of one partition of the offsets topic become its groups. */
#pragma once

#include "broker/group/group.h"

/* Its context is a struct group_table to copy, with no shard and no groups. */
extern const struct shard_machine replay_machine;

/* Of one of the machine's states. */
struct group_table *replay_table(void *state);
