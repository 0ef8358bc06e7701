/* What a coordinator keeps in its shards, and how their records build it. */
#pragma once

#include "common/error.h"
#include "protocol/record.h"

struct shard;

struct shard_machine {
    /* An empty state. */
    void *(*open)(void *context, struct shard *shard);

    /* Takes the next committed record. On failure the state is closed, and later loaded again. */
    bool (*apply)(void *state, const struct record *record, struct error *err);

    /* It has every record of earlier leaders. From now on it is found, and may write. */
    void (*activate)(void *state);

    /* Answers whoever still waits on the state, and frees it. */
    void (*close)(void *state);

    /* The rest is NULL unless producers' transactions write to the topic. */

    /* As `apply`, for a record that counts only if that producer's next marker commits it. */
    bool (*apply_pending)(void *state, int64_t producer_id, const struct record *record,
                          struct error *err);

    /* Takes a marker. The producer may have nothing pending. */
    void (*resolve)(void *state, int64_t producer_id, bool is_commit);
};
