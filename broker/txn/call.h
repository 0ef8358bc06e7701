/* An ask on its way to an answer. Loop thread only. */
#pragma once

#include "broker/txn/ask.h"
#include "platform/loop.h"

/* The longest that a call waits, for earlier markers and for its own record together. */
#define TXN_HOLD_MS 2000

/* Embedded in whatever waits for the answer. The owner zeroes it, and sets the first two fields. */
struct txn_call {
    struct txn_ask ask;
    struct task *wake; /* Scheduled with the answer. */

    bool is_answered;
    struct txn_answer answer;

    struct list_node node;
    struct txn *txn;   /* While it is on that one's list. */
    bool awaits_write; /* The write under way will answer it. */
    struct timer deadline;
};

/* Stops the waiting, not what was asked for. Safe to repeat, and on a zeroed call. */
static inline void txn_call_cancel(struct txn_call *call)
{
    list_remove(&call->node);
    timer_stop(&call->deadline);
}

/* For the coordinator. */
static inline void txn_call_finish(struct txn_call *call, struct txn_answer answer)
{
    txn_call_cancel(call);
    call->is_answered = true;
    call->answer = answer;
    task_schedule(call->wake);
}
