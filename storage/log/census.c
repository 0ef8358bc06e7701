#include "storage/log/census.h"

#include "storage/log/store_private.h"

enum {
    RECOUNT_MS = 10000,

    /* Clients give up on a batch within five minutes, by default. */
    SILENCE_MS = 300000,

    /* A log may always have this many, so that a flood of other logs does not close it. */
    ASSURED_PRODUCERS = 8,
};

static bool is_full(const struct log_store *store)
{
    return store->census.count > store->settings->budget.producers_max / store->share_count;
}

static void count_those_heard_since(struct log_store *store, int64_t wall_ms)
{
    store->census.count = 0;
    LIST_EACH (log, &store->established, struct log, in_store) {
        if (wall_ms > INT64_MIN && !log_is_busy(log)) {
            producers_expire(&log->summary.producers, wall_ms);
        }
        store->census.count += log->summary.producers.by_id.count;
    }
}

static void review(struct log_store *store)
{
    struct census *census = &store->census;
    const struct instant now = loop_now(store->loop);
    if (census->has_counted &&
        (!is_full(store) || instant_ms_between(census->counted_at, now) < RECOUNT_MS)) {
        return;
    }
    census->has_counted = true;
    census->counted_at = now;
    count_those_heard_since(store, INT64_MIN);
    if (is_full(store)) {
        count_those_heard_since(store, loop_wall_ms(store->loop) - SILENCE_MS);
    }
    if (is_full(store)) {
        diag_warn(loop_diag(store->loop),
                  "new idempotent producers are refused: the %zu that a data folder's logs "
                  "remember have filled their share of memory.budget.bytes",
                  census->count);
    }
}

void census_note_producer(struct log_store *store)
{
    store->census.count++;
    review(store);
}

bool log_admits_producer(struct log *log)
{
    review(log->store);
    return !is_full(log->store) || log->summary.producers.by_id.count < ASSURED_PRODUCERS;
}
