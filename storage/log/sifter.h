/*
 * Decides which records of a log survive a pass of the cleaner. It first *learns* the keys of the
 * dirty batches, and is then shown all batches, in order. One thread at a time.
 *
 * A dirty batch is judged by its records' numbers, so one that survives whole, or not at all, is
 * not decoded again. It is shown no aborted record, and takes a marker for a tombstone.
 */
#pragma once

#include "common/error.h"
#include "common/settings/topic_settings.h"
#include "protocol/deflater.h"
#include "protocol/inflater.h"
#include "storage/log/cleanliness.h"
#include "storage/log/key_map.h"

struct sifter {
    /* Set by the caller. The rest starts zeroed. */
    struct key_map *map;
    struct inflater *inflater;
    struct deflater *deflater;
    struct compression_settings compression; /* Only its levels are used. */
    int64_t dirty_from;
    int64_t purge_end; /* At most dirty_from. */

    int64_t learned_end;
    bool is_full;
    struct grave grave; /* Spans the tombstones and markers that were learned. */

    size_t next_record; /* The map's number for the next dirty record to be sifted. */
    int64_t purged_end; /* After the last tombstone that was removed for its age. */
    struct buffer kept;
    struct buffer packed;
};

/* Learns the batch's dirty records, or as many as fit before `is_full` is set. */
bool sifter_learn(struct sifter *sifter, const struct batch *batch, struct error *err);

/* Whether it has learned every record of that batch, and judges them by their numbers. */
bool sifter_knows(const struct sifter *sifter, const struct batch_header *header);

/* In place of sifting the next `count` records, which it knows. False if any of them survives. */
bool sifter_pass_over(struct sifter *sifter, size_t count);

/*
 * Takes from `batch`, which begins before `learned_end`, what does not survive. Its bytes may then
 * borrow from the sifter until the next call. If its record count becomes 0, only its header means
 * anything.
 */
bool sifter_sift(struct sifter *sifter, struct batch *batch, struct error *err);

/* Closes the map and the codecs too. */
void sifter_deinit(struct sifter *sifter);
