#include "controller/api/apis.h"
#include "controller/decide/rescue.h"

static bool plan(struct office *office, struct petition *petition, struct batch *batch)
{
    const struct recover_partition_request *in = petition->in;
    struct recover_partition_response *out = petition->out;
    struct error ignored;
    if (!petition_may(petition, batch, ACL_ALTER, acl_cluster(), &ignored)) {
        out->error_code = KAFKA_CLUSTER_AUTHORIZATION_FAILED;
        return true;
    }
    const struct partition_record *record =
        state_partition(batch->state, partition_key(in->grounds.topic_id, in->grounds.index));
    if (record == NULL) {
        out->error_code = KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
        return true;
    }
    const struct partition_facts facts = elections_facts(&office->elections, record, &batch->arena);
    const struct order_ruling ruling =
        decide_rescue(&facts, &in->grounds, in->leader, &batch->arena);
    out->error_code = ruling.error;
    if (ruling.change.is_needed) {
        batch_change_partition(batch, &ruling.change);
    } else {
        out->error_message = arena_copy(request_arena(petition->request), ruling.change.reason);
    }
    return true;
}

static const struct petition_type type = {.plan = plan};

enum api_outcome api_controller_recover(const struct desk *desk, struct request *request,
                                        const struct recover_partition_request *in,
                                        struct recover_partition_response *out)
{
    struct petition petition = PETITION(&type, request, in, out);
    petition.asker = &in->asker;
    return desk_submit(desk, in->controller_epoch, petition);
}
