/*
 * Brings a copy of a log's folder, in another data folder, up to date. It blocks.
 *
 * A *pass* adds to each file of the copy what its original has gained, so it needs no memory of
 * earlier passes. That holds because files only grow; the caller says where they have not.
 */
#pragma once

#include "storage/log/label.h"

#define NOTHING_STALE INT64_MAX

/* A place in a log's files. */
struct file_place {
    int64_t base_offset;
    int64_t position;
};

struct copier {
    struct dir *from_root;
    struct dir *to_root;
    struct path from;
    struct path to;

    /* Set before a pass. */
    int64_t stale_from;      /* The copies of the segments from this base on are made again. */
    struct file_place limit; /* What follows it may still change. */

    bool is_in_pass;
    struct dir_listing files;
    size_t next;
    int64_t copied_size; /* By the last step. */
    struct file_place reached;
};

/* Goes on with the pass, or begins one, for about `size` bytes. What it copies is synced. */
bool copier_step(struct copier *copier, int64_t size, struct error *err);

/* A whole pass, after which the copy is a log's folder in all but its name, and durable. */
bool copier_finish(struct copier *copier, struct folder_label label, struct error *err);

/* Does no I/O. Safe to repeat. */
void copier_end_pass(struct copier *copier);
