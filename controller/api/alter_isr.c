#include "controller/api/apis.h"
#include "controller/decide/isr.h"

static enum kafka_error plan_proposal(const struct office *office, int32_t sender_id,
                                      const struct alter_isr_request_proposal *proposal,
                                      struct batch *batch)
{
    const struct partition_record *record =
        state_partition(&office->state, partition_key(proposal->topic_id, proposal->index));
    if (record == NULL) {
        return KAFKA_UNKNOWN_TOPIC_ID;
    }
    const struct partition_facts facts = elections_facts(&office->elections, record, &batch->arena);
    const struct isr_ruling ruling = decide_isr(&facts, sender_id, proposal, &batch->arena);
    if (ruling.change.is_needed) {
        batch_change_partition(batch, &ruling.change);
    }
    return ruling.error;
}

static bool plan(struct office *office, struct petition *petition, struct batch *batch)
{
    const struct alter_isr_request *in = petition->in;
    struct alter_isr_response *out = petition->out;
    const struct broker_record *sender = image_broker(&office->state.image, in->broker_id);
    if (sender == NULL || sender->broker_epoch != in->broker_epoch) {
        out->error_code = KAFKA_STALE_BROKER_EPOCH;
        return true;
    }
    for (size_t *at = &petition->planned_count; *at < in->proposals.count; (*at)++) {
        const struct alter_isr_request_proposal *proposal = &in->proposals.items[*at];
        const struct key key = partition_key(proposal->topic_id, proposal->index);
        if (!batch_has_room_for(batch, KEY_BYTES(key))) {
            return false;
        }
        const enum kafka_error error = plan_proposal(office, in->broker_id, proposal, batch);
        if (error == KAFKA_NOT_CONTROLLER) {
            out->error_code = error;
            break;
        }
        out->results.items[*at].error_code = error;
    }
    return true;
}

static void answer(struct office *office, struct petition *petition)
{
    const struct alter_isr_request *in = petition->in;
    struct alter_isr_response *out = petition->out;
    if (out->error_code != KAFKA_NONE) {
        out->results.count = 0;
    }
    for (size_t i = 0; i < out->results.count; i++) {
        const struct alter_isr_request_proposal *proposal = &in->proposals.items[i];
        struct alter_isr_response_result *result = &out->results.items[i];
        const struct partition_record *record =
            state_partition(&office->state, partition_key(proposal->topic_id, proposal->index));
        if (record != NULL && result->error_code != KAFKA_UNKNOWN_TOPIC_ID) {
            result->partition = *record;
        } else {
            result->error_code = KAFKA_UNKNOWN_TOPIC_ID;
            result->partition.topic_id = proposal->topic_id;
            result->partition.index = proposal->index;
        }
    }
}

static const struct petition_type type = {.plan = plan, .answer = answer, .shares_batch = true};

enum api_outcome api_alter_isr(const struct desk *desk, struct request *request,
                               const struct alter_isr_request *in, struct alter_isr_response *out)
{
    alter_isr_response_result_array_alloc(&out->results, request_arena(request),
                                          in->proposals.count);
    return desk_submit(desk, in->controller_epoch, PETITION(&type, request, in, out));
}
