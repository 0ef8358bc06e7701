#include "tests/sim/api/group_client.h"

#include "protocol/messages/find_coordinator.h"
#include "protocol/messages/heartbeat.h"
#include "protocol/messages/offset_fetch.h"

static void *new_request(const struct group_client *client, const struct api *api)
{
    return message_new(api->request, drill_arena(client->drill));
}

const void *group_ask(const struct group_client *client, const struct api *api, const void *request)
{
    return drill_request(client->coordinator, api, api->max_version, request);
}

/* NULL if the coordinator does not answer. */
static const struct describe_groups_response_group *try_describe(const struct group_client *client)
{
    struct describe_groups_request *request = new_request(client, &describe_groups_api);
    *string_array_push(&request->groups, drill_arena(client->drill)) = client->group_id;
    const struct describe_groups_response *response =
        drill_request(client->coordinator, &describe_groups_api, 5, request);
    return response != NULL ? &response->groups.items[0] : NULL;
}

const struct describe_groups_response_group *group_describe(const struct group_client *client)
{
    const struct describe_groups_response_group *group = try_describe(client);
    ck_assert_ptr_nonnull(group);
    return group;
}

static bool finds_coordinator(void *context)
{
    struct group_client *client = context;
    struct drill_node *first = drill_broker(client->drill, 1);
    const struct find_coordinator_request request = {.key = client->group_id};
    const struct find_coordinator_response *found =
        drill_request(first != client->avoided ? first : drill_broker(client->drill, 2),
                      &find_coordinator_api, 0, &request);
    if (found == NULL || found->error_code != KAFKA_NONE) {
        return false;
    }
    client->coordinator = drill_broker(client->drill, found->node_id);
    const struct describe_groups_response_group *group =
        client->coordinator != client->avoided ? try_describe(client) : NULL;
    return group != NULL && group->error_code == KAFKA_NONE;
}

void group_find_coordinator(struct group_client *client)
{
    drill_await(client->drill, "a coordinator", finds_coordinator, client, DRILL_PATIENCE_MS);
}

struct group_client group_client_of(struct drill *drill, const char *group_id)
{
    struct group_client client = {.drill = drill, .group_id = bytes_of(group_id), .generation = -1};
    group_find_coordinator(&client);
    return client;
}

/* Membership */

static struct bytes protocol_type(const struct group_client *client)
{
    return bytes_is_null(client->subscription) ? BYTES("connect") : BYTES("consumer");
}

struct join_group_request *group_join_request(const struct group_client *client)
{
    struct join_group_request *request = new_request(client, &join_group_api);
    request->group_id = client->group_id;
    request->session_timeout_ms = GROUP_SESSION_MS;
    request->rebalance_timeout_ms = 3 * GROUP_SESSION_MS;
    request->member_id = client->member_id;
    request->group_instance_id = client->instance_id;
    request->protocol_type = protocol_type(client);
    *join_group_request_protocol_array_push(&request->protocols, drill_arena(client->drill)) =
        (struct join_group_request_protocol){
            BYTES("sessioned"),
            bytes_is_null(client->subscription) ? BYTES("\0opaque\xff") : client->subscription,
        };
    return request;
}

struct drill_call *group_begin_join(struct group_client *client,
                                    struct drill_connection *connection)
{
    if (client->member_id.size == 0 && bytes_is_null(client->instance_id)) {
        const struct join_group_response *invitation =
            group_ask(client, &join_group_api, group_join_request(client));
        ck_assert_int_eq(invitation->error_code, KAFKA_MEMBER_ID_REQUIRED);
        client->member_id = invitation->member_id;
    }
    return drill_send(connection, &join_group_api, join_group_api.max_version,
                      group_join_request(client));
}

const struct join_group_response *group_finish_join(struct group_client *client,
                                                    struct drill_call *call)
{
    const struct join_group_response *joined = drill_receive(call);
    ck_assert_int_eq(joined->error_code, KAFKA_NONE);
    client->member_id = joined->member_id;
    client->generation = joined->generation_id;
    return joined;
}

struct sync_group_request *group_sync_request(const struct group_client *client,
                                              const struct join_group_response *joined)
{
    struct sync_group_request *request = new_request(client, &sync_group_api);
    request->group_id = client->group_id;
    request->generation_id = client->generation;
    request->member_id = client->member_id;
    request->group_instance_id = client->instance_id;
    request->protocol_type = protocol_type(client);
    request->protocol_name = joined->protocol_name;
    EACH (member, joined->members) {
        *sync_group_request_assignment_array_push(&request->assignments,
                                                  drill_arena(client->drill)) =
            (struct sync_group_request_assignment){member->member_id, member->member_id};
    }
    return request;
}

void group_form(struct group_client *clients, size_t count)
{
    struct drill_call *calls[2];
    ck_assert_uint_le(count, COUNT_OF(calls));
    for (size_t i = 0; i < count; i++) {
        calls[i] = group_begin_join(&clients[i], drill_connect(clients[i].coordinator));
    }
    for (size_t i = 0; i < count; i++) {
        const struct join_group_response *joined = group_finish_join(&clients[i], calls[i]);
        calls[i] = drill_send(drill_connect(clients[i].coordinator), &sync_group_api,
                              sync_group_api.max_version, group_sync_request(&clients[i], joined));
    }
    for (size_t i = 0; i < count; i++) {
        const struct sync_group_response *synced = drill_receive(calls[i]);
        ck_assert_int_eq(synced->error_code, KAFKA_NONE);
        ck_assert_bytes_eq(synced->assignment, clients[i].member_id);
    }
}

enum kafka_error group_heartbeat(const struct group_client *client)
{
    const struct heartbeat_request request = {client->group_id, client->generation,
                                              client->member_id, client->instance_id};
    const struct heartbeat_response *response = group_ask(client, &heartbeat_api, &request);
    return response->error_code;
}

/* Offsets */

struct offset_commit_request *group_commit_request(const struct group_client *client,
                                                   int64_t offset)
{
    struct arena *arena = drill_arena(client->drill);
    struct offset_commit_request *request = new_request(client, &offset_commit_api);
    request->group_id = client->group_id;
    request->generation_id_or_member_epoch = client->generation;
    request->member_id = client->member_id;
    request->group_instance_id = client->instance_id;
    struct offset_commit_request_topic *topic =
        offset_commit_request_topic_array_push(&request->topics, arena);
    topic->name = BYTES("orders");
    offset_commit_request_partition_array_push(&topic->partitions, arena)->committed_offset =
        offset;
    return request;
}

enum kafka_error group_commit_error(const struct offset_commit_response *response)
{
    return response->topics.items[0].partitions.items[0].error_code;
}

enum kafka_error group_commit(const struct group_client *client, int64_t offset)
{
    return group_commit_error(drill_request(client->coordinator, &offset_commit_api, 9,
                                            group_commit_request(client, offset)));
}

int64_t group_committed(const struct group_client *client)
{
    struct arena *arena = drill_arena(client->drill);
    struct offset_fetch_request request = {.group_id = client->group_id};
    struct offset_fetch_request_topic *topic =
        offset_fetch_request_topic_array_push(&request.topics, arena);
    topic->name = BYTES("orders");
    *int32_array_push(&topic->partition_indexes, arena) = 0;
    const struct offset_fetch_response *response =
        drill_request(client->coordinator, &offset_fetch_api, 7, &request);
    ck_assert_int_eq(response->error_code, KAFKA_NONE);
    return response->topics.items[0].partitions.items[0].committed_offset;
}
