/*
 * What compaction has done to a log. A plain value; zeroed is that of a log it has never touched.
 */
#pragma once

#include "common/buffer.h"
#include "common/cursor.h"
#include "protocol/batch.h"

/*
 * Offsets that may hold tombstones, and when every older record with their keys was gone. Here and
 * wherever tombstones are kept or purged, a transaction's marker counts as one.
 */
struct grave {
    int64_t from;
    int64_t to;
    int64_t wall_ms;
};

struct cleanliness {
    int64_t clean_end;   /* Below it, no key has two records, and no record is in a transaction. */
    int64_t thinned_end; /* From it on, every batch is as it was first appended. */
    int64_t purged_end;  /* From it on, no tombstone has been removed for its age. */
    int64_t copied_clean_end; /* As in log_compaction. */
    struct {
        ARRAY_OF(struct grave); /* Few, in order, and all below clean_end. */
    } graves;
};

/* A batch that was compacted elsewhere may have lost anything, tombstones too. */
void cleanliness_note(struct cleanliness *cleanliness, const struct batch_header *batch);

/* If there are many, two neighbours become one, which keeps some tombstones a little longer. */
void cleanliness_add_grave(struct cleanliness *cleanliness, struct grave grave);

/* Forgets the graves that end at or before `offset`. */
void cleanliness_drop_graves(struct cleanliness *cleanliness, int64_t offset);

/* The log now ends at `offset`. */
void cleanliness_cut(struct cleanliness *cleanliness, int64_t offset);

void cleanliness_encode(const struct cleanliness *cleanliness, struct buffer *out);
void cleanliness_decode(struct cleanliness *cleanliness, struct cursor *in);
