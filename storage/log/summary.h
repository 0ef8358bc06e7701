/*
 * All that is derived from a log's batches, as a plain value. Appends and recovery build it with
 * the same calls, and a checkpoint stores it so that recovery need not read what it describes.
 */
#pragma once

#include "storage/log/aborts.h"
#include "storage/log/cleanliness.h"
#include "storage/log/endings.h"
#include "storage/log/epochs.h"
#include "storage/log/producers.h"
#include "storage/log/segment_index.h"

struct segment {
    int64_t base_offset;
    int64_t size;
    int64_t max_timestamp_ms; /* -1 if no record has one. */
    int64_t first_append_wall_ms;
    int64_t last_append_wall_ms;
    int64_t index_count; /* The entries in its index file. */
};

/* What retention and compaction take for its age. */
static inline int64_t segment_newest_ms(const struct segment *segment)
{
    return segment->max_timestamp_ms >= 0 ? segment->max_timestamp_ms
                                          : segment->last_append_wall_ms;
}

/*
 * Adds a batch's size and time. True if the index should have `*entry` for it, and then
 * `*indexed_position`, which is that of the last entry, moves on.
 */
bool segment_note(struct segment *segment, const struct batch_header *batch,
                  int32_t index_interval_bytes, int64_t *indexed_position,
                  struct index_entry *entry);

void segment_encode(const struct segment *segment, struct buffer *out);
struct segment segment_decode(struct cursor *in);

struct segments {
    ARRAY_OF(struct segment);
};

struct summary {
    struct segments segments; /* Never empty. Only the last, the active one, grows. */
    int64_t size;             /* Of all segments. */
    int64_t end_offset;
    int64_t high_watermark;
    int64_t lost_end;    /* Where the log ended before damage shortened it; or 0. */
    int64_t flaw_offset; /* Of a batch that has gone bad in its file; or -1. */
    int64_t
        distrusted_end;  /* The flaw lasts until the segments that start before it are checked. */
    int64_t deleted_end; /* Clients have deleted the records before it. */
    struct cleanliness cleanliness;
    struct epochs epochs;
    struct producers producers;
    struct endings endings;
    struct aborts aborts;

    /* Not stored. */
    struct index_entries unfiled; /* What the index files lack. */
    int64_t indexed_position;     /* Of the active segment's last entry. */
};

/* An empty log that starts at `offset`. */
void summary_init(struct summary *summary, int64_t offset);
void summary_deinit(struct summary *summary);

static inline struct segment *summary_active(const struct summary *summary)
{
    return &ARRAY_LAST(summary->segments);
}

static inline int64_t summary_start(const struct summary *summary)
{
    return summary->segments.items[0].base_offset;
}

/* The last segment that starts at or before `offset`, or else the first. */
struct segment *summary_segment_at(const struct summary *summary, int64_t offset);

/* The offset after the last record of `segment`. */
int64_t summary_segment_end(const struct summary *summary, const struct segment *segment);

/* Adds a batch to the active segment. */
void summary_note(struct summary *summary, const struct batch *batch, int64_t wall_ms,
                  int32_t index_interval_bytes);

/* The part of that which concerns producers and transactions. */
void summary_note_producer(struct summary *summary, const struct batch *batch, int64_t wall_ms);

/* This is log_stable_offset, but it may lie before the deleted end. */
int64_t summary_stable_offset(const struct summary *summary);

/* Blocks. For a scan, which must not pile up aborts in memory. False if it had to. */
bool summary_file_aborts(struct summary *summary, struct dir *root, const char *folder);

/* Exchanges what the two know of producers and transactions. */
void summary_trade_producers(struct summary *summary, struct summary *other);

/* Starts a new active segment. The old one must hold something. */
void summary_roll(struct summary *summary);

/* False if a cut there takes back a settled marker, and so leaves the transactions wrong. */
static inline bool summary_can_cut(const struct summary *summary, int64_t offset)
{
    return offset >= summary->endings.settled_end;
}

/* Ends the log at `end`, a boundary of batches in `segment`, whose index keeps `index_count`. */
void summary_cut(struct summary *summary, struct segment *segment, struct index_entry end,
                 int64_t index_count);

/* Forgets the segments that end at or before `offset`, but never the active one. */
void summary_drop_before(struct summary *summary, int64_t offset);

void summary_encode(const struct summary *summary, struct buffer *out);

/* False, with nothing to free, if `bytes` make no sense. */
bool summary_decode(struct summary *summary, struct bytes bytes);
