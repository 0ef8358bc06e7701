#include "tests/client/topics.h"

#include <inttypes.h>

#include "protocol/messages/create_topics.h"
#include "protocol/messages/delete_topics.h"
#include "protocol/messages/list_offsets.h"
#include "protocol/messages/metadata.h"
#include "tests/client/clock.h"

#define CALL_TIMEOUT_MS 60000
#define RETRY_PAUSE_MS 20
#define LATEST_OFFSET (-1)
#define CONSUMER_REPLICA_ID (-1)

#define CREATE_TOPICS ((struct dialect){&create_topics_api, 5})
#define DELETE_TOPICS ((struct dialect){&delete_topics_api, 4})
#define METADATA ((struct dialect){&metadata_api, 9})
#define LIST_OFFSETS ((struct dialect){&list_offsets_api, 6})

struct address topic_broker_address(const struct topic *topic, int32_t broker)
{
    return (struct address){"127.0.0.1", (uint16_t)(topic->first_port + broker - 1)};
}

struct address topic_load_address(const struct topic *topic, int32_t broker)
{
    const uint16_t port = topic->first_tls_port != 0 ? topic->first_tls_port : topic->first_port;
    return topic_broker_address(&(struct topic){.first_port = port}, broker);
}

static bool call(const struct topic *topic, int32_t broker, struct dialect dialect,
                 const void *request, struct arena *arena, void *response, struct error *err)
{
    const struct address address = topic_broker_address(topic, broker);
    struct connection connection;
    const bool answered = connection_init(&connection, &address, CALL_TIMEOUT_MS, err) &&
                          connection_call(&connection, dialect, request, arena, response, err);
    connection_deinit(&connection);
    return answered;
}

static bool check_one_topic(size_t count, struct error *err)
{
    return count == 1 || error_set(err, "the answer holds %zu topics, not one", count);
}

static bool check_code(enum kafka_error code, struct bytes message, struct error *err)
{
    return code == KAFKA_NONE ||
           error_set(err, "%s %.*s", kafka_error_name(code), BYTES_ARG(message));
}

static bool check_index(const struct topic *topic, int32_t partition, struct error *err)
{
    return (partition >= 0 && partition < topic->partition_count) ||
           error_set(err, "the answer names the unknown partition %d", partition);
}

static void assign_replicas(struct create_topics_request_topic *wanted, const struct topic *topic,
                            struct arena *arena)
{
    for (int32_t partition = 0; partition < topic->partition_count; partition++) {
        struct create_topics_request_assignment *assignment =
            create_topics_request_assignment_array_push(&wanted->assignments, arena);
        assignment->partition_index = partition;
        for (int32_t rank = 0; rank < topic_broker_count(topic); rank++) {
            *int32_array_push(&assignment->broker_ids, arena) =
                topic_preferred_leader(topic, partition + rank);
        }
    }
}

bool topic_create(const struct topic *topic, const char *const *settings, struct error *err)
{
    struct arena arena = {0};
    struct create_topics_request_topic wanted = {
        .name = bytes_of(topic->name), .num_partitions = -1, .replication_factor = -1};
    assign_replicas(&wanted, topic, &arena);
    for (; *settings != NULL; settings++) {
        struct create_topics_request_config *config =
            create_topics_request_config_array_push(&wanted.configs, &arena);
        config->value = bytes_of(*settings);
        config->name = bytes_split(&config->value, '=');
    }

    const struct create_topics_request request = {.topics = {.items = &wanted, .count = 1},
                                                  .timeout_ms = CALL_TIMEOUT_MS};
    struct create_topics_response response = {0};
    const bool created =
        call(topic, 1, CREATE_TOPICS, &request, &arena, &response, err) &&
        check_one_topic(response.topics.count, err) &&
        check_code(response.topics.items->error_code, response.topics.items->error_message, err);
    arena_deinit(&arena);
    return created || error_wrap(err, "creating topic %s", topic->name);
}

bool topic_delete(const struct topic *topic, struct error *err)
{
    struct arena arena = {0};
    struct bytes name = bytes_of(topic->name);
    const struct delete_topics_request request = {.topic_names = {.items = &name, .count = 1},
                                                  .timeout_ms = CALL_TIMEOUT_MS};
    struct delete_topics_response response = {0};
    const bool deleted = call(topic, 1, DELETE_TOPICS, &request, &arena, &response, err) &&
                         check_one_topic(response.topics.count, err) &&
                         check_code(response.topics.items->error_code, BYTES_NULL, err);
    arena_deinit(&arena);
    return deleted || error_wrap(err, "deleting topic %s", topic->name);
}

static bool read_states(const struct topic *topic, const struct metadata_response_topic *answer,
                        struct partition_state *states, struct error *err)
{
    for (int32_t partition = 0; partition < topic->partition_count; partition++) {
        states[partition] = (struct partition_state){.leader = -1};
    }
    EACH (partition, answer->partitions) {
        if (!check_index(topic, partition->partition_index, err)) {
            return false;
        }
        states[partition->partition_index] =
            (struct partition_state){partition->leader_id, partition->isr_nodes.count};
    }
    return check_code(answer->error_code, BYTES_NULL, err);
}

bool topic_describe(const struct topic *topic, int32_t broker, struct partition_state *states,
                    struct error *err)
{
    struct arena arena = {0};
    struct metadata_request_topic wanted = {.name = bytes_of(topic->name)};
    const struct metadata_request request = {.topics = {.items = &wanted, .count = 1}};
    struct metadata_response response = {0};
    const bool described = call(topic, broker, METADATA, &request, &arena, &response, err) &&
                           check_one_topic(response.topics.count, err) &&
                           read_states(topic, response.topics.items, states, err);
    arena_deinit(&arena);
    return described || error_wrap(err, "asking broker %d about topic %s", broker, topic->name);
}

bool topic_check_whole(const struct topic *topic, struct error *err)
{
    struct partition_state *states = memory_zeroed((size_t)topic->partition_count, sizeof *states);
    bool is_whole = true;
    for (int32_t broker = 1; is_whole && broker <= topic_broker_count(topic); broker++) {
        is_whole = topic_describe(topic, broker, states, err);
        for (int32_t i = 0; is_whole && i < topic->partition_count; i++) {
            if (states[i].leader < 0 || states[i].isr_size != (size_t)topic_broker_count(topic)) {
                is_whole = error_set(err, "broker %d says that %s-%d has leader %d and %zu in sync",
                                     broker, topic->name, i, states[i].leader, states[i].isr_size);
            }
        }
    }
    memory_free(states);
    return is_whole;
}

bool topic_await_whole(const struct topic *topic, int64_t timeout_ms, struct error *err)
{
    const struct instant deadline = instant_after(clock_now(), timeout_ms);
    while (!topic_check_whole(topic, err)) {
        if (!clock_pause_before(deadline, RETRY_PAUSE_MS)) {
            return false;
        }
    }
    return true;
}

/* Fills the offsets of the partitions that `broker` leads. */
static bool ask_end_offsets(const struct topic *topic, int32_t broker, int64_t *offsets,
                            struct arena *arena, struct error *err)
{
    struct list_offsets_request_topic wanted = {.name = bytes_of(topic->name)};
    for (int32_t index = 0; index < topic->partition_count; index++) {
        struct list_offsets_request_partition *partition =
            list_offsets_request_partition_array_push(&wanted.partitions, arena);
        partition->partition_index = index;
        partition->timestamp = LATEST_OFFSET;
    }
    const struct list_offsets_request request = {.replica_id = CONSUMER_REPLICA_ID,
                                                 .topics = {.items = &wanted, .count = 1}};
    struct list_offsets_response response = {0};
    if (!call(topic, broker, LIST_OFFSETS, &request, arena, &response, err) ||
        !check_one_topic(response.topics.count, err)) {
        return false;
    }
    EACH (partition, response.topics.items->partitions) {
        if (!check_index(topic, partition->partition_index, err)) {
            return false;
        }
        if (partition->error_code == KAFKA_NONE) {
            offsets[partition->partition_index] = partition->offset;
        }
    }
    return true;
}

bool topic_end_offsets(const struct topic *topic, int64_t *offsets, struct error *err)
{
    for (int32_t partition = 0; partition < topic->partition_count; partition++) {
        offsets[partition] = -1;
    }
    struct arena arena = {0};
    bool is_known = true;
    for (int32_t broker = 1; is_known && broker <= topic_broker_count(topic); broker++) {
        is_known = ask_end_offsets(topic, broker, offsets, &arena, err);
    }
    arena_deinit(&arena);
    for (int32_t partition = 0; is_known && partition < topic->partition_count; partition++) {
        is_known =
            offsets[partition] >= 0 || error_set(err, "nobody leads partition %d", partition);
    }
    return is_known || error_wrap(err, "listing the end offsets of %s", topic->name);
}

bool topic_check_end_offsets(const struct topic *topic, const int64_t *expected, struct error *err)
{
    int64_t *actual = memory_zeroed((size_t)topic->partition_count, sizeof *actual);
    bool agree = topic_end_offsets(topic, actual, err);
    for (int32_t i = 0; agree && i < topic->partition_count; i++) {
        if (actual[i] != expected[i]) {
            agree = error_set(err, "%s-%d ends at %" PRId64 ", but the answers add up to %" PRId64,
                              topic->name, i, actual[i], expected[i]);
        }
    }
    memory_free(actual);
    return agree;
}
