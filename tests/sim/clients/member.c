#include "tests/sim/clients/member.h"

#include "protocol/messages/heartbeat.h"
#include "protocol/messages/join_group.h"
#include "protocol/messages/leave_group.h"
#include "protocol/messages/sync_group.h"
#include "tests/sim/clients/liaison.h"

enum {
    REBALANCE_TIMEOUT_MS = 3000,
    TIMEOUT_MS = 1000,
    LEAVE_PERCENT = 1,
};

#define PROTOCOL_TYPE BYTES("drill")
#define PROTOCOL_NAME BYTES("echo")

enum step {
    STEP_JOIN,
    STEP_SYNC,
    STEP_HEARTBEAT,
};

struct member {
    struct liaison liaison;
    struct bytes instance_id;
    enum step step;
    struct string id;
    int32_t generation;
    bool is_finishing;
    bool is_settled;

    struct arena arena; /* Holds the assignments, which only a leader has. */
    struct sync_group_request_assignment_array assignments;
};

/* A static member keeps its assignment under a new member id, so it is known by its instance. */
static struct bytes assignment_for(struct arena *arena, struct bytes member_id,
                                   struct bytes instance_id, int32_t generation)
{
    const struct bytes name = bytes_is_null(instance_id) ? member_id : instance_id;
    return arena_format(arena, "%.*s in %d", BYTES_ARG(name), generation);
}

/* Reacts as a consumer does. */
static void on_error(struct member *member, enum kafka_error error)
{
    struct liaison *liaison = &member->liaison;
    member->is_settled = false;
    if (liaison_absorb(liaison, error) || error == KAFKA_NETWORK_EXCEPTION) {
        member->step = member->step == STEP_HEARTBEAT ? STEP_HEARTBEAT : STEP_JOIN;
        return;
    }
    member->step = STEP_JOIN;

    /* A join of its own that a cut held back can fence a static member. */
    if (error == KAFKA_UNKNOWN_MEMBER_ID || error == KAFKA_FENCED_INSTANCE_ID) {
        string_deinit(&member->id);
    } else if (error != KAFKA_REBALANCE_IN_PROGRESS && error != KAFKA_ILLEGAL_GENERATION &&
               error != KAFKA_MEMBER_ID_REQUIRED) {
        sim_fail(liaison->site->sim, "a member of %s was answered with %s", liaison->key.data,
                 kafka_error_name(error));
    }
}

#define ERROR_OF(response) ((response) != NULL ? (response)->error_code : KAFKA_NETWORK_EXCEPTION)

static void on_joined(void *context, const void *response)
{
    struct member *member = context;
    const struct join_group_response *out = response;
    const enum kafka_error error = ERROR_OF(out);
    if (error == KAFKA_NONE || error == KAFKA_MEMBER_ID_REQUIRED) {
        string_set(&member->id, out->member_id);
    }
    if (error != KAFKA_NONE) {
        on_error(member, error);
        return;
    }
    member->step = STEP_SYNC;
    member->generation = out->generation_id;
    arena_deinit(&member->arena);
    member->assignments = (struct sync_group_request_assignment_array){0};
    EACH (other, out->members) {
        *sync_group_request_assignment_array_push(&member->assignments, &member->arena) =
            (struct sync_group_request_assignment){
                .member_id = arena_copy(&member->arena, other->member_id),
                .assignment = assignment_for(&member->arena, other->member_id,
                                             other->group_instance_id, out->generation_id),
            };
    }
}

static void on_synced(void *context, const void *response)
{
    struct member *member = context;
    struct site *site = member->liaison.site;
    const struct sync_group_response *out = response;
    if (ERROR_OF(out) != KAFKA_NONE) {
        on_error(member, ERROR_OF(out));
        return;
    }
    const struct bytes due = assignment_for(&member->arena, string_bytes(member->id),
                                            member->instance_id, member->generation);
    if (!bytes_equal(out->assignment, due)) {
        sim_fail(site->sim, "the assignment \"%.*s\" came in place of \"%.*s\"",
                 BYTES_ARG(out->assignment), BYTES_ARG(due));
    }
    site->counts.generations_joined++;
    member->step = STEP_HEARTBEAT;
}

static void on_heartbeat(void *context, const void *response)
{
    struct member *member = context;
    const struct heartbeat_response *out = response;
    member->is_settled = member->is_finishing;
    if (ERROR_OF(out) != KAFKA_NONE) {
        on_error(member, ERROR_OF(out));
    }
}

static void on_left(void *context, const void *response)
{
    (void)response;
    on_error(context, KAFKA_UNKNOWN_MEMBER_ID);
}

static void call(struct member *member, const struct api *api, const void *request,
                 void (*done)(void *context, const void *response))
{
    const int64_t wait_ms = member->step == STEP_HEARTBEAT ? 0 : REBALANCE_TIMEOUT_MS;
    liaison_send(&member->liaison, (struct exchange){.api = api,
                                                     .version = api->max_version,
                                                     .request = request,
                                                     .timeout_ms = wait_ms + TIMEOUT_MS,
                                                     .done = done});
}

static void act(void *context)
{
    struct member *member = context;
    const struct bytes group_id = string_bytes(member->liaison.key);
    const struct bytes id = string_bytes(member->id);
    if (member->step == STEP_JOIN) {
        struct join_group_request_protocol protocol = {.name = PROTOCOL_NAME};
        const struct join_group_request request = {.group_id = group_id,
                                                   .session_timeout_ms = MEMBER_SESSION_MS,
                                                   .rebalance_timeout_ms = REBALANCE_TIMEOUT_MS,
                                                   .member_id = id,
                                                   .group_instance_id = member->instance_id,
                                                   .protocol_type = PROTOCOL_TYPE,
                                                   .protocols = {.items = &protocol, .count = 1}};
        call(member, &join_group_api, &request, on_joined);
    } else if (member->step == STEP_SYNC) {
        const struct sync_group_request request = {.group_id = group_id,
                                                   .generation_id = member->generation,
                                                   .member_id = id,
                                                   .group_instance_id = member->instance_id,
                                                   .protocol_type = PROTOCOL_TYPE,
                                                   .protocol_name = PROTOCOL_NAME,
                                                   .assignments = member->assignments};
        call(member, &sync_group_api, &request, on_synced);
    } else if (!member->is_finishing && site_chance(member->liaison.site, LEAVE_PERCENT)) {
        struct leave_group_request_member leaver = {.member_id = id,
                                                    .group_instance_id = member->instance_id};
        const struct leave_group_request request = {.group_id = group_id,
                                                    .members = {.items = &leaver, .count = 1}};
        call(member, &leave_group_api, &request, on_left);
    } else {
        const struct heartbeat_request request = {.group_id = group_id,
                                                  .generation_id = member->generation,
                                                  .member_id = id,
                                                  .group_instance_id = member->instance_id};
        call(member, &heartbeat_api, &request, on_heartbeat);
    }
}

struct member *member_open(struct site *site, const char *group_id, const char *instance_id)
{
    struct member *member = NEW(struct member);
    member->instance_id = bytes_of(instance_id);
    liaison_init(&member->liaison, site, bytes_of(group_id), act, member);
    return member;
}

void member_close(struct member **member)
{
    struct member *closing = *member;
    *member = NULL;
    liaison_deinit(&closing->liaison);
    string_deinit(&closing->id);
    arena_deinit(&closing->arena);
    memory_free(closing);
}

void member_finish(struct member *member)
{
    member->is_finishing = true;
}

int32_t member_settled_generation(const struct member *member)
{
    return member->is_settled ? member->generation : -1;
}
