/*
 * The end of a move, in which a log changes its data folder under its users. For those milliseconds
 * it is *held*: it takes appends and serves reads, but nothing of it is written, like a new log
 * that is not established yet. Each step is durable before the next:
 *
 *  1. A last round puts all of the log in its segments, and its summary is noted.
 *  2. The mover completes the copy, and labels it as moving, with a higher rank than the log has.
 *  3. The log is labelled as moving too.
 *  4. The summary goes into the target's journal, and the copy takes the log's name.
 *  5. The log's old folder is deleted, and the new one is no longer labelled as moving.
 *
 * So a crash or a failure can leave the log in two data folders, but the one with the lower rank is
 * then labelled as moving, which keeps it from being used while the other is missing. No summary of
 * a held log can be stored, so both stores put off their checkpoints, and their journals keep it.
 */
#pragma once

#include "storage/log/copier.h"
#include "storage/log/store_private.h"

enum handover_stage {
    HANDOVER_OFF,
    HANDOVER_ASKED,      /* Of the next round. */
    HANDOVER_FLUSHING,   /* Step 1. */
    HANDOVER_COPYING,    /* Step 2. */
    HANDOVER_LABELLING,  /* Step 3. From here on it cannot be called off. */
    HANDOVER_ARRIVING,   /* Step 4. */
    HANDOVER_LEAVING,    /* Step 5. */
    HANDOVER_RETREATING, /* The target cannot do step 4, so the log takes a higher rank still. */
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
    struct instant held_since;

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

/* 0 unless a log is held. */
int64_t handover_held_ms(const struct handover *handover);

/* Lets the log go on where it is now. After step 2, that is only for one that is being removed. */
void handover_release(struct handover *handover);

/* Does no I/O. */
void handover_deinit(struct handover *handover);

/*
 * For the flusher, of a log whose `moving.handover` is set: whether this round is to be the last.
 */
bool handover_take_round(struct log *log, bool is_checkpoint);

/* Once that round is planned, and once it is done. */
void handover_hold(struct log *log);
void handover_note_flushed(struct log *log);
