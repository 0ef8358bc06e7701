/* The consumer groups that this broker coordinates. Loop thread only. */
#pragma once

#include "broker/partition/partitions.h"

struct groups;

/* Borrows its arguments. Close it before them, and after the servers. */
struct groups *groups_open(struct loop *loop, const struct settings *settings,
                           const struct cluster_view *view, struct partitions *partitions);
void groups_close(struct groups **groups); /* Accepts NULL. */
