/*
 * What the parts of the store share. Each part keeps a queue on the loop, and has a `*_plan`
 * function that turns the queue into its one chore whenever that is not pending.
 */
#pragma once

#include "storage/log/calendar.h"
#include "storage/log/census.h"
#include "storage/log/chore.h"
#include "storage/log/journal.h"
#include "storage/log/log_store.h"
#include "storage/log/summary.h"
#include "storage/log/tail.h"
#include "storage/log/windows.h"

/* The log's way to the disk. Neither synced_end nor the tail's written_end passes flushed_end. */
struct log_flushing {
    struct list_node in_queue;
    struct list_node in_trickle;
    int64_t flushed_end; /* In a segment or in the journal. */
    int64_t synced_end;
    int64_t sync_wanted; /* The offset up to which the next round must sync. */
    bool defers_syncs;
    int64_t deferred_size; /* Appended since a sync was last wanted, from this moment on: */
    struct instant deferred_since;
    int64_t filed_base; /* Of the last segment that has a file. */
    bool is_paced;      /* Though relaxed, it was last written past the page cache. */
    bool must_write;    /* The next round leaves nothing to the journal alone. */
    bool must_settle;   /* It also removes the padding, and considers the index. */
    bool is_last_round; /* Of the one being planned: a handover follows. */
    enum {
        COMPLETION_UNASKED,
        COMPLETION_WANTED,
        COMPLETION_REACHED
    } completion; /* Of flush_request_all. */
};

struct log_checkpointing {
    struct list_node in_changed;
    bool segment_needs_sync;
    bool index_needs_sync;
    bool folder_needs_sync; /* Retention has removed segments from it. */
};

struct log_cutting {
    struct list_node in_queue;
    bool is_under_way;
    int64_t offset;
    bool is_reset;
    bool set_aside;
    uint64_t aside_tag;
    bool is_kept; /* The keeper has been given the cut's segment, from this position on: */
    int64_t kept_from;
    int64_t asked_offset;  /* Higher than `offset` if the rescan has met a bad batch. */
    struct rescan *rescan; /* Finished; or NULL. */
};

struct log_aborting {
    struct list searches;
    struct list_node in_queue;
    bool is_suspect;
    struct rescan *rescan; /* Between its steps; or NULL. */
    int64_t failed_offset; /* Where the last of them met a bad batch; or -1. */
};

/* How far one of the scrub's readers has got in a log. */
struct log_cursor {
    struct list_node node;
    struct log *log; /* NULL until it is first queued. */
    struct index_entry at;
};

struct log_scrubbing {
    struct log_cursor round;
    int64_t round_end; /* Later batches wait for the next round, since they may come faster. */
    struct log_cursor check;
    bool awaits_patch; /* Then the check stands at the flaw. */
};

struct log_expiring {
    struct appointment appointment;
    struct list_node in_raised; /* Its deleted end has yet to go to the journal. */
    int64_t durable_deleted_end;
};

struct log_cleaning {
    struct appointment appointment;
    struct list_node in_queue;
    bool is_unfinished; /* The last pass filled its map. */

    /* As the cleaner last saw them: the active segment's base, and whether it held anything. */
    int64_t closed_end;
    bool is_ageing;
};

struct log_sharing {
    struct list kept;
    int64_t next_alone; /* A lone reader only goes forward, and so asks for at least this next. */
    int64_t last_span;  /* The offsets that the last read of the disk brought. */
    struct instant has_company_until;
};

/* Zeroed unless the log is being moved to another data folder. */
struct log_moving {
    struct move *move;
    struct handover *handover;
    int64_t stale_from; /* The segments from this base on have changed under the copy. */
};

struct log {
    struct log_store *store;
    struct log_id id;
    struct string folder;
    int64_t rank; /* Of the folder's label. */
    bool
        may_be_outdated; /* A start found it in mid-move. While this holds, it is not to be used. */
    struct list_node in_store; /* In the store's `established`, while its folder is there. */
    struct task *watcher;
    struct topic_settings settings;

    struct summary summary;
    struct tail tail;
    struct segment_writer writer; /* The write lane's. */
    struct list reads;
    int64_t held_end;             /* The files before this offset are being replaced; or 0. */
    int64_t chased_until_wall_ms; /* A reader that is behind has lately read it. */
    struct list pins;

    struct log_flushing flushing;
    struct log_checkpointing checkpointing;
    struct log_cutting cutting;
    struct log_aborting aborting;
    struct log_scrubbing scrubbing;
    struct log_expiring expiring;
    struct log_cleaning cleaning;
    struct log_moving moving;
    struct log_sharing sharing;
};

/* Touched only by chores on LANE_WRITE. */
struct write_lane {
    struct journal journal;
    struct segment_writers writers;
};

struct log_store {
    struct loop *loop;
    struct dir *root;
    const struct settings *settings;
    int64_t clean_epoch;
    bool is_shutting_down;
    bool has_told_failure;
    size_t share_count; /* Of the stores that divide the broker's memory and descriptors. */

    /* For moves. The observer is scheduled whenever the store has planned. */
    struct {
        ARRAY_OF(struct log_id);
    } futures; /* The unfinished copies that recovery found. */
    struct task *observer;
    bool defers_checkpoints;

    struct list established;
    struct tail_pool tails;
    int64_t appended_size; /* Since it was opened. */
    struct list room_waiters;

    struct task plan;
    struct chores chores;
    struct write_lane disk;
    struct lane *read_lane;
    struct windows windows;
    struct census census;

    struct catalog *catalog;
    struct flusher *flusher;
    struct trickle *trickle;
    struct checkpointer *checkpointer;
    struct cutter *cutter;
    struct retention *retention;
    struct cleaner *cleaner;
    struct sweeper *sweeper;
    struct scrubber *scrubber;
    struct patcher *patcher;
    struct renewer *renewer;
    struct keeper *keeper;
    struct abort_filer *abort_filer;
    struct gauge *gauge;
    struct primer *primer;
    struct read_pacer *read_pacer;
    struct read_ahead *read_ahead;
    struct shared_reads *shared_reads;
};

/* log.c. Takes over `summary`, all of which must be in the segments and synced. */
struct log *log_open(struct log_store *store, struct log_id id, struct bytes folder,
                     struct summary *summary);

/* Takes the log out of every queue, so that no later chore touches it. */
void log_withdraw(struct log *log);
void log_close(struct log **log);

/* Puts the log's progress at its summary's end, with nothing in memory. */
void log_restart_tail(struct log *log);
void log_tell_watcher(const struct log *log);

/* Closes the active segment, which must hold something, without waiting for an append. */
void log_roll(struct log *log);

/* The lowest pin; INT64_MAX if there is none. */
int64_t log_pinned_end(const struct log *log);

/* The files of the segments from that base on have been changed, other than by growing. */
static inline void log_note_rewrite(struct log *log, int64_t base_offset)
{
    log->moving.stale_from = MIN(log->moving.stale_from, base_offset);
}

static inline struct segment_name log_segment_name(const struct log *log, int64_t base_offset)
{
    return (struct segment_name){log->store->root, log->folder.data, base_offset};
}

/* log_store.c */
void log_store_wake(struct list *waiters);

/* Blocks, after the loop has stopped. Does all the work that is asked for. Safe to repeat. */
void log_store_drain(struct log_store *store);
