#include "storage/log/read_pacer.h"

#include "storage/log/read_private.h"

/*
 * It holds the disk, and then the loop that sends it, for about as long as a journal write takes.
 */
#define SLICE_SIZE (256 * KIB)

enum {
    QUIET_MS = 100,   /* After the last append, for reads to have the disk to themselves. */
    CHASE_MS = 30000, /* A log counts as being read for this long after a read. */
    US_PER_SECOND = 1000000,
};

struct read_pacer {
    struct log_store *store;
    struct list waiting;
    size_t running_count;
    struct instant next_turn;
    struct instant quiet_from;
    bool has_appends;    /* Since the last plan, */
    int64_t chased_size; /* and how much of them went to logs that are being read. */
    struct timer timer;
};

static bool gives_way(const struct read_pacer *pacer)
{
    return instant_before(loop_now(pacer->store->loop), pacer->quiet_from);
}

static int64_t cost_us(const struct read_pacer *pacer, int64_t size)
{
    return size * US_PER_SECOND / pacer->store->settings->catchup_bytes_per_second;
}

static void take_turns(void *context)
{
    struct read_pacer *pacer = context;
    while (!list_is_empty(&pacer->waiting) && !pacer->store->is_shutting_down) {
        const struct instant now = loop_now(pacer->store->loop);
        if (gives_way(pacer) && pacer->running_count > 0) {
            return;
        }
        if (gives_way(pacer) && instant_before(now, pacer->next_turn)) {
            timer_start_at(&pacer->timer,
                           (struct instant){MIN(pacer->next_turn.us, pacer->quiet_from.us)});
            return;
        }
        pacer->next_turn = now;
        pacer->running_count++;
        lane_submit(pacer->store->read_lane,
                    &LIST_POP(&pacer->waiting, struct log_read, in_pacer)->job);
    }
}

void read_pacer_note_append(const struct log *log, size_t size, int64_t wall_ms)
{
    struct read_pacer *pacer = log->store->read_pacer;
    pacer->has_appends = true;
    if (wall_ms < log->chased_until_wall_ms) {
        pacer->chased_size += (int64_t)size;
    }
}

void read_pacer_plan(struct read_pacer *pacer)
{
    if (pacer->has_appends) {
        const int64_t read_count = (int64_t)(pacer->waiting.count + pacer->running_count);
        pacer->quiet_from = instant_after(loop_now(pacer->store->loop), QUIET_MS);
        pacer->next_turn.us -= cost_us(pacer, pacer->chased_size * read_count);
        pacer->has_appends = false;
        pacer->chased_size = 0;
        take_turns(pacer);
    }
}

size_t read_pacer_slice(const struct read_pacer *pacer, size_t size)
{
    return gives_way(pacer) ? MIN(size, SLICE_SIZE) : size;
}

void read_pacer_submit(struct log_read *read)
{
    struct log *log = read->log;
    struct read_pacer *pacer = log->store->read_pacer;
    log->chased_until_wall_ms = loop_wall_ms(log->store->loop) + CHASE_MS;
    list_append(&pacer->waiting, &read->in_pacer);
    take_turns(pacer);
}

void read_pacer_note_done(struct read_pacer *pacer, size_t size)
{
    pacer->running_count--;
    pacer->next_turn.us += cost_us(pacer, (int64_t)size);
    take_turns(pacer);
}

struct read_pacer *read_pacer_open(struct log_store *store)
{
    struct read_pacer *pacer = NEW(struct read_pacer);
    pacer->store = store;
    timer_init(&pacer->timer, store->loop, take_turns, pacer);
    return pacer;
}

void read_pacer_close(struct read_pacer **pacer)
{
    struct read_pacer *closing = *pacer;
    *pacer = NULL;
    while (!list_is_empty(&closing->waiting)) {
        struct job *job = &LIST_POP(&closing->waiting, struct log_read, in_pacer)->job;
        job->discard(job->context);
    }
    timer_stop(&closing->timer);
    memory_free(closing);
}
