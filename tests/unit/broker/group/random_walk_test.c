/* Clients that act at random, slow and failing stores, and failovers. The round is the seed. */
#include "tests/unit/broker/group/party.h"

#define STEP_COUNT 3000

struct walk {
    struct party *party;
    uint64_t random;
    int64_t storing_revision; /* 0 if no store is under way. */
    struct membership_value storing;
    struct membership_value stored;
    size_t assignment_count;
};

static size_t below(struct walk *walk, size_t bound)
{
    walk->random = walk->random * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(walk->random >> 33) % bound;
}

static void begin_store(struct walk *walk)
{
    struct party *party = walk->party;
    struct membership_value borrowed;
    walk->storing_revision = membership_snapshot(&party->membership, &party->arena, &borrowed);
    struct buffer bytes = {0};
    struct error err;
    stored_encode(&membership_value_stored, &borrowed, &bytes);
    ck_assert(stored_decode(&membership_value_stored,
                            arena_copy(&party->arena, buffer_bytes(&bytes)), &party->arena,
                            &walk->storing, &err));
    buffer_deinit(&bytes);
}

static void end_store(struct walk *walk, enum kafka_error error)
{
    if (walk->storing_revision != 0) {
        if (error == KAFKA_NONE) {
            walk->stored = walk->storing;
        }
        membership_stored(&walk->party->membership, walk->storing_revision, error,
                          walk->party->now);
        walk->storing_revision = 0;
    }
}

/* Whoever has just been given an assignment would be given the same by the next coordinator. */
static void check_assignment_is_stored(struct walk *walk, const struct sync_call *sync)
{
    ck_assert_int_eq(sync->in->generation_id, walk->stored.generation);
    walk->assignment_count++;
    EACH (member, walk->stored.members) {
        if (bytes_equal(member->member_id, sync->in->member_id)) {
            ck_assert_bytes_eq(sync->out->assignment, member->assignment);
            return;
        }
    }
    ck_abort_msg("%.*s is not stored", BYTES_ARG(sync->in->member_id));
}

/* What the driver does after each step. */
static void settle(struct walk *walk)
{
    struct party *party = walk->party;
    for (size_t i = 0; i < PARTY_SIZE; i++) {
        const struct sync_call *sync = party->clients[i].sync;
        if (sync != NULL && list_is_linked(&sync->call.node) &&
            answer_of(&sync->call) == KAFKA_NONE) {
            check_assignment_is_stored(walk, sync);
        }
    }
    LIST_EACH (call, &party->membership.answered, struct group_call, node) {
        list_remove(&call->node);
    }
    if (party->membership.wants_store && walk->storing_revision == 0) {
        begin_store(walk);
    }
}

static void act(struct walk *walk, struct client *client)
{
    static const char *const protocols[] = {"range", "sticky,range", "range,sticky", "sticky"};
    const size_t roll = below(walk, 100);
    enum kafka_error answer = KAFKA_NONE;
    if (roll < 40) {
        answer = client_join(client);
    } else if (roll < 75) {
        answer = client_sync(client);
    } else if (roll < 90) {
        answer = client_heartbeat(client);
    } else if (roll < 93) {
        answer = client_leave(client);
    } else if (roll < 95) {
        client_restart(client);
    } else if (roll < 97) {
        client->protocols = protocols[below(walk, COUNT_OF(protocols))];
    } else if (client->join != NULL) {
        list_remove(&client->join->call.node);
    }
    if (answer == KAFKA_UNKNOWN_MEMBER_ID || answer == KAFKA_FENCED_INSTANCE_ID) {
        client_restart(client);
    }
}

static void step(struct walk *walk)
{
    const size_t roll = below(walk, 100);
    if (roll < 75) {
        act(walk, &walk->party->clients[below(walk, PARTY_SIZE)]);
    } else if (roll < 90) {
        end_store(walk, roll < 88 ? KAFKA_NONE : KAFKA_COORDINATOR_NOT_AVAILABLE);
    } else if (roll < 99) {
        party_wait(walk->party, (int64_t)below(walk, SESSION_MS / 2));
    } else {
        /* The next leader may or may not have a record that was on its way. */
        if (walk->storing_revision != 0 && below(walk, 2) == 0) {
            walk->stored = walk->storing;
        }
        walk->storing_revision = 0;
        party_fail_over(walk->party, &walk->stored);
    }
    settle(walk);
}

START_TEST(assignments_are_stored_first_and_a_deserted_group_empties)
{
    struct walk walk = {.party = party_open(), .random = (uint64_t)_i};
    struct party *party = walk.party;
    party->membership.limits.max_size = 3 + below(&walk, 3);
    party->clients[0].instance_id = "host-a";
    party->clients[1].instance_id = "host-b";
    party->clients[1].is_modern = party->clients[2].is_modern = true;

    for (int i = 0; i < STEP_COUNT; i++) {
        step(&walk);
    }
    ck_assert_uint_gt(walk.assignment_count, 0);

    for (int i = 0; i < 5; i++) {
        end_store(&walk, KAFKA_NONE);
        settle(&walk);
        party_wait(party, REBALANCE_MS);
        settle(&walk);
    }
    ck_assert_group(party, GROUP_EMPTY, 0);
    ck_assert_uint_eq(party->membership.roster.weight, 0);
    ck_assert_uint_eq(walk.stored.members.count, 0);
    ck_assert_int_eq(membership_deadline(&party->membership).us, NEVER.us);
    party_close(&party);
}
END_TEST

LOOP_SUITE(group_random_walk, 40, assignments_are_stored_first_and_a_deserted_group_empties)
