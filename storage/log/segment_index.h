/*
 * A segment's index, by offset and by time at once. It is only a hint: an entry that is missing or
 * fails its checksum makes a scan longer, and changes no answer.
 */
#pragma once

#include "storage/log/folder.h"

#define INDEX_ENTRY_SIZE ((int64_t)24)

/* A boundary between two batches. */
struct index_entry {
    int64_t offset;
    int64_t position;
    int64_t max_timestamp_ms; /* Of all that the segment holds before it. */
};

struct index_entries {
    ARRAY_OF(struct index_entry);
};

/* Sought: the last entry that is not past `offset`, and that no record as late as the time
 * precedes. */
struct index_key {
    int64_t offset;
    int64_t timestamp_ms;
};

#define INDEX_KEY_AT(offset) ((struct index_key){offset, INT64_MAX})

static inline bool index_entry_precedes(struct index_entry entry, struct index_key key)
{
    return entry.offset <= key.offset && entry.max_timestamp_ms < key.timestamp_ms;
}

/* Adds the entry as the file holds it. */
void index_entry_put(struct buffer *out, struct index_entry entry);

/* Blocks. Writes `count` entries after the file's first `filed`. Syncs nothing. */
bool index_append(struct segment_name segment, int64_t filed, const struct index_entry *entries,
                  size_t count, struct error *err);

struct index_match {
    struct index_entry entry; /* The segment's start, if no entry precedes the key. */
    int64_t count;            /* Of the file's entries, up to and with this one. */
};

/* Blocks. */
bool index_find(struct segment_name segment, struct index_key key, struct index_match *match,
                struct error *err);
