#include "storage/log/producers.h"

#include <stdlib.h>

enum {
    /* Clients keep at most this many batches in flight, so they retry no older one. */
    RETRY_WINDOW = 5,

    /* A cut of all that is in flight then leaves a whole window, and needs no scan of the log. */
    REMEMBERED = 2 * RETRY_WINDOW,
};

struct sent_batch {
    int64_t base_offset;
    int64_t max_timestamp_ms;
    int32_t span;
    int32_t base_sequence;
    int16_t epoch;
};

struct producer {
    int64_t last_append_wall_ms;
    size_t count;
    struct sent_batch batches[REMEMBERED]; /* Oldest first. */
};

static struct producer *find(const struct producers *producers, int64_t id)
{
    uint8_t key[sizeof id];
    store_int64(key, id);
    return map_get(&producers->by_id, bytes_at(key, sizeof key));
}

static struct producer *find_or_add(struct producers *producers, int64_t id)
{
    struct producer *producer = find(producers, id);
    if (producer == NULL) {
        uint8_t key[sizeof id];
        store_int64(key, id);
        producer = NEW(struct producer);
        map_put(&producers->by_id, bytes_at(key, sizeof key), producer);
    }
    return producer;
}

static void remember(struct producer *producer, struct sent_batch batch)
{
    if (producer->count == REMEMBERED) {
        array_remove(producer->batches, &producer->count, 0, 1, sizeof batch);
    }
    producer->batches[producer->count++] = batch;
}

static int32_t span_of(const struct batch_header *batch)
{
    return (int32_t)(batch->end_offset - batch->base_offset);
}

static int64_t last_offset(const struct producer *producer)
{
    return producer->batches[producer->count - 1].base_offset;
}

static int compare_offsets(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Many at once, so that appends need not keep the producers in order. */
static void forget_longest_silent(struct producers *producers)
{
    int64_t *offsets = memory_zeroed(producers->by_id.count, sizeof *offsets);
    size_t count = 0;
    MAP_EACH (entry, &producers->by_id) {
        offsets[count++] = last_offset(entry->value);
    }
    qsort(offsets, count, sizeof *offsets, compare_offsets);
    MAP_EACH (entry, &producers->by_id) {
        if (last_offset(entry->value) < offsets[count / 10]) {
            memory_free(map_remove(&producers->by_id, entry->key));
        }
    }
    memory_free(offsets);
}

void producers_note(struct producers *producers, const struct batch_header *batch, int64_t wall_ms)
{
    if (batch->producer_id < 0 || batch->base_sequence < 0) {
        return;
    }
    struct producer *producer = find_or_add(producers, batch->producer_id);
    producer->last_append_wall_ms = wall_ms;
    remember(producer,
             (struct sent_batch){batch->base_offset, batch->max_timestamp_ms, span_of(batch),
                                 batch->base_sequence, batch->producer_epoch});
    if (producers->by_id.count > PRODUCERS_MAX) {
        forget_longest_silent(producers);
    }
}

static struct sequence_verdict expect_sequence(const struct batch_header *batch, int32_t sequence)
{
    return (struct sequence_verdict){
        .error = batch->base_sequence == sequence ? KAFKA_NONE : KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER,
    };
}

struct sequence_verdict producers_check(const struct producers *producers,
                                        const struct batch_header *batch)
{
    const struct producer *producer = find(producers, batch->producer_id);
    if (producer == NULL) {
        return (struct sequence_verdict){.is_new_producer = true};
    }
    const struct sent_batch *last = &producer->batches[producer->count - 1];
    if (batch->producer_epoch < last->epoch) {
        return (struct sequence_verdict){.error = KAFKA_INVALID_PRODUCER_EPOCH};
    }
    if (batch->producer_epoch > last->epoch) {
        return expect_sequence(batch, 0);
    }
    for (size_t i = producer->count - MIN(producer->count, RETRY_WINDOW); i < producer->count;
         i++) {
        const struct sent_batch *sent = &producer->batches[i];
        if (sent->epoch == last->epoch && sent->base_sequence == batch->base_sequence &&
            sent->span == span_of(batch)) {
            return (struct sequence_verdict){.is_duplicate = true,
                                             .base_offset = sent->base_offset,
                                             .end_offset = sent->base_offset + sent->span,
                                             .max_timestamp_ms = sent->max_timestamp_ms};
        }
    }
    /* Sequences wrap from INT32_MAX to 0. */
    return expect_sequence(batch,
                           (int32_t)(((int64_t)last->base_sequence + last->span) & INT32_MAX));
}

struct producer_standings producers_list(const struct producers *producers, struct arena *arena)
{
    struct producer_standings all = {arena_alloc(arena, producers->by_id.count, sizeof *all.items),
                                     0};
    MAP_EACH (entry, &producers->by_id) {
        const struct producer *producer = entry->value;
        const struct sent_batch *last = &producer->batches[producer->count - 1];
        all.items[all.count++] = (struct producer_standing){
            .id = load_int64(entry->key.data),
            .epoch = last->epoch,
            .last_sequence = (int32_t)(((int64_t)last->base_sequence + last->span - 1) & INT32_MAX),
            .last_timestamp_ms = last->max_timestamp_ms,
        };
    }
    return all;
}

void producers_cut(struct producers *producers, int64_t offset)
{
    MAP_EACH (entry, &producers->by_id) {
        struct producer *producer = entry->value;
        while (producer->count > 0 && last_offset(producer) >= offset) {
            producer->count--;
        }
        if (producer->count == 0) {
            memory_free(map_remove(&producers->by_id, entry->key));
        }
    }
}

void producers_expire(struct producers *producers, int64_t wall_ms)
{
    MAP_EACH (entry, &producers->by_id) {
        const struct producer *producer = entry->value;
        if (producer->last_append_wall_ms < wall_ms) {
            memory_free(map_remove(&producers->by_id, entry->key));
        }
    }
}

void producers_list_batches(const struct producers *producers, struct batch_offsets *offsets)
{
    MAP_EACH (entry, &producers->by_id) {
        const struct producer *producer = entry->value;
        for (size_t i = 0; i < producer->count; i++) {
            ARRAY_PUSH(*offsets, producer->batches[i].base_offset);
        }
    }
    if (offsets->count > 0) {
        qsort(offsets->items, offsets->count, sizeof *offsets->items, compare_offsets);
    }
}

bool batch_offsets_contain(const struct batch_offsets *offsets, int64_t offset)
{
    return offsets->count > 0 &&
           bsearch(&offset, offsets->items, offsets->count, sizeof offset, compare_offsets) != NULL;
}

void producers_encode(const struct producers *producers, struct buffer *out)
{
    buffer_put_int32(out, (int32_t)producers->by_id.count);
    MAP_EACH (entry, &producers->by_id) {
        const struct producer *producer = entry->value;
        buffer_put(out, entry->key);
        buffer_put_int64(out, producer->last_append_wall_ms);
        buffer_put_int8(out, (int8_t)producer->count);
        for (size_t i = 0; i < producer->count; i++) {
            const struct sent_batch *sent = &producer->batches[i];
            buffer_put_int64(out, sent->base_offset);
            buffer_put_int64(out, sent->max_timestamp_ms);
            buffer_put_int32(out, sent->span);
            buffer_put_int32(out, sent->base_sequence);
            buffer_put_int16(out, sent->epoch);
        }
    }
}

void producers_decode(struct producers *producers, struct cursor *in)
{
    for (int32_t left = cursor_int32(in); left > 0 && !in->failed; left--) {
        struct producer *producer = find_or_add(producers, cursor_int64(in));
        producer->last_append_wall_ms = cursor_int64(in);
        for (int8_t batches = cursor_int8(in); batches > 0; batches--) {
            struct sent_batch sent = {.base_offset = cursor_int64(in)};
            sent.max_timestamp_ms = cursor_int64(in);
            sent.span = cursor_int32(in);
            sent.base_sequence = cursor_int32(in);
            sent.epoch = cursor_int16(in);
            remember(producer, sent);
        }
        if (producer->count == 0) {
            cursor_fail(in);
        }
    }
}

void producers_deinit(struct producers *producers)
{
    MAP_EACH (entry, &producers->by_id) {
        memory_free(entry->value);
    }
    map_deinit(&producers->by_id);
}
