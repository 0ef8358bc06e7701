/* What the files of net/quota/ share. */
#pragma once

#include "net/quota/accounts.h"
#include "net/quota/quota.h"
#include "net/refusal_log.h"

/* The keys that a user or a client id can have. */
#define CLIENT_KEY_COUNT (QUOTA_CONTROLLER_MUTATION_RATE + 1)

/* The quotas of one user with one client id. */
struct tariff {
    int64_t version; /* Of the quotas that it was drawn from. */
    bool is_free;    /* It has none of them. */
    struct term terms[CLIENT_KEY_COUNT];
};

/* Sockets from addresses that connect too often. */
struct doorstep {
    struct list callers; /* In order of arrival. */
    struct timer next;
};

struct throttler {
    struct server *server;
    struct quota_options options;
    struct accounts accounts;
    struct list throttled; /* Of restraints, in the order in which that began. */
    int64_t reviewed_version;
    struct doorstep doorstep;
    struct refusal_log log;
};

/* A connection's side of its quotas. */
struct restraint {
    struct connection *connection;
    struct tariff tariff;
    struct hash128 client_mark; /* Of the client id that the tariff is for. */

    /* Of the input's first frame. */
    unsigned cleared_keys; /* A bit for each line that it has been through. */
    bool is_admitted;

    struct account *account; /* In whose line or list of the muted it is, or NULL. */
    struct list_node in_account;
    struct list_node in_throttled;
    struct instant throttled_at;
    struct timer timer; /* The end of a mute, or the turn of the first in line. */
    bool withholds_replies;
    bool has_waited; /* It has sat out a mute since it was last given records. */
};

/* throttler.c */

struct tariff throttler_draw_tariff(const struct throttler *throttler,
                                    const struct connection *connection, struct bytes client_id);

/* NULL if the term is for no quota. */
struct account *throttler_account(struct throttler *throttler, const struct term *term);

/* Whether to log that `account` is throttled. `who` is its principal or its address. */
bool throttler_should_log(struct throttler *throttler, struct account *account, struct bytes who);

/* Logs it, unless that was done of late. */
void throttler_report(struct connection *connection, struct account *account, enum quota_key key,
                      struct bytes client_id);

/* doorstep.c */

void doorstep_init(struct throttler *throttler);
void doorstep_deinit(struct throttler *throttler);

/* restraint.c */

/* How many connections but this one wait for `account`. */
size_t restraint_count_others(const struct restraint *restraint, const struct account *account);

void restraint_mute(struct restraint *restraint, struct account *account, int32_t span_ms,
                    bool withholds_replies);

/* Ends its mute or its wait in line, and serves it. */
void restraint_lift(struct restraint *restraint);
