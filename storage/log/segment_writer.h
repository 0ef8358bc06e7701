/*
 * Appends to segments' files, through a bounded cache of open ones. It blocks, and belongs to the
 * lane that writes.
 *
 * Large appends may go past the page cache, at a fraction of the CPU but at the disk's pace. Those
 * are whole blocks, so they leave zeroes after the last batch until the next append or
 * segment_writer_unpad.
 */
#pragma once

#include "storage/log/folder.h"

/* From this size on, bytes whose address and file position agree modulo a block are not copied. */
#define SEGMENT_UNCOPIED_MIN (12 * KIB)

struct byte_parts {
    ARRAY_OF(struct bytes);
};

/* One for each log. Zeroed is closed. */
struct segment_writer {
    struct list_node in_open;
    struct file *file;
    int64_t size;        /* Without the padding. */
    uint8_t *last_block; /* Set while the file is open for direct writes. */
    bool is_padded;
    bool is_in_use;
};

/* What all the writers share. Zeroed, with a limit, is empty. */
struct segment_writers {
    size_t open_limit;
    struct list open; /* The least recently used first. */
    uint8_t *stage;
    struct byte_parts vectors;
};

enum write_path {
    WRITE_CACHED,
    WRITE_DIRECT_IF_LARGE,
};

/* `position` is the end of the last append, or its start to repeat it. Syncs nothing. */
bool segment_writer_append(struct segment_writers *writers, struct segment_writer *writer,
                           struct segment_name segment, int64_t position, const struct bytes *parts,
                           size_t count, enum write_path path, struct error *err);

bool segment_writer_unpad(struct segment_writer *writer, struct error *err);

/* Removes the padding, and closes the writer. */
bool segment_writer_finish(struct segment_writer *writer, struct error *err);

/* Does no I/O. Required before the writer goes to another segment, or its file is changed. */
void segment_writer_close(struct segment_writer *writer);

/* Closes the writers that have not appended since the last call. */
bool segment_writers_close_idle(struct segment_writers *writers, struct error *err);
bool segment_writers_close_all(struct segment_writers *writers, struct error *err);

/* Every writer must have been closed. */
void segment_writers_deinit(struct segment_writers *writers);
