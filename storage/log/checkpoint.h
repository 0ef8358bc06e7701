/*
 * Checkpoints, which make the journal's older generation obsolete and bound recovery's work.
 *
 * One round writes all that the changed logs have to their segments, and turns the journal. Then,
 * beside later rounds, those files are synced and the logs' summaries are added to the checkpoint
 * file. That is rewritten whole only when it has grown to several times its content.
 */
#pragma once

#include "storage/log/store_private.h"

#define CHECKPOINT_FILE "checkpoint"

struct checkpointer *checkpointer_open(struct log_store *store);
void checkpointer_close(struct checkpointer **checkpointer);

/* Has the log's summary stored before long, as soon as the log is established. */
void checkpoint_note_change(struct log *log);
void checkpoint_note_append(struct log *log, size_t size);

/* The log's folder goes before any later round. */
void checkpoint_note_gone(struct log *log);

/* True if the journal has outgrown its size because a checkpoint is slow. */
bool checkpoint_is_overdue(const struct checkpointer *checkpointer, int64_t journal_size);

/* Before a round is planned. If a checkpoint is due, puts the changed logs in that round. */
bool checkpoint_begin(struct checkpointer *checkpointer, int64_t journal_size);

/* Once that round is planned. */
void checkpoint_capture(struct checkpointer *checkpointer);

/* Between that and the commit, adds an entry to what was captured. Otherwise it does nothing. */
void checkpoint_amend(struct checkpointer *checkpointer, const struct entry *entry);

/* Once the round is done. Recovery will replay the journal from `generation`. */
void checkpoint_commit(struct checkpointer *checkpointer, int64_t generation);

/* Blocks. Rewrites the file, when no chore is pending and every log is synced in its segments. */
bool checkpoint_rewrite(struct checkpointer *checkpointer, int64_t generation, struct error *err);

/* Adds the ENTRY_SUMMARY of `log`, which loses its producers if a frame could not hold them. */
void checkpoint_put_summary(struct buffer *entries, struct log *log);
