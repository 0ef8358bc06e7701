/*
 * A member of a consumer group: it joins, syncs and sends heartbeats, and now and then leaves. It
 * checks that its assignment is the one that the leader made for it, in its generation.
 */
#pragma once

#include "tests/sim/clients/site.h"

/* The brokers must allow a session this short. */
#define MEMBER_SESSION_MS 2000

struct member;

/* `instance_id` makes it a static member, and may be NULL. It is borrowed. */
struct member *member_open(struct site *site, const char *group_id, const char *instance_id);
void member_close(struct member **member);

/* From now on it stays. */
void member_finish(struct member *member);

/* The generation of its last heartbeat, if that succeeded after member_finish; or -1. */
int32_t member_settled_generation(const struct member *member);
