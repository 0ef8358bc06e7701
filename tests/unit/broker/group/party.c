#include "tests/unit/broker/group/party.h"

#include "common/endian.h"

struct party *party_open(void)
{
    static const char *const names[PARTY_SIZE] = {"a", "b", "c", "d"};
    struct party *party = NEW(struct party);
    party->budget.limit = SIZE_MAX;
    membership_init(&party->membership,
                    (struct group_limits){GATHER_MS, PARTY_SIZE, MIB, MIB, &party->budget});
    for (size_t i = 0; i < PARTY_SIZE; i++) {
        party->clients[i] = (struct client){
            .party = party,
            .name = names[i],
            .protocols = "range",
            .subscription = "orders",
            .protocol_type = "consumer",
        };
    }
    return party;
}

static void end_membership(struct party *party)
{
    membership_dismiss_calls(&party->membership, KAFKA_NOT_COORDINATOR);
    LIST_EACH (call, &party->membership.answered, struct group_call, node) {
        list_remove(&call->node);
    }
    membership_deinit(&party->membership);
}

void party_close(struct party **party)
{
    end_membership(*party);
    arena_deinit(&(*party)->arena);
    memory_free(*party);
    *party = NULL;
}

void party_wait(struct party *party, int64_t span_ms)
{
    const struct instant end = instant_after(party->now, span_ms);
    while (!instant_before(end, membership_deadline(&party->membership))) {
        party->now.us = MAX(party->now.us, membership_deadline(&party->membership).us);
        membership_expire(&party->membership, party->now);
    }
    party->now = end;
}

void party_store(struct party *party, enum kafka_error error)
{
    struct membership_value value;
    const int64_t revision = membership_snapshot(&party->membership, &party->arena, &value);
    membership_stored(&party->membership, revision, error, party->now);
}

void party_settle(struct party *party, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (client_join(&party->clients[i]) == KAFKA_MEMBER_ID_REQUIRED) {
            client_join(&party->clients[i]);
        }
    }
    party_wait(party, count > 1 ? 2 * GATHER_MS : GATHER_MS);
    for (size_t i = 0; i < count; i++) {
        client_sync(&party->clients[i]);
    }
    party_store(party, KAFKA_NONE);
    ck_assert_group(party, GROUP_STABLE, count);
}

struct party *party_open_stable(size_t count)
{
    struct party *party = party_open();
    party_settle(party, count);
    return party;
}

void party_fail_over(struct party *party, const struct membership_value *value)
{
    struct buffer stored = {0};
    stored_encode(&membership_value_stored, value, &stored);
    const struct group_limits limits = party->membership.limits;
    end_membership(party);

    struct membership_value read;
    struct error err;
    ck_assert(
        stored_decode(&membership_value_stored, buffer_bytes(&stored), &party->arena, &read, &err));
    membership_init(&party->membership, limits);
    ck_assert_msg(membership_restore(&party->membership, &read, party->now, &err), "%s",
                  err.message);
    buffer_deinit(&stored);
}

enum kafka_error answer_of(const struct group_call *call)
{
    return call->is_answered ? *call->error : UNANSWERED;
}

struct member_claim client_claim(const struct client *client)
{
    const struct join_call *join = client->join;
    return (struct member_claim){
        .member_id = join != NULL ? join->out->member_id : BYTES(""),
        .instance_id = bytes_of(client->instance_id),
        .generation = join != NULL ? join->out->generation_id : -1,
    };
}

enum kafka_error client_join(struct client *client)
{
    struct party *party = client->party;
    const struct member_claim claim = client_claim(client);
    struct join_group_request *in = message_new(join_group_api.request, &party->arena);
    in->session_timeout_ms = SESSION_MS;
    in->member_id = claim.member_id;
    in->group_instance_id = claim.instance_id;
    in->protocol_type = bytes_of(client->protocol_type);
    for (struct bytes rest = bytes_of(client->protocols); !bytes_is_null(rest);) {
        *join_group_request_protocol_array_push(&in->protocols, &party->arena) =
            (struct join_group_request_protocol){bytes_split(&rest, ','),
                                                 bytes_of(client->subscription)};
    }

    /* Until it is answered, the client goes on with what it had. */
    struct join_group_response *out = message_new(join_group_api.response, &party->arena);
    out->member_id = claim.member_id;
    out->generation_id = claim.generation;

    client->join = ARENA_NEW(&party->arena, struct join_call);
    *client->join = (struct join_call){
        .call = {.arena = &party->arena, .error = &out->error_code},
        .in = in,
        .out = out,
        .client_id = bytes_of(client->name),
        .client_host = BYTES("/127.0.0.1"),
        .rebalance_timeout_ms = REBALANCE_MS,
        .accepts_invitation = client->is_modern,
        .can_skip_assignment = client->is_modern,
    };
    store_int64(client->join->nonce.data, ++party->join_count);
    membership_join(&party->membership, client->join, party->now);
    return answer_of(&client->join->call);
}

enum kafka_error client_sync(struct client *client)
{
    struct party *party = client->party;
    const struct member_claim claim = client_claim(client);
    struct sync_group_request *in = message_new(sync_group_api.request, &party->arena);
    in->generation_id = claim.generation;
    in->member_id = claim.member_id;
    in->group_instance_id = claim.instance_id;
    if (client->join != NULL) {
        in->protocol_type = bytes_of(client->protocol_type);
        in->protocol_name = client->join->out->protocol_name;
        EACH (member, client->join->out->members) {
            *sync_group_request_assignment_array_push(&in->assignments, &party->arena) =
                (struct sync_group_request_assignment){member->member_id, member->member_id};
        }
    }

    struct sync_group_response *out = message_new(sync_group_api.response, &party->arena);
    client->sync = ARENA_NEW(&party->arena, struct sync_call);
    *client->sync =
        (struct sync_call){{.arena = &party->arena, .error = &out->error_code}, in, out};
    membership_sync(&party->membership, client->sync, party->now);
    return answer_of(&client->sync->call);
}

enum kafka_error client_heartbeat(const struct client *client)
{
    const struct member_claim claim = client_claim(client);
    return membership_heartbeat(&client->party->membership, &claim, client->party->now);
}

enum kafka_error client_commit(const struct client *client)
{
    const struct member_claim claim = client_claim(client);
    return membership_permit_commit(&client->party->membership, &claim, client->party->now);
}

enum kafka_error client_leave(const struct client *client)
{
    const struct member_claim claim = client_claim(client);
    return membership_leave(&client->party->membership, claim.member_id, claim.instance_id,
                            client->party->now);
}

struct client client_restart(struct client *client)
{
    const struct client old = *client;
    client->join = NULL;
    client->sync = NULL;
    return old;
}
