/*
 * The replicas whose logs have a bad batch. Each is reported to the controller, which takes it out
 * of the ISR, unless it is all that the ISR has: then it goes on leading, and takes no writes.
 */
#pragma once

#include "broker/partition/partitions.h"

/* `task` is scheduled whenever a flawed log may have come to want a patch. NULL stops that. */
void partitions_watch_flaws(struct partitions *partitions, struct task *task);

/* Each flawed replica in turn; NULL if there is none. */
struct partition *partitions_next_flawed(struct partitions *partitions);

/* The log of a replica in any role; NULL if there is none. */
struct log *partitions_find_log(const struct partitions *partitions, struct log_id id);
