/*
 * A group of consumers that come, go and crash. In some runs all speak one protocol, and in the
 * others each process draws its own, so that the group moves back and forth.
 *
 * It checks that no partition has two owners. A member cannot tell that it has been removed, so
 * only commits count as proof of owning: the run fails if one member commits to a partition, then
 * another does, and then the first again without having let go of it in between.
 */
#pragma once

#include "tests/sim/checks/ledger.h"
#include "tests/sim/clients/site.h"

struct troop;

/*
 * Its members read the topic of `ledger`, and some also all that match `regex`. Both are borrowed.
 * The brokers must have sessions of MEMBER_SESSION_MS for both protocols.
 */
struct troop *troop_open(struct site *site, const struct ledger *ledger, const char *regex);
void troop_close(struct troop **troop);

/* From now on the members stay, and give up partitions at once. */
void troop_finish(struct troop *troop);

/* Whether, since troop_finish, each partition's only owner has committed to it. */
bool troop_is_settled(const struct troop *troop);
