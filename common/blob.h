/*
 * Shared bytes, so that a log's tail, a disk job and a socket can use one copy.
 * Any thread may retain and release. Bytes that have been shared must not change.
 */
#pragma once

#include <stdatomic.h>

#include "common/bytes.h"

struct blob {
    uint8_t *data;
    size_t size;
    atomic_size_t references;

    /* Runs at the last release. An owner that embeds or recycles its blobs sets its own. */
    void (*dispose)(struct blob *blob);
};

/* Part of a blob. Whoever keeps a slice holds one reference for it. */
struct slice {
    struct blob *blob;
    struct bytes bytes;
};

/* Uninitialised bytes, with one reference. */
struct blob *blob_open(size_t size);

/* Takes over `data`, which memory_free can free. */
struct blob *blob_adopt(uint8_t *data, size_t size);

struct blob *blob_retain(struct blob *blob);

/* Accepts NULL. */
void blob_release(struct blob **blob);
