/*
 * The end of a move, in which a log changes its data folder under its users. For those milliseconds
 * it is *held*: it takes appends and serves reads, but nothing of it is written, like a new log
 * that is not established yet. Each step is durable before the next:
 *
 *  1. A last round puts all of the log in its segments, and its summary is noted.
 *  2. The mover completes the copy, and gives it a higher rank than the log has.
 *  3. The summary goes into the target's journal, and the copy takes the log's name.
 *  4. The log's old folder is deleted.
 *
 * So a crash leaves the log in one data folder, or the same records in both. No summary of a held
 * log can be stored, so both stores put off their checkpoints, and their journals keep it.
 */
#pragma once

#include "storage/log/copier.h"
#include "storage/log/store_private.h"

enum handover_stage {
    HANDOVER_OFF,
    HANDOVER_ASKED,      /* Of the next round. */
    HANDOVER_FLUSHING,   /* Step 1. */
    HANDOVER_COPYING,    /* Step 2. */
    HANDOVER_ARRIVING,   /* Step 3. From here on it cannot be called off. */
    HANDOVER_LEAVING,    /* Step 4. */
    HANDOVER_RETREATING, /* The target failed in step 3, so the log takes a higher rank still. */
};

/* Zeroed is off. A broker has one at a time. */
struct handover {
    enum handover_stage stage;
    struct log *log; /* NULL once it is released. */
    struct log_store *source;
    struct log_store *target;
    struct log_id id;
    struct path folder;
    struct folder_label label; /* Of the copy. */
    struct file_place end;     /* Of what the last round has written. */
    struct buffer summary;     /* As an entry. */

    /* From step 3 on, the catalog's change that it waits for. */
    struct log_store *awaited;
    uint64_t ticket;
};

/* `wake` is scheduled whenever handover_advance may have something to do. */
void handover_begin(struct handover *handover, struct log *log, struct log_store *target,
                    struct task *wake);

/* Step 2 is done. */
void handover_commit(struct handover *handover);

/* False if there was nothing to do. */
bool handover_advance(struct handover *handover);

/* Lets the log go on where it is now. After step 2, that is only for one that is being removed. */
void handover_release(struct handover *handover);

/* Does no I/O. */
void handover_deinit(struct handover *handover);

/* For the flusher, of a log whose `moving.handover` is set: whether this round is to be the last.
 */
bool handover_take_round(struct log *log, bool is_checkpoint);

/* Once that round is planned, and once it is done. */
void handover_hold(struct log *log);
void handover_note_flushed(struct log *log);
