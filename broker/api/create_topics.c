#include "broker/api/authorized_operations.h"
#include "broker/api/cluster_apis.h"
#include "broker/api/configs.h"
#include "broker/cluster/creation.h"
#include "metadata/topic.h"

struct order {
    const struct cluster_parts *parts;
    struct request *request;
    struct creation creation;
    struct config_checks checks;

    /* Its topics that have no error so far are those of the creation, in the same order. */
    struct create_topics_response *out;
};

static enum kafka_error take_settings(struct order *order,
                                      const struct create_topics_request_topic *in,
                                      struct forward_create_topics_request_topic *topic,
                                      struct error *err)
{
    struct topic_settings settings = order->parts->view->settings.topic_defaults;
    EACH (config, in->configs) {
        const struct setting given = {config->name, config->value};
        const enum kafka_error error = config_checks_set(&order->checks, &settings, given, err);
        if (error != KAFKA_NONE) {
            return error;
        }
        /* The last of a name wins. Names are known by now, so the list stays short. */
        struct setting *kept = NULL;
        EACH (earlier, topic->settings) {
            kept = bytes_equal(earlier->name, config->name) ? earlier : kept;
        }
        if (kept == NULL) {
            kept = setting_array_push(&topic->settings, order->creation.arena);
        }
        *kept = (struct setting){config->name, bytes_trim(config->value)};
    }
    creation_apply_settings(topic, &settings);
    return KAFKA_NONE;
}

/* Puts them in order of partition. Whether the brokers will do is for the controller to say. */
static bool take_assignments(const struct create_topics_request_topic *in, struct arena *arena,
                             struct forward_create_topics_request_topic *topic, struct error *err)
{
    const size_t count = in->assignments.count;
    assignment_array_alloc(&topic->assignments, arena, count);
    EACH (assignment, in->assignments) {
        const int32_t index = assignment->partition_index;
        if (index < 0 || (size_t)index >= count) {
            return error_set(err, "%zu partitions must be numbered from 0 to %zu, so not %d", count,
                             count - 1, index);
        }
        struct int32_array *replicas = &topic->assignments.items[index].replicas;
        if (replicas->count > 0) {
            return error_set(err, "partition %d is assigned twice", index);
        }
        if (assignment->broker_ids.count == 0) {
            return error_set(err, "partition %d is assigned no replicas", index);
        }
        *replicas = assignment->broker_ids;
    }
    return true;
}

static enum kafka_error take_shape(const struct create_topics_request_topic *in,
                                   struct arena *arena,
                                   struct forward_create_topics_request_topic *topic,
                                   struct error *err)
{
    if (in->assignments.count > 0 && (in->num_partitions != -1 || in->replication_factor != -1)) {
        error_set(err, "with assignments, the number of partitions and the replication factor "
                       "must both be -1");
        return KAFKA_INVALID_REQUEST;
    }
    if (in->num_partitions != -1) {
        topic->partition_count = in->num_partitions;
    }
    if (in->replication_factor != -1) {
        topic->replication_factor = in->replication_factor;
    }
    return take_assignments(in, arena, topic, err) ? KAFKA_NONE : KAFKA_INVALID_REPLICA_ASSIGNMENT;
}

static enum kafka_error take_topic(struct order *order,
                                   const struct create_topics_request_topic *in, struct error *err)
{
    if (!may_create_topic(order->request, in->name)) {
        error_set(err, "this client may not create the topic");
        return KAFKA_TOPIC_AUTHORIZATION_FAILED;
    }
    if (!topic_name_check(in->name, err)) {
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    }
    struct forward_create_topics_request_topic topic =
        creation_default_topic(&order->creation, in->name);
    enum kafka_error error = take_settings(order, in, &topic, err);
    if (error == KAFKA_NONE) {
        error = take_shape(in, order->creation.arena, &topic, err);
    }
    return error != KAFKA_NONE ? error : creation_add(&order->creation, &topic, err);
}

/* A name that comes more than once gets one result, an error. */
static void take_topics(struct order *order, struct create_topics_request_topic_array topics)
{
    struct arena *arena = order->creation.arena;
    struct map last_by_name = {0};
    EACH (topic, topics) {
        map_put(&last_by_name, topic->name, topic);
    }
    EACH (topic, topics) {
        const struct create_topics_request_topic *last = map_remove(&last_by_name, topic->name);
        if (last == NULL) {
            continue;
        }
        struct create_topics_response_topic *result =
            create_topics_response_topic_array_push(&order->out->topics, arena);
        struct error err;
        result->name = topic->name;
        result->configs.is_null = false;
        if (last == topic) {
            result->error_code = take_topic(order, topic, &err);
        } else {
            result->error_code = KAFKA_INVALID_REQUEST;
            error_set(&err, "the request names this topic more than once");
        }
        if (result->error_code != KAFKA_NONE) {
            result->error_message = arena_copy(arena, bytes_of(err.message));
        }
    }
}

static void list_configs(const struct order *order, struct config_array defaults,
                         const struct forward_create_topics_request_topic *topic,
                         struct create_topics_response_topic *result)
{
    struct arena *arena = order->creation.arena;
    const struct topic_record record = {.unclean_election = topic->unclean_election,
                                        .durability = topic->durability,
                                        .settings = topic->settings};
    const struct config_array configs = configs_of_topic(
        defaults, &record, topic_min_isr(topic->min_isr, result->replication_factor), arena);
    EACH (config, configs) {
        *create_topics_response_config_array_push(&result->configs, arena) =
            (struct create_topics_response_config){.name = config->setting.name,
                                                   .value = config->value,
                                                   .config_source = (int8_t)config->source};
    }
}

static void report_results(const struct order *order)
{
    const struct creation *creation = &order->creation;
    const struct config_array defaults = configs_for_topics(order->parts, creation->arena);
    size_t next = 0;
    EACH (result, order->out->topics) {
        if (result->error_code != KAFKA_NONE) {
            continue;
        }
        if (!creation->forward.is_answered) {
            result->error_code = KAFKA_REQUEST_TIMED_OUT;
            result->error_message = BYTES("no controller answered; the topic may yet be created");
            continue;
        }
        const struct forward_create_topics_request_topic *topic =
            &creation->request.topics.items[next];
        const struct forward_create_topics_response_result *made = &creation->results.items[next++];
        result->error_code = made->error_code;
        result->error_message = made->error_message;
        if (made->error_code != KAFKA_NONE) {
            continue;
        }
        result->topic_id = topic->topic_id;
        if (!request_could(order->request, ACL_DESCRIBE_CONFIGS, acl_topic(topic->name))) {
            result->topic_config_error_code = KAFKA_TOPIC_AUTHORIZATION_FAILED;
        } else {
            result->num_partitions = made->partition_count;
            result->replication_factor = (int16_t)made->replication_factor;
            list_configs(order, defaults, topic, result);
        }
    }
}

static enum api_outcome resume(void *state, struct request *request)
{
    const struct order *order = state;
    if (!creation_is_settled(&order->creation) && !request_expired(request)) {
        return request_keep_waiting(request);
    }
    report_results(order);
    return API_REPLY;
}

static void release(void *state)
{
    struct order *order = state;
    forward_cancel(&order->creation.forward);
}

enum api_outcome api_create_topics(struct cluster *cluster, struct request *request,
                                   const struct create_topics_request *in,
                                   struct create_topics_response *out)
{
    struct order *order = ARENA_NEW(request_arena(request), struct order);
    *order = (struct order){.parts = cluster_parts(cluster), .request = request, .out = out};
    creation_init(&order->creation, cluster, request);
    order->creation.request.validate_only = in->validate_only;
    take_topics(order, in->topics);
    if (order->creation.request.topics.count == 0) {
        return API_REPLY;
    }
    creation_start(&order->creation, request_wake_task(request));
    return request_park(
        request, (struct parking){resume, release, order, forward_timeout_ms(in->timeout_ms)});
}
