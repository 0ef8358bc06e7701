/*
 * The coordinator's own part in a classic rebalance: every member joins at the same moment, with no
 * heartbeat to wait for, and then syncs.
 */
#include "bench/groups/trial.h"
#include "protocol/messages/join_group.h"
#include "protocol/messages/sync_group.h"
#include "tests/client/clock.h"

#define JOIN ((struct dialect){&join_group_api, 3})
#define SYNC ((struct dialect){&sync_group_api, 2})

enum {
    TIMEOUT_MS = 10000,
    PAYLOAD_BYTES = 64,
};

struct member {
    struct connection connection;
    struct string id;
};

struct party {
    const struct trial *trial;
    struct member members[TRIAL_MEMBERS];
    int64_t round;
};

static bool send_join(const struct party *party, struct member *member, struct error *err)
{
    /* New metadata makes any member's join start a rebalance. */
    uint8_t metadata[PAYLOAD_BYTES] = {0};
    store_int64(metadata, party->round);
    struct join_group_request_protocol protocol = {BYTES("bench"), {metadata, sizeof metadata}};
    const struct join_group_request request = {.group_id = bytes_of(party->trial->group),
                                               .session_timeout_ms = TIMEOUT_MS,
                                               .rebalance_timeout_ms = TIMEOUT_MS,
                                               .member_id = string_bytes(member->id),
                                               .protocol_type = BYTES("bench"),
                                               .protocols = {.items = &protocol, .count = 1}};
    return connection_send(&member->connection, JOIN, &request, err);
}

static bool go_on_to_sync(const struct party *party, struct member *member, struct arena *arena,
                          struct error *err)
{
    static const uint8_t assignment[PAYLOAD_BYTES];
    struct join_group_response joined;
    if (!connection_await(&member->connection, JOIN, arena, &joined, err) ||
        !trial_accepts(joined.error_code, "JoinGroup", err)) {
        return false;
    }
    string_set(&member->id, joined.member_id);
    struct sync_group_request request = {.group_id = bytes_of(party->trial->group),
                                         .generation_id = joined.generation_id,
                                         .member_id = joined.member_id};
    EACH (other, joined.members) {
        *sync_group_request_assignment_array_push(&request.assignments, arena) =
            (struct sync_group_request_assignment){other->member_id,
                                                   {assignment, sizeof assignment}};
    }
    return connection_send(&member->connection, SYNC, &request, err);
}

static bool rebalance(struct party *party, struct error *err)
{
    struct arena arena = {0};
    bool ok = true;
    party->round++;
    for (size_t i = 0; ok && i < TRIAL_MEMBERS; i++) {
        ok = send_join(party, &party->members[i], err);
    }
    for (size_t i = 0; ok && i < TRIAL_MEMBERS; i++) {
        ok = go_on_to_sync(party, &party->members[i], &arena, err);
    }
    for (size_t i = 0; ok && i < TRIAL_MEMBERS; i++) {
        struct sync_group_response synced;
        ok = connection_await(&party->members[i].connection, SYNC, &arena, &synced, err) &&
             trial_accepts(synced.error_code, "SyncGroup", err) &&
             (synced.assignment.size == PAYLOAD_BYTES || error_set(err, "an assignment is lost"));
    }
    arena_deinit(&arena);
    return ok;
}

bool trial_rejoin(const struct trial *trial, struct error *err)
{
    struct party party = {.trial = trial};
    bool ok = true;
    for (size_t i = 0; ok && i < TRIAL_MEMBERS; i++) {
        ok = trial_connect(trial, trial->group, &party.members[i].connection, err);
    }
    ok = ok && rebalance(&party, err); /* The first has the initial delay. */

    const struct instant began = clock_now();
    while (ok && instant_ms_between(began, clock_now()) < trial->span_ms) {
        ok = rebalance(&party, err);
    }
    if (ok) {
        trial_report("rejoin",
                     (double)(clock_now().us - began.us) / 1e3 / (double)(party.round - 1));
    }
    for (size_t i = 0; i < TRIAL_MEMBERS; i++) {
        connection_deinit(&party.members[i].connection);
        string_deinit(&party.members[i].id);
    }
    return ok;
}
