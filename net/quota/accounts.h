/*
 * The meters of all who have a quota, in bounded memory. No clock, and no I/O.
 *
 * An account is known by a keyed hash, so its size does not depend on any name. Each kind has a
 * shelf of its own, and a full shelf forgets the account that has been unused for longest. So a
 * client that makes up ids can push out only accounts whose clients could get a new one anyway.
 */
#pragma once

#include "common/list.h"
#include "common/map.h"
#include "common/siphash.h"
#include "metadata/quotas.h"
#include "net/quota/meter.h"

enum shelf {
    SHELF_NAMED,  /* Of users, and of client ids that a quota names. */
    SHELF_CHOSEN, /* Of client ids under a default. */
    SHELF_ADDRESSES,
};

#define SHELF_COUNT (SHELF_ADDRESSES + 1)

/* One quota as it applies to one client. */
struct term {
    double rate; /* In the meter's units. 0 if there is no such quota. */
    int64_t burst_ms;
    struct hash128 account_id;
    enum shelf shelf;
};

struct account {
    struct meter meter;
    double usual_charge;
    struct instant quiet_until; /* No line is logged about it before. */

    /* Of connections. While either has any, the account is on no shelf, and is not forgotten. */
    struct list line;
    struct list muted;

    struct hash128 id;
    enum shelf shelf;
    struct list_node on_shelf;
};

struct accounts {
    struct hash128 secret;
    size_t shelf_max;
    struct map by_id;
    struct list shelves[SHELF_COUNT];
};

void accounts_init(struct accounts *accounts, struct hash128 secret, size_t memory_bytes);
void accounts_deinit(struct accounts *accounts);

/* For `key`, of the client that `quota` was found for. A rate is that of the quota. */
struct term accounts_term(const struct accounts *accounts, enum quota_key key, struct quota quota,
                          struct bytes user, struct bytes client_id);
struct term accounts_term_of_address(const struct accounts *accounts, double rate,
                                     struct bytes host);

/* With its meter advanced to `now`. Unless it has connections, it lasts until the next call. */
struct account *accounts_get(struct accounts *accounts, const struct term *term,
                             struct instant now);

/* After a connection has joined or left one of its lists. */
void accounts_shelve(struct accounts *accounts, struct account *account);

void account_charge(struct account *account, double amount);

/*
 * How long a client should stay away: 0 without an overdraft, and otherwise until that is repaid
 * and `others` have each been served once, so that those who share a quota come back in turn.
 */
int32_t account_throttle_ms(const struct account *account, size_t others);
