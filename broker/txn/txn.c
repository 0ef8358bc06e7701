#include "broker/txn/txn.h"

#include "broker/cluster/services.h"

/*
 * A transaction's completion is implied by the first record of the next. It gets a record of its
 * own only after this pause, and until then a new coordinator would send the markers again.
 */
#define COMPLETION_DELAY_MS 1000

#define RETRY_DELAY_MS 500

/* With their entries in maps, the allocator's share, and a marker under way to each partition. */
#define ID_WEIGHT (sizeof(struct txn) + 128)
#define PARTITION_WEIGHT ((size_t)384)

static struct loop *loop_of(const struct txn *txn)
{
    return txn->table->commons->loop;
}

static size_t weight_of(const struct txn *txn)
{
    return ID_WEIGHT + 2 * txn->id.size;
}

static void put_off(struct txn *txn, int64_t delay_ms)
{
    txn->due = instant_after(loop_now(loop_of(txn)), delay_ms);
}

static bool is_due(const struct txn *txn)
{
    return !instant_before(loop_now(loop_of(txn)), txn->due);
}

struct txn_state txn_state(const struct txn *txn)
{
    return txn->markers == TXN_MARKERS_LANDED ? txn_completed(&txn->stored) : txn->stored;
}

/* Writing */

/* With a NULL `change`, it only shows that this is still the coordinator. */
static void begin_write(struct txn *txn, const struct txn_change *change)
{
    struct draft draft = {0};
    if (change != NULL) {
        txn_change_draft(change, string_bytes(txn->id), &txn->partitions, &draft);
    } else {
        txn_draft_blank(&draft);
    }
    txn->is_writing = true;
    shard_submit(txn->table->shard, &draft, &txn->write);
    draft_deinit(&draft);
}

static void end_write(struct txn *txn)
{
    const enum kafka_error error = txn->write.error;
    txn->is_writing = false;
    LIST_EACH (call, &txn->calls, struct txn_call, node) {
        if (error != KAFKA_NONE) {
            txn_call_finish(call, txn_refusal(error, NULL));
        } else if (call->awaits_write) {
            txn->has_tried_commit |= call->answer.error == KAFKA_CONCURRENT_TRANSACTIONS;
            txn_call_finish(call, call->answer);
        }
    }
    if (error != KAFKA_NONE && is_due(txn)) {
        put_off(txn, RETRY_DELAY_MS);
    }
}

/* Markers */

static void send_markers(struct txn *txn)
{
    const struct txn_state *state = &txn->stored;
    const struct marker marker = {
        .producer_id = state->producer.id,
        .producer_epoch = state->producer.epoch,
        .is_commit = state->phase == TXN_PREPARE_COMMIT,
        .coordinator_epoch = shard_leader_epoch(txn->table->shard),
        .timestamp_ms = state->decision_ms,
    };
    const struct txn_partition_array partitions = {.items = txn->partitions.items,
                                                   .count = txn->partitions.count};
    marker_delivery_start(&txn->delivery, txn->table->commons->post, &marker, partitions,
                          state->metadata_version, &txn->step);
    txn->markers = TXN_MARKERS_SENT;
}

static void follow_markers(struct txn *txn)
{
    if (txn->markers == TXN_MARKERS_UNSENT && txn_is_decided(&txn->stored)) {
        send_markers(txn);
    }
    if (txn->markers == TXN_MARKERS_SENT && txn->delivery.is_done && !txn->delivery.is_fenced) {
        txn->markers = TXN_MARKERS_LANDED;
        put_off(txn, COMPLETION_DELAY_MS);
    }
}

struct txn_partition_array txn_unmarked_partitions(const struct txn *txn, struct arena *arena)
{
    struct txn_partition_array unmarked = {0};
    for (size_t i = 0; i < txn->partitions.count; i++) {
        if (txn->markers == TXN_MARKERS_UNSENT || marker_delivery_awaits(&txn->delivery, i)) {
            *txn_partition_array_push(&unmarked, arena) = txn->partitions.items[i];
        }
    }
    return unmarked;
}

/* Judging. A change starts as the state that is, and gathers what one write will store. */

static struct txn_change no_change(const struct txn *txn)
{
    const struct txn_state state = txn_state(txn);
    return (struct txn_change){
        .next = state,
        .keeps_partitions = state.phase == TXN_ONGOING || txn_is_decided(&state),
    };
}

static bool includes(const struct txn *txn, const struct txn_change *change,
                     struct txn_partition partition)
{
    return (change->keeps_partitions && partition_set_has(&txn->partitions, partition)) ||
           partition_set_has(&change->added, partition);
}

static const char *lack_of_room(const struct txn *txn, const struct txn_change *change,
                                size_t missing)
{
    const struct txn_commons *commons = txn->table->commons;
    const size_t limit = (size_t)commons->settings->transaction_memory_bytes;
    if (change->next.phase == TXN_DEAD) {
        /* The rest is kept for partitions, so that a flood of ids stops no running producer. */
        return commons->id_weight + commons->partition_count * PARTITION_WEIGHT > limit / 4 * 3
                   ? "transactional ids fill their share of transaction.memory.bytes"
                   : NULL;
    }
    const size_t kept = change->keeps_partitions ? txn->partitions.count : 0;
    const size_t count = kept + change->added.count + missing;
    if (count > TXN_MAX_PARTITIONS) {
        return "a transaction has too many partitions";
    }

    /* A failover can bring ids past their share, and partitions keep theirs even then. */
    const size_t room = limit - MIN(commons->id_weight, limit / 4 * 3);
    const size_t others = commons->partition_count - txn->partitions.count;
    return (others + count) * PARTITION_WEIGHT > room ? "transactions fill transaction.memory.bytes"
                                                      : NULL;
}

static struct txn_facts gather_facts(const struct txn *txn, const struct txn_change *change,
                                     const struct txn_ask *ask)
{
    struct txn_facts facts = {.wall_ms = loop_wall_ms(loop_of(txn)),
                              .spare_producer_id = -1,
                              .has_tried_commit = txn->has_tried_commit};

    /* An addition that waits for markers is judged often, and its partitions do not matter yet. */
    if (ask != NULL && !(ask->verb == TXN_ADD && txn_is_decided(&change->next))) {
        size_t missing = 0;
        EACH (partition, ask->partitions) {
            missing += !includes(txn, change, *partition);
        }
        facts.has_partitions = missing == 0;
        facts.lack_of_room = lack_of_room(txn, change, missing);
    }
    return facts;
}

/* A NULL `ask` says that the time is up. TXN_FIND_PRODUCER_ID means that there is none. */
static struct txn_ruling judge(const struct txn *txn, const struct txn_change *change,
                               const struct txn_ask *ask)
{
    for (struct txn_facts facts = gather_facts(txn, change, ask);;) {
        const struct txn_ruling ruling = ask != NULL ? txn_judge(&change->next, ask, facts)
                                                     : txn_judge_overdue(&change->next, facts);
        if (ruling.action != TXN_FIND_PRODUCER_ID ||
            !cluster_take_producer_id(txn->table->commons->cluster, &facts.spare_producer_id)) {
            return ruling;
        }
    }
}

static void adopt(const struct txn *txn, struct txn_change *change, struct txn_call *call,
                  const struct txn_ruling *ruling)
{
    change->next = ruling->next;
    EACH (partition, call->ask.partitions) {
        if (!includes(txn, change, *partition)) {
            partition_set_add(&change->added, *partition);
        }
    }
    call->awaits_write = ruling->action == TXN_STORE_AND_ANSWER;
    call->answer = ruling->answer;
}

/* Answers calls up to the first that changes something, which it returns; or NULL. */
static struct txn_call *answer_calls(struct txn *txn, struct txn_change *change)
{
    LIST_EACH (call, &txn->calls, struct txn_call, node) {
        const struct txn_ruling ruling = judge(txn, change, &call->ask);
        switch (ruling.action) {
        case TXN_ANSWER:
            txn_call_finish(call, ruling.answer);
            break;
        case TXN_CONFIRM_AND_ANSWER:
            call->awaits_write = true;
            call->answer = ruling.answer;
            break;
        case TXN_FIND_PRODUCER_ID:
            txn_call_finish(call, txn_refusal(KAFKA_COORDINATOR_LOAD_IN_PROGRESS, NULL));
            break;
        case TXN_HOLD:
            break;
        case TXN_STORE_AND_ANSWER:
        case TXN_STORE_AND_HOLD:
            adopt(txn, change, call, &ruling);
            return call;
        }
    }
    return NULL;
}

/* Each leader of a transaction's partitions asks for its own, and they can share a write. */
static void adopt_further_additions(struct txn *txn, struct txn_change *change,
                                    struct txn_call *call)
{
    while (call->ask.verb == TXN_ADD && call->node.next != NULL) {
        call = LIST_OWNER(call->node.next, struct txn_call, node);
        if (call->ask.verb == TXN_ADD) {
            const struct txn_ruling ruling = judge(txn, change, &call->ask);
            if (ruling.action == TXN_STORE_AND_ANSWER) {
                adopt(txn, change, call, &ruling);
            }
        }
    }
}

static bool has_calls_for_write(const struct txn *txn)
{
    LIST_EACH (call, &txn->calls, struct txn_call, node) {
        if (call->awaits_write) {
            return true;
        }
    }
    return false;
}

static void serve_calls(struct txn *txn)
{
    struct txn_change change = no_change(txn);
    struct txn_call *first = answer_calls(txn, &change);
    if (first != NULL) {
        adopt_further_additions(txn, &change, first);
        begin_write(txn, &change);
    } else if (has_calls_for_write(txn)) {
        begin_write(txn, NULL);
    }
    partition_set_deinit(&change.added);
}

static void act_unasked(struct txn *txn)
{
    struct txn_change change = no_change(txn);
    if (txn->markers != TXN_MARKERS_LANDED) {
        const struct txn_ruling ruling = judge(txn, &change, NULL);
        if (ruling.action != TXN_STORE_AND_ANSWER) {
            put_off(txn, RETRY_DELAY_MS);
            return;
        }
        change.next = ruling.next;
    }
    if (txn->stored.phase == TXN_ONGOING) {
        diag_info(loop_diag(loop_of(txn)), "transactional id %s: aborting after its %d ms",
                  txn->id.data, txn->stored.timeout_ms);
    }
    begin_write(txn, &change);
}

static void step(void *context)
{
    struct txn *txn = context;
    if (txn->is_writing && !txn->write.is_done) {
        return;
    }
    if (txn->is_writing) {
        end_write(txn);
    }
    follow_markers(txn);
    const bool has_deadline = txn->stored.phase != TXN_DEAD && txn->markers != TXN_MARKERS_SENT;
    if (has_deadline && is_due(txn)) {
        act_unasked(txn);
    }
    if (!txn->is_writing) {
        serve_calls(txn);
    }

    if (has_deadline && !txn->is_writing) {
        timer_start_at(&txn->timer, txn->due);
    } else if (txn->stored.phase == TXN_DEAD && !txn->is_writing) {
        txn_close(&txn);
    }
}

/* Events */

static void expire_call(void *context)
{
    struct txn_call *call = context;

    /* Our own log is stuck, so the client had better look for another coordinator. */
    const enum kafka_error error =
        call->txn->is_writing ? KAFKA_COORDINATOR_NOT_AVAILABLE : KAFKA_CONCURRENT_TRANSACTIONS;
    txn_call_finish(call, txn_refusal(error, NULL));
}

void txn_take_call(struct txn *txn, struct txn_call *call)
{
    if (txn->calls.count >= TXN_MAX_CALLS) {
        txn_call_finish(call, txn_refusal(KAFKA_CONCURRENT_TRANSACTIONS,
                                          "too many requests wait for one transactional id"));
        return;
    }
    call->txn = txn;
    list_append(&txn->calls, &call->node);
    timer_init(&call->deadline, loop_of(txn), expire_call, call);
    timer_start(&call->deadline, TXN_HOLD_MS);
    task_schedule(&txn->step);
}

static void apply_state(struct txn *txn, const struct txn_state *state)
{
    const bool goes_on = state->phase == TXN_ONGOING && txn->stored.phase == TXN_ONGOING &&
                         state->started_ms == txn->stored.started_ms;
    if (!goes_on) {
        put_off(txn,
                txn_time_left_ms(state, loop_wall_ms(loop_of(txn)),
                                 txn->table->commons->settings->transactional_id_expiration_ms));
    }
    txn->stored = *state;
    txn->markers = TXN_MARKERS_UNSENT;
    txn->has_tried_commit = false;
}

void txn_apply(struct txn *txn, const struct txn_record *record)
{
    struct txn_commons *commons = txn->table->commons;
    commons->partition_count -= txn->partitions.count;
    partition_set_overwrite(&txn->partitions, record->position, record->partitions);
    commons->partition_count += txn->partitions.count;
    if (record->has_state) {
        apply_state(txn, &record->state);
    }
}

void txn_activate(struct txn *txn)
{
    timer_start_at(&txn->timer, txn->due);
}

struct txn *txn_obtain(struct txn_table *table, struct bytes id)
{
    struct txn *txn = map_get(&table->txns, id);
    if (txn != NULL) {
        return txn;
    }
    txn = NEW(struct txn);
    txn->table = table;
    txn->id = string_copy(id);
    txn->stored = TXN_STATE_DEAD;
    txn->write.wake = &txn->step;
    task_init(&txn->step, loop_of(txn), step, txn);
    timer_init(&txn->timer, loop_of(txn), step, txn);
    map_put(&table->txns, id, txn);
    table->commons->id_weight += weight_of(txn);
    return txn;
}

void txn_close(struct txn **txn)
{
    struct txn *closing = *txn;
    *txn = NULL;
    LIST_EACH (call, &closing->calls, struct txn_call, node) {
        txn_call_finish(call, txn_refusal(KAFKA_NOT_COORDINATOR, NULL));
    }
    marker_delivery_cancel(&closing->delivery);
    shard_write_cancel(&closing->write);
    timer_stop(&closing->timer);
    task_cancel(&closing->step);
    closing->table->commons->id_weight -= weight_of(closing);
    closing->table->commons->partition_count -= closing->partitions.count;
    map_remove(&closing->table->txns, string_bytes(closing->id));
    partition_set_deinit(&closing->partitions);
    string_deinit(&closing->id);
    memory_free(closing);
}
