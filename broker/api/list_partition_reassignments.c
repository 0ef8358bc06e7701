/*
 * Tools take a move that is not listed for finished, so the answer waits until this broker has
 * heard all that the controller has committed.
 */
#include "broker/api/order_apis.h"
#include "broker/api/orders.h"
#include "broker/cluster/services.h"
#include "metadata/topic.h"

/* After this, what it last heard will do: describing a topic must work with no controller. */
#define CONTROLLER_PATIENCE_MS 3000

struct survey {
    const struct cluster *cluster;
    struct arena *arena;
    const struct list_partition_reassignments_request *in;
    struct list_partition_reassignments_response *out;
};

/* `indexes` is NULL for all. */
static void list_topic(const struct survey *survey, const struct image_topic *topic,
                       const struct int32_array *indexes)
{
    struct list_partition_reassignments_response_topic listed = {.name = topic->record.name};
    const size_t count = indexes != NULL ? indexes->count : (size_t)topic->record.partition_count;
    for (size_t i = 0; i < count; i++) {
        const struct partition_record *record =
            image_partition(topic, indexes != NULL ? indexes->items[i] : (int32_t)i);
        if (record != NULL && partition_is_moving(record)) {
            *list_partition_reassignments_response_partition_array_push(&listed.partitions,
                                                                        survey->arena) =
                (struct list_partition_reassignments_response_partition){
                    record->index, record->replicas, record->adding, record->removing};
        }
    }
    if (listed.partitions.count > 0) {
        *list_partition_reassignments_response_topic_array_push(&survey->out->topics,
                                                                survey->arena) = listed;
    }
}

static void list_moves(void *context)
{
    const struct survey *survey = context;
    const struct image *image = &cluster_parts(survey->cluster)->view->image;
    if (cluster_metadata_version(survey->cluster) < 0) {
        survey->out->error_code = KAFKA_REQUEST_TIMED_OUT;
        survey->out->error_message = BYTES("this broker has not heard from a controller");
        return;
    }
    if (survey->in->topics.is_null) {
        MAP_EACH (entry, &image->topics_by_name) {
            list_topic(survey, entry->value, NULL);
        }
    }
    EACH (asked, survey->in->topics) {
        const struct image_topic *topic = image_topic_by_name(image, asked->name);
        if (topic != NULL) {
            list_topic(survey, topic, &asked->partition_indexes);
        }
    }
}

enum api_outcome
api_list_partition_reassignments(struct cluster *cluster, struct request *request,
                                 const struct list_partition_reassignments_request *in,
                                 struct list_partition_reassignments_response *out)
{
    if (!request_may(request, ACL_DESCRIBE, acl_cluster())) {
        out->error_code = KAFKA_CLUSTER_AUTHORIZATION_FAILED;
        return API_REPLY;
    }
    struct survey *survey = ARENA_NEW(request_arena(request), struct survey);
    *survey = (struct survey){cluster, request_arena(request), in, out};
    const int32_t timeout_ms =
        in->timeout_ms > 0 ? MIN(in->timeout_ms, CONTROLLER_PATIENCE_MS) : CONTROLLER_PATIENCE_MS;
    return orders_submit(orders_open(cluster, request), timeout_ms,
                         (struct conclusion){list_moves, survey});
}
