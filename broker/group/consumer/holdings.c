#include "broker/group/consumer/holdings.h"

#include <stdlib.h>

static int compare(const void *first, const void *second)
{
    const struct holding *a = first;
    const struct holding *b = second;
    const int order = memcmp(&a->topic_id, &b->topic_id, sizeof a->topic_id);
    return order != 0 ? order : (a->partition > b->partition) - (a->partition < b->partition);
}

void holdings_sort(struct holdings *holdings)
{
    if (holdings->count == 0) {
        return;
    }
    qsort(holdings->items, holdings->count, sizeof *holdings->items, compare);
    size_t kept = 1;
    for (size_t i = 1; i < holdings->count; i++) {
        if (compare(&holdings->items[i], &holdings->items[kept - 1]) != 0) {
            holdings->items[kept++] = holdings->items[i];
        }
    }
    holdings->count = kept;
}

const struct holding *holdings_find(const struct holdings *holdings, const struct holding *wanted)
{
    return holdings->count > 0
               ? bsearch(wanted, holdings->items, holdings->count, sizeof *wanted, compare)
               : NULL;
}

bool holdings_equal(const struct holdings *a, const struct holdings *b)
{
    bool are_equal = a->count == b->count;
    for (size_t i = 0; are_equal && i < a->count; i++) {
        are_equal = compare(&a->items[i], &b->items[i]) == 0;
    }
    return are_equal;
}

bool holdings_overlap(const struct holdings *a, const struct holdings *b)
{
    EACH (holding, *a) {
        if (holdings_find(b, holding) != NULL) {
            return true;
        }
    }
    return false;
}

static void push_topic(struct holdings *holdings, struct uuid topic_id,
                       struct int32_array partitions)
{
    EACH (partition, partitions) {
        ARRAY_PUSH(*holdings, (struct holding){.topic_id = topic_id, .partition = *partition});
    }
}

struct holdings holdings_from_ids(struct topic_partitions_array topics)
{
    struct holdings holdings = {0};
    EACH (topic, topics) {
        push_topic(&holdings, topic->topic_id, topic->partitions);
    }
    holdings_sort(&holdings);
    return holdings;
}

struct topic_partitions_array holdings_to_ids(const struct holdings *holdings, struct arena *arena)
{
    struct topic_partitions_array topics = {0};
    EACH (holding, *holdings) {
        if (topics.count == 0 || !uuid_equal(ARRAY_LAST(topics).topic_id, holding->topic_id)) {
            topic_partitions_array_push(&topics, arena)->topic_id = holding->topic_id;
        }
        *int32_array_push(&ARRAY_LAST(topics).partitions, arena) = holding->partition;
    }
    return topics;
}

struct holdings holdings_from_names(struct named_partitions_array topics, const struct image *image)
{
    struct holdings holdings = {0};
    EACH (named, topics) {
        const struct image_topic *topic = image_topic_by_name(image, named->topic);
        if (topic != NULL) {
            push_topic(&holdings, topic->record.topic_id, named->partitions);
        }
    }
    holdings_sort(&holdings);
    return holdings;
}

struct bytes holdings_to_classic_assignment(const struct holdings *holdings,
                                            const struct image *image, struct arena *arena)
{
    struct classic_assignment assignment = {0};
    const struct topic_partitions_array topics = holdings_to_ids(holdings, arena);
    EACH (held, topics) {
        const struct image_topic *topic = image_topic_by_id(image, held->topic_id);
        if (topic != NULL) {
            *named_partitions_array_push(&assignment.assigned_partitions, arena) =
                (struct named_partitions){topic->record.name, held->partitions};
        }
    }
    struct buffer buffer = {0};
    stored_encode(&classic_assignment_stored, &assignment, &buffer);
    const struct bytes encoded = arena_copy(arena, buffer_bytes(&buffer));
    buffer_deinit(&buffer);
    return encoded;
}
