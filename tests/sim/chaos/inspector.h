/*
 * Looks inside the daemons, to check rules whose breach would otherwise show only after several
 * more faults. There can be one at a time.
 */
#pragma once

#include "broker/partition/partitions.h"
#include "tests/sim/drill/private.h"

/* Before the drill is opened. */
void inspector_begin(void);
void inspector_end(void);

/* Call it often, between runs of the simulator. Fails the run if a rule is broken. */
void inspector_inspect(struct drill *drill);

/* NULL until the first inspection. */
struct drill *inspector_drill(void);

/* The last record that any controller has committed, or NULL. */
const struct partition_record *inspector_record(struct log_id id);

/* NULL while the broker is down. */
const struct partitions *inspector_partitions(const struct drill_node *broker);

/* Also NULL if it has no such log. */
const struct log *inspector_log(const struct drill_node *broker, struct log_id id);

/* Whether one of its logs has a bad batch, or is still being checked after a patch. */
bool inspector_sees_flaws(const struct drill_node *broker);

/* How many committed records the replicas have yet to copy, in all. */
int64_t inspector_backlog(void);
