#include "controller/api/apis.h"
#include "controller/decide/orders.h"
#include "metadata/order_kind.h"

static struct order_ruling rule(const struct office *office, const struct partition_record *record,
                                const struct forward_orders_request_order *order,
                                struct sites sites, struct arena *arena)
{
    const struct partition_facts facts = elections_facts(&office->elections, record, arena);
    switch ((enum order_kind)order->kind) {
    case ORDER_MOVE:
    case ORDER_MOVE_KEEPING_FACTOR:
        return decide_move(record, order->target, order->kind == ORDER_MOVE, sites, arena);
    case ORDER_CANCEL_MOVE:
        return decide_cancellation(record, arena);
    case ORDER_ELECT_PREFERRED:
        return decide_preferred_election(&facts, arena);
    case ORDER_ELECT_UNCLEAN:
        return decide_unclean_election(&facts, arena);
    }
    return (struct order_ruling){.error = KAFKA_INVALID_REQUEST,
                                 .change.reason = BYTES("this controller knows no such order")};
}

/* Returns false if the order must wait for the next batch. */
static bool plan_order(const struct office *office, struct petition *petition, struct sites sites,
                       struct batch *batch)
{
    const struct forward_orders_request *in = petition->in;
    const struct forward_orders_response *out = petition->out;
    const struct forward_orders_request_order *order = &in->orders.items[petition->planned_count];
    struct forward_orders_response_result *result = &out->results.items[petition->planned_count];
    struct error ignored;
    if (!petition_may(petition, batch, ACL_ALTER, acl_cluster(), &ignored)) {
        result->error_code = KAFKA_CLUSTER_AUTHORIZATION_FAILED;
        return true;
    }
    const struct partition_record *record =
        image_partition(image_topic_by_name(&office->state.image, order->topic), order->index);
    if (record == NULL) {
        result->error_code = KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
        return true;
    }
    if (!batch_has_room_for(batch, KEY_BYTES(partition_key(record->topic_id, record->index)))) {
        return false;
    }
    const struct order_ruling ruling = rule(office, record, order, sites, &batch->arena);
    result->error_code = ruling.error;
    if (ruling.change.is_needed) {
        batch_change_partition(batch, &ruling.change);
    } else {
        result->error_message = arena_copy(request_arena(petition->request), ruling.change.reason);
    }
    return true;
}

static bool plan(struct office *office, struct petition *petition, struct batch *batch)
{
    const struct forward_orders_request *in = petition->in;
    const struct sites sites = members_sites(&office->members, &batch->arena);
    while (petition->planned_count < in->orders.count &&
           plan_order(office, petition, sites, batch)) {
        petition->planned_count++;
    }
    return petition->planned_count == in->orders.count;
}

static const struct petition_type type = {.plan = plan};

enum api_outcome api_forward_orders(const struct desk *desk, struct request *request,
                                    const struct forward_orders_request *in,
                                    struct forward_orders_response *out)
{
    forward_orders_response_result_array_alloc(&out->results, request_arena(request),
                                               in->orders.count);
    return DESK_FORWARD(desk, &type, request, in, out);
}
