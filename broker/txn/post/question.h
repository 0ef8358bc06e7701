/*
 * Asking a transaction's coordinator, wherever that is, whether partitions may take a producer's
 * records. Loop thread only.
 */
#pragma once

#include "broker/partition/transactions.h"
#include "broker/txn/post/letter.h"

/* Embedded in a waiting request, which cancels it before going away. Zeroed is idle. */
struct txn_question {
    bool is_answered;

    /*
     * For all the partitions together. NONE: they are in the open transaction, and that is stored.
     * COORDINATOR_NOT_AVAILABLE: no coordinator has answered within a few seconds. Any other is the
     * coordinator's refusal, but never NOT_COORDINATOR or COORDINATOR_LOAD_IN_PROGRESS.
     */
    enum kafka_error error;

    /* With NONE: a marker of the producer with a later time has ended that transaction. */
    int64_t decision_ms;

    struct txn_claim claim;
    struct task *wake;
    struct letter letter;
    struct timer deadline;
};

/*
 * Fills in the claim's metadata version, and borrows what the claim points to until it is answered
 * or cancelled. Schedules `wake` with the answer. One that is under way is cancelled first.
 */
void txn_question_ask(struct txn_question *question, struct post *post, struct txn_claim claim,
                      struct task *wake);

/* The same, of the coordinator of one partition of the coordinators' topic. */
void txn_question_ask_at(struct txn_question *question, struct post *post, int32_t shard,
                         struct txn_claim claim, struct task *wake);

/* What the answer makes of a blank consent that was taken before asking. A refusal gives none. */
struct txn_consent txn_question_consent(const struct txn_question *question,
                                        struct txn_consent blank);

/* Safe to repeat. */
void txn_question_cancel(struct txn_question *question);
