#include "broker/api/txn_apis.h"
#include "metadata/endpoint.h"

#define KEY_TYPE_GROUP 0
#define KEY_TYPE_TRANSACTION 1
#define FIRST_BATCHED_VERSION 4

static enum kafka_error check(const struct request *request, int8_t key_type, struct bytes key)
{
    if (key_type == KEY_TYPE_GROUP) {
        return request_may(request, ACL_DESCRIBE, acl_group(key))
                   ? KAFKA_NONE
                   : KAFKA_GROUP_AUTHORIZATION_FAILED;
    }
    if (key_type == KEY_TYPE_TRANSACTION) {
        return request_may(request, ACL_DESCRIBE, acl_transactional_id(key))
                   ? KAFKA_NONE
                   : KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
    }
    return KAFKA_INVALID_REQUEST;
}

static struct find_coordinator_response_coordinator
locate(const struct txn_access *access, struct request *request, int8_t key_type, struct bytes key)
{
    struct find_coordinator_response_coordinator found = {
        .key = key, .node_id = -1, .port = -1, .error_code = check(request, key_type, key)};
    if (found.error_code == KAFKA_INVALID_REQUEST) {
        found.error_message = BYTES("only groups and transactions have coordinators");
    }
    if (found.error_code != KAFKA_NONE) {
        return found;
    }
    const struct broker_record *broker = key_type == KEY_TYPE_GROUP
                                             ? groups_locate(access->groups, key)
                                             : transactions_locate(access->transactions, key);
    const struct endpoint *endpoint = broker_endpoint(broker, request_listener(request));
    if (endpoint == NULL) {
        found.error_code = KAFKA_COORDINATOR_NOT_AVAILABLE;
        return found;
    }
    found.node_id = broker->broker_id;
    found.host = arena_copy(request_arena(request), endpoint->host);
    found.port = endpoint->port;
    return found;
}

enum api_outcome api_find_coordinator(struct txn_access *access, struct request *request,
                                      const struct find_coordinator_request *in,
                                      struct find_coordinator_response *out)
{
    if (request_version(request) < FIRST_BATCHED_VERSION) {
        const struct find_coordinator_response_coordinator found =
            locate(access, request, in->key_type, in->key);
        out->error_code = found.error_code;
        out->error_message = found.error_message;
        out->node_id = found.node_id;
        out->host = found.host;
        out->port = found.port;
        return API_REPLY;
    }

    EACH (key, in->coordinator_keys) {
        *find_coordinator_response_coordinator_array_push(&out->coordinators,
                                                          request_arena(request)) =
            locate(access, request, in->key_type, *key);
    }
    return API_REPLY;
}
