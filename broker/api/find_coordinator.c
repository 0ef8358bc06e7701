#include "broker/api/group_apis.h"
#include "metadata/endpoint.h"

#define KEY_TYPE_GROUP 0
#define KEY_TYPE_TRANSACTION 1
#define FIRST_BATCHED_VERSION 4

static struct find_coordinator_response_coordinator
locate(const struct groups *groups, struct request *request, int8_t key_type, struct bytes key)
{
    struct find_coordinator_response_coordinator found = {.key = key, .node_id = -1, .port = -1};
    if (key_type != KEY_TYPE_GROUP) {
        /* librdkafka, which does not batch, retries any other error until it times out, and never
         * shows the message. Java shows it only with INVALID_REQUEST. */
        found.error_code =
            key_type == KEY_TYPE_TRANSACTION && request_version(request) < FIRST_BATCHED_VERSION
                ? KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED
                : KAFKA_INVALID_REQUEST;
        found.error_message =
            BYTES("only groups have coordinators: transactions are not supported");
        return found;
    }
    if (!request_may(request, ACL_DESCRIBE, acl_group(key))) {
        found.error_code = KAFKA_GROUP_AUTHORIZATION_FAILED;
        return found;
    }
    const struct broker_record *broker = groups_locate(groups, key);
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

enum api_outcome api_find_coordinator(struct groups *groups, struct request *request,
                                      const struct find_coordinator_request *in,
                                      struct find_coordinator_response *out)
{
    if (request_version(request) < FIRST_BATCHED_VERSION) {
        const struct find_coordinator_response_coordinator found =
            locate(groups, request, in->key_type, in->key);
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
            locate(groups, request, in->key_type, *key);
    }
    return API_REPLY;
}
