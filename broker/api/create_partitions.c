#include "broker/api/admin_apis.h"
#include "broker/cluster/forward.h"
#include "metadata/topic.h"
#include "protocol/internal/admin.h"

struct order {
    const struct image *image;
    struct request *request;
    struct forward forward;
    struct forward_create_partitions_request forwarded;
    size_t forwarded_bytes;
    struct int32_array mutations; /* What each forwarded topic was charged. */

    /*
     * Until the answer, its results that have no error are the forwarded ones, in the same order.
     */
    struct create_partitions_response *out;
};

static void refuse(struct create_partitions_response_result *result, enum kafka_error error,
                   struct bytes reason)
{
    result->error_code = error;
    result->error_message = reason;
}

/* Nothing for what is sure to be refused, so that the client hears the real reason. */
static int32_t count_mutations(const struct order *order,
                               const struct create_partitions_request_topic *in)
{
    const struct image_topic *known = image_topic_by_name(order->image, in->name);
    const int32_t present = known != NULL ? known->record.partition_count : INT32_MAX;
    const bool is_free =
        order->forwarded.validate_only || in->count <= present || in->count > TOPIC_MAX_PARTITIONS;
    return is_free ? 0 : in->count - present;
}

static void take_topic(struct order *order, const struct create_partitions_request_topic *in,
                       struct create_partitions_response_result *result)
{
    if (!request_may(order->request, ACL_ALTER, acl_topic(in->name))) {
        refuse(result, KAFKA_TOPIC_AUTHORIZATION_FAILED, BYTES("this client may not alter it"));
        return;
    }
    size_t size = sizeof(struct forward_create_partitions_request_topic) + in->name.size;
    EACH (assignment, in->assignments) {
        size += sizeof(struct assignment) + assignment->broker_ids.count * sizeof(int32_t);
    }
    if (size > FORWARD_MAX_BYTES - order->forwarded_bytes) {
        refuse(result, KAFKA_POLICY_VIOLATION,
               BYTES("the request is too large; add fewer partitions at a time"));
        return;
    }
    const int32_t mutations = count_mutations(order, in);
    if (!request_take_mutations(order->request, mutations)) {
        refuse(result, KAFKA_THROTTLING_QUOTA_EXCEEDED, BYTES(OVER_MUTATION_RATE));
        return;
    }
    order->forwarded_bytes += size;
    struct arena *arena = request_arena(order->request);
    *int32_array_push(&order->mutations, arena) = mutations;
    struct forward_create_partitions_request_topic *topic =
        forward_create_partitions_request_topic_array_push(&order->forwarded.topics, arena);
    topic->name = in->name;
    topic->partition_count = in->count;
    topic->assignments.is_null = in->assignments.is_null;
    EACH (assignment, in->assignments) {
        assignment_array_push(&topic->assignments, arena)->replicas = assignment->broker_ids;
    }
}

/* A name that comes more than once gets one result, an error. */
static void take_topics(struct order *order, struct create_partitions_request_topic_array topics)
{
    struct map last_by_name = {0};
    EACH (topic, topics) {
        map_put(&last_by_name, topic->name, topic);
    }
    EACH (topic, topics) {
        const struct create_partitions_request_topic *last = map_remove(&last_by_name, topic->name);
        if (last == NULL) {
            continue;
        }
        struct create_partitions_response_result *result =
            create_partitions_response_result_array_push(&order->out->results,
                                                         request_arena(order->request));
        result->name = topic->name;
        if (last == topic) {
            take_topic(order, topic, result);
        } else {
            refuse(result, KAFKA_INVALID_REQUEST,
                   BYTES("the request names this topic more than once"));
        }
    }
}

static const void *prepare(void *context, int32_t controller_epoch, struct arena *scratch)
{
    (void)scratch;
    struct order *order = context;
    order->forwarded.controller_epoch = controller_epoch;
    order->forwarded.is_repeat = order->forward.errand.send_count > 0;
    return &order->forwarded;
}

static enum errand_verdict take_results(void *context, const void *answer)
{
    struct order *order = context;
    const struct forward_create_partitions_response *response = answer;
    if (response->error_code != KAFKA_NONE ||
        response->results.count != order->forwarded.topics.count) {
        return ERRAND_AGAIN;
    }
    const struct forward_create_partitions_response_result *outcome = response->results.items;
    EACH (result, order->out->results) {
        if (result->error_code == KAFKA_NONE) {
            result->error_code = outcome->error_code;
            result->error_message =
                arena_copy(request_arena(order->request), outcome->error_message);
            if (outcome->error_code != KAFKA_NONE) {
                request_return_mutations(order->request,
                                         order->mutations.items[outcome - response->results.items]);
            }
            outcome++;
        }
    }
    return forward_finish(&order->forward, response->metadata_version);
}

static const struct errand_type growth_errand = {&forward_create_partitions_api, prepare,
                                                 take_results};

static enum api_outcome resume(void *state, struct request *request)
{
    const struct order *order = state;
    if (!forward_is_overtaken(&order->forward) && !request_expired(request)) {
        return request_keep_waiting(request);
    }
    EACH (result, order->out->results) {
        if (result->error_code == KAFKA_NONE && !order->forward.is_answered) {
            refuse(result, KAFKA_REQUEST_TIMED_OUT,
                   BYTES("no controller answered; the partitions may yet be added"));
        }
    }
    return API_REPLY;
}

static void release(void *state)
{
    struct order *order = state;
    forward_cancel(&order->forward);
}

enum api_outcome api_create_partitions(struct cluster *cluster, struct request *request,
                                       const struct create_partitions_request *in,
                                       struct create_partitions_response *out)
{
    struct order *order = ARENA_NEW(request_arena(request), struct order);
    *order = (struct order){
        .image = &cluster_parts(cluster)->view->image,
        .request = request,
        .forwarded = {.asker = request_asker(request), .validate_only = in->validate_only},
        .out = out};
    take_topics(order, in->topics);
    if (order->forwarded.topics.count == 0) {
        return API_REPLY;
    }
    forward_start(&order->forward, cluster, &growth_errand, order, request_wake_task(request));
    return request_park(
        request, (struct parking){resume, release, order, forward_timeout_ms(in->timeout_ms)});
}
