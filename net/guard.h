/*
 * What a client listener needs to enforce ACLs: the rules, and the log of refusals. Handlers reach
 * it through net/request.h. Loop thread only.
 *
 * Enforcement can be turned on for all brokers at once, so a broker that has not heard from a
 * controller cannot tell what is allowed. Until it has, requests wait, and after a while their
 * connections are closed, which sends clients to another broker. A refusal would be final to them.
 */
#pragma once

#include "common/settings/settings.h"
#include "metadata/access.h"
#include "platform/loop.h"

struct guard;

/* Borrows its arguments. */
struct guard *guard_open(struct loop *loop, const struct settings *settings,
                         const struct access_rules *rules);

/* `rules` are the cluster's from now on. Safe to repeat. */
void guard_trust_rules(struct guard *guard);

/* After the server that uses it. Accepts NULL. */
void guard_close(struct guard **guard);
