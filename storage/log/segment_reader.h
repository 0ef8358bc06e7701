/*
 * Walks the batches of a segment's file, and checks the offset and CRC of each. It blocks.
 *
 * It reads past the page cache, so it sees what the disk holds even after a failed sync, and a
 * reader of old records costs the machine no memory.
 */
#pragma once

#include "common/blob.h"
#include "storage/log/epochs.h"
#include "storage/log/segment_index.h"

struct segment_reader {
    struct file *file;
    struct index_entry at; /* Before the next batch. */
    int64_t limit;
    size_t read_ahead;
    int64_t end_offset; /* At the limit; 0 if that is not known. */
    const struct epochs *epochs;

    struct blob *spare;  /* May be set after init, for the next window. The reader takes it over. */
    struct blob *window; /* Holds the last batch. It may be retained. */
    int64_t window_position;
    size_t window_size;
};

enum scan_status {
    SCAN_BATCH,
    SCAN_END,    /* The limit is reached. */
    SCAN_BAD,    /* What follows is no whole, intact batch with the right offset. */
    SCAN_FAILED, /* The file cannot be read. */
};

/* Reads up to the position `limit`, in steps of `read_ahead` bytes. Deinit it also on failure. */
bool segment_reader_init(struct segment_reader *reader, struct segment_name segment,
                         struct index_entry from, int64_t limit, size_t read_ahead,
                         struct error *err);
void segment_reader_deinit(struct segment_reader *reader);

/*
 * After init, what the summary knows: the offset at the limit, and the epochs or NULL. A batch that
 * disagrees is bad. No CRC covers its epoch, or shows that it belongs in this file.
 */
void segment_reader_expect(struct segment_reader *reader, int64_t end_offset,
                           const struct epochs *epochs);

/* `batch` is valid until the next call. Fills `err` for the last two statuses. */
enum scan_status segment_reader_next(struct segment_reader *reader, struct batch *batch,
                                     struct error *err);

/* True if the next batch has been read already. */
bool segment_reader_has_next(const struct segment_reader *reader);

/* A place in a file, for a later reader to go on from. */
struct bookmark {
    struct index_entry at;
    struct slice rest; /* What had been read from its block on. Its owner releases the blob. */
};

/* `at` lies just before or after the last batch. */
struct bookmark segment_reader_mark(const struct segment_reader *reader, struct index_entry at);

/* For a new reader that starts at the bookmark. Makes its first step. */
bool segment_reader_resume(struct segment_reader *reader, const struct bookmark *bookmark,
                           struct error *err);
