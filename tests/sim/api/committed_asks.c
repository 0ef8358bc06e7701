#include "tests/sim/api/committed_asks.h"

#include <inttypes.h>

#include "metadata/topic.h"

struct fetch_request *committed_from(struct ask ask, int64_t offset)
{
    struct fetch_request *request = fetch_from(ask, offset);
    request->isolation_level = 1;
    return request;
}

const struct fetch_response_partition *read_committed(struct ask ask, int64_t offset)
{
    return fetch_answer(send_fetch(ask, committed_from(ask, offset)));
}

const char *aborted_offsets(struct drill *drill, const struct fetch_response_partition *answer)
{
    ck_assert_error(answer->error_code, NONE);
    ck_assert(!answer->aborted_transactions.is_null);
    struct buffer list = {0};
    EACH (aborted, answer->aborted_transactions) {
        buffer_format(&list, "%s%" PRId64, list.size > 0 ? " " : "", aborted->first_offset);
    }
    const char *text = text_of(drill, buffer_bytes(&list));
    buffer_deinit(&list);
    return text;
}

int64_t ask_committed_offset(struct ask ask, int64_t timestamp_ms)
{
    struct list_offsets_request *request = list_offsets_at(ask, timestamp_ms);
    request->isolation_level = 1;
    return send_list_offsets(ask, list_offsets_api.max_version, request)->offset;
}

int64_t ask_stable_offset(struct ask ask)
{
    return ask_committed_offset(ask, -1);
}

struct stable_wait {
    struct ask ask;
    int64_t offset;
};

static bool is_stable(void *context)
{
    const struct stable_wait *wait = context;
    return ask_stable_offset(wait->ask) == wait->offset;
}

void await_stable_offset(struct ask ask, int64_t offset)
{
    drill_await(ask.drill, "a last stable offset", is_stable, &(struct stable_wait){ask, offset},
                DRILL_PATIENCE_MS);
}

const struct describe_producers_response_producer *ask_producer(struct ask ask,
                                                                const struct txn_client *client)
{
    const struct describe_producers_request request = {
        ITEMS(struct describe_producers_request_topic, {ask.topic, ITEMS(int32_t, ask.partition)})};
    const struct describe_producers_response *response =
        drill_request(ask.broker, &describe_producers_api, 0, &request);
    if (response == NULL) {
        return NULL;
    }
    EACH (producer, response->topics.items[0].partitions.items[0].active_producers) {
        if (producer->producer_id == client->producer_id) {
            return producer;
        }
    }
    return NULL;
}

struct apart apart_open(const char *spec)
{
    enum {
        BROKERS = 5
    };
    struct drill *drill = drill_open((struct drill_shape){
        .brokers = BROKERS, .settings = "transaction.state.log.num.partitions=1"});
    const struct ask shard = {drill, drill_broker(drill, 1), .topic = TRANSACTIONS_TOPIC_NAME};
    const struct int32_array taken = ask_metadata(shard)->partitions.items[0].replica_nodes;
    ck_assert_uint_eq(taken.count, 3);
    int32_t others[BROKERS] = {0};
    size_t count = 0;
    for (int32_t id = 1; id <= BROKERS; id++) {
        if (!brokers_contain(taken, id)) {
            others[count++] = id;
        }
    }
    struct buffer whole = {0};
    buffer_format(&whole, "on=%d,%d %s", others[0], others[1], spec);
    const struct ask orders = ask_new_topic(drill, "orders", text_of(drill, buffer_bytes(&whole)));
    buffer_deinit(&whole);
    return (struct apart){drill, orders, ask_broker(orders, others[1])};
}

void hold_coordinator(const struct txn_client *client, struct ask ask)
{
    sim_hold(drill_machine(client->coordinator), drill_machine(ask.broker), DRILL_INTERNAL_PORT, 0);
}
