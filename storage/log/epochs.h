/* Where each leader epoch starts in a log. A plain value; zeroed is empty. */
#pragma once

#include "common/buffer.h"
#include "common/cursor.h"
#include "storage/log/log.h"

struct epoch_start {
    int32_t epoch;
    int64_t offset;
};

struct epochs {
    ARRAY_OF(struct epoch_start); /* Both fields ascend. */
};

void epochs_note(struct epochs *epochs, const struct batch_header *batch);

/* These three are log_last_epoch, log_epoch_at and log_epoch_end. */
int32_t epochs_last(const struct epochs *epochs);
int32_t epochs_at(const struct epochs *epochs, int64_t offset);
struct epoch_end epochs_end(const struct epochs *epochs, int32_t epoch, int64_t log_end);

/* Adds to `part`, which is empty, the epochs of the offsets in [from, to). */
void epochs_copy_part(const struct epochs *epochs, int64_t from, int64_t to, struct epochs *part);

/* Forgets the epochs that start at or after `offset`. */
void epochs_cut(struct epochs *epochs, int64_t offset);

/* Forgets the epochs that end before `offset`. */
void epochs_drop_before(struct epochs *epochs, int64_t offset);

void epochs_encode(const struct epochs *epochs, struct buffer *out);
void epochs_decode(struct epochs *epochs, struct cursor *in);
