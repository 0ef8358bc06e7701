#include "broker/cluster/producer_ids.h"

#include "protocol/internal/session.h"

static bool is_used_up(struct id_block block)
{
    return block.next == block.end;
}

static const void *ask(void *context, int32_t controller_epoch, struct arena *scratch)
{
    (void)context;
    struct allocate_producer_ids_request *request =
        message_new(allocate_producer_ids_api.request, scratch);
    request->controller_epoch = controller_epoch;
    return request;
}

static enum errand_verdict take_block(void *context, const void *answer)
{
    struct producer_ids *ids = context;
    const struct allocate_producer_ids_response *response = answer;
    if (response->error_code != KAFKA_NONE || response->count <= 0 || response->first_id < 0 ||
        response->first_id > INT64_MAX - response->count) {
        return ERRAND_AGAIN;
    }
    struct id_block *empty = is_used_up(ids->current) ? &ids->current : &ids->reserve;
    *empty = (struct id_block){response->first_id, response->first_id + response->count};
    task_schedule(ids->refilled);
    return is_used_up(ids->reserve) ? ERRAND_AGAIN : ERRAND_DONE;
}

static const struct errand_type allocation_errand = {&allocate_producer_ids_api, ask, take_block};

void producer_ids_init(struct producer_ids *ids, struct errands *errands, struct task *refilled)
{
    *ids = (struct producer_ids){.errands = errands, .refilled = refilled};
    errand_start(&ids->errand, errands, &allocation_errand, ids);
}

void producer_ids_deinit(struct producer_ids *ids)
{
    errand_cancel(&ids->errand);
}

bool producer_ids_take(struct producer_ids *ids, int64_t *id)
{
    if (is_used_up(ids->current)) {
        return false;
    }
    *id = ids->current.next++;
    if (is_used_up(ids->current)) {
        ids->current = ids->reserve;
        ids->reserve = (struct id_block){0};
        if (!errand_is_running(&ids->errand)) {
            errand_start(&ids->errand, ids->errands, &allocation_errand, ids);
        }
    }
    return true;
}
