#include "broker/partition/waitlist.h"

static struct waiter *waiter_at(struct list_node *node)
{
    return LIST_OWNER(node, struct waiter, node);
}

void waitlist_add(struct waitlist *list, struct waiter *waiter)
{
    list_remove(&waiter->node);

    /* Writers wait for ever later offsets and readers for the very next, so both ends are cheap. */
    struct list_node *previous = list->by_offset.last;
    if (previous != NULL && waiter->offset <= waiter_at(list->by_offset.first)->offset) {
        previous = NULL;
    }
    while (previous != NULL && waiter_at(previous)->offset > waiter->offset) {
        previous = previous->previous;
    }
    list_insert_after(&list->by_offset, previous, &waiter->node);
}

void waitlist_advance(struct waitlist *list, int64_t reached)
{
    LIST_EACH (waiter, &list->by_offset, struct waiter, node) {
        if (waiter->offset > reached) {
            break;
        }
        list_remove(&waiter->node);
        task_schedule(waiter->wake);
    }
}

void waitlist_drain(struct waitlist *list)
{
    waitlist_advance(list, INT64_MAX);
}

void waiter_cancel(struct waiter *waiter)
{
    list_remove(&waiter->node);
}
