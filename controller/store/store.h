/*
 * The controllers' replicated store: keys with a version each, changed by atomic multi-ops.
 * Loop thread only.
 *
 * The Raft leader claims the next controller epoch, and takes office only when it has applied that
 * claim. Each of its multi-ops carries the epoch, which is checked as the multi-op is applied.
 */
#pragma once

#include "common/map.h"
#include "controller/quorum/quorum.h"
#include "controller/store/state.h"

struct store;

/* The least that the server's `request_max_bytes` may be: a multi-op travels in one message. */
#define STORE_REQUEST_MAX_BYTES (MULTI_OP_MAX_BYTES + MIB)

enum store_outcome {
    STORE_COMMITTED,
    STORE_STALE, /* A version check failed, so nothing changed. */
};

/*
 * Called from tasks, never from inside a store call or libraft. Each may call the store, but not
 * close it. In office, no other code runs between a change to the entries and these calls.
 */
struct store_listener {
    /* Read the store now. Nothing that was read before may be kept. */
    void (*took_office)(void *context, int32_t controller_epoch);

    /* The outcome of a multi-op in flight is unknown, and `finished` will not come. */
    void (*left_office)(void *context);

    /* In office, before `finished`: each key that the multi-op put, or deleted (NULL), in order. */
    void (*changed)(void *context, struct bytes key, const struct store_entry *entry);
    void (*finished)(void *context, enum store_outcome outcome);
    void *context;
};

/*
 * Blocks: call it before the loop runs. Borrows its arguments, and adds Raft's routes to `server`,
 * which must be closed first. A storage error later stops the loop with status 1.
 */
struct store *store_open(struct loop *loop, struct dir *dir, const struct settings *settings,
                         struct server *server, struct store_listener listener, struct error *err);
void store_close(struct store **store); /* Accepts NULL. */

/*
 * In office only, and one at a time: the next may follow in `finished`. Copies `op`, which should
 * check a key that it changes: if the lead is lost meanwhile, it may reach the log twice.
 */
void store_commit(struct store *store, const struct multi_op *op);

/* Leaves office, in a task. If this node still leads Raft, it then claims a new epoch. */
void store_resign(struct store *store);

/* NULL if absent. */
const struct store_entry *store_get(const struct store *store, struct bytes key);

const struct store_state *store_contents(const struct store *store);

/* Every key, to its `struct store_entry`. */
const struct map *store_entries(const struct store *store);

/* The count of multi-ops and claims that have committed. */
int64_t store_revision(const struct store *store);

/* For its voters, which may be changed in office. Only the store proposes entries. */
struct quorum *store_quorum(const struct store *store);
