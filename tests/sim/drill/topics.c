/* Creating and deleting topics, as an admin client does. */
#include "protocol/messages/create_topics.h"
#include "protocol/messages/delete_topics.h"
#include "tests/sim/drill/private.h"

enum {
    ADMIN_TIMEOUT_MS = 500,
    ADMIN_GRACE_MS = 100,
};

static int32_t number_in(struct bytes text)
{
    int64_t number = 0;
    const bool is_number = bytes_to_int64(text, &number);
    ASSERT(is_number);
    return (int32_t)number;
}

static void apply_spec(struct create_topics_request_topic *topic, struct bytes name,
                       struct bytes value, struct arena *arena)
{
    if (bytes_equal(name, BYTES("partitions"))) {
        topic->num_partitions = number_in(value);
    } else if (bytes_equal(name, BYTES("replicas"))) {
        topic->replication_factor = (int16_t)number_in(value);
    } else if (bytes_equal(name, BYTES("on"))) {
        topic->num_partitions = -1;
        struct create_topics_request_assignment *assignment =
            create_topics_request_assignment_array_push(&topic->assignments, arena);
        while (!bytes_is_null(value)) {
            *int32_array_push(&assignment->broker_ids, arena) = number_in(bytes_split(&value, ','));
        }
    } else if (name.size > 0) {
        *create_topics_request_config_array_push(&topic->configs, arena) =
            (struct create_topics_request_config){.name = name, .value = value};
    }
}

/* NULL if the broker that chance picks is not awake, or does not answer in time. */
static const void *ask_any_broker(struct drill *drill, const struct api *api, const void *request)
{
    struct drill_node *broker =
        drill_broker(drill, site_pick(&drill->site, 1, drill->site.broker_count));
    return node_is_awake(broker)
               ? call_within(broker, api, request, ADMIN_TIMEOUT_MS + ADMIN_GRACE_MS)
               : NULL;
}

bool topic_try_create(struct drill *drill, const char *name, const char *spec)
{
    struct create_topics_request_topic topic = {
        .name = bytes_of(name), .num_partitions = 1, .replication_factor = -1};
    for (struct bytes rest = bytes_of(spec); !bytes_is_null(rest);) {
        struct bytes value = bytes_split(&rest, ' ');
        const struct bytes key = bytes_split(&value, '=');
        apply_spec(&topic, key, value, &drill->arena);
    }
    const struct create_topics_request request = {.topics = {.items = &topic, .count = 1},
                                                  .timeout_ms = ADMIN_TIMEOUT_MS};
    const struct create_topics_response *response =
        ask_any_broker(drill, &create_topics_api, &request);
    if (response == NULL) {
        return false;
    }
    const struct create_topics_response_topic *result = &response->topics.items[0];
    if (result->error_code == KAFKA_INVALID_CONFIG || result->error_code == KAFKA_INVALID_REQUEST) {
        sim_fail(drill->sim, "cannot create %s: %.*s", name, BYTES_ARG(result->error_message));
    }
    return result->error_code == KAFKA_NONE || result->error_code == KAFKA_TOPIC_ALREADY_EXISTS;
}

bool topic_try_delete(struct drill_topic *topic)
{
    struct delete_topics_request_topic target = {.topic_id = topic->ledger.topic_id};
    const struct delete_topics_request request = {.topics = {.items = &target, .count = 1},
                                                  .timeout_ms = ADMIN_TIMEOUT_MS};
    topic->is_doomed = true;
    if (topic->ledger.subject != NULL) {
        topic->ledger.subject->is_gone = true;
    }
    const struct delete_topics_response *response =
        ask_any_broker(topic->drill, &delete_topics_api, &request);
    if (response != NULL) {
        const enum kafka_error error = response->topics.items[0].error_code;
        topic->is_deleted |= error == KAFKA_NONE || error == KAFKA_UNKNOWN_TOPIC_ID;
    }
    return topic->is_deleted;
}

struct drill_topic *topic_find(struct drill *drill, struct uuid topic_id)
{
    LIST_EACH (topic, &drill->topics, struct drill_topic, node) {
        if (uuid_equal(topic->ledger.topic_id, topic_id)) {
            return topic;
        }
    }
    return NULL;
}

struct drill_topic *topic_adopt(struct drill *drill, const struct metadata_response_topic *listed,
                                const char *spec)
{
    if (topic_find(drill, listed->topic_id) != NULL) {
        return NULL;
    }
    struct drill_topic *topic = ARENA_NEW(&drill->arena, struct drill_topic);
    topic->drill = drill;
    ledger_init(&topic->ledger, drill->sim, listed->name, listed->topic_id,
                (int32_t)listed->partitions.count);
    topic->ledger.has_retention = spec != NULL && strstr(spec, "retention") != NULL;
    EACH (node, drill->brokers) {
        const struct topic_settings *defaults = &node->settings.topic_defaults;
        topic->ledger.has_retention |=
            defaults->retention_bytes >= 0 ||
            defaults->retention_ms != topic_settings_defaults().retention_ms;
    }
    list_append(&drill->topics, &topic->node);
    return topic;
}

struct creation {
    struct drill *drill;
    const char *name;
    const char *spec;
    struct drill_topic *topic;
};

static bool is_created(void *context)
{
    const struct creation *creation = context;
    return topic_try_create(creation->drill, creation->name, creation->spec);
}

static bool is_whole_everywhere(void *context)
{
    struct creation *creation = context;
    const struct metadata_response_topic *listed = NULL;
    EACH (broker, creation->drill->brokers) {
        const struct metadata_response *metadata = survey_broker(broker);
        if (metadata == NULL) {
            continue;
        }
        listed = survey_topic(metadata, bytes_of(creation->name));
        if (listed == NULL || survey_find_ailing(listed) != NULL) {
            return false;
        }
    }
    creation->topic = listed != NULL ? topic_adopt(creation->drill, listed, creation->spec) : NULL;
    return creation->topic != NULL;
}

struct drill_topic *drill_topic(struct drill *drill, const char *name, const char *spec)
{
    struct creation creation = {.drill = drill, .name = name, .spec = spec};
    sim_note(drill->sim, "create %s: %s", name, spec != NULL ? spec : "");
    drill_await(drill, "a topic to be created", is_created, &creation, DRILL_PATIENCE_MS);
    drill_await(drill, "a new topic to be whole", is_whole_everywhere, &creation,
                DRILL_PATIENCE_MS);
    return creation.topic;
}

struct uuid drill_topic_id(const struct drill_topic *topic)
{
    return topic->ledger.topic_id;
}

static bool is_deleted(void *context)
{
    return topic_try_delete(context);
}

void drill_delete_topic(struct drill_topic *topic)
{
    sim_note(topic->drill->sim, "delete %s", topic->ledger.name.data);
    drill_await(topic->drill, "a topic to be deleted", is_deleted, topic, DRILL_PATIENCE_MS);
}
