#include "broker/cluster/doubts.h"

#include "common/memory.h"

struct doubt {
    struct doubts *doubts;
    struct timer lapse;
};

/* The order of the map does not matter, so neither does that of the bytes. */
static struct bytes key_of(const int32_t *broker_id)
{
    return bytes_at(broker_id, sizeof *broker_id);
}

static void lift(void *context)
{
    struct doubt *doubt = context;
    timer_stop(&doubt->lapse);
    doubt->doubts->fresh_count--;
    task_schedule(doubt->doubts->lifted);
}

void doubts_raise(struct doubts *doubts, int32_t broker_id)
{
    if (map_get(&doubts->by_broker, key_of(&broker_id)) != NULL) {
        return;
    }
    struct doubt *doubt = NEW(struct doubt);
    doubt->doubts = doubts;
    timer_init(&doubt->lapse, doubts->loop, lift, doubt);
    timer_start(&doubt->lapse, DOUBT_MS);
    map_put(&doubts->by_broker, key_of(&broker_id), doubt);
    doubts->fresh_count++;
}

void doubts_clear(struct doubts *doubts, int32_t broker_id)
{
    struct doubt *doubt = map_remove(&doubts->by_broker, key_of(&broker_id));
    if (doubt != NULL && timer_is_running(&doubt->lapse)) {
        lift(doubt);
    }
    memory_free(doubt);
}

bool doubts_include(const struct doubts *doubts, int32_t broker_id)
{
    const struct doubt *doubt = map_get(&doubts->by_broker, key_of(&broker_id));
    return doubt != NULL && timer_is_running(&doubt->lapse);
}

void doubts_deinit(struct doubts *doubts)
{
    MAP_EACH (entry, &doubts->by_broker) {
        struct doubt *doubt = entry->value;
        timer_stop(&doubt->lapse);
        memory_free(doubt);
    }
    map_deinit(&doubts->by_broker);
}
