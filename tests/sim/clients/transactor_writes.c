/*
 * A transactor's batches. Those of one partition are pipelined, so that they meet the same check.
 */
#include "protocol/acks.h"
#include "protocol/messages/produce.h"
#include "tests/sim/clients/transactor_private.h"

enum {
    BUNDLE_MAX_COUNT = 3,
    BUNDLE_MAX_RECORDS = 3,
    LIVE_KEYS = 6, /* The others are never written again, so nothing hides a mistake about them. */
    STRAY_PERCENT = 4,
    LOSS_PERCENT = 3,
    HASTE_PERCENT = 4,
    IMPATIENCE_PERCENT = 50,
    PATIENCE_MS = 250,
    GIVE_UP_PERCENT = 5,
    PRODUCE_TIMEOUT_MS = 1000,
};

/* One Produce request. */
struct consignment {
    struct transactor *transactor;
    uint32_t round;
    int32_t broker;
    size_t count;
    struct bundle *bundles[BUNDLE_MAX_COUNT];
};

void transactor_open_outlets(struct transactor *transactor)
{
    EACH (subject, transactor->txns->subjects) {
        struct ledger *ledger = (*subject)->ledger;
        if (!(*subject)->is_gone) {
            struct outlet *outlet = NEW(struct outlet);
            outlet->subject = *subject;
            outlet->sequences = memory_zeroed((size_t)ledger->partition_count, sizeof(int32_t));
            router_init(&outlet->router, transactor->site, ledger);
            ARRAY_PUSH(transactor->outlets, outlet);
        }
    }
}

void transactor_close_outlets(struct transactor *transactor)
{
    EACH (outlet, transactor->outlets) {
        router_deinit(&(*outlet)->router);
    }
    transactor_drop_bundles(transactor);
    EACH (outlet, transactor->outlets) {
        memory_free((*outlet)->sequences);
        memory_free(*outlet);
    }
    ARRAY_DEINIT(transactor->outlets);
}

void transactor_take_epoch(struct transactor *transactor, int64_t producer_id, int16_t epoch)
{
    transactor->producer_id = producer_id;
    transactor->epoch = epoch;
    transactor->has_stray_end = transactor->has_stray_write = false;
    transactor_drop_bundles(transactor);
    EACH (outlet, transactor->outlets) {
        memset((*outlet)->sequences, 0,
               (size_t)(*outlet)->subject->ledger->partition_count * sizeof(int32_t));
    }
}

void transactor_drop_bundles(struct transactor *transactor)
{
    EACH (bundle, transactor->bundles) {
        batch_builder_deinit(&bundle->builder);
    }
    ARRAY_DEINIT(transactor->bundles);
}

static void set_depths(struct transactor *transactor)
{
    EACH (bundle, transactor->bundles) {
        bundle->depth = 0;
        for (const struct bundle *ahead = transactor->bundles.items; ahead < bundle; ahead++) {
            bundle->depth += !ahead->is_acknowledged && ahead->outlet == bundle->outlet &&
                             ahead->partition == bundle->partition;
        }
    }
}

static void add_bundle(struct transactor *transactor)
{
    struct site *site = transactor->site;
    struct txn_entry *entry = transactor->entry;
    struct outlet *outlet =
        transactor->outlets.items[site_pick(site, 0, (int32_t)transactor->outlets.count - 1)];
    outlet = outlet->subject->is_gone ? transactor->outlets.items[0] : outlet;
    struct bundle bundle = {
        .outlet = outlet,
        .partition = site_pick(site, 0, outlet->subject->ledger->partition_count - 1),
        .first_write = entry->writes.count,
        .write_count = (size_t)site_pick(site, 1, BUNDLE_MAX_RECORDS),
        .builder.is_transactional = true,
    };
    for (size_t i = 0; i < bundle.write_count; i++) {
        const struct txn_write write = {.subject = outlet->subject,
                                        .partition = bundle.partition,
                                        .key = entry->number / 4 + site_pick(site, 1, LIVE_KEYS)};
        txn_ledger_build_record(entry, write, &bundle.builder, loop_wall_ms(site->loop));
    }
    int32_t *sequence = &outlet->sequences[bundle.partition];
    const struct producer_stamp stamp = {transactor->producer_id, transactor->epoch, *sequence};
    bundle.bytes = batch_builder_finish(&bundle.builder, stamp).bytes;
    *sequence += (int32_t)bundle.write_count;
    ARRAY_PUSH(transactor->bundles, bundle);
}

void transactor_pack(struct transactor *transactor)
{
    for (int32_t left = site_pick(transactor->site, 1, BUNDLE_MAX_COUNT); left > 0; left--) {
        add_bundle(transactor);
    }
    set_depths(transactor);
}

/* Only its sequence keeps a late copy out of the next transaction, and retention forgets that. */
static void note_stray(struct transactor *transactor, const struct bundle *bundle)
{
    transactor->has_stray_write |= bundle->outlet->subject->ledger->has_retention;
}

static void on_sequence_error(struct transactor *transactor, const struct bundle *bundle,
                              enum kafka_error error)
{
    const struct txn_subject *subject = bundle->outlet->subject;
    if (bundle->depth > 0) {
        return;
    }
    if (!subject->ledger->has_retention && !subject->is_gone && !transactor->is_superseded) {
        sim_fail(transactor->site->sim, "%s-%d: the next batch of transaction %d got %s",
                 subject->ledger->name.data, bundle->partition, transactor->entry->number,
                 kafka_error_name(error));
    }
    transactor->is_refused = true;
}

static void on_answer(struct transactor *transactor, struct bundle *bundle,
                      const struct produce_response_partition *answer)
{
    const enum kafka_error error = answer->error_code;
    if (error == KAFKA_NONE) {
        bundle->is_acknowledged = true;
        for (size_t i = 0; i < bundle->write_count; i++) {
            txn_ledger_place(transactor->entry, bundle->first_write + i,
                             answer->base_offset + (int64_t)i);
        }
    } else if (error == KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER || error == KAFKA_UNKNOWN_PRODUCER_ID) {
        on_sequence_error(transactor, bundle, error);
    } else if (transactor_may_retry(transactor, error)) {
        router_doubt(&bundle->outlet->router, bundle->partition);
    } else {
        transactor->is_refused = true;
    }
}

static void end_round(struct transactor *transactor)
{
    bool is_whole = true;
    EACH (bundle, transactor->bundles) {
        is_whole &= bundle->is_acknowledged;
    }
    if (is_whole) {
        transactor_succeed(transactor);
    } else if (transactor->is_refused) {
        transactor_take_refusal(transactor);
    } else {
        transactor_go(transactor,
                      site_chance(transactor->site, GIVE_UP_PERCENT) ? STEP_ABORT : STEP_WRITE);
    }
}

static void on_produced(void *context, const void *response)
{
    struct consignment *consignment = context;
    struct transactor *transactor = consignment->transactor;
    const struct produce_response *out = response;
    if (consignment->round != transactor->round) {
        memory_free(consignment);
        return;
    }
    const bool is_lost = transactor_dares(transactor, LOSS_PERCENT);
    for (size_t i = 0; i < consignment->count; i++) {
        struct bundle *bundle = consignment->bundles[i];
        if (out == NULL) {
            note_stray(transactor, bundle);
            bundle->outlet->router.shunned = consignment->broker;
            router_doubt(&bundle->outlet->router, bundle->partition);
        } else if (!is_lost) {
            on_answer(transactor, bundle, &out->topics.items[0].partitions.items[i]);
        }
    }
    memory_free(consignment);
    if (--transactor->unanswered_count == 0) {
        end_round(transactor);
    }
}

/* Sends `lead`, with each later bundle of its topic and depth that has the same leader. */
static void ship(struct transactor *transactor, struct bundle *lead, bool is_hasty)
{
    struct router *router = &lead->outlet->router;
    struct consignment consignment = {transactor, transactor->round,
                                      .broker = router->routes[lead->partition].leader};
    struct produce_request_partition partitions[BUNDLE_MAX_COUNT];
    EACH (bundle, transactor->bundles) {
        if (!bundle->is_sent && bundle->outlet == lead->outlet && bundle->depth == lead->depth &&
            router->routes[bundle->partition].leader == consignment.broker) {
            bundle->is_sent = true;
            partitions[consignment.count] = (struct produce_request_partition){
                .index = bundle->partition, .records.bytes = bundle->bytes};
            consignment.bundles[consignment.count++] = bundle;
        }
    }
    struct produce_request_topic topic = {
        .name = string_bytes(router->ledger->name),
        .topic_id = router->ledger->topic_id,
        .partitions = {.items = partitions, .count = consignment.count}};
    const struct produce_request request = {.transactional_id = transactor->author->name,
                                            .acks = ACKS_ALL,
                                            .timeout_ms = PRODUCE_TIMEOUT_MS,
                                            .topics = {.items = &topic, .count = 1}};
    struct exchange exchange = {&produce_api, transactor->dialect.produce, &request,
                                TRANSACTOR_REQUEST_TIMEOUT_MS, .done = on_produced};

    /* A connection that is held back keeps its order, so no later batch strays alone. */
    if (lead->depth == 0 && (is_hasty || transactor_dares(transactor, STRAY_PERCENT))) {
        note_stray(transactor, lead);
        transactor_stray(transactor, consignment.broker, exchange);
    }
    if (!is_hasty) {
        struct consignment *kept = exchange.context = NEW(struct consignment);
        *kept = consignment;
        transactor->unanswered_count++;
        channel_send(router_channel(router, consignment.broker), exchange);
    }
}

static void abandon_round(struct transactor *transactor)
{
    transactor->round++;
    transactor->unanswered_count = 0;
    transactor_go(transactor, STEP_ABORT);
}

/* It may abort without waiting for its batches, at once or after a while. They race the markers. */
void transactor_write(struct transactor *transactor)
{
    if (transactor->unanswered_count > 0) {
        abandon_round(transactor);
        return;
    }
    const bool is_hasty = transactor_dares(transactor, HASTE_PERCENT);
    transactor->is_refused = false;
    set_depths(transactor);
    EACH (bundle, transactor->bundles) {
        bundle->is_sent = bundle->is_acknowledged;
    }
    for (size_t depth = 0; depth < transactor->bundles.count; depth++) {
        EACH (bundle, transactor->bundles) {
            if (!bundle->is_sent && bundle->depth == depth &&
                bundle->outlet->router.routes[bundle->partition].leader >= 0) {
                ship(transactor, bundle, is_hasty);
            }
        }
    }
    if (is_hasty) {
        abandon_round(transactor);
    } else if (transactor->unanswered_count == 0) {
        end_round(transactor);
    } else if (transactor_dares(transactor, IMPATIENCE_PERCENT)) {
        timer_start(&transactor->next, PATIENCE_MS);
    }
}
