/* What a producer, or a partition's leader on its behalf, asks of a transaction's coordinator. */
#pragma once

#include "protocol/internal/txn_post.h"

#define TXN_MAX_PARTITIONS 32768

struct txn_producer {
    int64_t id;
    int16_t epoch;
};

#define TXN_NO_PRODUCER ((struct txn_producer){-1, -1})

enum txn_verb {
    TXN_INIT,
    TXN_ADD,    /* Begins a transaction if none is open. */
    TXN_VERIFY, /* Are the partitions in the open transaction? */
    TXN_COMMIT,
    TXN_ABORT,
    TXN_RENOUNCE, /* An operator wants to abort in the partition: let nothing commit there. */
};

struct txn_ask {
    enum txn_verb verb;
    struct txn_producer producer; /* TXN_NO_PRODUCER in the first TXN_INIT of an instance. */
    int32_t timeout_ms;           /* For TXN_INIT. */
    bool wants_new_epoch;         /* For TXN_COMMIT and TXN_ABORT: KIP-890's second version. */

    struct txn_partition_array partitions; /* For TXN_ADD, TXN_VERIFY and TXN_RENOUNCE. */
    int64_t metadata_version;              /* For TXN_ADD: of an image that has their topics. */
    bool is_from_leader; /* Who checks the answer's `decision_ms` against its log. */
};

struct txn_answer {
    enum kafka_error error;
    const char *reason; /* Static text for the operator if a limit was met; otherwise NULL. */
    struct txn_producer producer; /* What to use from now on. */

    /*
     * The time of the producer's latest decision, or -1. A marker with a later time has ended the
     * transaction that this answer speaks of; any other belongs to an earlier transaction.
     */
    int64_t decision_ms;
};

static inline struct txn_answer txn_refusal(enum kafka_error error, const char *reason)
{
    return (struct txn_answer){error, reason, TXN_NO_PRODUCER, -1};
}
