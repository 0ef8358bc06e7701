/* The election of a partition that is frozen and has no witness who can simply be trusted. */
#pragma once

#include "controller/decide/partition.h"

/* Elects by the replicas' reports, or says what it is waiting for. */
struct partition_change decide_recovery(const struct partition_facts *reported,
                                        struct arena *arena);
