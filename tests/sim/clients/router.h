/*
 * One client's belief about who leads a topic's partitions, and its connections. Like a real
 * client, it asks a random broker when something fails, though not the one that last left it
 * without an answer, and it never goes back to an older epoch.
 */
#pragma once

#include "tests/sim/checks/ledger.h"
#include "tests/sim/clients/channel.h"

struct route {
    int32_t leader; /* -1 if none is known. */
    int32_t epoch;
};

struct router {
    struct site *site;
    struct ledger *ledger;
    struct route *routes; /* By partition. */
    struct channel *channels[SITE_BROKER_LIMIT + 1];
    int32_t shunned; /* The last broker whose connection ended with a request open, or 0. */

    int32_t inquired;
    struct channel *inquiry;
    bool is_inquiring;
    struct timer refresh;
};

void router_init(struct router *router, struct site *site, struct ledger *ledger);

/* Each outstanding exchange is told that its channel has ended. */
void router_deinit(struct router *router);

/* Not for use in an exchange's `done`. */
struct channel *router_channel(struct router *router, int32_t broker);

/* For a request that any broker can answer. */
int32_t router_pick_broker(struct router *router);

/* Forgets the partition's leader, and asks again after a moment. */
void router_doubt(struct router *router, int32_t partition);

/* From Metadata, or from a hint that came with an error. */
void router_learn(struct router *router, int32_t partition, struct route route);
