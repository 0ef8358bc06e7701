/* A read, as the parts of the store that serve reads see it. */
#pragma once

#include "storage/log/lookup.h"
#include "storage/log/store_private.h"

struct log_read {
    struct job job;
    bool is_running;
    struct list_node in_pacer; /* It counts as running, but no lane has it yet. */
    bool is_abandoned;
    struct list_node in_log;
    struct log *log;         /* Valid while the read is in its list. */
    struct log_store *store; /* That it was last submitted to. */
    struct task *wake;
    struct log_read_result result;

    /* Describes the log to the lookup, and submits it. */
    void (*begin)(struct log_read *read);
    bool is_outdated; /* That description is. */

    void (*look)(struct lookup *lookup);
    struct lookup lookup; /* The job's own while it runs. */

    /* A guess is a read that was begun before anybody asked for it. */
    bool is_guess;
    struct list_node in_unclaimed; /* While this is linked, it stays in its log's list. */
    struct instant guessed_at;
    struct log_range claimed_range;

    /* Reads of the same batches, which begin again when this one's job is done. */
    struct list joiners;
    struct list_node in_joiners;
    bool has_joined;
};

/* Begins a guess at the batches that follow those of `read`, which is done. */
struct log_read *read_open_sequel(struct log_read *read);
