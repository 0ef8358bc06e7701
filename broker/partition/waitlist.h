/*
 * Requests parked until a partition reaches an offset. Loop thread only. Zeroed is empty.
 *
 * A waiter is embedded in its request, so parking cannot fail. Waking only schedules a task, which
 * must look the partition up again: it may be gone.
 */
#pragma once

#include "common/list.h"
#include "platform/loop.h"

struct waitlist {
    struct list by_offset;
};

struct waiter {
    struct list_node node;
    struct task *wake;
    int64_t offset;
};

/* Borrows `waiter` until it is woken or cancelled. One that is waiting already is moved. */
void waitlist_add(struct waitlist *list, struct waiter *waiter);

/* Unlinks and wakes each waiter whose offset is at most `reached`. */
void waitlist_advance(struct waitlist *list, int64_t reached);

/* Wakes everyone. Required on a change of role and before `list` is freed. */
void waitlist_drain(struct waitlist *list);

/*
 * Safe to repeat, and on a zeroed waiter. The task may be shared, so it is its owner's to cancel.
 */
void waiter_cancel(struct waiter *waiter);
