/* What the `ballast reassign` commands share. */
#pragma once

#include "cli/client.h"
#include "protocol/messages/list_partition_reassignments.h"

#define NO_MOVES "No partition is being moved"

/* Every move that is under way, in the order of the topics' names. NULL on failure. */
const struct list_partition_reassignments_response *
moves_fetch(struct client *client, struct arena *arena, struct error *err);
