#include "broker/api/cluster_apis.h"
#include "broker/cluster/forward.h"

struct deletion {
    const struct cluster_parts *parts;
    struct request *request;
    struct forward forward;
    struct forward_delete_topics_request forwarded;
    size_t forwarded_bytes;
    struct int32_array mutations; /* What each forwarded topic was charged. */

    /* Until the answer, its topics that have no error are the forwarded ones, in the same order. */
    struct delete_topics_response *out;
};

static void refuse(struct delete_topics_response_topic *result, enum kafka_error error,
                   const char *reason)
{
    result->error_code = error;
    result->error_message = bytes_of(reason != NULL ? reason : kafka_error_text(error));
}

/* A topic that is given by its name and by its id is repeated too, if the client may know that. */
static struct bytes key_of(const struct deletion *deletion,
                           const struct delete_topics_response_topic *topic)
{
    if (uuid_is_none(topic->topic_id)) {
        return topic->name;
    }
    const struct image_topic *known =
        image_topic_by_id(&deletion->parts->view->image, topic->topic_id);
    return known != NULL &&
                   request_could(deletion->request, ACL_DESCRIBE, acl_topic(known->record.name))
               ? known->record.name
               : uuid_bytes(&topic->topic_id);
}

/* Gives each topic one result, in which a repeated one is refused. */
static void list_results(const struct deletion *deletion, const struct delete_topics_request *in,
                         struct arena *arena, struct delete_topics_response_topic_array *results)
{
    struct delete_topics_response_topic_array asked = {0};
    EACH (name, in->topic_names) {
        delete_topics_response_topic_array_push(&asked, arena)->name = *name;
    }
    EACH (topic, in->topics) {
        *delete_topics_response_topic_array_push(&asked, arena) =
            (struct delete_topics_response_topic){.name = topic->name, .topic_id = topic->topic_id};
    }
    struct map last_by_key = {0};
    EACH (topic, asked) {
        map_put(&last_by_key, key_of(deletion, topic), topic);
    }
    EACH (topic, asked) {
        const struct delete_topics_response_topic *last =
            map_remove(&last_by_key, key_of(deletion, topic));
        if (last != NULL && last != topic) {
            topic->name = bytes_is_null(topic->name) ? last->name : topic->name;
            topic->topic_id = uuid_is_none(topic->topic_id) ? last->topic_id : topic->topic_id;
            refuse(topic, KAFKA_INVALID_REQUEST, "the request names this topic more than once");
        }
        if (last != NULL) {
            *delete_topics_response_topic_array_push(results, arena) = *topic;
        }
    }
}

/* The right to describe a topic is enough to be told its name, or that there is none. */
static bool authorize(const struct deletion *deletion, const struct image_topic *known,
                      struct delete_topics_response_topic *result)
{
    struct request *request = deletion->request;
    const struct bytes name = known != NULL ? known->record.name : result->name;

    /* Only the controller can tell the name behind an id that this broker has not heard of. */
    if (bytes_is_null(name) || request_could(request, ACL_DELETE, acl_cluster()) ||
        request_may(request, ACL_DELETE, acl_topic(name))) {
        return true;
    }
    const bool may_know = request_could(request, ACL_DESCRIBE, acl_topic(name));
    if (may_know) {
        result->name = arena_copy(request_arena(request), name);
    }
    refuse(result,
           may_know && known == NULL ? KAFKA_UNKNOWN_TOPIC_OR_PARTITION
                                     : KAFKA_TOPIC_AUTHORIZATION_FAILED,
           NULL);
    return false;
}

static void take_topic(struct deletion *deletion, struct delete_topics_response_topic *result)
{
    const bool is_by_name = uuid_is_none(result->topic_id);
    if (is_by_name == bytes_is_null(result->name)) {
        refuse(result, KAFKA_INVALID_REQUEST, "a topic must be given by either its name or its id");
        return;
    }
    if (!deletion->parts->settings->delete_topics) {
        const bool knows_error = request_version(deletion->request) >= 3;
        refuse(result, knows_error ? KAFKA_TOPIC_DELETION_DISABLED : KAFKA_INVALID_REQUEST,
               "delete.topic.enable is false");
        return;
    }
    const struct image *image = &deletion->parts->view->image;
    const struct image_topic *known = is_by_name ? image_topic_by_name(image, result->name)
                                                 : image_topic_by_id(image, result->topic_id);
    const struct bytes name = known != NULL ? known->record.name : result->name;
    if (!authorize(deletion, known, result)) {
        return;
    }

    /* By id where possible, so that a resend cannot delete a later topic of the same name. */
    const struct forward_delete_topics_request_topic topic = {
        .topic_id = known != NULL ? known->record.topic_id : result->topic_id,
        .name = known != NULL ? BYTES_NULL : result->name,
    };
    const size_t size = sizeof topic + topic.name.size;
    if (size > FORWARD_MAX_BYTES - deletion->forwarded_bytes) {
        refuse(result, KAFKA_POLICY_VIOLATION, "the request is too large; delete fewer at a time");
        return;
    }
    result->name = arena_copy(request_arena(deletion->request), name);
    const int32_t mutations = known != NULL ? known->record.partition_count : 0;
    if (!request_take_mutations(deletion->request, mutations)) {
        refuse(result, KAFKA_THROTTLING_QUOTA_EXCEEDED, OVER_MUTATION_RATE);
        return;
    }
    *int32_array_push(&deletion->mutations, request_arena(deletion->request)) = mutations;
    deletion->forwarded_bytes += size;
    *forward_delete_topics_request_topic_array_push(&deletion->forwarded.topics,
                                                    request_arena(deletion->request)) = topic;
}

static const void *prepare(void *context, int32_t controller_epoch, struct arena *scratch)
{
    (void)scratch;
    struct deletion *deletion = context;
    deletion->forwarded.controller_epoch = controller_epoch;
    return &deletion->forwarded;
}

static void take_result(const struct deletion *deletion,
                        const struct forward_delete_topics_request_topic *sent,
                        const struct forward_delete_topics_response_result *outcome,
                        struct delete_topics_response_topic *result)
{
    struct arena *arena = request_arena(deletion->request);
    const bool is_by_name = uuid_is_none(result->topic_id);
    const bool is_gone = outcome->error_code == KAFKA_UNKNOWN_TOPIC_ID;
    const bool was_known = !bytes_is_null(result->name);
    if (outcome->error_code == KAFKA_NONE) {
        result->topic_id = outcome->topic_id;
        result->name = arena_copy(arena, outcome->name);
    } else if (is_gone && was_known && deletion->forward.errand.send_count > 1) {
        /*
         * It existed when the client asked, so an earlier sending, whose answer was lost, did it.
         */
        result->topic_id = sent->topic_id;
    } else if (is_gone && is_by_name) {
        refuse(result, KAFKA_UNKNOWN_TOPIC_OR_PARTITION, NULL);
    } else {
        refuse(result, outcome->error_code,
               (const char *)arena_copy(arena, outcome->error_message).data);
    }
}

static enum errand_verdict take_results(void *context, const void *answer)
{
    struct deletion *deletion = context;
    const struct forward_delete_topics_response *response = answer;
    if (response->error_code != KAFKA_NONE ||
        response->results.count != deletion->forwarded.topics.count) {
        return ERRAND_AGAIN;
    }
    size_t next = 0;
    EACH (result, deletion->out->topics) {
        if (result->error_code == KAFKA_NONE) {
            take_result(deletion, &deletion->forwarded.topics.items[next],
                        &response->results.items[next], result);
            if (result->error_code != KAFKA_NONE) {
                request_return_mutations(deletion->request, deletion->mutations.items[next]);
            }
            next++;
        }
    }
    return forward_finish(&deletion->forward, response->metadata_version);
}

static const struct errand_type deletion_errand = {&forward_delete_topics_api, prepare,
                                                   take_results};

static bool is_settled(const struct deletion *deletion)
{
    if (!deletion->forward.is_answered) {
        return false;
    }
    EACH (result, deletion->out->topics) {
        if (result->error_code == KAFKA_NONE &&
            image_topic_by_id(&deletion->parts->view->image, result->topic_id) != NULL) {
            return false;
        }
    }
    return true;
}

static enum api_outcome resume(void *state, struct request *request)
{
    const struct deletion *deletion = state;
    if (!is_settled(deletion) && !request_expired(request)) {
        return request_keep_waiting(request);
    }
    EACH (result, deletion->out->topics) {
        if (result->error_code == KAFKA_NONE && !deletion->forward.is_answered) {
            refuse(result, KAFKA_REQUEST_TIMED_OUT,
                   "no controller answered; the topic may yet be deleted");
        }
    }
    return API_REPLY;
}

static void release(void *state)
{
    struct deletion *deletion = state;
    forward_cancel(&deletion->forward);
}

enum api_outcome api_delete_topics(struct cluster *cluster, struct request *request,
                                   const struct delete_topics_request *in,
                                   struct delete_topics_response *out)
{
    struct deletion *deletion = ARENA_NEW(request_arena(request), struct deletion);
    *deletion = (struct deletion){.parts = cluster_parts(cluster),
                                  .request = request,
                                  .forwarded.asker = request_asker(request),
                                  .out = out};
    list_results(deletion, in, request_arena(request), &out->topics);
    EACH (result, out->topics) {
        if (result->error_code == KAFKA_NONE) {
            take_topic(deletion, result);
        }
    }
    if (deletion->forwarded.topics.count == 0) {
        return API_REPLY;
    }
    forward_start(&deletion->forward, cluster, &deletion_errand, deletion,
                  request_wake_task(request));
    return request_park(
        request, (struct parking){resume, release, deletion, forward_timeout_ms(in->timeout_ms)});
}
