/*
 * A log of opaque entries that the controllers agree on, by Raft. Loop thread only.
 * Nothing outside this folder sees libraft.
 */
#pragma once

#include "common/buffer.h"
#include "net/server.h"
#include "storage/identity.h"

struct quorum;

struct quorum_listener {
    /* Whether `apply` or `restore` could read this. What fails is refused before it is stored. */
    bool (*check_entry)(struct bytes entry, struct error *err);
    bool (*check_snapshot)(struct bytes snapshot, struct error *err);

    /*
     * These three run inside libraft, perhaps during quorum_open, and must not call the quorum.
     * A failure stops the process.
     */
    bool (*apply)(void *context, struct bytes entry, struct error *err);
    bool (*restore)(void *context, struct bytes snapshot, struct error *err);
    void (*snapshot)(void *context, struct buffer *out);

    /*
     * Runs in a task, outside libraft, and may propose. It follows whatever was applied before any
     * other code runs on the loop. `leadership` is 0 unless this node leads and has applied all
     * that earlier leaders committed, and is another number each time that it comes to.
     */
    void (*stepped)(void *context, uint64_t leadership);
    void *context;
};

/*
 * Blocks: call it before the loop runs. Borrows its arguments, and adds routes to `server`, which
 * must be closed first. A storage error later stops the loop with status 1.
 */
struct quorum *quorum_open(struct loop *loop, struct dir *dir, const struct identity *identity,
                           const struct settings *settings, struct server *server,
                           struct quorum_listener listener, struct error *err);
void quorum_close(struct quorum **quorum); /* Accepts NULL. */

/*
 * Copies `entry`, to be applied in this leadership unless that ends first, when its fate is
 * unknown. It replaces an earlier proposal that is not in the log yet.
 */
void quorum_propose(struct quorum *quorum, struct bytes entry);

/* Whether this node is that voter or has lately heard from it. */
bool quorum_hears(const struct quorum *quorum, int32_t voter_id);
