#include "broker/txn/post/tray.h"

#include "broker/partition/transactions.h"
#include "broker/txn/transactions.h"

enum {
    LOAD_MAX = 100000,
    MARKER_WAIT_MS = 10000,
    WARNING_PERIOD_MS = 30000,
};

struct tray {
    const struct tray_parts *parts;
    struct list items;
    size_t load; /* The partitions that its items name. */
    struct {
        ARRAY_OF(struct txn_post_answer);
    } answers;
    struct task *watcher;
    struct instant next_warning;
};

/* A letter that waits: a marker for its commit, or a question for the coordinator. */
struct item {
    struct list_node node;
    struct tray *tray;
    int64_t ticket;
    size_t load;
    struct task wake;

    struct append_receipt receipt;
    struct waiter waiter;
    struct timer deadline;

    struct txn_call call;
};

static void give_answer(struct tray *tray, struct txn_post_answer answer)
{
    ARRAY_PUSH(tray->answers, answer);
    if (tray->watcher != NULL) {
        task_schedule(tray->watcher);
    }
}

/* NULL if the letter was refused. */
static struct item *open_item(struct tray *tray, int64_t ticket, size_t load,
                              void (*resume)(void *context))
{
    if (tray->load >= LOAD_MAX) {
        give_answer(tray, (struct txn_post_answer){.ticket = ticket,
                                                   .error_code = KAFKA_BROKER_NOT_AVAILABLE});
        return NULL;
    }
    struct item *item = NEW(struct item);
    item->tray = tray;
    item->ticket = ticket;
    item->load = load;
    task_init(&item->wake, tray->parts->loop, resume, item);
    list_append(&tray->items, &item->node);
    tray->load += load;
    return item;
}

static void close_item(struct item *item)
{
    item->tray->load -= item->load;
    list_remove(&item->node);
    task_cancel(&item->wake);
    waiter_cancel(&item->waiter);
    timer_stop(&item->deadline);
    txn_call_cancel(&item->call);
    ARRAY_DEINIT(item->call.ask.partitions);
    memory_free(item);
}

static void finish(struct item *item, enum kafka_error error)
{
    give_answer(item->tray, (struct txn_post_answer){.ticket = item->ticket,
                                                     .error_code = error,
                                                     .decision_ms = item->call.answer.decision_ms});
    close_item(item);
}

static void await_commit(void *context)
{
    struct item *item = context;
    struct partition *partition = partitions_find(item->tray->parts->partitions, item->receipt.id);
    switch (partition_commit_status(partition, &item->receipt)) {
    case COMMIT_PENDING:
        item->waiter.wake = &item->wake;
        item->waiter.offset = item->receipt.end_offset;
        partition_await(partition, &item->waiter);
        break;
    case COMMIT_DONE:
        finish(item, KAFKA_NONE);
        break;
    case COMMIT_UNKNOWN:
        finish(item, KAFKA_NOT_LEADER_OR_FOLLOWER);
        break;
    }
}

static void time_out(void *context)
{
    finish(context, KAFKA_REQUEST_TIMED_OUT);
}

static void take_marker(struct tray *tray, const struct txn_post_request_marker *letter)
{
    struct item *item = open_item(tray, letter->ticket, 1, await_commit);
    if (item == NULL) {
        return;
    }
    const struct marker marker = {
        .producer_id = letter->producer_id,
        .producer_epoch = letter->producer_epoch,
        .coordinator_epoch = letter->coordinator_epoch,
        .timestamp_ms = letter->timestamp_ms,
        .is_commit = letter->is_commit,
    };
    const struct log_id id = {letter->partition.topic_id, letter->partition.index};
    struct partition *partition = partitions_find(tray->parts->partitions, id);
    const enum kafka_error error = partition != NULL
                                       ? partition_append_marker(partition, &marker, &item->receipt)
                                       : KAFKA_NOT_LEADER_OR_FOLLOWER;
    if (error != KAFKA_NONE) {
        finish(item, error);
        return;
    }
    timer_init(&item->deadline, tray->parts->loop, time_out, item);
    timer_start(&item->deadline, MARKER_WAIT_MS);
    await_commit(item);
}

/* The producer gets only the error's code. */
static void warn_of_limit(struct tray *tray, const struct txn_call *call)
{
    struct loop *loop = tray->parts->loop;
    if (call->answer.reason != NULL && !instant_before(loop_now(loop), tray->next_warning)) {
        tray->next_warning = instant_after(loop_now(loop), WARNING_PERIOD_MS);
        diag_warn(loop_diag(loop), "refused a write of producer %jd: %s",
                  (intmax_t)call->ask.producer.id, call->answer.reason);
    }
}

static void report_call(void *context)
{
    struct item *item = context;
    warn_of_limit(item->tray, &item->call);
    finish(item, item->call.answer.error);
}

static enum txn_verb verb_of(const struct txn_claim *claim)
{
    if (claim->renounces) {
        return TXN_RENOUNCE;
    }
    return claim->may_add ? TXN_ADD : TXN_VERIFY;
}

static void take_question(struct tray *tray, const struct txn_post_request_question *letter)
{
    const struct txn_claim *claim = &letter->claim;
    const size_t count = claim->partitions.count;
    struct item *item = open_item(tray, letter->ticket, MAX(count, 1), report_call);
    if (item == NULL) {
        return;
    }
    item->call.wake = &item->wake;
    item->call.ask = (struct txn_ask){
        .verb = verb_of(claim),
        .producer = {claim->producer_id, claim->producer_epoch},
        .metadata_version = claim->metadata_version,
        .is_from_leader = true,
    };
    EACH (partition, claim->partitions) {
        ARRAY_PUSH(item->call.ask.partitions, *partition);
    }
    if (claim->renounces) {
        transactions_renounce(tray->parts->transactions, letter->shard, &item->call);
    } else {
        transactions_ask(tray->parts->transactions, claim->transactional_id, &item->call);
    }
}

struct tray *tray_open(const struct tray_parts *parts)
{
    struct tray *tray = NEW(struct tray);
    tray->parts = parts;
    tray->next_warning = loop_now(parts->loop);
    return tray;
}

void tray_close(struct tray **tray)
{
    LIST_EACH (item, &(*tray)->items, struct item, node) {
        close_item(item);
    }
    ARRAY_DEINIT((*tray)->answers);
    memory_free(*tray);
    *tray = NULL;
}

void tray_take(struct tray *tray, const struct txn_post_request *message)
{
    EACH (marker, message->markers) {
        take_marker(tray, marker);
    }
    EACH (question, message->questions) {
        take_question(tray, question);
    }
}

void tray_watch(struct tray *tray, struct task *task)
{
    tray->watcher = task;
    if (task != NULL && tray->answers.count > 0) {
        task_schedule(task);
    }
}

struct txn_post_answer_array tray_collect(struct tray *tray, struct arena *arena)
{
    struct txn_post_answer_array answers;
    txn_post_answer_array_alloc(&answers, arena, tray->answers.count);
    for (size_t i = 0; i < answers.count; i++) {
        answers.items[i] = tray->answers.items[i];
    }
    ARRAY_DEINIT(tray->answers);
    return answers;
}
