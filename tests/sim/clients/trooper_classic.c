/* A member with the classic protocol, eager or cooperative, which may have to lead. */
#include "protocol/messages/consumer_protocol.h"
#include "protocol/messages/heartbeat.h"
#include "protocol/messages/join_group.h"
#include "protocol/messages/leave_group.h"
#include "tests/sim/clients/member.h"
#include "tests/sim/clients/trooper.h"

#define PROTOCOL_TYPE BYTES("consumer")
#define PROTOCOL_NAME BYTES("round")

static struct bytes encode(const struct stored_type *type, const void *message, struct arena *arena)
{
    struct buffer buffer = {0};
    stored_encode(type, message, &buffer);
    const struct bytes encoded = arena_copy(arena, buffer_bytes(&buffer));
    buffer_deinit(&buffer);
    return encoded;
}

static void decode(struct trooper *trooper, const struct stored_type *type, struct bytes bytes,
                   void *message)
{
    struct error err;
    if (!stored_decode(type, bytes, &trooper->life.arena, message, &err)) {
        sim_fail(trooper->troop->site->sim, "a classic member was sent nonsense: %s", err.message);
    }
}

static struct named_partitions_array name_bits(struct trooper *trooper, uint32_t bits)
{
    struct named_partitions_array topics = {0};
    struct arena *arena = &trooper->life.arena;
    *named_partitions_array_push(&topics, arena) = (struct named_partitions){
        string_bytes(trooper->troop->ledger->name), partition_list(bits, arena)};
    return topics;
}

static uint32_t bits_named(struct named_partitions_array topics)
{
    return topics.count > 0 ? partition_bits(topics.items[0].partitions) : 0;
}

/* Round the members, holding back what another still owns. That one joins again once it has not. */
static void assign(struct trooper *trooper, struct join_group_response_member_array members)
{
    struct life *life = &trooper->life;
    uint32_t *claims = arena_alloc(&life->arena, members.count, sizeof *claims);
    for (size_t i = 0; i < members.count; i++) {
        struct classic_subscription subscription;
        decode(trooper, &classic_subscription_stored, members.items[i].metadata, &subscription);
        claims[i] = bits_named(subscription.owned_partitions);
    }
    for (size_t i = 0; i < members.count; i++) {
        uint32_t share = 0;
        for (size_t p = i; p < (size_t)trooper->troop->ledger->partition_count;
             p += members.count) {
            share |= 1U << p;
        }
        for (size_t other = 0; other < members.count; other++) {
            share &= other != i ? ~claims[other] : UINT32_MAX;
        }
        const struct classic_assignment assignment = {.assigned_partitions =
                                                          name_bits(trooper, share)};
        *sync_group_request_assignment_array_push(&life->assignments, &life->arena) =
            (struct sync_group_request_assignment){
                arena_copy(&life->arena, members.items[i].member_id),
                encode(&classic_assignment_stored, &assignment, &life->arena)};
    }
}

/* Whether `error`, which is NULL for no answer, is none. Otherwise it reacts as a consumer does. */
static bool succeeded(struct trooper *trooper, const enum kafka_error *error)
{
    struct life *life = &trooper->life;
    if (trooper_lost_coordinator(trooper, error) || error == NULL) {
        life->step = life->step == CLASSIC_SYNC ? CLASSIC_JOIN : life->step;
        return false;
    }
    if (*error == KAFKA_NONE) {
        return true;
    }
    life->step = CLASSIC_JOIN;
    if (*error == KAFKA_UNKNOWN_MEMBER_ID || *error == KAFKA_FENCED_INSTANCE_ID) {
        trooper_restart(trooper);
    } else if (*error == KAFKA_ILLEGAL_GENERATION) {
        trooper_own(trooper, 0);
    } else if (*error != KAFKA_REBALANCE_IN_PROGRESS && *error != KAFKA_MEMBER_ID_REQUIRED) {
        trooper_object(trooper, "classic request", *error);
    }
    return false;
}

static void on_joined(void *context, const void *response)
{
    struct trooper *trooper = context;
    struct life *life = &trooper->life;
    const struct join_group_response *out = response;
    if (out == NULL) {
        trooper_restart(trooper); /* It may arrive late, and say that the member owns nothing. */
        return;
    }
    if (out->error_code == KAFKA_NONE || out->error_code == KAFKA_MEMBER_ID_REQUIRED) {
        string_set(&life->id, out->member_id);
    }
    if (succeeded(trooper, &out->error_code)) {
        life->step = CLASSIC_SYNC;
        life->epoch = out->generation_id;
        assign(trooper, out->members);
    }
}

static void on_synced(void *context, const void *response)
{
    struct trooper *trooper = context;
    const struct sync_group_response *out = response;
    if (!succeeded(trooper, out != NULL ? &out->error_code : NULL) || out == NULL) {
        return;
    }
    struct classic_assignment assignment = {0};
    if (out->assignment.size > 0) {
        decode(trooper, &classic_assignment_stored, out->assignment, &assignment);
    }
    const uint32_t given = bits_named(assignment.assigned_partitions);
    trooper->life.step = (trooper->life.owned & ~given) != 0 ? CLASSIC_JOIN : CLASSIC_HEARTBEAT;
    trooper->troop->site->counts.generations_joined++;
    trooper_own(trooper, given);
}

static void on_heartbeat(void *trooper, const void *response)
{
    const struct heartbeat_response *out = response;
    (void)succeeded(trooper, out != NULL ? &out->error_code : NULL);
}

static void on_left(void *trooper, const void *response)
{
    (void)response;
    trooper_restart(trooper);
}

static void call(struct trooper *trooper, const struct api *api, const void *request,
                 void (*done)(void *context, const void *response))
{
    const int64_t wait_ms = trooper->life.step == CLASSIC_JOIN ? TROOP_REBALANCE_MS : 0;
    liaison_send(&trooper->liaison, (struct exchange){.api = api,
                                                      .version = api->max_version,
                                                      .request = request,
                                                      .timeout_ms = wait_ms + TROOP_TIMEOUT_MS,
                                                      .done = done});
}

static void join(struct trooper *trooper)
{
    struct life *life = &trooper->life;
    arena_deinit(&life->arena);
    life->assignments = (struct sync_group_request_assignment_array){0};
    if (life->manner == MANNER_EAGER) {
        trooper_own(trooper, 0);
    }
    struct bytes topic = string_bytes(trooper->troop->ledger->name);
    const struct classic_subscription subscription = {
        .topics = {.items = &topic, .count = 1},
        .owned_partitions = name_bits(trooper, life->owned),
    };
    struct join_group_request_protocol protocol = {
        PROTOCOL_NAME, encode(&classic_subscription_stored, &subscription, &life->arena)};
    const struct join_group_request request = {.group_id = string_bytes(trooper->liaison.key),
                                               .session_timeout_ms = MEMBER_SESSION_MS,
                                               .rebalance_timeout_ms = TROOP_REBALANCE_MS,
                                               .member_id = string_bytes(life->id),
                                               .group_instance_id = trooper->instance_id,
                                               .protocol_type = PROTOCOL_TYPE,
                                               .protocols = {.items = &protocol, .count = 1}};
    call(trooper, &join_group_api, &request, on_joined);
}

void trooper_act_classic(struct trooper *trooper, bool leaves)
{
    const struct life *life = &trooper->life;
    const struct bytes group_id = string_bytes(trooper->liaison.key);
    const struct bytes id = string_bytes(life->id);
    if (life->step == CLASSIC_JOIN) {
        join(trooper);
    } else if (life->step == CLASSIC_SYNC) {
        const struct sync_group_request request = {
            group_id,      life->epoch,      id, trooper->instance_id, PROTOCOL_TYPE,
            PROTOCOL_NAME, life->assignments};
        call(trooper, &sync_group_api, &request, on_synced);
    } else if (leaves) {
        trooper_own(trooper, 0);
        struct leave_group_request_member leaver = {.member_id = id,
                                                    .group_instance_id = trooper->instance_id};
        const struct leave_group_request request = {.group_id = group_id,
                                                    .members = {.items = &leaver, .count = 1}};
        call(trooper, &leave_group_api, &request, on_left);
    } else {
        const struct heartbeat_request request = {group_id, life->epoch, id, trooper->instance_id};
        call(trooper, &heartbeat_api, &request, on_heartbeat);
    }
}
