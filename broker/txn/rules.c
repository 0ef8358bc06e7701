#include "broker/txn/rules.h"

#include "common/assert.h"

static bool is_same(struct txn_producer a, struct txn_producer b)
{
    return a.id == b.id && a.epoch == b.epoch;
}

static bool is_previous(const struct txn_state *state, struct txn_producer producer)
{
    return state->previous.id != -1 && is_same(producer, state->previous);
}

/* Who may write to the open transaction, or begin the next. */
static struct txn_producer owner(const struct txn_state *state)
{
    return state->next_producer_id != -1 ? (struct txn_producer){state->next_producer_id, 0}
                                         : state->producer;
}

static enum kafka_error check_owner(const struct txn_state *state, struct txn_producer producer)
{
    if (state->phase == TXN_DEAD) {
        return KAFKA_INVALID_PRODUCER_ID_MAPPING;
    }
    if (is_same(producer, owner(state))) {
        return KAFKA_NONE;
    }
    return producer.id == owner(state).id || producer.id == state->producer.id ||
                   is_previous(state, producer)
               ? KAFKA_PRODUCER_FENCED
               : KAFKA_INVALID_PRODUCER_ID_MAPPING;
}

/* Rulings */

static struct txn_ruling refuse(enum kafka_error error)
{
    return (struct txn_ruling){.action = TXN_CONFIRM_AND_ANSWER,
                               .answer = txn_refusal(error, NULL)};
}

static struct txn_ruling refuse_for_room(struct txn_facts facts)
{
    return (struct txn_ruling){.action = TXN_CONFIRM_AND_ANSWER,
                               .answer = txn_refusal(KAFKA_POLICY_VIOLATION, facts.lack_of_room)};
}

static struct txn_ruling grant(const struct txn_state *state)
{
    return (struct txn_ruling){
        .action = TXN_ANSWER,
        .answer = {.producer = owner(state), .decision_ms = state->decision_ms},
    };
}

static struct txn_ruling confirm(const struct txn_state *state)
{
    struct txn_ruling ruling = grant(state);
    ruling.action = TXN_CONFIRM_AND_ANSWER;
    return ruling;
}

static struct txn_ruling store(struct txn_state next, struct txn_facts facts)
{
    struct txn_ruling ruling = grant(&next);
    ruling.action = TXN_STORE_AND_ANSWER;
    ruling.next = next;
    ruling.next.updated_ms = facts.wall_ms;
    return ruling;
}

static struct txn_ruling defer(enum txn_action action)
{
    return (struct txn_ruling){.action = action};
}

/* Deciding */

struct txn_state txn_completed(const struct txn_state *state)
{
    ASSERT(txn_is_decided(state));
    struct txn_state next = *state;
    next.phase = state->phase == TXN_PREPARE_COMMIT ? TXN_COMPLETE_COMMIT : TXN_COMPLETE_ABORT;
    next.producer = owner(state);
    next.next_producer_id = -1;
    return next;
}

static struct txn_state decided(const struct txn_state *state, enum txn_verb verb,
                                struct txn_facts facts)
{
    struct txn_state next = *state;
    next.phase = verb == TXN_COMMIT ? TXN_PREPARE_COMMIT : TXN_PREPARE_ABORT;
    next.decision_ms = MAX(facts.wall_ms, state->decision_ms + 1);
    return next;
}

/* The markers carry the new epoch, so each partition refuses the old one from then on. */
static struct txn_ruling decide_under_new_epoch(const struct txn_state *state, enum txn_verb verb,
                                                struct txn_producer previous,
                                                struct txn_facts facts)
{
    struct txn_state next = decided(state, verb, facts);
    if (state->producer.epoch >= TXN_LAST_EPOCH) {
        if (facts.spare_producer_id == -1) {
            return defer(TXN_FIND_PRODUCER_ID);
        }
        next.next_producer_id = facts.spare_producer_id;
    }
    next.producer.epoch++;
    next.previous = previous;
    if (state->phase != TXN_ONGOING) {
        next = txn_completed(&next); /* It has no partitions. */
        next.started_ms = facts.wall_ms;
    }
    return store(next, facts);
}

static bool was_decided_so(const struct txn_state *state, enum txn_verb verb)
{
    return verb == TXN_COMMIT
               ? state->phase == TXN_PREPARE_COMMIT || state->phase == TXN_COMPLETE_COMMIT
               : state->phase == TXN_PREPARE_ABORT || state->phase == TXN_COMPLETE_ABORT;
}

static struct txn_ruling end_in_same_epoch(const struct txn_state *state, const struct txn_ask *ask,
                                           struct txn_facts facts)
{
    const enum kafka_error error = check_owner(state, ask->producer);
    if (error != KAFKA_NONE) {
        return refuse(error);
    }
    if (state->phase == TXN_ONGOING) {
        return store(decided(state, ask->verb, facts), facts);
    }
    /* A repeat looks just like the end of a later transaction that began elsewhere. */
    return was_decided_so(state, ask->verb) ? confirm(state) : refuse(KAFKA_INVALID_TXN_STATE);
}

static struct txn_ruling end_with_new_epoch(const struct txn_state *state,
                                            const struct txn_ask *ask, struct txn_facts facts)
{
    if (is_previous(state, ask->producer) && was_decided_so(state, ask->verb)) {
        return grant(state);
    }
    if (is_previous(state, ask->producer) && was_decided_so(state, TXN_COMMIT)) {
        return refuse(KAFKA_INVALID_TXN_STATE);
    }
    /* A commit that lost the race with its timeout is fenced here, which Kafka Streams survives. */
    const enum kafka_error error = check_owner(state, ask->producer);
    if (error != KAFKA_NONE) {
        return refuse(error);
    }
    if (state->phase != TXN_ONGOING && ask->verb == TXN_COMMIT) {
        /*
         * In a race between its threads, Java's producer sends the commit ahead of all its batches.
         * Told to try again, it sends those first.
         */
        return refuse(facts.has_tried_commit ? KAFKA_INVALID_TXN_STATE
                                             : KAFKA_CONCURRENT_TRANSACTIONS);
    }
    /* An abort needs no open transaction: the producer cannot know whether its writes began one. */
    return txn_is_decided(state) ? defer(TXN_HOLD)
                                 : decide_under_new_epoch(state, ask->verb, ask->producer, facts);
}

/* Initializing */

static struct txn_ruling start_afresh(const struct txn_state *state, const struct txn_ask *ask,
                                      struct txn_facts facts)
{
    struct txn_state next = *state;
    next.phase = TXN_EMPTY;
    next.previous = ask->producer;
    next.timeout_ms = ask->timeout_ms;
    next.started_ms = -1;
    if (is_previous(state, ask->producer)) {
        return store(next, facts); /* Its new epoch is waiting for it. */
    }
    if (state->phase != TXN_DEAD && state->producer.epoch < TXN_LAST_EPOCH) {
        next.producer.epoch++;
    } else if (facts.spare_producer_id != -1) {
        next.producer = (struct txn_producer){facts.spare_producer_id, 0};
    } else {
        return defer(TXN_FIND_PRODUCER_ID);
    }
    return store(next, facts);
}

static struct txn_ruling init(const struct txn_state *state, const struct txn_ask *ask,
                              struct txn_facts facts)
{
    if (state->phase == TXN_DEAD) {
        return facts.lack_of_room != NULL ? refuse_for_room(facts)
                                          : start_afresh(state, ask, facts);
    }
    /* A new instance fences the old. One that names its epoch (KIP-360) must not be the old. */
    if (ask->producer.id != -1 && !is_same(ask->producer, owner(state)) &&
        !is_previous(state, ask->producer)) {
        return refuse(KAFKA_PRODUCER_FENCED);
    }
    if (state->phase == TXN_ONGOING) {
        struct txn_ruling ruling = decide_under_new_epoch(state, TXN_ABORT, ask->producer, facts);
        if (ruling.action == TXN_STORE_AND_ANSWER) {
            ruling.action = TXN_STORE_AND_HOLD;
        }
        return ruling;
    }
    return txn_is_decided(state) ? defer(TXN_HOLD) : start_afresh(state, ask, facts);
}

/* Partitions */

static struct txn_ruling add(const struct txn_state *state, const struct txn_ask *ask,
                             struct txn_facts facts)
{
    const enum kafka_error error = check_owner(state, ask->producer);
    if (error != KAFKA_NONE) {
        return refuse(error);
    }
    if (txn_is_decided(state)) {
        return defer(TXN_HOLD);
    }
    if (state->phase == TXN_ONGOING && facts.has_partitions) {
        /* A client may be beginning its next transaction, if this one has ended elsewhere. */
        return ask->is_from_leader ? grant(state) : confirm(state);
    }
    if (facts.lack_of_room != NULL) {
        return refuse_for_room(facts);
    }
    struct txn_state next = *state;
    if (state->phase != TXN_ONGOING) {
        next.phase = TXN_ONGOING;
        next.previous = TXN_NO_PRODUCER; /* It has heard. */
        next.started_ms = facts.wall_ms;
        next.metadata_version = -1;
    }
    next.metadata_version = MAX(next.metadata_version, ask->metadata_version);
    return store(next, facts);
}

static struct txn_ruling verify(const struct txn_state *state, const struct txn_ask *ask,
                                struct txn_facts facts)
{
    const enum kafka_error error = check_owner(state, ask->producer);
    if (error != KAFKA_NONE) {
        return refuse(error);
    }
    return state->phase == TXN_ONGOING && facts.has_partitions
               ? grant(state)
               : refuse(KAFKA_TRANSACTION_ABORTABLE);
}

/* Nobody has replaced the producer, so it may learn the new epoch and carry on. */
static struct txn_ruling abort_unasked(const struct txn_state *state, struct txn_facts facts)
{
    return decide_under_new_epoch(state, TXN_ABORT, state->producer, facts);
}

/* A marker in one partition alone would tear the transaction, so all of it is aborted. */
static struct txn_ruling renounce(const struct txn_state *state, const struct txn_ask *ask,
                                  struct txn_facts facts)
{
    if (ask->producer.id != state->producer.id || !facts.has_partitions) {
        return confirm(state);
    }
    if (state->phase == TXN_PREPARE_COMMIT) {
        return refuse(KAFKA_INVALID_TXN_STATE);
    }
    return state->phase == TXN_ONGOING && ask->producer.epoch >= state->producer.epoch
               ? abort_unasked(state, facts)
               : confirm(state);
}

struct txn_ruling txn_judge(const struct txn_state *state, const struct txn_ask *ask,
                            struct txn_facts facts)
{
    switch (ask->verb) {
    case TXN_INIT:
        return init(state, ask, facts);
    case TXN_ADD:
        return add(state, ask, facts);
    case TXN_VERIFY:
        return verify(state, ask, facts);
    case TXN_RENOUNCE:
        return renounce(state, ask, facts);
    case TXN_COMMIT:
    case TXN_ABORT:
        break;
    }
    return ask->wants_new_epoch ? end_with_new_epoch(state, ask, facts)
                                : end_in_same_epoch(state, ask, facts);
}

/* Time */

int64_t txn_time_left_ms(const struct txn_state *state, int64_t wall_ms, int64_t expiration_ms)
{
    if (txn_is_decided(state)) {
        return 0;
    }
    const bool is_open = state->phase == TXN_ONGOING;
    const int64_t span_ms = is_open ? state->timeout_ms : expiration_ms;
    const int64_t age_ms = wall_ms - (is_open ? state->started_ms : state->updated_ms);
    return span_ms - MIN(MAX(age_ms, 0), span_ms);
}

struct txn_ruling txn_judge_overdue(const struct txn_state *state, struct txn_facts facts)
{
    if (state->phase == TXN_ONGOING) {
        return abort_unasked(state, facts);
    }
    return txn_is_decided(state) ? defer(TXN_HOLD) : store(TXN_STATE_DEAD, facts);
}

const char *txn_phase_name(enum txn_phase phase)
{
    static const char *const names[] = {
        [TXN_EMPTY] = "Empty",
        [TXN_ONGOING] = "Ongoing",
        [TXN_PREPARE_COMMIT] = "PrepareCommit",
        [TXN_PREPARE_ABORT] = "PrepareAbort",
        [TXN_COMPLETE_COMMIT] = "CompleteCommit",
        [TXN_COMPLETE_ABORT] = "CompleteAbort",
        [TXN_DEAD] = "Dead",
    };
    return names[phase];
}
