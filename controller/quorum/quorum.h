/*
 * A log of opaque entries that the controllers agree on, by Raft. Loop thread only.
 * Nothing outside this folder sees libraft.
 */
#pragma once

#include "common/buffer.h"
#include "common/settings/settings.h"
#include "net/server.h"
#include "platform/file.h"
#include "protocol/internal/quorum.h"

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
struct quorum *quorum_open(struct loop *loop, struct dir *dir, const struct settings *settings,
                           struct server *server, struct quorum_listener listener,
                           struct error *err);
void quorum_close(struct quorum **quorum); /* Accepts NULL. */

/*
 * Copies `entry`, to be applied in this leadership unless that ends first, when its fate is
 * unknown. It replaces an earlier proposal that is not in the log yet.
 */
void quorum_propose(struct quorum *quorum, struct bytes entry);

/* The voters that this controller knows to be committed, and whom it has lately heard from. */
void quorum_describe(const struct quorum *quorum, struct arena *arena, struct quorum_view *view);

#define QUORUM_NEVER INT64_MAX

struct quorum_member {
    int32_t node_id;
    bool is_voter;
    int64_t last_index; /* How far its log is known to match the leader's. */
    int64_t silent_ms;  /* Since it last spoke; or QUORUM_NEVER. */
    int64_t behind_ms;  /* Since it last had the whole log; likewise. */
};

/* The voters, and then the other controllers that run. */
struct quorum_progress {
    int64_t commit_index;
    struct quorum_member items[32];
    size_t count;
};

/* False unless this controller leads. */
bool quorum_describe_progress(const struct quorum *quorum, struct quorum_progress *progress);

enum quorum_change {
    CHANGE_DONE,    /* The committed roster is as asked, perhaps since before the call. */
    CHANGE_PENDING, /* Call again soon, here or at the next leader. `err` says what is awaited. */
    CHANGE_REFUSED,
};

/*
 * These take the next step towards a change of the voters, and only while `leadership` is not 0. A
 * controller is added once it has greeted this one and caught up with its log. One is removed only
 * if a majority of the rest can be reached; a leader first steps aside, for its successor to do it.
 */
enum quorum_change quorum_add(struct quorum *quorum, int32_t node_id, struct error *err);
enum quorum_change quorum_remove(struct quorum *quorum, int32_t node_id, struct error *err);
