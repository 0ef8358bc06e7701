#include "tests/sim/drill/transactions.h"

#include "protocol/messages/list_transactions.h"
#include "protocol/messages/offset_fetch.h"
#include "tests/sim/checks/sieve.h"
#include "tests/sim/drill/private.h"

enum {
    CALL_TIMEOUT_MS = 1000,
    ASK_LATEST = -1,
};

struct calm {
    struct drill *drill;
    struct error complaint; /* Names what the wait is for, so it is kept up to date. */
};

static bool lists_none(struct calm *calm, struct drill_node *broker)
{
    const struct list_transactions_request request = {.duration_filter = -1};
    const struct list_transactions_response *response =
        call_within(broker, &list_transactions_api, &request, CALL_TIMEOUT_MS);
    if (response == NULL || response->error_code != KAFKA_NONE) {
        return error_set(&calm->complaint, "broker %d to list its transactions", broker->id);
    }
    EACH (listed, response->transaction_states) {
        if (!bytes_equal(listed->transaction_state, BYTES("Empty")) &&
            !bytes_start_with(listed->transaction_state, BYTES("Complete"))) {
            return error_set(&calm->complaint, "the transaction of %.*s to end: broker %d has %.*s",
                             BYTES_ARG(listed->transactional_id), broker->id,
                             BYTES_ARG(listed->transaction_state));
        }
    }
    return true;
}

static bool is_stable(struct calm *calm, struct bytes topic,
                      const struct metadata_response_partition *partition)
{
    const int32_t index = partition->partition_index;
    int64_t watermark = -1;
    int64_t stable = -1;
    if (partition->leader_id >= 0) {
        struct drill_node *leader = drill_broker(calm->drill, partition->leader_id);
        watermark = records_list_offset(leader, topic, index, ASK_LATEST, ISOLATION_UNCOMMITTED);
        stable = records_list_offset(leader, topic, index, ASK_LATEST, ISOLATION_COMMITTED);
    }
    return (watermark >= 0 && stable >= watermark) ||
           error_set(&calm->complaint, "the last stable offset of %.*s-%d to go from %ld to %ld",
                     BYTES_ARG(topic), index, stable, watermark);
}

static bool is_calm(void *context)
{
    struct calm *calm = context;
    EACH (broker, calm->drill->brokers) {
        if (!lists_none(calm, broker)) {
            return false;
        }
    }
    const struct metadata_response *metadata = survey_broker(drill_broker(calm->drill, 1));
    for (size_t i = 0; metadata != NULL && i < metadata->topics.count; i++) {
        EACH (partition, metadata->topics.items[i].partitions) {
            if (!is_stable(calm, metadata->topics.items[i].name, partition)) {
                return false;
            }
        }
    }
    return metadata != NULL;
}

void drill_await_no_transactions(struct drill *drill)
{
    struct calm calm = {.drill = drill};
    drill_await(drill, calm.complaint.message, is_calm, &calm, DRILL_PATIENCE_MS);
}

int64_t drill_consume_committed(struct drill_topic *topic)
{
    int64_t count = 0;
    const struct fetch_response_partition_array answers = records_read_stable(topic, 0);
    EACH (answer, answers) {
        struct sieve sieve = {.answer = answer};
        struct batch batch;
        for (enum grain grain; sieve_next(&sieve, &batch, &grain);) {
            count += grain == GRAIN_SHOWN ? batch.header.record_count : 0;
        }
    }
    return count;
}

struct position {
    struct drill *drill;
    struct bytes group_id;
    int64_t offset;
};

static bool has_stable_offset(void *context)
{
    struct position *position = context;
    int32_t partition = 0;
    struct offset_fetch_request_topic topic = {
        .topic_id = txn_ledger_source(&position->drill->transactions)->topic_id,
        .partition_indexes = {.items = &partition, .count = 1}};
    struct offset_fetch_request_group group = {.group_id = position->group_id,
                                               .member_epoch = -1,
                                               .topics = {.items = &topic, .count = 1}};
    const struct offset_fetch_request request = {.groups = {.items = &group, .count = 1},
                                                 .require_stable = true};
    EACH (broker, position->drill->brokers) {
        const struct offset_fetch_response *response =
            call_within(broker, &offset_fetch_api, &request, CALL_TIMEOUT_MS);
        if (response != NULL && response->groups.items[0].error_code == KAFKA_NONE) {
            const struct offset_fetch_response_partition *answer =
                response->groups.items[0].topics.items[0].partitions.items;
            position->offset = answer->committed_offset;
            return answer->error_code == KAFKA_NONE;
        }
    }
    return false;
}

void transactions_audit(struct drill *drill)
{
    struct txn_ledger *txns = &drill->transactions;
    for (int32_t group = 1; group <= txns->group_count; group++) {
        struct string id = txn_ledger_group_id(group);
        struct position position = {.drill = drill, .group_id = string_bytes(id)};
        const struct bytes what = arena_format(&drill->arena, "a stable offset of %s", id.data);
        drill_await(drill, (const char *)what.data, has_stable_offset, &position,
                    DRILL_PATIENCE_MS);
        txn_ledger_see_offset(txns, group, position.offset, (int32_t)txns->entries.count - 1);
        string_deinit(&id);
    }
    txn_ledger_audit(txns);
}
