#include "net/sasl/checker.h"

#include "common/memory.h"

/* Enough that the lane does not run dry while the loop is in a long turn. */
enum {
    RUNNING_MAX = 8
};

struct host_queue {
    struct list_node in_turns;
    struct string host;
    struct list checks;
};

static void leave_queue(struct check *check)
{
    struct host_queue *queue = check->queue;
    check->queue = NULL;
    list_remove(&check->node);
    if (list_is_empty(&queue->checks)) {
        list_remove(&queue->in_turns);
        map_remove(&check->checker->queues, string_bytes(queue->host));
        string_deinit(&queue->host);
        memory_free(queue);
    }
}

static void feed_lane(struct checker *checker)
{
    while (checker->running < RUNNING_MAX && !list_is_empty(&checker->turns)) {
        struct host_queue *queue = LIST_POP(&checker->turns, struct host_queue, in_turns);
        list_append(&checker->turns, &queue->in_turns);
        struct check *check = LIST_FRONT(&queue->checks, struct check, node);
        leave_queue(check);
        checker->running++;
        lane_submit(checker->lane, &check->job);
    }
}

static void work(void *context)
{
    const struct check *check = context;
    check->work(check->context);
}

static void discard(void *context)
{
    const struct check *check = context;
    check->dispose(check->context);
}

static void finish(void *context)
{
    struct check *check = context;
    struct checker *checker = check->checker;
    check->checker = NULL;
    checker->running--;
    feed_lane(checker);
    (check->dispose != NULL ? check->dispose : check->done)(check->context);
}

void checker_submit(struct checker *checker, struct check *check, struct bytes host)
{
    ASSERT(check->checker == NULL);
    struct host_queue *queue = map_get(&checker->queues, host);
    if (queue == NULL) {
        queue = NEW(struct host_queue);
        queue->host = string_copy(host);
        map_put(&checker->queues, host, queue);
        list_append(&checker->turns, &queue->in_turns);
    }
    check->checker = checker;
    check->queue = queue;
    check->job = (struct job){.work = work, .done = finish, .discard = discard, .context = check};
    list_append(&queue->checks, &check->node);
    feed_lane(checker);
}

void check_abandon(struct check *check, void (*dispose)(void *context))
{
    if (check->queue != NULL) {
        leave_queue(check);
    } else if (check->checker != NULL) {
        check->dispose = dispose;
        return;
    }
    dispose(check->context);
}

void checker_init(struct checker *checker, struct loop *loop)
{
    *checker = (struct checker){.lane = lane_open(loop, "logins")};
}

void checker_deinit(struct checker *checker)
{
    ASSERT(list_is_empty(&checker->turns));
    lane_close(&checker->lane);
}
