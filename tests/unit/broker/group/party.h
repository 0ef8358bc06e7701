/* A membership, a clock that the test moves, and clients that remember what they were told. */
#pragma once

#include "broker/group/membership.h"
#include "tests/unit/harness.h"

#define GATHER_MS 3000
#define SESSION_MS 10000
#define REBALANCE_MS 60000
#define PARTY_SIZE 4

struct client {
    struct party *party;
    const char *name;
    const char *instance_id;  /* NULL unless it is static. */
    const char *protocols;    /* Favourite first, between commas. */
    const char *subscription; /* Its metadata for each of them. */
    const char *protocol_type;
    bool is_modern; /* It takes invitations, and can skip an assignment. */

    struct join_call *join; /* The latest of each. */
    struct sync_call *sync;
};

struct party {
    struct membership membership;
    struct group_budget budget;
    struct instant now;
    struct arena arena;
    int64_t join_count;
    struct client clients[PARTY_SIZE]; /* Named "a" to "d". */
};

struct party *party_open(void);
void party_close(struct party **party);

/* A party whose first `count` clients share generation 1, led by the first. */
struct party *party_open_stable(size_t count);

/* Moves the clock, stopping at each deadline on the way. */
void party_wait(struct party *party, int64_t span_ms);

/* Takes the snapshot that the membership wants stored, and reports how that went. */
void party_store(struct party *party, enum kafka_error error);

/* Takes the first `count` clients of an empty group to STABLE. */
void party_settle(struct party *party, size_t count);

/* The next coordinator: a fresh membership, from the bytes that `value` is stored as. */
void party_fail_over(struct party *party, const struct membership_value *value);

/* These two give the answer so far, which may be this: */
#define UNANSWERED KAFKA_REQUEST_TIMED_OUT
enum kafka_error client_join(struct client *client);

/* A leader gives each member its own id as its assignment. */
enum kafka_error client_sync(struct client *client);

enum kafka_error client_heartbeat(const struct client *client);
enum kafka_error client_commit(const struct client *client);
enum kafka_error client_leave(const struct client *client);

/* It forgets its id, as a new process would. Gives the old process. */
struct client client_restart(struct client *client);

struct member_claim client_claim(const struct client *client);
enum kafka_error answer_of(const struct group_call *call);

#define ck_assert_joined(client, generation)                                                       \
    do {                                                                                           \
        ck_assert_int_eq(answer_of(&(client)->join->call), KAFKA_NONE);                            \
        ck_assert_int_eq((client)->join->out->generation_id, generation);                          \
    } while (0)

#define ck_assert_group(party, expected_state, member_count)                                       \
    do {                                                                                           \
        ck_assert_str_eq(group_state_name((party)->membership.state),                              \
                         group_state_name(expected_state));                                        \
        ck_assert_uint_eq((party)->membership.roster.members.count, member_count);                 \
    } while (0)
