#include "controller/state/holdings.h"

#include <stdlib.h>

#include "metadata/topic.h"

/* So that a small share is not weeded at every change. */
#define STALE_ALLOWANCE 64

struct holding {
    struct uuid topic_id;
    int32_t index;
};

/* What the broker has lost stays in the array until it is half of it, so a loss needs no search. */
struct share {
    int32_t broker_id;
    struct broker_load load;
    ARRAY_OF(struct holding);
};

static struct share *find_share(const struct holdings *holdings, int32_t broker_id)
{
    return map_get(&holdings->by_broker, bytes_at(&broker_id, sizeof broker_id));
}

static struct share *open_share(struct holdings *holdings, int32_t broker_id)
{
    struct share *share = find_share(holdings, broker_id);
    if (share == NULL) {
        share = NEW(struct share);
        share->broker_id = broker_id;
        map_put(&holdings->by_broker, bytes_at(&broker_id, sizeof broker_id), share);
    }
    return share;
}

static struct partition_list list_share(const struct share *share, const struct image *image)
{
    struct partition_list list = {0};
    const struct image_topic *topic = NULL;
    EACH (holding, *share) {
        if (topic == NULL || !uuid_equal(topic->record.topic_id, holding->topic_id)) {
            topic = image_topic_by_id(image, holding->topic_id);
        }
        const struct partition_record *record = image_partition(topic, holding->index);
        if (record != NULL && brokers_contain(record->replicas, share->broker_id)) {
            ARRAY_PUSH(list, record);
        }
    }
    return list;
}

static int compare_holdings(const void *a, const void *b)
{
    const struct holding *first = a;
    const struct holding *second = b;
    const int order = bytes_compare(uuid_bytes(&first->topic_id), uuid_bytes(&second->topic_id));
    return order != 0 ? order : first->index - second->index;
}

static void weed(struct share *share, const struct image *image)
{
    qsort(share->items, share->count, sizeof *share->items, compare_holdings);
    struct partition_list held = list_share(share, image);
    share->count = 0;
    EACH (record, held) {
        if (record == held.items || record[0] != record[-1]) {
            ARRAY_PUSH(*share, (struct holding){(*record)->topic_id, (*record)->index});
        }
    }
    ARRAY_DEINIT(held);
}

static void count(struct share *share, const struct partition_record *record, int sign)
{
    share->load.replica_count += sign;
    share->load.preferred_count += record->replicas.items[0] == share->broker_id ? sign : 0;
}

void holdings_note(struct holdings *holdings, const struct image *image,
                   const struct partition_record *old, const struct partition_record *next)
{
    if (int32_arrays_equal(old->replicas, next->replicas)) {
        return;
    }
    EACH (id, old->replicas) {
        count(find_share(holdings, *id), old, -1);
    }
    EACH (id, next->replicas) {
        struct share *share = open_share(holdings, *id);
        count(share, next, 1);
        if ((int64_t)share->count > 2 * share->load.replica_count + STALE_ALLOWANCE) {
            weed(share, image);
        }
        if (!brokers_contain(old->replicas, *id)) {
            ARRAY_PUSH(*share, (struct holding){next->topic_id, next->index});
        }
    }
}

struct broker_load holdings_load(const struct holdings *holdings, int32_t broker_id)
{
    const struct share *share = find_share(holdings, broker_id);
    return share != NULL ? share->load : (struct broker_load){0};
}

struct partition_list holdings_list(const struct holdings *holdings, const struct image *image,
                                    int32_t broker_id)
{
    const struct share *share = find_share(holdings, broker_id);
    return share != NULL ? list_share(share, image) : (struct partition_list){0};
}

void holdings_deinit(struct holdings *holdings)
{
    MAP_EACH (entry, &holdings->by_broker) {
        struct share *share = entry->value;
        memory_free(share->items);
        memory_free(share);
    }
    map_deinit(&holdings->by_broker);
}
