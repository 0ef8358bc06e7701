#include "broker/api/order_apis.h"
#include "broker/api/orders.h"
#include "broker/cluster/services.h"

/* Kafka's numbers. */
enum {
    ELECTION_PREFERRED = 0,
    ELECTION_UNCLEAN = 1,
};

static bool may_need_election(const struct image *image, const struct partition_record *record,
                              enum order_kind kind)
{
    if (kind == ORDER_ELECT_PREFERRED) {
        return record->replicas.count > 0 && record->leader != record->replicas.items[0];
    }
    const struct broker_record *leader = image_broker(image, record->leader);
    return leader == NULL || leader->is_fenced;
}

/* What a request for every partition comes to. */
static struct elect_leaders_request_topic_array
find_candidates(const struct image *image, enum order_kind kind, struct arena *arena)
{
    struct elect_leaders_request_topic_array candidates = {0};
    MAP_EACH (entry, &image->topics_by_name) {
        const struct image_topic *topic = entry->value;
        struct int32_array indexes = {0};
        for (int32_t index = 0; index < topic->record.partition_count; index++) {
            if (may_need_election(image, &topic->partitions[index], kind)) {
                *int32_array_push(&indexes, arena) = index;
            }
        }
        if (indexes.count > 0) {
            *elect_leaders_request_topic_array_push(&candidates, arena) =
                (struct elect_leaders_request_topic){arena_copy(arena, topic->record.name),
                                                     indexes};
        }
    }
    return candidates;
}

/* Kafka's answer to a request for every partition leaves these out. */
static void drop_needless(void *context)
{
    const struct elect_leaders_response *out = context;
    EACH (topic, out->topics) {
        size_t kept = 0;
        EACH (result, topic->partitions) {
            if (result->error_code != KAFKA_ELECTION_NOT_NEEDED) {
                topic->partitions.items[kept++] = *result;
            }
        }
        topic->partitions.count = kept;
    }
}

/* Version 0 has no error of its own, so each result starts with the request's. */
static void list_results(struct elect_leaders_request_topic_array topics, struct arena *arena,
                         struct elect_leaders_response *out)
{
    const struct bytes reason =
        out->error_code != KAFKA_NONE ? bytes_of(kafka_error_text(out->error_code)) : BYTES_NULL;
    EACH (topic, topics) {
        struct elect_leaders_response_topic *results =
            elect_leaders_response_topic_array_push(&out->topics, arena);
        results->name = topic->name;
        EACH (index, topic->partitions) {
            *elect_leaders_response_partition_array_push(&results->partitions, arena) =
                (struct elect_leaders_response_partition){*index, out->error_code, reason};
        }
    }
}

enum api_outcome api_elect_leaders(struct cluster *cluster, struct request *request,
                                   const struct elect_leaders_request *in,
                                   struct elect_leaders_response *out)
{
    struct arena *arena = request_arena(request);
    if (!request_may(request, ACL_ALTER, acl_cluster())) {
        out->error_code = KAFKA_CLUSTER_AUTHORIZATION_FAILED;
    } else if (in->election_type != ELECTION_PREFERRED && in->election_type != ELECTION_UNCLEAN) {
        out->error_code = KAFKA_INVALID_REQUEST;
    }
    list_results(in->topics, arena, out);
    if (out->error_code != KAFKA_NONE) {
        return API_REPLY;
    }

    const enum order_kind kind =
        in->election_type == ELECTION_UNCLEAN ? ORDER_ELECT_UNCLEAN : ORDER_ELECT_PREFERRED;
    struct conclusion conclusion = {0};
    if (in->topics.is_null) {
        list_results(find_candidates(&cluster_parts(cluster)->view->image, kind, arena), arena,
                     out);
        conclusion = (struct conclusion){drop_needless, out};
    }
    struct orders *orders = orders_open(cluster, request);
    EACH (topic, out->topics) {
        EACH (result, topic->partitions) {
            const struct forward_orders_request_order order = {
                .topic = topic->name, .index = result->partition_index, .kind = (int8_t)kind};
            orders_add(orders, order,
                       (struct order_outcome){&result->error_code, &result->error_message});
        }
    }
    return orders_submit(orders, in->timeout_ms, conclusion);
}
