#include "storage/log/read_ahead.h"

#include "storage/log/read_private.h"
#include "storage/log/shared_reads.h"

#define UNCLAIMED_SIZE_MAX (8 * MIB)

enum {
    UNCLAIMED_COUNT_MAX = 32,
    PATIENCE_MS = 1000,
};

struct read_ahead {
    struct log_store *store;
    struct list unclaimed; /* The oldest first. */
    struct timer timer;
};

static void drop_stale(void *context)
{
    struct read_ahead *ahead = context;
    LIST_EACH (guess, &ahead->unclaimed, struct log_read, in_unclaimed) {
        const struct instant due = instant_after(guess->guessed_at, PATIENCE_MS);
        if (instant_before(loop_now(ahead->store->loop), due)) {
            timer_start_at(&ahead->timer, due);
            return;
        }
        log_read_close(&guess);
    }
}

static bool has_room_for(const struct read_ahead *ahead, size_t size)
{
    LIST_EACH (guess, &ahead->unclaimed, struct log_read, in_unclaimed) {
        size += guess->lookup.range.max_bytes;
    }
    return size <= UNCLAIMED_SIZE_MAX && ahead->unclaimed.count < UNCLAIMED_COUNT_MAX;
}

void read_ahead_follow(struct log_read *read)
{
    const struct log *log = read->log;
    struct read_ahead *ahead = log->store->read_ahead;
    const struct log_range *range = &read->lookup.range;
    const struct log_read_result *result = &read->result;
    if (!range->is_backlog || result->records.size == 0 ||
        result->records.size > range->max_bytes || log->held_end != 0 ||
        result->next >= MIN(range->to, log->tail.start_offset) ||
        shared_reads_cover(log, result->next) || !has_room_for(ahead, range->max_bytes)) {
        return;
    }
    struct log_read *guess = read_open_sequel(read);
    guess->guessed_at = loop_now(ahead->store->loop);
    list_append(&ahead->unclaimed, &guess->in_unclaimed);
    if (!timer_is_running(&ahead->timer)) {
        timer_start(&ahead->timer, PATIENCE_MS);
    }
}

struct log_read *read_ahead_claim(struct log *log, struct log_range range)
{
    LIST_EACH (guess, &log->store->read_ahead->unclaimed, struct log_read, in_unclaimed) {
        const struct log_range *guessed = &guess->lookup.range;
        if (guess->log != log || guessed->from != range.from ||
            guessed->skips_empty != range.skips_empty) {
            continue;
        }
        if (!range.is_backlog || guessed->max_bytes > range.max_bytes || guessed->to > range.to) {
            log_read_close(&guess); /* Its reader has changed its mind. */
            return NULL;
        }
        list_remove(&guess->in_unclaimed);
        guess->claimed_range = range;
        return guess;
    }
    return NULL;
}

struct read_ahead *read_ahead_open(struct log_store *store)
{
    struct read_ahead *ahead = NEW(struct read_ahead);
    ahead->store = store;
    timer_init(&ahead->timer, store->loop, drop_stale, ahead);
    return ahead;
}

void read_ahead_close(struct read_ahead **ahead)
{
    ASSERT(list_is_empty(&(*ahead)->unclaimed));
    timer_stop(&(*ahead)->timer);
    memory_free(*ahead);
    *ahead = NULL;
}
