/*
 * The rules for one transactional id: what an ask, or the passing of time, makes of its state.
 * They change nothing. A state that they return counts only once it has been stored.
 */
#pragma once

#include "broker/txn/ask.h"

/* The numbers are those of Kafka's records. */
enum txn_phase {
    TXN_EMPTY,
    TXN_ONGOING,
    TXN_PREPARE_COMMIT, /* Decided. Some partitions may lack their marker. */
    TXN_PREPARE_ABORT,
    TXN_COMPLETE_COMMIT,
    TXN_COMPLETE_ABORT,
    TXN_DEAD, /* The id is unknown, or has expired. */
};

/* The highest that a producer is given. One more is left for the marker that fences it. */
#define TXN_LAST_EPOCH (INT16_MAX - 1)

/* All times are on the calendar clock, and -1 stands for never. */
struct txn_state {
    enum txn_phase phase;
    struct txn_producer producer; /* While a transaction is decided: that of its markers. */
    int64_t next_producer_id;     /* If that decision used up the epochs; otherwise -1. */

    /* Who may not have heard of the last change of epoch, and is entitled to. */
    struct txn_producer previous;

    int32_t timeout_ms;
    int64_t started_ms;
    int64_t updated_ms;
    int64_t decision_ms;      /* Rises with each decision, whatever the clock does. */
    int64_t metadata_version; /* Of an image that has the topics of all its partitions. */
};

#define TXN_STATE_DEAD                                                                             \
    ((struct txn_state){                                                                           \
        .phase = TXN_DEAD,                                                                         \
        .producer = TXN_NO_PRODUCER,                                                               \
        .next_producer_id = -1,                                                                    \
        .previous = TXN_NO_PRODUCER,                                                               \
        .started_ms = -1,                                                                          \
        .decision_ms = -1,                                                                         \
    })

/* What the rules cannot tell from a state. */
struct txn_facts {
    int64_t wall_ms;
    int64_t spare_producer_id; /* One that nobody has had, or -1. */
    bool has_partitions;       /* All those of the ask are in an open or decided transaction. */
    const char *lack_of_room;  /* Why the id, or the ask's partitions, cannot be held; or NULL. */
    bool has_tried_commit;     /* A commit has been put off since the state was stored. */
};

enum txn_action {
    TXN_ANSWER,

    /*
     * Answer once any later write has committed. A coordinator that has been replaced, and does not
     * know it yet, would get this answer wrong at a cost, and it can commit nothing.
     */
    TXN_CONFIRM_AND_ANSWER,
    TXN_STORE_AND_ANSWER,
    TXN_HOLD, /* Judge it again when the markers have landed. */
    TXN_STORE_AND_HOLD,
    TXN_FIND_PRODUCER_ID, /* Judge it again with a spare one. */
};

struct txn_ruling {
    enum txn_action action;
    struct txn_answer answer;
    struct txn_state next; /* To store. */
};

struct txn_ruling txn_judge(const struct txn_state *state, const struct txn_ask *ask,
                            struct txn_facts facts);

/*
 * How much longer the state may last: until an open transaction times out, or an idle id expires.
 * Never more than the whole span, whatever the clock says. A decision has no time to spare.
 */
int64_t txn_time_left_ms(const struct txn_state *state, int64_t wall_ms, int64_t expiration_ms);

/* That time is up. */
struct txn_ruling txn_judge_overdue(const struct txn_state *state, struct txn_facts facts);

static inline bool txn_is_decided(const struct txn_state *state)
{
    return state->phase == TXN_PREPARE_COMMIT || state->phase == TXN_PREPARE_ABORT;
}

/* What a decided state comes to once its markers have landed. */
struct txn_state txn_completed(const struct txn_state *state);

/* As Kafka's APIs spell it. */
const char *txn_phase_name(enum txn_phase phase);
