#include "controller/api/apis.h"

/* Large, since a broker lives on its blocks while no controller is active. Ids are plentiful. */
#define BLOCK_SIZE 100000

static bool plan(struct office *office, struct petition *petition, struct batch *batch)
{
    struct allocate_producer_ids_response *out = petition->out;
    out->first_id = office->state.next_producer_id;
    out->count = BLOCK_SIZE;
    batch_put_next_producer_id(batch, out->first_id + out->count);
    return true;
}

static const struct petition_type type = {.plan = plan};

enum api_outcome api_allocate_producer_ids(const struct desk *desk, struct request *request,
                                           const struct allocate_producer_ids_request *in,
                                           struct allocate_producer_ids_response *out)
{
    return desk_submit(desk, in->controller_epoch, PETITION(&type, request, in, out));
}
