/*
 * The limit on the idempotent producers that a store's logs remember, all together. Loop thread
 * only.
 *
 * Past it, those that have been silent for too long to retry a batch are forgotten. One that may
 * still retry never is, so if that is not enough, leaders take no new producers.
 */
#pragma once

#include "common/instant.h"

struct log;
struct log_store;

/* Zeroed is ready. */
struct census {
    size_t count; /* At the last count, and those added since. */
    bool has_counted;
    struct instant counted_at;
};

/* One of the store's logs has met a new producer. */
void census_note_producer(struct log_store *store);

/* Whether its leader may take a batch from one more producer. */
bool log_admits_producer(struct log *log);
