#include "tests/unit/controller/office/actor.h"

#include "metadata/endpoint.h"
#include "metadata/partition_pack.h"

enum {
    PORT = 9112,
    OFFER_PAUSE_MS = 5,
    CALL_TIMEOUT_MS = 3000,
};

static enum api_outcome api_update_metadata(struct actor *actor, struct request *request,
                                            const struct update_metadata_request *in,
                                            struct update_metadata_response *out)
{
    (void)request;
    out->error_code = actor->script.push_error;
    if (out->error_code != KAFKA_NONE) {
        return API_REPLY;
    }
    ASSERT(in->metadata_version >= actor->metadata_version);
    actor->metadata_version = in->metadata_version;
    actor->full_push_count += in->is_full;
    actor->pushed_partition_count +=
        partition_pack_unload(in->partitions.bytes, &(struct image){0});
    if (in->is_full) {
        image_deinit(&actor->image);
    }
    EACH (broker, in->brokers) {
        image_put_broker(&actor->image, broker);
    }
    EACH (topic, in->topics) {
        image_put_topic(&actor->image, topic);
    }
    const size_t left_out = partition_pack_unload(in->partitions.bytes, &actor->image);
    ASSERT(left_out == 0);
    EACH (topic_id, in->deleted_topics) {
        image_remove_topic(&actor->image, *topic_id);
    }
    return API_REPLY;
}

static enum api_outcome api_leader_and_isr(struct actor *actor, struct request *request,
                                           const struct leader_and_isr_request *in,
                                           struct leader_and_isr_response *out)
{
    (void)request;
    out->error_code = actor->script.push_error;
    if (out->error_code == KAFKA_NONE) {
        actor->full_roles_count += in->is_full;
        EACH (record, in->partitions) {
            map_put(&actor->roles, KEY_BYTES(partition_key(record->topic_id, record->index)),
                    message_kept(&actor->arena, partition_record_stored.message, record));
        }
    }
    return API_REPLY;
}

static enum api_outcome finish_deletion(void *state, struct request *request)
{
    (void)state;
    (void)request;
    return API_REPLY;
}

static enum api_outcome api_stop_replica(struct actor *actor, struct request *request,
                                         const struct stop_replica_request *in,
                                         struct stop_replica_response *out)
{
    out->error_code = KAFKA_NONE;
    actor->stopped_count += in->replicas.count;
    const struct parking deletion = {.resume = finish_deletion,
                                     .timeout_ms = actor->script.deletion_ms};
    return deletion.timeout_ms > 0 ? request_park(request, deletion) : API_REPLY;
}

static enum api_outcome api_replica_log_info(struct actor *actor, struct request *request,
                                             const struct replica_log_info_request *in,
                                             struct replica_log_info_response *out)
{
    EACH (question, in->replicas) {
        const struct partition_record *role =
            actor_role(actor, partition_key(question->topic_id, question->index));
        const bool is_frozen =
            role != NULL && role->leader < 0 && role->leader_epoch == question->leader_epoch;
        *replica_log_info_response_result_array_push(&out->results, request_arena(request)) =
            is_frozen ? actor->script.log
                      : (struct replica_log_info_response_result){.error_code =
                                                                      KAFKA_UNKNOWN_LEADER_EPOCH};
        actor->question_count++;
    }
    return API_REPLY;
}

ROUTE_ADAPTER(update_metadata)
ROUTE_ADAPTER(leader_and_isr)
ROUTE_ADAPTER(stop_replica)
ROUTE_ADAPTER(replica_log_info)

struct broker_registration_request actor_registration(const struct actor *actor)
{
    return (struct broker_registration_request){
        .controller_epoch = actor->controller_epoch,
        .broker = {.broker_id = actor->script.broker_id,
                   .incarnation_id = actor->incarnation_id,
                   .disk_id = actor->script.disk_id,
                   .client_endpoint = endpoint_of(&actor->address),
                   .internal_endpoint = endpoint_of(&actor->address),
                   .session_timeout_ms = actor->script.session_timeout_ms},
        .clean_broker_epoch = actor->script.clean_broker_epoch,
        .metadata_version = actor->metadata_version,
        .offsets_topic = {1, 3, .segment_bytes = 1 << 20, .min_isr = -1},
        .transactions_topic = {2, 3, .segment_bytes = 1 << 20, .min_isr = 3},
    };
}

static void on_registration(void *context, const void *answer)
{
    struct actor *actor = context;
    const struct broker_registration_response *response = answer;
    actor->has_session = response != NULL && response->error_code == KAFKA_NONE;
    if (actor->has_session) {
        actor->controller_epoch = response->controller_epoch;
        actor->broker_epoch = response->broker_epoch;
    }
    timer_start(&actor->next_call, OFFER_PAUSE_MS);
}

static void on_heartbeat(void *context, const void *answer)
{
    struct actor *actor = context;
    const struct broker_heartbeat_response *response = answer;
    actor->has_session = response != NULL && response->error_code == KAFKA_NONE;
    actor->may_shut_down = actor->has_session && response->may_shut_down;
    timer_start(&actor->next_call, actor->has_session ? actor->script.session_timeout_ms / 10 : 0);
}

static void call_controller(void *context)
{
    struct actor *actor = context;
    call_init(&actor->call, actor->has_session ? on_heartbeat : on_registration, actor);
    if (!actor->has_session) {
        const struct broker_registration_request request = actor_registration(actor);
        link_call(actor->link, &actor->call, &broker_registration_api, &request, CALL_TIMEOUT_MS);
        return;
    }
    const struct broker_heartbeat_request request = {.controller_epoch = actor->controller_epoch,
                                                     .broker_id = actor->script.broker_id,
                                                     .broker_epoch = actor->broker_epoch,
                                                     .metadata_version = actor->metadata_version,
                                                     .damaged = actor->script.damaged,
                                                     .disk_busy_ms = actor->script.disk_busy_ms,
                                                     .wants_shutdown =
                                                         actor->script.wants_shutdown};
    link_call(actor->link, &actor->call, &broker_heartbeat_api, &request, CALL_TIMEOUT_MS);
}

static void on_exit_of(void *context)
{
    struct actor *actor = context;
    server_close(&actor->server);
    link_close(&actor->link);
    timer_stop(&actor->next_call);
    image_deinit(&actor->image);
    map_deinit(&actor->roles);
    arena_deinit(&actor->arena);
}

void actor_start(struct actor *actor, struct keyring *keyring, struct address controller)
{
    struct loop *loop = sim_node_loop(actor->node);
    *actor = (struct actor){.node = actor->node,
                            .script = actor->script,
                            .address = sim_address(actor->node, PORT),
                            .incarnation_id = loop_random_uuid(loop),
                            .metadata_version = -1};
    const struct server_options options = {.address = actor->address,
                                           .keyring = keyring,
                                           .request_max_bytes = 32 * MIB,
                                           .queued_max_bytes = 64 * MIB};
    struct error err;
    actor->server = server_open(loop, &options, &err);
    ASSERT(actor->server != NULL);
    server_add_route(actor->server, ROUTE(update_metadata, 0), actor);
    server_add_route(actor->server, ROUTE(leader_and_isr, 0), actor);
    server_add_route(actor->server, ROUTE(stop_replica, 0), actor);
    server_add_route(actor->server, ROUTE(replica_log_info, 0), actor);

    actor->link =
        link_open(loop, &(struct link_options){.address = controller, .keyring = keyring});
    timer_init(&actor->next_call, loop, call_controller, actor);
    timer_start(&actor->next_call, 0);
    sim_on_exit(actor->node, on_exit_of, actor);
}

const struct partition_record *actor_role(const struct actor *actor, struct key partition)
{
    return map_get(&actor->roles, KEY_BYTES(partition));
}

const char *actor_view(struct actor *actor, struct key partition)
{
    const struct partition_record *role = actor_role(actor, partition);
    if (role == NULL) {
        return "no role";
    }
    const struct bytes isr = brokers_format(role->isr, &actor->arena);
    return (const char *)arena_format(&actor->arena, "leader %d, isr %.*s", role->leader,
                                      BYTES_ARG(isr))
        .data;
}

void *message_kept(struct arena *arena, const struct message_type *type, const void *message)
{
    const struct stored_type stored = {.message = type};
    struct buffer encoded = {0};
    stored_encode(&stored, message, &encoded);
    void *copy = message_new(type, arena);
    struct error err;
    const bool is_decoded =
        stored_decode(&stored, arena_copy(arena, buffer_bytes(&encoded)), arena, copy, &err);
    ASSERT(is_decoded);
    buffer_deinit(&encoded);
    return copy;
}
