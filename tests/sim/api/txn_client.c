#include "tests/sim/api/txn_client.h"

#include "protocol/messages/add_offsets_to_txn.h"
#include "protocol/messages/find_coordinator.h"

enum {
    KEY_TYPE_TRANSACTION = 1
};

static void *new_request(const struct txn_client *client, const struct api *api)
{
    return message_new(api->request, drill_arena(client->drill));
}

static const void *ask_coordinator(const struct txn_client *client, const struct api *api,
                                   int16_t version, const void *request)
{
    const void *response = drill_request(client->coordinator, api, version, request);
    ck_assert_ptr_nonnull(response);
    return response;
}

/* Describing and finding */

/* NULL if the coordinator does not answer. */
static const struct describe_transactions_response_state *
try_describe(const struct txn_client *client)
{
    const struct describe_transactions_request request = {ITEMS(struct bytes, client->id)};
    const struct describe_transactions_response *response =
        drill_request(client->coordinator, &describe_transactions_api, 0, &request);
    return response != NULL ? &response->transaction_states.items[0] : NULL;
}

const struct describe_transactions_response_state *txn_describe(const struct txn_client *client)
{
    const struct describe_transactions_response_state *state = try_describe(client);
    ck_assert_ptr_nonnull(state);
    return state;
}

struct state_wait {
    const struct txn_client *client;
    const char *state;
};

static bool is_in_state(void *context)
{
    const struct state_wait *wait = context;
    return bytes_equal(txn_describe(wait->client)->transaction_state, bytes_of(wait->state));
}

void txn_await_state(const struct txn_client *client, const char *state)
{
    drill_await(client->drill, state, is_in_state, &(struct state_wait){client, state},
                DRILL_PATIENCE_MS);
}

static bool finds_coordinator(void *context)
{
    struct txn_client *client = context;
    struct drill_node *first = drill_broker(client->drill, 1);
    const struct find_coordinator_request request = {.key = client->id,
                                                     .key_type = KEY_TYPE_TRANSACTION};
    const struct find_coordinator_response *found =
        drill_request(first != client->avoided ? first : drill_broker(client->drill, 2),
                      &find_coordinator_api, 1, &request);
    if (found == NULL || found->error_code != KAFKA_NONE) {
        return false;
    }
    client->coordinator = drill_broker(client->drill, found->node_id);
    const struct describe_transactions_response_state *state =
        client->coordinator != client->avoided ? try_describe(client) : NULL;
    return state != NULL && (state->error_code == KAFKA_NONE ||
                             state->error_code == KAFKA_TRANSACTIONAL_ID_NOT_FOUND);
}

void txn_find_coordinator(struct txn_client *client)
{
    drill_await(client->drill, "a coordinator", finds_coordinator, client, DRILL_PATIENCE_MS);
}

/* Epochs */

static void take_up(struct txn_client *client, int64_t producer_id, int16_t epoch)
{
    if (producer_id != client->producer_id || epoch != client->epoch) {
        client->producer_id = producer_id;
        client->epoch = epoch;
        client->sequence_count = 0;
    }
}

struct init_producer_id_request *txn_init_request(const struct txn_client *client)
{
    struct init_producer_id_request *request = new_request(client, &init_producer_id_api);
    *request = (struct init_producer_id_request){client->id, client->timeout_ms,
                                                 client->producer_id, client->epoch};
    return request;
}

enum kafka_error txn_init(struct txn_client *client)
{
    const struct init_producer_id_response *response = ask_coordinator(
        client, &init_producer_id_api, init_producer_id_api.max_version, txn_init_request(client));
    if (response->error_code == KAFKA_NONE) {
        take_up(client, response->producer_id, response->producer_epoch);
    }
    return response->error_code;
}

struct txn_client txn_client_of(struct drill *drill, const char *id, enum txn_protocol protocol)
{
    struct txn_client client = {
        .drill = drill,
        .id = bytes_of(id),
        .protocol = protocol,
        .timeout_ms = TXN_CLIENT_TIMEOUT_MS,
        .producer_id = -1,
        .epoch = -1,
    };
    txn_find_coordinator(&client);
    const enum kafka_error error = txn_init(&client);
    ck_assert_error(error, NONE);
    return client;
}

/* Adding */

struct add_partitions_to_txn_request *txn_add_request(const struct txn_client *client,
                                                      struct ask partition)
{
    struct arena *arena = drill_arena(client->drill);
    struct add_partitions_to_txn_request *request = new_request(client, &add_partitions_to_txn_api);
    request->transactional_id = client->id;
    request->producer_id = client->producer_id;
    request->producer_epoch = client->epoch;
    struct add_partitions_to_txn_request_topic *topic =
        add_partitions_to_txn_request_topic_array_push(&request->topics, arena);
    topic->name = partition.topic;
    *int32_array_push(&topic->partitions, arena) = partition.partition;
    return request;
}

enum kafka_error txn_add(const struct txn_client *client, struct ask partition)
{
    const struct add_partitions_to_txn_response *response =
        ask_coordinator(client, &add_partitions_to_txn_api, add_partitions_to_txn_api.max_version,
                        txn_add_request(client, partition));
    return response->topics.items[0].partitions.items[0].error_code;
}

enum kafka_error txn_add_offsets(const struct txn_client *client, const char *group_id)
{
    const struct add_offsets_to_txn_request request = {client->id, client->producer_id,
                                                       client->epoch, bytes_of(group_id)};
    const struct add_offsets_to_txn_response *response = ask_coordinator(
        client, &add_offsets_to_txn_api, add_offsets_to_txn_api.max_version, &request);
    return response->error_code;
}

/* Producing */

static int32_t *next_sequence(struct txn_client *client, struct ask partition)
{
    for (size_t i = 0; i < client->sequence_count; i++) {
        struct txn_sequence *sequence = &client->sequences[i];
        if (uuid_equal(sequence->topic_id, partition.topic_id) &&
            sequence->partition == partition.partition) {
            return &sequence->next;
        }
    }
    ck_assert_uint_lt(client->sequence_count, COUNT_OF(client->sequences));
    struct txn_sequence *sequence = &client->sequences[client->sequence_count++];
    *sequence = (struct txn_sequence){partition.topic_id, partition.partition, 0};
    return &sequence->next;
}

struct produce_request *txn_produce_request(struct txn_client *client, struct ask partition,
                                            int32_t count)
{
    const int64_t wall_ms = loop_wall_ms(sim_node_loop(drill_machine(partition.broker)));
    struct batch_builder builder = {.is_transactional = true};
    for (int32_t i = 0; i < count; i++) {
        batch_builder_add(&builder, wall_ms, client->id, BYTES("a value"));
    }
    int32_t *sequence = next_sequence(client, partition);
    const struct batch batch = batch_builder_finish(
        &builder, (struct producer_stamp){client->producer_id, client->epoch, *sequence});
    *sequence += count;
    struct produce_request *request = produce_of(
        partition, (struct records){.bytes = arena_copy(drill_arena(client->drill), batch.bytes)});
    request->transactional_id = client->id;
    batch_builder_deinit(&builder);
    return request;
}

int16_t txn_produce_version(const struct txn_client *client)
{
    return client->protocol == TXN_V2 ? 12 : 11;
}

const struct produce_response_partition *txn_produce(struct txn_client *client,
                                                     struct ask partition, int32_t count)
{
    const struct produce_response_partition *answer =
        produce_answer(drill_request(partition.broker, &produce_api, txn_produce_version(client),
                                     txn_produce_request(client, partition, count)));
    if (answer->error_code != KAFKA_NONE) {
        *next_sequence(client, partition) -= count;
    }
    return answer;
}

void txn_write(struct txn_client *client, struct ask partition, int32_t count)
{
    enum kafka_error error = client->protocol == TXN_V1 ? txn_add(client, partition) : KAFKA_NONE;
    ck_assert_error(error, NONE);
    error = txn_produce(client, partition, count)->error_code;
    ck_assert_error(error, NONE);
}

/* Ending */

struct end_txn_request *txn_end_request(const struct txn_client *client, bool commits)
{
    struct end_txn_request *request = new_request(client, &end_txn_api);
    *request = (struct end_txn_request){client->id, client->producer_id, client->epoch, commits};
    return request;
}

enum kafka_error txn_end(struct txn_client *client, bool commits)
{
    const bool is_v2 = client->protocol == TXN_V2;
    const struct end_txn_response *response =
        ask_coordinator(client, &end_txn_api, is_v2 ? 5 : 4, txn_end_request(client, commits));
    if (response->error_code == KAFKA_NONE && is_v2) {
        take_up(client, response->producer_id, response->producer_epoch);
    }
    return response->error_code;
}

void txn_finish(struct txn_client *client, bool commits)
{
    const enum kafka_error error = txn_end(client, commits);
    ck_assert_error(error, NONE);
    txn_await_state(client, commits ? "CompleteCommit" : "CompleteAbort");
}

int64_t txn_stable_offset(struct ask partition)
{
    struct list_offsets_request *request = list_offsets_at(partition, -1);
    request->isolation_level = 1;
    const struct list_offsets_response_partition *answer =
        send_list_offsets(partition, list_offsets_api.max_version, request);
    ck_assert_error(answer->error_code, NONE);
    return answer->offset;
}
