/*
 * Producer ids, handed out from blocks that the controller has reserved for this run of the broker.
 * A whole block is kept in reserve, so producers can start while no controller is active.
 * Loop thread only.
 */
#pragma once

#include "broker/cluster/errand.h"

struct id_block {
    int64_t next;
    int64_t end;
};

struct producer_ids {
    struct errands *errands;
    struct errand errand;
    struct id_block current;
    struct id_block reserve;
    struct task *refilled;
};

/* `refilled` is scheduled when a block has arrived. Borrows its arguments. `ids` must not move. */
void producer_ids_init(struct producer_ids *ids, struct errands *errands, struct task *refilled);
void producer_ids_deinit(struct producer_ids *ids);

/* False if none is left. */
bool producer_ids_take(struct producer_ids *ids, int64_t *id);
