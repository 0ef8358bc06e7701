#include "broker/api/order_apis.h"
#include "broker/api/orders.h"

static void add_topic(struct orders *orders, enum order_kind move,
                      const struct alter_partition_reassignments_request_topic *topic,
                      struct alter_partition_reassignments_response_topic *results,
                      struct arena *arena)
{
    results->name = topic->name;
    alter_partition_reassignments_response_partition_array_alloc(&results->partitions, arena,
                                                                 topic->partitions.count);
    struct alter_partition_reassignments_response_partition *result = results->partitions.items;
    EACH (partition, topic->partitions) {
        const struct forward_orders_request_order order = {
            .topic = topic->name,
            .index = partition->partition_index,
            .kind = (int8_t)(partition->replicas.is_null ? ORDER_CANCEL_MOVE : move),
            .target = partition->replicas,
        };
        result->partition_index = order.index;
        orders_add(orders, order,
                   (struct order_outcome){&result->error_code, &result->error_message});
        result++;
    }
}

enum api_outcome
api_alter_partition_reassignments(struct cluster *cluster, struct request *request,
                                  const struct alter_partition_reassignments_request *in,
                                  struct alter_partition_reassignments_response *out)
{
    out->allow_replication_factor_change = in->allow_replication_factor_change;
    if (!request_may(request, ACL_ALTER, acl_cluster())) {
        out->error_code = KAFKA_CLUSTER_AUTHORIZATION_FAILED;
        return API_REPLY;
    }
    struct arena *arena = request_arena(request);
    struct orders *orders = orders_open(cluster, request);
    const enum order_kind move =
        in->allow_replication_factor_change ? ORDER_MOVE : ORDER_MOVE_KEEPING_FACTOR;
    EACH (topic, in->topics) {
        add_topic(orders, move, topic,
                  alter_partition_reassignments_response_topic_array_push(&out->topics, arena),
                  arena);
    }
    return orders_submit(orders, in->timeout_ms, (struct conclusion){0});
}
