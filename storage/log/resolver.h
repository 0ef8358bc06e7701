/*
 * Takes batches out of their transactions, for a pass of the cleaner: an aborted one loses its
 * records, and a committed one becomes a plain batch. Once all before a marker are resolved, the
 * marker matters only to a reader that saw them earlier, just as a tombstone does. One thread at a
 * time.
 */
#pragma once

#include "storage/log/aborts.h"

struct resolver {
    /* Set by the caller. The rest starts zeroed. */
    struct dir *root;
    const char *folder;
    struct aborts aborts;
    int64_t from; /* No aborted record is left before it. */
    int64_t to;   /* Every transaction that begins before it has ended. */

    /* Those that overlap a window of offsets, by producer and then by offset. */
    int64_t window_from;
    int64_t window_to;
    struct aborted_transactions aborted;

    struct buffer plain;
};

/* Whether it holds records of a transaction. */
static inline bool resolver_wants(const struct batch_header *header)
{
    return header->is_transactional && !header->is_control;
}

/* Blocks. An aborted batch gets a record count of 0, and then only its header means anything. */
bool resolver_empty_if_aborted(struct resolver *resolver, struct batch *batch, struct error *err);

/* For what is left of the batch after that. Its bytes may then borrow until the next call. */
void resolver_make_plain(struct resolver *resolver, struct batch *batch);

void resolver_deinit(struct resolver *resolver);
