/* Every event in every state, for a group of "a", which leads, and "b". */
#include "tests/unit/broker/group/party.h"

static struct party *open_in(enum group_state state)
{
    struct party *party = party_open_stable(2);
    struct client *a = &party->clients[0];
    struct client *b = &party->clients[1];
    switch (state) {
    case GROUP_EMPTY:
        client_leave(a);
        client_leave(b);
        break;
    case GROUP_PREPARING:
        client_join(a);
        break;
    case GROUP_COMPLETING:
        client_join(a);
        client_join(b);
        break;
    case GROUP_STABLE:
        break;
    }
    ck_assert_int_eq(party->membership.state, state);
    return party;
}

static enum kafka_error stranger_joins(struct party *party)
{
    return client_join(&party->clients[2]);
}

static enum kafka_error stranger_is_invited(struct party *party)
{
    party->clients[2].is_modern = true;
    return client_join(&party->clients[2]);
}

static enum kafka_error leader_rejoins(struct party *party)
{
    return client_join(&party->clients[0]);
}

static enum kafka_error follower_rejoins(struct party *party)
{
    return client_join(&party->clients[1]);
}

static enum kafka_error follower_resubscribes(struct party *party)
{
    party->clients[1].subscription = "refunds";
    return client_join(&party->clients[1]);
}

static enum kafka_error leader_syncs(struct party *party)
{
    return client_sync(&party->clients[0]);
}

static enum kafka_error follower_syncs(struct party *party)
{
    return client_sync(&party->clients[1]);
}

static enum kafka_error follower_beats(struct party *party)
{
    return client_heartbeat(&party->clients[1]);
}

static enum kafka_error follower_commits(struct party *party)
{
    return client_commit(&party->clients[1]);
}

static enum kafka_error stale_follower_commits(struct party *party)
{
    party->clients[1].join->out->generation_id--;
    return client_commit(&party->clients[1]);
}

static enum kafka_error outsider_commits(struct party *party)
{
    return client_commit(&party->clients[2]);
}

static enum kafka_error follower_leaves(struct party *party)
{
    return client_leave(&party->clients[1]);
}

/* Gives what the follower hears afterwards. */
static enum kafka_error sessions_end(struct party *party)
{
    party_wait(party, SESSION_MS);
    return client_heartbeat(&party->clients[1]);
}

static enum kafka_error old_store_ends(struct party *party)
{
    membership_stored(&party->membership, party->membership.revision - 1, KAFKA_NONE, party->now);
    return KAFKA_NONE;
}

#define OK KAFKA_NONE
#define WAITS UNANSWERED
#define UNKNOWN KAFKA_UNKNOWN_MEMBER_ID
#define INVITED KAFKA_MEMBER_ID_REQUIRED
#define REJOIN KAFKA_REBALANCE_IN_PROGRESS
#define STALE KAFKA_ILLEGAL_GENERATION
#define E GROUP_EMPTY
#define P GROUP_PREPARING
#define C GROUP_COMPLETING
#define S GROUP_STABLE

static const struct {
    enum kafka_error (*event)(struct party *party);
    struct {
        enum kafka_error answer;
        enum group_state next;
    } from[GROUP_STABLE + 1];
} table[] = {
    /* From EMPTY; PREPARING, which the leader has joined; COMPLETING; STABLE. */
    {stranger_joins, {{WAITS, P}, {WAITS, P}, {WAITS, P}, {WAITS, P}}},
    {stranger_is_invited, {{INVITED, E}, {INVITED, P}, {INVITED, C}, {INVITED, S}}},
    {leader_rejoins, {{UNKNOWN, E}, {WAITS, P}, {OK, C}, {WAITS, P}}},
    {follower_rejoins, {{UNKNOWN, E}, {OK, C}, {OK, C}, {OK, S}}},
    {follower_resubscribes, {{UNKNOWN, E}, {OK, C}, {WAITS, P}, {WAITS, P}}},
    {leader_syncs, {{UNKNOWN, E}, {REJOIN, P}, {WAITS, C}, {OK, S}}},
    {follower_syncs, {{UNKNOWN, E}, {REJOIN, P}, {WAITS, C}, {OK, S}}},
    {follower_beats, {{UNKNOWN, E}, {REJOIN, P}, {OK, C}, {OK, S}}},
    {follower_commits, {{UNKNOWN, E}, {OK, P}, {REJOIN, C}, {OK, S}}},
    {stale_follower_commits, {{UNKNOWN, E}, {STALE, P}, {STALE, C}, {STALE, S}}},
    {outsider_commits, {{OK, E}, {UNKNOWN, P}, {UNKNOWN, C}, {UNKNOWN, S}}},
    {follower_leaves, {{UNKNOWN, E}, {OK, C}, {OK, P}, {OK, P}}},
    {sessions_end, {{UNKNOWN, E}, {UNKNOWN, C}, {UNKNOWN, E}, {UNKNOWN, E}}},
    {old_store_ends, {{OK, E}, {OK, P}, {OK, C}, {OK, S}}},
};

START_TEST(each_event_has_its_answer_and_next_state)
{
    for (enum group_state state = GROUP_EMPTY; state <= GROUP_STABLE; state++) {
        struct party *party = open_in(state);
        const enum kafka_error answer = table[_i].event(party);
        ck_assert_msg(answer == table[_i].from[state].answer &&
                          party->membership.state == table[_i].from[state].next,
                      "from %s: error %d, and %s", group_state_name(state), answer,
                      group_state_name(party->membership.state));
        party_close(&party);
    }
}
END_TEST

LOOP_SUITE(group_states, COUNT_OF(table), each_event_has_its_answer_and_next_state)
