#include "broker/partition/refusals.h"

#include "common/buffer.h"

enum {
    REFUSAL_LIFE_MS = 5 * 60 * 1000 /* Clients have given a batch up by then. */
};

struct refusal {
    struct list_node by_age;
    struct buffer key;
    int32_t base_sequence;
    struct instant at;
};

static struct buffer make_prefix(struct destination destination)
{
    struct buffer prefix = {0};
    buffer_put_int32(&prefix, destination.index);
    buffer_put_int32(&prefix, (int32_t)destination.topic.size);
    buffer_put(&prefix, destination.topic);
    return prefix;
}

static struct buffer make_key(struct destination destination, const struct batch_header *batch)
{
    struct buffer key = make_prefix(destination);
    buffer_put_int64(&key, batch->producer_id);
    buffer_put_int16(&key, batch->producer_epoch);
    return key;
}

static void forget(struct refusals *refusals, struct refusal *refusal)
{
    map_remove(&refusals->by_key, buffer_bytes(&refusal->key));
    list_remove(&refusal->by_age);
    buffer_deinit(&refusal->key);
    memory_free(refusal);
}

static struct refusal *find(struct refusals *refusals, struct destination destination,
                            const struct batch_header *batch, struct instant now)
{
    LIST_EACH (oldest, &refusals->by_age, struct refusal, by_age) {
        if (refusals->by_key.count <= REFUSALS_MAX &&
            instant_ms_between(oldest->at, now) <= REFUSAL_LIFE_MS) {
            break;
        }
        forget(refusals, oldest);
    }
    struct buffer key = make_key(destination, batch);
    struct refusal *found = map_get(&refusals->by_key, buffer_bytes(&key));
    buffer_deinit(&key);
    return found;
}

void refusals_note(struct refusals *refusals, struct destination destination,
                   const struct batch_header *batch, struct instant now)
{
    struct refusal *refusal = find(refusals, destination, batch, now);
    if (refusal != NULL) {
        refusal->base_sequence = MIN(refusal->base_sequence, batch->base_sequence);
        return;
    }
    refusal = NEW(struct refusal);
    *refusal = (struct refusal){
        .key = make_key(destination, batch), .base_sequence = batch->base_sequence, .at = now};
    map_put(&refusals->by_key, buffer_bytes(&refusal->key), refusal);
    list_append(&refusals->by_age, &refusal->by_age);
}

bool refusals_admit(struct refusals *refusals, struct destination destination,
                    const struct batch_header *batch, struct instant now)
{
    struct refusal *refusal = find(refusals, destination, batch, now);
    if (refusal != NULL && refusal->base_sequence < batch->base_sequence) {
        return false;
    }
    if (refusal != NULL) {
        forget(refusals, refusal);
    }
    return true;
}

void refusals_forget(struct refusals *refusals, struct destination destination)
{
    struct buffer prefix = make_prefix(destination);
    const struct map_entry *entry = NULL;
    while ((entry = map_seek(&refusals->by_key, buffer_bytes(&prefix))) != NULL &&
           bytes_start_with(entry->key, buffer_bytes(&prefix))) {
        forget(refusals, entry->value);
    }
    buffer_deinit(&prefix);
}

void refusals_deinit(struct refusals *refusals)
{
    LIST_EACH (refusal, &refusals->by_age, struct refusal, by_age) {
        forget(refusals, refusal);
    }
}
