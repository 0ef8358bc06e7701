/* The part of a read or a search by time that runs in a job. It holds a copy of all it needs. */
#pragma once

#include "storage/log/segment_reader.h"

#define LOOKUP_READ_AHEAD (128 * KIB)

/* One segment as it was when the read began. */
struct stretch {
    bool is_present;
    int64_t base_offset;
    int64_t max_timestamp_ms;
    int64_t file_size;
    int64_t file_end;             /* The offset after what the file holds. */
    struct index_entries unfiled; /* For what the file holds. */
    struct epochs epochs;
    struct chain unwritten; /* The rest, for a search. */
};

struct lookup {
    struct dir *root;
    struct string folder;
    struct log_range range;
    size_t read_size;    /* How much lookup_read asks the disk for, unless a batch is larger. */
    struct blob *window; /* Memory for that; or NULL. */
    struct bookmark bookmark; /* Where it starts, if that is known; and then where it stopped. */
    int64_t timestamp_ms;
    size_t inflated_max;
    struct stretch stretch;
    int64_t start_offset;   /* A search finds no record before it. */
    struct stretch head;    /* In a search, the segment that `start_offset` divides. */
    struct stretch partial; /* In a search for the latest time, the segment that `to` divides. */
    struct index_entry at;  /* Where lookup_verify starts, and then how far it got. */
    struct log_read_result found;
    int64_t failed_base; /* With an error, of the segment to blame. */
    struct error err;
};

/* These block and fill `found`; and `err`, if that has an error. */
void lookup_read(struct lookup *lookup);
void lookup_search(struct lookup *lookup);
void lookup_verify(struct lookup *lookup);

/* Has `lookup` go on where `before` stopped. The file must not have been replaced since. */
void lookup_take_bookmark(struct lookup *lookup, struct lookup *before);

/* Frees the stretches and what was found, so that it can be used again. */
void lookup_clear(struct lookup *lookup);
void lookup_deinit(struct lookup *lookup);
