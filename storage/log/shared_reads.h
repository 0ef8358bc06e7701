/*
 * Lets several readers that are behind at about the same place of a log cost one read of the disk.
 * Loop thread only.
 *
 * While a log has more than one such reader, what they read is kept for a moment. Whoever trails
 * then goes at the pace of memory, draws level with the first, and from there on waits for its
 * reads.
 */
#pragma once

#include "storage/log/store_private.h"

struct shared_reads *shared_reads_open(struct log_store *store);

/* After all logs have been closed. */
void shared_reads_close(struct shared_reads **shared);

/* A reader that is behind asks for the batches from that offset on. */
void shared_reads_note_asked(struct log *log, int64_t from);

/* Fills the read's `lookup.found` with kept batches. False, with nothing changed, if none fits. */
bool shared_reads_serve(struct log_read *read);

/* If another read is likely to bring its first batch, makes `read` one of its joiners. */
bool shared_reads_join(struct log_read *read);

/* The disk has brought the read's `lookup.found`. */
void shared_reads_offer(const struct log_read *read);

/* Whether the batch that holds `offset` is kept, or likely to be on its way. */
bool shared_reads_cover(const struct log *log, int64_t offset);

/* Required whenever batches of the log go or change, and before it leaves its store. */
void shared_reads_forget(struct log *log);
