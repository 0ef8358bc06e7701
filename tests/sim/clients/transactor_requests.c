/* The steps that are requests to a coordinator, of the transaction or of its group. */
#include "protocol/messages/add_offsets_to_txn.h"
#include "protocol/messages/add_partitions_to_txn.h"
#include "protocol/messages/end_txn.h"
#include "protocol/messages/init_producer_id.h"
#include "protocol/messages/offset_fetch.h"
#include "protocol/messages/txn_offset_commit.h"
#include "tests/sim/clients/transactor_private.h"

enum {
    STRAY_PERCENT = 3,
    LOSS_PERCENT = 3,
    GIVE_UP_PERCENT = 5,
    VERSION_WITH_ONE_GROUP = 7,
};

static void note_stray(struct transactor *transactor)
{
    transactor->has_stray_end |= transactor->step == STEP_COMMIT || transactor->step == STEP_ABORT;
    transactor->has_stray_write |= transactor->step == STEP_SEND_OFFSETS;
}

static void send_request(struct transactor *transactor, const struct api *api, int16_t version,
                         const void *request, void (*done)(void *context, const void *response))
{
    const struct exchange exchange = {api, version, request, TRANSACTOR_REQUEST_TIMEOUT_MS,
                                      .done = done};
    if (transactor_dares(transactor, STRAY_PERCENT)) {
        note_stray(transactor);
        transactor->end_attempts += api == &end_txn_api;
        transactor_stray(transactor, transactor->awaited->coordinator, exchange);
    }
    liaison_send(transactor->awaited, exchange);
}

/* True if the request has succeeded. Otherwise it ends the step. */
static bool take_answer(struct transactor *transactor, struct liaison *liaison,
                        enum kafka_error error)
{
    const enum step step = transactor->step;
    if (error == KAFKA_NETWORK_EXCEPTION) {
        note_stray(transactor);
    }
    if (error == KAFKA_NONE && !transactor_dares(transactor, LOSS_PERCENT)) {
        return true;
    }
    if (error != KAFKA_NONE && !transactor_may_retry(transactor, error)) {
        transactor_take_refusal(transactor);
        return false;
    }
    /* As after any lost connection, it may now be sent to a coordinator that has been replaced. */
    liaison->coordinator = -1;
    const bool gives_up =
        step == STEP_ADD_PARTITIONS && site_chance(transactor->site, GIVE_UP_PERCENT);
    transactor_go(transactor, gives_up ? STEP_ABORT : step);
    return false;
}

static void on_init(void *context, const void *response)
{
    struct transactor *transactor = context;
    struct txn_author *author = transactor->author;
    const struct init_producer_id_response *out = response;
    if (!take_answer(transactor, &transactor->coordinator,
                     out != NULL ? out->error_code : KAFKA_NETWORK_EXCEPTION)) {
        return;
    }
    if (transactor->asked_while_fenced && out->producer_epoch > author->granted_epoch) {
        sim_fail(transactor->site->sim, "epoch %d of %.*s was fenced, and was given epoch %d",
                 transactor->epoch, BYTES_ARG(author->name), out->producer_epoch);
    }
    if (author->producer_id < 0) {
        site_note_producer_id(transactor->site, out->producer_id);
    }
    txn_ledger_grant(transactor->txns, author, out->producer_id, out->producer_epoch);
    transactor_take_epoch(transactor, out->producer_id, out->producer_epoch);
    transactor_succeed(transactor);
}

static void init(struct transactor *transactor)
{
    const bool is_new = transactor->producer_id < 0;
    const struct init_producer_id_request request = {
        .transactional_id = transactor->author->name,
        .transaction_timeout_ms = transactor->habits.timeout_ms,
        .producer_id = transactor->producer_id,
        .producer_epoch = (int16_t)(is_new ? -1 : transactor->epoch),
    };
    transactor->asked_while_fenced =
        !is_new && transactor->epoch < transactor->author->granted_epoch;
    send_request(transactor, &init_producer_id_api, transactor->dialect.init, &request, on_init);
}

static void on_partitions_added(void *context, const void *response)
{
    struct transactor *transactor = context;
    const struct add_partitions_to_txn_response *out = response;
    enum kafka_error error = out != NULL ? KAFKA_NONE : KAFKA_NETWORK_EXCEPTION;
    for (size_t i = 0; out != NULL && i < out->topics.count; i++) {
        EACH (partition, out->topics.items[i].partitions) {
            error = error == KAFKA_NONE ? partition->error_code : error;
        }
    }
    if (take_answer(transactor, &transactor->coordinator, error)) {
        transactor_succeed(transactor);
    }
}

static void add_partitions(struct transactor *transactor)
{
    struct arena arena = {0};
    struct add_partitions_to_txn_request request = {.transactional_id = transactor->author->name,
                                                    .producer_id = transactor->producer_id,
                                                    .producer_epoch = transactor->epoch};
    EACH (outlet, transactor->outlets) {
        const struct ledger *ledger = (*outlet)->subject->ledger;
        struct add_partitions_to_txn_request_topic topic = {.name = string_bytes(ledger->name)};
        EACH (bundle, transactor->bundles) {
            if (bundle->outlet == *outlet && bundle->depth == 0) {
                *int32_array_push(&topic.partitions, &arena) = bundle->partition;
            }
        }
        if (topic.partitions.count > 0) {
            *add_partitions_to_txn_request_topic_array_push(&request.topics, &arena) = topic;
        }
    }
    send_request(transactor, &add_partitions_to_txn_api, transactor->dialect.add, &request,
                 on_partitions_added);
    arena_deinit(&arena);
}

static void on_offsets_added(void *context, const void *response)
{
    struct transactor *transactor = context;
    const struct add_offsets_to_txn_response *out = response;
    if (take_answer(transactor, &transactor->coordinator,
                    out != NULL ? out->error_code : KAFKA_NETWORK_EXCEPTION)) {
        transactor_succeed(transactor);
    }
}

static void add_offsets(struct transactor *transactor)
{
    const struct add_offsets_to_txn_request request = {
        .transactional_id = transactor->author->name,
        .producer_id = transactor->producer_id,
        .producer_epoch = transactor->epoch,
        .group_id = string_bytes(transactor->group_coordinator.key),
    };
    send_request(transactor, &add_offsets_to_txn_api, transactor->dialect.add, &request,
                 on_offsets_added);
}

static void on_offsets_sent(void *context, const void *response)
{
    struct transactor *transactor = context;
    const struct txn_offset_commit_response *out = response;
    if (take_answer(transactor, &transactor->group_coordinator,
                    out != NULL ? out->topics.items[0].partitions.items[0].error_code
                                : KAFKA_NETWORK_EXCEPTION)) {
        transactor->entry->group = transactor->group;
        transactor->offsets_broker = transactor->group_coordinator.coordinator;
        transactor_succeed(transactor);
    }
}

static void send_offsets(struct transactor *transactor)
{
    const struct ledger *source = txn_ledger_source(transactor->txns);
    struct txn_offset_commit_request_partition partition = {
        .committed_offset = transactor->entry->number, .committed_leader_epoch = -1};
    struct txn_offset_commit_request_topic topic = {
        .name = string_bytes(source->name),
        .topic_id = source->topic_id,
        .partitions = {.items = &partition, .count = 1}};
    const struct txn_offset_commit_request request = {
        .transactional_id = transactor->author->name,
        .group_id = string_bytes(transactor->group_coordinator.key),
        .producer_id = transactor->producer_id,
        .producer_epoch = transactor->epoch,
        .generation_id_or_member_epoch = -1,
        .member_id = BYTES(""),
        .topics = {.items = &topic, .count = 1},
    };
    send_request(transactor, &txn_offset_commit_api, transactor->dialect.offsets, &request,
                 on_offsets_sent);
}

static void on_ended(void *context, const void *response)
{
    struct transactor *transactor = context;
    struct txn_entry *entry = transactor->entry;
    const struct end_txn_response *out = response;
    const enum kafka_error error = out != NULL ? out->error_code : KAFKA_NETWORK_EXCEPTION;
    const bool commits = transactor->step == STEP_COMMIT;
    if (error != KAFKA_NONE && !transactor_may_retry(transactor, error) &&
        transactor->end_attempts == 1) {
        txn_ledger_judge(transactor->txns, entry, VERDICT_ABORTED, "its only EndTxn was refused");
    }
    if (!take_answer(transactor, &transactor->coordinator, error)) {
        return;
    }
    /* To the coordinator, the end of one that it refused looks like a repeat of the last end. */
    if (commits && !transactor->has_ignored_refusal) {
        txn_ledger_judge(transactor->txns, entry, VERDICT_COMMITTED, "that was acknowledged");
    }
    struct site_counts *counts = &transactor->site->counts;
    counts->transactions_committed += commits;
    counts->transactions_committed_v2 += commits && transactor->dialect.is_v2;
    counts->transactions_aborted += !commits;
    counts->ends_repeated += transactor->end_attempts > 1;
    if (transactor->dialect.is_v2) {
        transactor_take_epoch(transactor, out->producer_id, out->producer_epoch);
    }
    transactor_succeed(transactor);
}

static void end(struct transactor *transactor)
{
    const struct end_txn_request request = {.transactional_id = transactor->author->name,
                                            .producer_id = transactor->producer_id,
                                            .producer_epoch = transactor->epoch,
                                            .committed = transactor->step == STEP_COMMIT};
    if (transactor->end_attempts++ == 0 && request.committed) {
        txn_ledger_ask_commit(transactor->txns, transactor->entry);
    }
    send_request(transactor, &end_txn_api, transactor->dialect.end, &request, on_ended);
}

static void on_offsets_read(void *context, const void *response)
{
    struct transactor *transactor = context;
    struct liaison *liaison = &transactor->group_coordinator;
    const struct offset_fetch_response *out = response;
    if (out == NULL || liaison_absorb(liaison, out->error_code)) {
        transactor_succeed(transactor);
        return;
    }
    const struct offset_fetch_response_partition *answer = out->topics.items[0].partitions.items;
    if (answer->error_code == KAFKA_UNSTABLE_OFFSET_COMMIT) {
        transactor->site->counts.offsets_unstable++;
    } else if (answer->error_code == KAFKA_NONE) {
        /* Any other broker may have been replaced before those offsets came. */
        const bool knows = liaison->coordinator == transactor->offsets_broker;
        txn_ledger_see_offset(transactor->txns, transactor->group, answer->committed_offset,
                              knows ? transactor->entry->number : -1);
    }
    transactor_succeed(transactor);
}

static void read_offsets(struct transactor *transactor)
{
    int32_t partition = 0;
    struct offset_fetch_request_topic topic = {
        .name = string_bytes(txn_ledger_source(transactor->txns)->name),
        .partition_indexes = {.items = &partition, .count = 1}};
    const struct offset_fetch_request request = {
        .group_id = string_bytes(transactor->group_coordinator.key),
        .topics = {.items = &topic, .count = 1},
        .require_stable = true,
    };
    send_request(transactor, &offset_fetch_api, VERSION_WITH_ONE_GROUP, &request, on_offsets_read);
}

void transactor_ask(struct transactor *transactor)
{
    static void (*const requests[])(struct transactor * transactor) = {
        [STEP_INIT] = init,
        [STEP_ADD_PARTITIONS] = add_partitions,
        [STEP_ADD_OFFSETS] = add_offsets,
        [STEP_SEND_OFFSETS] = send_offsets,
        [STEP_COMMIT] = end,
        [STEP_ABORT] = end,
        [STEP_READ_OFFSETS] = read_offsets,
    };
    requests[transactor->step](transactor);
}
