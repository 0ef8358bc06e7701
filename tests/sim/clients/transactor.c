/* Which step follows which. */
#include "protocol/messages/produce.h"
#include "protocol/messages/txn_offset_commit.h"
#include "tests/sim/clients/transactor_private.h"

enum {
    RETRY_MAX_MS = 100,
    STUBBORNNESS_MAX = 8,
    ABORT_PERCENT = 25,
    NEW_GROUP_PERCENT = 15,
    DAWDLE_ONE_IN = 300,
};

bool transactor_dares(struct transactor *transactor, int32_t percent)
{
    return !transactor->is_finishing && site_chance(transactor->site, percent);
}

static void ignore_response(void *context, const void *response)
{
    (void)context;
    (void)response;
}

void transactor_stray(struct transactor *transactor, int32_t broker, struct exchange exchange)
{
    struct site *site = transactor->site;
    struct channel **stray =
        &transactor->strays[transactor->stray_count++ % TRANSACTOR_STRAY_LIMIT];
    const int32_t delay_ms = site_pick(site, 0, SITE_CHOOSE(site, 0, 10, 300, 3000));
    channel_close(stray);
    *stray = channel_open(site, broker);
    channel_delay(*stray, delay_ms);
    exchange.timeout_ms += delay_ms;
    exchange.done = ignore_response;
    channel_send(*stray, exchange);
    site->counts.requests_delayed++;
}

bool transactor_may_retry(struct transactor *transactor, enum kafka_error error)
{
    static const enum kafka_error passing[] = {
        KAFKA_NETWORK_EXCEPTION,       KAFKA_REQUEST_TIMED_OUT,
        KAFKA_NOT_COORDINATOR,         KAFKA_COORDINATOR_NOT_AVAILABLE,
        KAFKA_CONCURRENT_TRANSACTIONS, KAFKA_COORDINATOR_LOAD_IN_PROGRESS,
        KAFKA_NOT_LEADER_OR_FOLLOWER,  KAFKA_LEADER_NOT_AVAILABLE,
        KAFKA_NOT_ENOUGH_REPLICAS,     KAFKA_NOT_ENOUGH_REPLICAS_AFTER_APPEND,
        KAFKA_UNKNOWN_TOPIC_ID,        KAFKA_UNKNOWN_TOPIC_OR_PARTITION,
        KAFKA_STORAGE_ERROR,           KAFKA_OPERATION_NOT_ATTEMPTED,
    };
    for (size_t i = 0; i < COUNT_OF(passing); i++) {
        if (error == passing[i]) {
            return true;
        }
    }
    if (error != KAFKA_PRODUCER_FENCED && error != KAFKA_INVALID_PRODUCER_EPOCH &&
        error != KAFKA_INVALID_TXN_STATE && error != KAFKA_TRANSACTION_ABORTABLE &&
        error != KAFKA_INVALID_PRODUCER_ID_MAPPING) {
        sim_fail(transactor->site->sim, "%.*s was answered with %s in step %d",
                 BYTES_ARG(transactor->author->name), kafka_error_name(error), transactor->step);
    }
    return false;
}

/* Often none, as in a real client, so that a step meets the markers of the last transaction. */
static int32_t draw_pause_ms(struct transactor *transactor, enum step step)
{
    struct site *site = transactor->site;
    if (step == transactor->step) {
        return site_pick(site, 1, RETRY_MAX_MS);
    }
    if (!transactor_dares(transactor, 40)) {
        return 0;
    }
    return site_pick(site, 0,
                     site_pick(site, 1, DAWDLE_ONE_IN) == 1 ? 2 * transactor->habits.timeout_ms
                                                            : transactor->habits.pause_max_ms);
}

static void give_up(struct transactor *transactor)
{
    struct txn_entry *entry = transactor->entry;
    if (entry != NULL && !entry->is_commit_asked) {
        txn_ledger_judge(transactor->txns, entry, VERDICT_ABORTED, "its producer gave it up");
    }
}

void transactor_go(struct transactor *transactor, enum step step)
{
    timer_start(&transactor->next, draw_pause_ms(transactor, step));
    transactor->step = step;
    if (step == STEP_ABORT || step == STEP_INIT || step == STEP_DONE) {
        give_up(transactor);
    }
    if (step == STEP_INIT) {
        transactor->entry = NULL;
    }
}

static enum step draw_end(struct transactor *transactor)
{
    return transactor_dares(transactor, ABORT_PERCENT) ? STEP_ABORT : STEP_COMMIT;
}

static enum step after_writes(struct transactor *transactor)
{
    transactor_drop_bundles(transactor);
    if (transactor_dares(transactor, 25)) {
        return STEP_PLAN;
    }
    if (site_chance(transactor->site, 50)) {
        return draw_end(transactor);
    }
    if (transactor_dares(transactor, NEW_GROUP_PERCENT)) {
        transactor->author->group = ++transactor->txns->group_count;
    }
    if (transactor->group != transactor->author->group) {
        transactor->group = transactor->author->group;
        struct string id = txn_ledger_group_id(transactor->group);
        liaison_switch(&transactor->group_coordinator, string_bytes(id));
        string_deinit(&id);
    }
    return transactor->dialect.is_v2 ? STEP_SEND_OFFSETS : STEP_ADD_OFFSETS;
}

/*
 * The older protocol cannot tell a late request from one of the next transaction. A client that has
 * left a write in doubt takes a new epoch. After an EndTxn in doubt, real ones do not.
 */
static enum step between_transactions(struct transactor *transactor)
{
    const bool is_in_doubt = transactor->has_stray_write || transactor->bundles.count > 0 ||
                             (transactor->has_stray_end && !transactor_dares(transactor, 30));
    transactor_drop_bundles(transactor);
    transactor->entry = NULL;
    return is_in_doubt && !transactor->dialect.is_v2 ? STEP_INIT : STEP_PLAN;
}

static enum step after_end(struct transactor *transactor)
{
    const struct txn_entry *entry = transactor->entry;
    if (transactor->is_last && entry->verdict == VERDICT_COMMITTED) {
        return STEP_DONE;
    }
    return entry->group != 0 && transactor_dares(transactor, 50) ? STEP_READ_OFFSETS
                                                                 : between_transactions(transactor);
}

static enum step next_step(struct transactor *transactor)
{
    switch (transactor->step) {
    case STEP_INIT:
        return STEP_PLAN;
    case STEP_PLAN:
        return transactor->dialect.is_v2 ? STEP_WRITE : STEP_ADD_PARTITIONS;
    case STEP_ADD_PARTITIONS:
        return STEP_WRITE;
    case STEP_WRITE:
        return after_writes(transactor);
    case STEP_ADD_OFFSETS:
        return STEP_SEND_OFFSETS;
    case STEP_SEND_OFFSETS:
        return draw_end(transactor);
    case STEP_COMMIT:
    case STEP_ABORT:
        return after_end(transactor);
    case STEP_READ_OFFSETS:
        return between_transactions(transactor);
    case STEP_DONE:
        break;
    }
    return STEP_DONE;
}

void transactor_succeed(struct transactor *transactor)
{
    transactor_go(transactor, next_step(transactor));
}

void transactor_take_refusal(struct transactor *transactor)
{
    const enum step step = transactor->step;
    const bool is_fenced = transactor->epoch < transactor->author->granted_epoch;
    transactor->site->counts.zombies_refused += is_fenced;
    transactor->site->counts.transactions_refused += !is_fenced;
    if (step == STEP_INIT) {
        transactor->producer_id = -1;
        transactor_go(transactor, STEP_INIT);
    } else if (is_fenced && transactor->stubbornness > 0) {
        transactor->stubbornness--;
        transactor->has_ignored_refusal = true;
        transactor_succeed(transactor);
    } else {
        transactor->has_stray_write = true;
        const bool may_abort = step != STEP_COMMIT && step != STEP_ABORT;
        transactor_go(transactor,
                      may_abort && site_chance(transactor->site, 50) ? STEP_ABORT : STEP_INIT);
    }
}

static void plan(struct transactor *transactor)
{
    if (transactor->entry == NULL) {
        transactor->entry =
            txn_ledger_begin(transactor->txns, transactor->author, transactor->epoch);
        transactor->entry->is_exposed = transactor->has_stray_end && !transactor->dialect.is_v2;
        transactor->site->counts.transactions_exposed += transactor->entry->is_exposed;
        transactor->has_ignored_refusal = false;
        transactor->is_last = transactor->is_finishing;
        transactor->end_attempts = 0;
    }
    transactor_pack(transactor);
    transactor_succeed(transactor);
}

static void on_next(void *context)
{
    struct transactor *transactor = context;
    const enum step step = transactor->step;
    if (step == STEP_INIT && transactor->producer_id < 0 && transactor->is_superseded) {
        transactor->step = STEP_DONE;
    } else if (step == STEP_PLAN) {
        plan(transactor);
    } else if (step == STEP_WRITE) {
        transactor_write(transactor);
    } else if (step != STEP_DONE) {
        transactor->awaited = step == STEP_SEND_OFFSETS || step == STEP_READ_OFFSETS
                                  ? &transactor->group_coordinator
                                  : &transactor->coordinator;
        liaison_wake(transactor->awaited);
    }
}

static void ask_if_awaited(struct transactor *transactor, const struct liaison *liaison)
{
    if (transactor->awaited == liaison) {
        transactor_ask(transactor);
        transactor->awaited = NULL;
    }
}

static void on_coordinator(void *context)
{
    struct transactor *transactor = context;
    ask_if_awaited(transactor, &transactor->coordinator);
}

static void on_group_coordinator(void *context)
{
    struct transactor *transactor = context;
    ask_if_awaited(transactor, &transactor->group_coordinator);
}

static struct dialect draw_dialect(struct site *site)
{
    const struct dialect dialects[] = {
        {.produce = 7, .init = 4, .add = 0, .offsets = 3, .end = 1},
        {.produce = 11, .init = 5, .add = 3, .offsets = 4, .end = 4},
        {.is_v2 = true, .produce = 12, .init = 5, .offsets = 5, .end = 5},
        {.is_v2 = true,
         .produce = produce_api.max_version,
         .init = 5,
         .offsets = txn_offset_commit_api.max_version,
         .end = 5},
    };
    return dialects[site_pick(site, 0, COUNT_OF(dialects) - 1)];
}

struct transactor *transactor_open(struct site *site, struct txn_ledger *txns,
                                   struct txn_author *author, struct transactor_habits habits)
{
    struct transactor *transactor = NEW(struct transactor);
    *transactor = (struct transactor){.site = site,
                                      .txns = txns,
                                      .author = author,
                                      .habits = habits,
                                      .dialect = draw_dialect(site),
                                      .group = author->group,
                                      .producer_id = -1};
    struct string group_id = txn_ledger_group_id(author->group);
    liaison_init(&transactor->group_coordinator, site, string_bytes(group_id), on_group_coordinator,
                 transactor);
    string_deinit(&group_id);
    liaison_init(&transactor->coordinator, site, author->name, on_coordinator, transactor);
    transactor->coordinator.is_for_transactions = true;
    transactor_open_outlets(transactor);
    timer_init(&transactor->next, site->loop, on_next, transactor);
    timer_start(&transactor->next, 0);
    return transactor;
}

void transactor_close(struct transactor **transactor)
{
    struct transactor *closing = *transactor;
    *transactor = NULL;
    if (closing == NULL) {
        return;
    }
    closing->site->counts.transactions_abandoned +=
        closing->entry != NULL && closing->end_attempts == 0;
    liaison_deinit(&closing->coordinator);
    liaison_deinit(&closing->group_coordinator);
    transactor_close_outlets(closing);
    give_up(closing);
    for (size_t i = 0; i < TRANSACTOR_STRAY_LIMIT; i++) {
        channel_close(&closing->strays[i]);
    }
    timer_stop(&closing->next);
    memory_free(closing);
}

void transactor_supersede(struct transactor *transactor)
{
    transactor->is_superseded = true;
    transactor->stubbornness = site_pick(transactor->site, 0, STUBBORNNESS_MAX);
}

void transactor_finish(struct transactor *transactor)
{
    transactor->is_finishing = true;
}

bool transactor_is_done(const struct transactor *transactor)
{
    return transactor->step == STEP_DONE;
}
