/*
 * A live consumer of every partition of a topic, with a fetch session at each leader. Now and then
 * it goes back to read old records again.
 */
#pragma once

#include "tests/sim/checks/ledger.h"
#include "tests/sim/clients/site.h"

struct consumer;

/* It draws its own version of Fetch, waits and size limits, and where transactions write, its
 * isolation level. */
struct consumer *consumer_open(struct site *site, struct ledger *ledger);
void consumer_close(struct consumer **consumer);

/* From now on it only goes forward. */
void consumer_finish(struct consumer *consumer);

/* How many records that the ledger knows to be committed it has yet to read. */
int64_t consumer_backlog(const struct consumer *consumer);
