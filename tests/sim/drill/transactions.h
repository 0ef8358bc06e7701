/* The checks that no transaction hangs, and that each one is whole or absent. */
#pragma once

#include "tests/sim/drill.h"

/*
 * Waits until no coordinator lists a transaction that is under way, and every partition's last
 * stable offset has reached its high watermark. Every broker must be up.
 */
void drill_await_no_transactions(struct drill *drill);

/* How many records of partition 0 a read_committed consumer is given now. */
int64_t drill_consume_committed(struct drill_topic *topic);

/*
 * For audit_run, once it has read every partition: reads the groups' offsets, and closes the books.
 */
void transactions_audit(struct drill *drill);
