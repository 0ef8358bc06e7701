#include "broker/partition/refusals.h"

enum {
    REFUSALS_MAX = 1024,
    REFUSAL_LIFE_MS = 5 * 60 * 1000, /* Clients have given a batch up by then. */
};

static void forget_old(struct refusals *refusals, struct instant now)
{
    size_t old = 0;
    while (old < refusals->count &&
           (refusals->count - old > REFUSALS_MAX ||
            instant_ms_between(refusals->items[old].at, now) > REFUSAL_LIFE_MS)) {
        old++;
    }
    ARRAY_REMOVE(*refusals, 0, old);
}

static struct refusal *find(struct refusals *refusals, const struct batch_header *batch,
                            struct instant now)
{
    forget_old(refusals, now);
    EACH (refusal, *refusals) {
        if (refusal->producer_id == batch->producer_id &&
            refusal->producer_epoch == batch->producer_epoch) {
            return refusal;
        }
    }
    return NULL;
}

void refusals_note(struct refusals *refusals, const struct batch_header *batch, struct instant now)
{
    struct refusal *known = find(refusals, batch, now);
    if (known != NULL) {
        known->base_sequence = MIN(known->base_sequence, batch->base_sequence);
        return;
    }
    ARRAY_PUSH(*refusals, (struct refusal){batch->producer_id, batch->producer_epoch,
                                           batch->base_sequence, now});
}

bool refusals_precede(struct refusals *refusals, const struct batch_header *batch,
                      struct instant now)
{
    const struct refusal *known = find(refusals, batch, now);
    return known != NULL && known->base_sequence < batch->base_sequence;
}

void refusals_deinit(struct refusals *refusals)
{
    ARRAY_DEINIT(*refusals);
}
