/* A random run's topic that is compacted, expires or has records deleted, and its client. */
#pragma once

#include "tests/sim/chaos/plan.h"

struct keyed_topic;

/* NULL in the runs that have none, which the other calls accept. */
struct keyed_topic *keyed_topic_open(const struct plan *plan);

/* NULL for NULL. */
struct drill_topic *keyed_topic_subject(const struct keyed_topic *keyed);

/* In a healed cluster: all that is due must be compacted or removed. Closes the client. */
void keyed_topic_finish(struct keyed_topic *keyed);

/* After audit_run. Checks each replica's files, and frees it. */
void keyed_topic_audit(struct keyed_topic **keyed);
