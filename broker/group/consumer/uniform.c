/*
 * Partitions keep their members, those without one go to their least loaded subscriber, and then
 * rounds of moves take from the most loaded members first.
 *
 * The least loaded subscriber is found through two heaps: a topic's of cohorts, and a cohort's of
 * members. Each entry remembers a load, and is put right when it comes to the top. A load that has
 * fallen is missed until the next round builds the heaps again, so the last round is exact.
 */
#include <stdlib.h>

#include "broker/group/consumer/assignor.h"
#include "common/array.h"

#define MAX_ROUNDS 32

struct entry {
    int32_t load;
    int32_t index;
};

struct heap {
    struct entry *items;
    size_t count;
};

/* A partition. */
struct slot {
    int32_t topic;
    int32_t partition;
    int32_t order; /* Set before each sort. */
    bool is_kept;  /* It is with the member that it came with. */
};

struct scales {
    const struct share_out *share_out;
    int32_t *loads; /* By member. */
    struct heap *by_cohort;
    struct heap *by_topic;
    struct slot *slots;
    size_t slot_count;
};

static bool is_lighter(struct entry a, struct entry b)
{
    return a.load != b.load ? a.load < b.load : a.index < b.index;
}

static void sift_down(const struct heap *heap, size_t at)
{
    const struct entry moving = heap->items[at];
    for (size_t child = 2 * at + 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && is_lighter(heap->items[child + 1], heap->items[child]);
        if (!is_lighter(heap->items[child], moving)) {
            break;
        }
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = moving;
}

static void put_in_order(const struct heap *heap)
{
    for (size_t at = heap->count / 2; at-- > 0;) {
        sift_down(heap, at);
    }
}

/* Whether the top already had `load`. If not, another entry may be on top now. */
static bool confirm_top(const struct heap *heap, int32_t load)
{
    if (heap->items[0].load == load) {
        return true;
    }
    heap->items[0].load = load;
    sift_down(heap, 0);
    return false;
}

static int32_t lightest_of_cohort(const struct scales *scales, int32_t cohort)
{
    const struct heap *heap = &scales->by_cohort[cohort];
    while (!confirm_top(heap, scales->loads[heap->items[0].index])) {
    }
    return heap->items[0].index;
}

static int32_t lightest_subscriber(const struct scales *scales, int32_t topic)
{
    const struct heap *heap = &scales->by_topic[topic];
    for (;;) {
        const int32_t member = lightest_of_cohort(scales, heap->items[0].index);
        if (confirm_top(heap, scales->loads[member])) {
            return member;
        }
    }
}

static void weigh_again(const struct scales *scales)
{
    for (size_t i = 0; i < scales->share_out->cohort_count; i++) {
        EACH (entry, scales->by_cohort[i]) {
            entry->load = scales->loads[entry->index];
        }
        put_in_order(&scales->by_cohort[i]);
    }
    for (size_t i = 0; i < scales->share_out->topic_count; i++) {
        EACH (entry, scales->by_topic[i]) {
            entry->load = scales->by_cohort[entry->index].items[0].load;
        }
        put_in_order(&scales->by_topic[i]);
    }
}

static int32_t *owner_of(const struct scales *scales, const struct slot *slot)
{
    return &scales->share_out->topics[slot->topic].owners.items[slot->partition];
}

/* Ties alternate between the topics, so that a member gets and gives some of each. */
static int compare_slots(const void *first, const void *second)
{
    const struct slot *a = first;
    const struct slot *b = second;
    int order = compare_indexes(&a->order, &b->order);
    order = order != 0 ? order : compare_indexes(&a->partition, &b->partition);
    return order != 0 ? order : compare_indexes(&a->topic, &b->topic);
}

static void sort_slots(const struct scales *scales)
{
    qsort(scales->slots, scales->slot_count, sizeof *scales->slots, compare_slots);
}

/* Topics that few cohorts can take go first, while those still have room. */
static void place_orphans(const struct scales *scales)
{
    for (struct slot *slot = scales->slots; slot < scales->slots + scales->slot_count; slot++) {
        slot->order = (int32_t)scales->by_topic[slot->topic].count;
    }
    sort_slots(scales);
    weigh_again(scales);
    for (struct slot *slot = scales->slots; slot < scales->slots + scales->slot_count; slot++) {
        int32_t *owner = owner_of(scales, slot);
        if (*owner == NOBODY) {
            *owner = lightest_subscriber(scales, slot->topic);
            scales->loads[*owner]++;
        }
    }
}

/* Piles up each member's partitions, those that it came with at the bottom, and sorts by height. */
static void sort_by_height(const struct scales *scales)
{
    for (struct slot *slot = scales->slots; slot < scales->slots + scales->slot_count; slot++) {
        slot->order = slot->is_kept ? 0 : 1;
    }
    sort_slots(scales);
    memset(scales->loads, 0, scales->share_out->member_count * sizeof *scales->loads);
    for (struct slot *slot = scales->slots; slot < scales->slots + scales->slot_count; slot++) {
        slot->order = ++scales->loads[*owner_of(scales, slot)];
    }
    sort_slots(scales);
}

/* Whether anything moved. */
static bool level(const struct scales *scales)
{
    sort_by_height(scales);
    weigh_again(scales);
    bool has_moved = false;
    for (struct slot *slot = scales->slots + scales->slot_count; slot-- > scales->slots;) {
        int32_t *owner = owner_of(scales, slot);
        const int32_t taker = lightest_subscriber(scales, slot->topic);
        if (scales->loads[*owner] > scales->loads[taker] + 1) {
            scales->loads[*owner]--;
            scales->loads[taker]++;
            *owner = taker;
            slot->is_kept = false;
            has_moved = true;
        }
    }
    return has_moved;
}

static struct heap heap_of(struct int32_array indexes, struct arena *arena)
{
    const struct heap heap = {arena_alloc(arena, indexes.count, sizeof(struct entry)),
                              indexes.count};
    for (size_t i = 0; i < indexes.count; i++) {
        heap.items[i].index = indexes.items[i];
    }
    return heap;
}

static struct scales set_up(const struct share_out *share_out, size_t slot_count)
{
    struct arena *arena = share_out->arena;
    struct scales scales = {
        .share_out = share_out,
        .loads = arena_alloc(arena, share_out->member_count, sizeof(int32_t)),
        .by_cohort = arena_alloc(arena, share_out->cohort_count, sizeof(struct heap)),
        .by_topic = arena_alloc(arena, share_out->topic_count, sizeof(struct heap)),
        .slots = arena_alloc(arena, slot_count, sizeof(struct slot)),
    };
    for (size_t i = 0; i < share_out->cohort_count; i++) {
        scales.by_cohort[i] = heap_of(share_out->cohorts[i], arena);
    }
    for (size_t i = 0; i < share_out->topic_count; i++) {
        const struct shared_topic *topic = &share_out->topics[i];
        scales.by_topic[i] = heap_of(topic->cohorts, arena);
        EACH (owner, topic->owners) {
            scales.slots[scales.slot_count++] = (struct slot){
                .topic = (int32_t)i,
                .partition = (int32_t)(owner - topic->owners.items),
                .is_kept = *owner != NOBODY,
            };
            if (*owner != NOBODY) {
                scales.loads[*owner]++;
            }
        }
    }
    return scales;
}

void assign_uniformly(const struct share_out *share_out)
{
    size_t slot_count = 0;
    for (size_t i = 0; i < share_out->topic_count; i++) {
        slot_count += share_out->topics[i].owners.count;
    }
    if (slot_count == 0) {
        return;
    }
    const struct scales scales = set_up(share_out, slot_count);
    place_orphans(&scales);
    for (int round = 0; round < MAX_ROUNDS && level(&scales); round++) {
    }
}
