#include "broker/cluster/creation.h"

#include "metadata/topic.h"

void creation_init(struct creation *creation, struct cluster *cluster, struct request *cause)
{
    *creation = (struct creation){.cluster = cluster,
                                  .cause = cause,
                                  .arena = request_arena(cause),
                                  .request.asker = request_asker(cause)};
}

struct forward_create_topics_request_topic creation_default_topic(const struct creation *creation,
                                                                  struct bytes name)
{
    const struct cluster_parts *parts = cluster_parts(creation->cluster);
    struct forward_create_topics_request_topic topic = {
        .topic_id = loop_random_uuid(parts->loop),
        .name = name,
        .partition_count = parts->settings->default_partition_count,
        .replication_factor = parts->settings->default_replication_factor,
    };
    creation_apply_settings(&topic, &parts->view->settings.topic_defaults);
    return topic;
}

void creation_apply_settings(struct forward_create_topics_request_topic *topic,
                             const struct topic_settings *settings)
{
    topic->min_isr = settings->min_isr;
    topic->durability = (int8_t)settings->durability;
    topic->unclean_election = settings->unclean_election;
}

static size_t decoded_size(const struct forward_create_topics_request_topic *topic)
{
    size_t size = sizeof *topic + topic->name.size;
    EACH (assignment, topic->assignments) {
        size += sizeof *assignment + assignment->replicas.count * sizeof(int32_t);
    }
    EACH (setting, topic->settings) {
        size += sizeof *setting + setting->name.size + setting->value.size;
    }
    return size;
}

/* Nothing for what is sure to be refused, so that the client hears the real reason. */
static int32_t count_mutations(const struct creation *creation,
                               const struct forward_create_topics_request_topic *topic)
{
    const struct image *image = &cluster_parts(creation->cluster)->view->image;
    const int64_t count =
        topic->assignments.count > 0 ? (int64_t)topic->assignments.count : topic->partition_count;
    const bool is_free = creation->request.validate_only || count < 0 ||
                         count > TOPIC_MAX_PARTITIONS ||
                         image_topic_by_name(image, topic->name) != NULL;
    return is_free ? 0 : (int32_t)count;
}

enum kafka_error creation_add(struct creation *creation,
                              const struct forward_create_topics_request_topic *topic,
                              struct error *err)
{
    const size_t size = decoded_size(topic);
    if (size > FORWARD_MAX_BYTES - creation->request_bytes) {
        error_set(err, "the request's topics take more than %zu bytes; create fewer at a time",
                  FORWARD_MAX_BYTES);
        return KAFKA_POLICY_VIOLATION;
    }
    const int32_t mutations = count_mutations(creation, topic);
    if (!request_take_mutations(creation->cause, mutations)) {
        error_set(err, OVER_MUTATION_RATE);
        return KAFKA_THROTTLING_QUOTA_EXCEEDED;
    }
    *int32_array_push(&creation->mutations, creation->arena) = mutations;
    creation->request_bytes += size;
    *forward_create_topics_request_topic_array_push(&creation->request.topics, creation->arena) =
        *topic;
    return KAFKA_NONE;
}

static const void *prepare(void *context, int32_t controller_epoch, struct arena *scratch)
{
    (void)scratch;
    struct creation *creation = context;
    creation->request.controller_epoch = controller_epoch;
    return &creation->request;
}

static enum errand_verdict keep_results(void *context, const void *answer)
{
    struct creation *creation = context;
    const struct forward_create_topics_response *response = answer;
    if (response->error_code != KAFKA_NONE ||
        response->results.count != creation->request.topics.count) {
        return ERRAND_AGAIN;
    }
    EACH (result, response->results) {
        if (result->error_code != KAFKA_NONE) {
            request_return_mutations(creation->cause,
                                     creation->mutations.items[creation->results.count]);
        }
        creation->request.topics.items[creation->results.count].topic_id = result->topic_id;
        struct forward_create_topics_response_result *kept =
            forward_create_topics_response_result_array_push(&creation->results, creation->arena);
        *kept = *result;
        kept->error_message = arena_copy(creation->arena, result->error_message);
    }
    return forward_finish(&creation->forward, response->metadata_version);
}

static const struct errand_type creation_errand = {&forward_create_topics_api, prepare,
                                                   keep_results};

void creation_start(struct creation *creation, struct task *wake)
{
    forward_start(&creation->forward, creation->cluster, &creation_errand, creation, wake);
}

static bool image_shows(const struct creation *creation, size_t index)
{
    const struct image *image = &cluster_parts(creation->cluster)->view->image;
    const struct forward_create_topics_request_topic *topic =
        &creation->request.topics.items[index];
    const enum kafka_error error = creation->results.items[index].error_code;
    if (error == KAFKA_TOPIC_ALREADY_EXISTS) {
        return image_topic_by_name(image, topic->name) != NULL;
    }
    return error != KAFKA_NONE || creation->request.validate_only ||
           image_topic_by_id(image, topic->topic_id) != NULL;
}

bool creation_is_settled(const struct creation *creation)
{
    /* Not every commit is pushed, so the image can show it all and still have an older version. */
    size_t shown = 0;
    while (shown < creation->results.count && image_shows(creation, shown)) {
        shown++;
    }
    return shown == creation->request.topics.count || forward_is_overtaken(&creation->forward);
}
