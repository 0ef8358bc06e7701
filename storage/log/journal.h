/*
 * The data folder's journal, by which one write makes the appends of many logs durable. It blocks,
 * and belongs to the lane that writes.
 *
 * Generations take turns in two files, each over the blocks of the one before last, so that a sync
 * has no metadata to write. Every frame starts a block and stands alone: one that is torn or was
 * never synced does not hide those after it.
 */
#pragma once

#include "platform/file.h"
#include "storage/log/entry.h"

enum {
    JOURNAL_FILES = 2
};

struct journal_file {
    struct file *synced;
    struct file *cached;
    int64_t size;
};

struct journal {
    struct journal_file files[JOURNAL_FILES];
    int64_t generation;
    int64_t position; /* 0 until the generation has a frame. */

    /* Secret, and new with each run: no record left from an earlier turn can pose as a frame. */
    int64_t nonce;

    uint8_t *frame; /* The one being built. */
    size_t frame_size;
    size_t frame_capacity;
};

/* Voids what the files hold, so a checkpoint must have replaced it. Deinit it also on failure. */
bool journal_init(struct journal *journal, struct dir *root, int64_t generation, int64_t nonce,
                  struct error *err);
void journal_deinit(struct journal *journal);

/* Adds an entry whose body is `parts` to the frame being built. */
void journal_add(struct journal *journal, struct entry entry, const struct bytes *parts,
                 size_t count);

/* True once the frame should be written before more is added. */
bool journal_frame_is_full(const struct journal *journal);

/*
 * Writes the frame, if it has entries: to the disk if `sync`, and otherwise to the page cache. If
 * that fails, the frame is dropped, and the next one takes its place.
 */
bool journal_write(struct journal *journal, bool sync, struct error *err);

/* Writes entries that are already encoded, as one frame, to the disk. */
bool journal_commit(struct journal *journal, struct bytes entries, struct error *err);

/* Starts a generation, unless this one is empty. The one before this one must be obsolete. */
void journal_turn(struct journal *journal);

/* One file of the journal, as recovery finds it. */
struct journal_image {
    struct stored_frame header; /* Its generation is 0 if the file holds none. */
    struct buffer content;
    size_t position;
};

/* Loads the frames only if their generation is at least `oldest`. */
bool journal_image_load(struct journal_image *image, struct dir *root, int number, int64_t oldest,
                        struct error *err);

/* The entries of the next intact frame, which borrow from the image. False after the last. */
bool journal_image_next(struct journal_image *image, struct bytes *entries);
