/* What log_dirs.c shares with log_dirs_open.c. */
#pragma once

#include "common/map.h"
#include "storage/log/mover.h"

/*
 * A log's rank says which of two folders with its id is the later. It starts from the partition
 * epoch at which the log was made, and each move adds to it.
 */
#define RANKS_PER_EPOCH ((int64_t)1 << 32)

struct log_dirs {
    struct loop *loop;
    struct log_dir_array folders;
    struct {
        ARRAY_OF(struct log_store *);
    } stores; /* Of those that could be opened. Never empty. */
    struct identity identity;
    int64_t clean_epoch;
    struct mover *mover;
    struct map preferences; /* Stores, by a log's folder. */
};

/* As log_dirs_find, and also one that may be outdated. */
struct log *log_dirs_find_any(const struct log_dirs *dirs, struct log_id id);
