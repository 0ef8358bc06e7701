#include "storage/log/trickle.h"

#include "storage/log/flush.h"

/* Rounds are large from this average on. */
#define LARGE_ROUND_MIN ((int64_t)(512 * KIB))

/* What a log collects for one write, while rounds are small and while they are large. */
#define SMALL_WRITE_MIN (256 * KIB)
#define LARGE_WRITE_MIN MIB

/* A write of less goes to the page cache, and takes little time. */
#define SETTLE_MIN (64 * KIB)

enum {
    /* Turns come at this rate, plus a multiple of the rate of appends. */
    BYTES_PER_US = 64,
    APPENDS_FACTOR = 2,

    /* A turn waits this long for a round of its own, in which it delays no acknowledgement. */
    PATIENCE_US = 2000,

    AVERAGED_ROUNDS = 8,
};

struct trickle {
    struct log_store *store;
    int64_t round_size; /* A moving average. */

    /* A log is in at most one of these. */
    struct list pressed;
    struct list settling;
    struct list waiting;

    struct instant next_turn;
    struct timer timer;
};

static bool has_large_rounds(const struct trickle *trickle)
{
    return trickle->round_size >= LARGE_ROUND_MIN;
}

static bool has_turns_to_give(const struct trickle *trickle)
{
    return !list_is_empty(&trickle->settling) || !list_is_empty(&trickle->waiting);
}

void trickle_note_round(struct trickle *trickle, int64_t size)
{
    if (size > 0) {
        trickle->round_size += (size - trickle->round_size) / AVERAGED_ROUNDS;
        trickle->next_turn.us -= APPENDS_FACTOR * size / BYTES_PER_US;
    }
}

bool trickle_is_bypassed(const struct log *log)
{
    return log->tail.unwritten_size >= LARGE_WRITE_MIN;
}

void trickle_forget(struct log *log)
{
    list_remove(&log->flushing.in_trickle);
}

static void enqueue(struct trickle *trickle, struct list *queue, struct log *log)
{
    const struct instant now = loop_now(trickle->store->loop);
    if (!has_turns_to_give(trickle) && instant_before(trickle->next_turn, now)) {
        trickle->next_turn = now; /* Turns that nobody took are not made up for. */
    }
    trickle_forget(log);
    list_append(queue, &log->flushing.in_trickle);
}

void trickle_note_unwritten(struct log *log)
{
    struct trickle *trickle = log->store->trickle;
    if (log->tail.unwritten_size >= SMALL_WRITE_MIN && !has_large_rounds(trickle) &&
        !list_is_linked(&log->flushing.in_trickle)) {
        enqueue(trickle, &trickle->waiting, log);
    }
}

void trickle_press(struct log *log)
{
    struct trickle *trickle = log->store->trickle;
    if (log_is_established(log) && log->flushing.in_trickle.list != &trickle->pressed) {
        enqueue(trickle, &trickle->pressed, log);
    }
}

void trickle_settle(struct log *log)
{
    struct trickle *trickle = log->store->trickle;
    if (log->tail.unwritten_size >= SETTLE_MIN && !has_large_rounds(trickle) &&
        log->flushing.in_trickle.list != &trickle->pressed) {
        enqueue(trickle, &trickle->settling, log);
    }
}

bool trickle_has_settled(const struct trickle *trickle)
{
    return list_is_empty(&trickle->settling);
}

/* Returns how much the first log of the queue has to write. */
static int64_t release_first(struct trickle *trickle, struct list *queue)
{
    struct log *log = LIST_POP(queue, struct log, flushing.in_trickle);
    log->flushing.must_write = true;
    log->flushing.must_settle |= queue == &trickle->settling;
    flush_request(log);
    return (int64_t)log->tail.unwritten_size;
}

/* These wait for no turn, but appends get in between them for as long as they have room. */
static void release_pressed(struct trickle *trickle)
{
    const bool takes_all = has_large_rounds(trickle) || !tail_pool_has_room(&trickle->store->tails);
    for (int64_t size = 0;
         !list_is_empty(&trickle->pressed) && (takes_all || size < LARGE_ROUND_MIN);) {
        size += release_first(trickle, &trickle->pressed);
    }
}

void trickle_release(struct trickle *trickle, bool round_has_appends)
{
    if (!list_is_empty(&trickle->pressed)) {
        release_pressed(trickle);
        return;
    }
    if (!has_turns_to_give(trickle)) {
        return;
    }
    const struct instant now = loop_now(trickle->store->loop);
    if (now.us >= trickle->next_turn.us + (round_has_appends ? PATIENCE_US : 0)) {
        struct list *queue = trickle_has_settled(trickle) ? &trickle->waiting : &trickle->settling;
        trickle->next_turn.us = now.us + release_first(trickle, queue) / BYTES_PER_US;
    } else if (!round_has_appends) {
        timer_start_at(&trickle->timer, trickle->next_turn);
    }
}

static void on_timer(void *store)
{
    task_schedule(&((struct log_store *)store)->plan);
}

struct trickle *trickle_open(struct log_store *store)
{
    struct trickle *trickle = NEW(struct trickle);
    trickle->store = store;
    timer_init(&trickle->timer, store->loop, on_timer, store);
    return trickle;
}

void trickle_close(struct trickle **trickle)
{
    timer_stop(&(*trickle)->timer);
    memory_free(*trickle);
    *trickle = NULL;
}
