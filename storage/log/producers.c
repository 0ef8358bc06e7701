#include "storage/log/producers.h"

#include <stdlib.h>

#include "storage/log/producer.h"

/*
 * A producer that is forgotten can no longer tell a late repeat of its last marker from the next
 * one. So plain producers, which cost a client nothing to invent, push out only each other.
 */
enum pool {
    POOL_PLAIN,
    POOL_MARKED,
    POOL_OPEN,
};

struct key {
    uint8_t data[sizeof(int64_t)];
};

static struct key key_of(int64_t number)
{
    struct key key;
    store_int64(key.data, number);
    return key;
}

#define KEY(number) bytes_at(key_of(number).data, sizeof(int64_t))

static const struct producer *find(const struct producers *producers, int64_t id)
{
    const struct producer *producer = map_get(&producers->by_id, KEY(id));
    return producer != NULL ? producer : &unknown_producer;
}

static struct producer *find_or_add(struct producers *producers, int64_t id, int64_t wall_ms)
{
    struct producer *producer = map_get(&producers->by_id, KEY(id));
    if (producer == NULL) {
        producer = NEW(struct producer);
        *producer = unknown_producer;
        map_put(&producers->by_id, KEY(id), producer);
    }
    producer->last_append_wall_ms = wall_ms;
    return producer;
}

static enum pool pool_of(const struct producer *producer)
{
    if (producer->phase.open_offset >= 0) {
        return POOL_OPEN;
    }
    return producer->phase.marker_offset >= 0 ? POOL_MARKED : POOL_PLAIN;
}

static void set_phase(struct producers *producers, struct producer *producer,
                      struct producer_phase phase)
{
    producers->marked_count -= pool_of(producer) == POOL_MARKED;
    if (pool_of(producer) == POOL_OPEN) {
        map_remove(&producers->by_open_offset, KEY(producer->phase.open_offset));
    }
    producer->phase = phase;
    producers->marked_count += pool_of(producer) == POOL_MARKED;
    if (pool_of(producer) == POOL_OPEN) {
        map_put(&producers->by_open_offset, KEY(phase.open_offset), producer);
    }
}

static void forget(struct producers *producers, struct map_entry *entry)
{
    producers->forgotten_marker_count += pool_of(entry->value) == POOL_MARKED;
    set_phase(producers, entry->value, unknown_producer.phase);
    memory_free(map_remove(&producers->by_id, entry->key));
}

static int compare_offsets(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Many at once, so that appends need not keep the producers in order. */
static void forget_longest_silent(struct producers *producers, enum pool pool)
{
    int64_t *offsets = memory_zeroed(producers->by_id.count, sizeof *offsets);
    size_t count = 0;
    MAP_EACH (entry, &producers->by_id) {
        if (pool_of(entry->value) == pool) {
            offsets[count++] = producer_last_offset(entry->value);
        }
    }
    qsort(offsets, count, sizeof *offsets, compare_offsets);
    MAP_EACH (entry, &producers->by_id) {
        if (pool_of(entry->value) == pool &&
            producer_last_offset(entry->value) < offsets[count / 10]) {
            forget(producers, entry);
        }
    }
    memory_free(offsets);
}

void producers_note(struct producers *producers, const struct batch_header *batch, int64_t wall_ms)
{
    if (batch->producer_id < 0 || (batch->base_sequence < 0 && !batch->is_transactional)) {
        return;
    }
    struct producer *producer = find_or_add(producers, batch->producer_id, wall_ms);
    producer_remember(producer, batch);
    if (batch->is_transactional && pool_of(producer) != POOL_OPEN) {
        struct producer_phase phase = producer->phase;
        phase.open_offset = batch->base_offset;
        phase.open_epoch = batch->producer_epoch;
        set_phase(producers, producer, phase);
    }
    if (producers->by_id.count - producers->by_open_offset.count - producers->marked_count >
        PRODUCERS_MAX) {
        forget_longest_silent(producers, POOL_PLAIN);
    }
}

/* A producer that is first met at a marker may have had batches that are gone or forgotten. */
static struct producer *find_for_marker(struct producers *producers, int64_t id, int64_t wall_ms)
{
    const bool is_unknown = find(producers, id) == &unknown_producer;
    struct producer *producer = find_or_add(producers, id, wall_ms);
    producer->has_older |= is_unknown;
    return producer;
}

struct producer_phase producers_note_marker(struct producers *producers,
                                            const struct marker *marker, int64_t offset,
                                            int64_t wall_ms)
{
    struct producer *producer = find_for_marker(producers, marker->producer_id, wall_ms);
    const struct producer_phase ended = producer->phase;
    set_phase(producers, producer,
              (struct producer_phase){.open_offset = -1,
                                      .open_epoch = -1,
                                      .marker_offset = offset,
                                      .marker_ms = marker->timestamp_ms,
                                      .coordinator_epoch = marker->coordinator_epoch,
                                      .marker_epoch = marker->producer_epoch,
                                      .has_committed = marker->is_commit});
    if (producers->marked_count > PRODUCERS_MAX) {
        forget_longest_silent(producers, POOL_MARKED);
    }
    return ended;
}

void producers_undo_marker(struct producers *producers, int64_t id, struct producer_phase ended,
                           int64_t wall_ms)
{
    set_phase(producers, find_for_marker(producers, id, wall_ms), ended);
}

int64_t producers_open_offset(const struct producers *producers)
{
    const struct map_entry *oldest = producers->by_open_offset.first;
    return oldest != NULL ? load_int64(oldest->key.data) : INT64_MAX;
}

struct sequence_verdict producers_check(const struct producers *producers,
                                        const struct batch_header *batch)
{
    return producer_check(find(producers, batch->producer_id), batch);
}

struct marker_verdict producers_check_marker(const struct producers *producers,
                                             const struct marker *marker)
{
    return producer_check_marker(find(producers, marker->producer_id), marker);
}

struct producer_standing producers_find(const struct producers *producers, int64_t id)
{
    return producer_describe(find(producers, id), id);
}

struct producer_standings producers_list(const struct producers *producers, struct arena *arena)
{
    struct producer_standings all = {arena_alloc(arena, producers->by_id.count, sizeof *all.items),
                                     0};
    MAP_EACH (entry, &producers->by_id) {
        all.items[all.count++] = producer_describe(entry->value, load_int64(entry->key.data));
    }
    return all;
}

void producers_cut(struct producers *producers, int64_t offset)
{
    MAP_EACH (entry, &producers->by_id) {
        struct producer *producer = entry->value;
        while (producer->count > 0 &&
               producer->batches[producer->count - 1].base_offset >= offset) {
            producer->count--;
        }
        if (producer->phase.open_offset >= offset) {
            struct producer_phase phase = producer->phase;
            phase.open_offset = phase.open_epoch = -1;
            set_phase(producers, producer, phase);
        }
        if (producer->count == 0 && pool_of(producer) == POOL_PLAIN) {
            forget(producers, entry);
        }
    }
}

void producers_expire(struct producers *producers, int64_t wall_ms)
{
    MAP_EACH (entry, &producers->by_id) {
        const struct producer *producer = entry->value;
        if (producer->last_append_wall_ms < wall_ms && pool_of(producer) != POOL_OPEN) {
            forget(producers, entry);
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
        if (producer->phase.marker_offset >= 0) {
            ARRAY_PUSH(*offsets, producer->phase.marker_offset);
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
        buffer_put(out, entry->key);
        producer_encode(entry->value, out);
    }
}

void producers_decode(struct producers *producers, struct cursor *in)
{
    for (int32_t left = cursor_int32(in); left > 0 && !in->failed; left--) {
        struct producer *producer = find_or_add(producers, cursor_int64(in), 0);
        const struct producer stored = producer_decode(in);
        set_phase(producers, producer, stored.phase);
        *producer = stored;
    }
}

void producers_deinit(struct producers *producers)
{
    MAP_EACH (entry, &producers->by_id) {
        memory_free(entry->value);
    }
    map_deinit(&producers->by_id);
    map_deinit(&producers->by_open_offset);
    *producers = (struct producers){0};
}
