#include "cli/coordinator.h"

#include "protocol/messages/find_coordinator.h"
#include "protocol/messages/offset_commit.h"

bool coordinator_accepts(const struct coordinator *coordinator, enum kafka_error code)
{
    if (code == KAFKA_NONE) {
        return true;
    }
    struct string subject = string_format(
        "%s %.*s", coordinator->kind == COORDINATOR_OF_GROUP ? "group" : "transaction",
        BYTES_ARG(coordinator->key));
    router_refused(coordinator->router, code, string_bytes(subject), BYTES_NULL);
    string_deinit(&subject);
    return false;
}

static bool find(struct coordinator *coordinator, struct arena *arena)
{
    const struct find_coordinator_request request = {
        .key_type = (int8_t)coordinator->kind,
        .coordinator_keys = {.items = &coordinator->key, .count = 1}};
    const struct find_coordinator_response *response =
        router_ask_any(coordinator->router, &find_coordinator_api, &request, arena);
    if (response == NULL) {
        return false;
    }
    const struct find_coordinator_response_coordinator *found = response->coordinators.items;
    if (found == NULL || found->error_code != KAFKA_NONE) {
        return coordinator_accepts(coordinator,
                                   found != NULL ? found->error_code : KAFKA_UNKNOWN_SERVER_ERROR);
    }
    router_learn(coordinator->router, found->node_id, found->host, found->port);
    coordinator->node_id = found->node_id;
    return true;
}

bool coordinator_ask_once(struct coordinator *coordinator, struct errand *errand)
{
    if (coordinator->node_id < 0 && !find(coordinator, errand->arena)) {
        return false;
    }
    const int32_t node_id = coordinator->node_id;
    struct peer *peer = router_peer(coordinator->router, node_id);
    coordinator->node_id = -1;
    if (peer == NULL) {
        return coordinator_accepts(coordinator, KAFKA_COORDINATOR_NOT_AVAILABLE);
    }
    errand->response =
        router_ask_peer(coordinator->router, peer, errand->api, errand->request, errand->arena);
    if (errand->response == NULL) {
        return false;
    }
    errand->error = errand->error_of(errand->response);
    if (router_error_passes(errand->error)) {
        return coordinator_accepts(coordinator, errand->error);
    }
    coordinator->node_id = node_id;
    return true;
}

struct trip {
    struct coordinator *coordinator;
    struct errand *errand;
};

static bool attempt(void *context)
{
    const struct trip *trip = context;
    return coordinator_ask_once(trip->coordinator, trip->errand);
}

bool coordinator_ask(struct coordinator *coordinator, struct errand *errand)
{
    return router_persist(coordinator->router, attempt, &(struct trip){coordinator, errand});
}

static enum kafka_error fetch_error(const void *answer)
{
    const struct offset_fetch_response *response = answer;
    return response->groups.count == 1 ? response->groups.items->error_code
                                       : KAFKA_UNKNOWN_SERVER_ERROR;
}

bool coordinator_fetch_offsets(struct coordinator *coordinator, struct arena *arena,
                               struct offset_fetch_response_topic_array *topics)
{
    struct offset_fetch_request request = {0};
    offset_fetch_request_group_array_push(&request.groups, arena)->group_id = coordinator->key;
    struct errand errand = {
        .api = &offset_fetch_api, .request = &request, .arena = arena, .error_of = fetch_error};
    if (!coordinator_ask(coordinator, &errand) || !coordinator_accepts(coordinator, errand.error)) {
        return false;
    }
    *topics = ((const struct offset_fetch_response *)errand.response)->groups.items->topics;
    return true;
}

bool coordinator_fetch_topic(struct coordinator *coordinator, const struct route *route,
                             int64_t *offsets)
{
    for (size_t i = 0; i < route->count; i++) {
        offsets[i] = -1;
    }
    struct arena arena = {0};
    struct offset_fetch_response_topic_array topics = {0};
    const bool ok = coordinator_fetch_offsets(coordinator, &arena, &topics);
    EACH (topic, topics) {
        EACH (partition, topic->partitions) {
            if (uuid_equal(topic->topic_id, route->id) &&
                (size_t)partition->partition_index < route->count) {
                offsets[partition->partition_index] = partition->committed_offset;
            }
        }
    }
    arena_deinit(&arena);
    return ok;
}

static enum kafka_error commit_error(const void *answer)
{
    const struct offset_commit_response *response = answer;
    EACH (topic, response->topics) {
        EACH (partition, topic->partitions) {
            if (partition->error_code != KAFKA_NONE) {
                return partition->error_code;
            }
        }
    }
    return KAFKA_NONE;
}

bool coordinator_commit(struct coordinator *coordinator, const struct commit *commit,
                        enum kafka_error *error)
{
    struct arena arena = {0};
    struct offset_commit_request *request = message_new(offset_commit_api.request, &arena);
    request->group_id = coordinator->key;
    request->member_id = commit->member_id;
    request->generation_id_or_member_epoch = commit->member_epoch;
    struct offset_commit_request_topic *topic =
        offset_commit_request_topic_array_push(&request->topics, &arena);
    topic->topic_id = commit->route->id;
    EACH (index, commit->indexes) {
        struct offset_commit_request_partition *partition =
            offset_commit_request_partition_array_push(&topic->partitions, &arena);
        partition->partition_index = *index;
        partition->committed_offset = commit->offsets[*index];
    }
    struct errand errand = {
        .api = &offset_commit_api, .request = request, .arena = &arena, .error_of = commit_error};
    const bool ok = coordinator_ask(coordinator, &errand);
    *error = errand.error;
    arena_deinit(&arena);
    return ok;
}
