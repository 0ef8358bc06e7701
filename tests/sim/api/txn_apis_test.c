/* The transaction coordinator's APIs: what differs between versions, and what is refused. */
#include "broker/txn/transactions.h"
#include "protocol/messages/add_offsets_to_txn.h"
#include "protocol/messages/list_transactions.h"
#include "tests/sim/api/txn_client.h"

static struct drill *drill;
static struct ask orders;
static struct txn_client client;

static void begin_with(const char *settings, enum txn_protocol protocol)
{
    drill = drill_open((struct drill_shape){.brokers = 1, .settings = settings});
    orders = ask_new_topic(drill, "orders", "partitions=3");
    client = txn_client_of(drill, "billing", protocol);
}

static const void *ask_at(const struct api *api, int version, const void *request)
{
    return drill_request(client.coordinator, api, (int16_t)version, request);
}

static enum kafka_error first_error(const struct add_partitions_to_txn_response *response)
{
    return response->topics.items[0].partitions.items[0].error_code;
}

static enum kafka_error start_instance(const char *id)
{
    struct txn_client other = client;
    other.id = bytes_of(id);
    other.producer_id = -1;
    other.epoch = -1;
    return txn_init(&other);
}

START_TEST(a_transaction_is_described_from_its_start_to_its_markers)
{
    begin_with(NULL, (enum txn_protocol)_i);
    ck_assert_bytes_eq(txn_describe(&client)->transaction_state, BYTES("Empty"));
    txn_write(&client, ask_partition(orders, 2), 1);
    txn_write(&client, orders, 3);

    const struct describe_transactions_response_state *state = txn_describe(&client);
    ck_assert_bytes_eq(state->transaction_state, BYTES("Ongoing"));
    ck_assert_int_eq(state->producer_id, client.producer_id);
    ck_assert_int_eq(state->transaction_timeout_ms, TXN_CLIENT_TIMEOUT_MS);
    ck_assert_int_gt(state->transaction_start_time_ms, 0);
    ck_assert_uint_eq(state->topics.count, 1);
    ck_assert_uint_eq(state->topics.items[0].partitions.count, 2);
    ck_assert_int_eq(state->topics.items[0].partitions.items[1], 2);
    ck_assert_int_eq(txn_stable_offset(orders), 0);

    txn_finish(&client, true);
    ck_assert_int_eq(client.epoch, client.protocol == TXN_V2);
    ck_assert_uint_eq(txn_describe(&client)->topics.count, 0);
    ck_assert_int_eq(txn_stable_offset(orders), 4);
    ck_assert_int_eq(txn_stable_offset(ask_partition(orders, 2)), 2);
    drill_close(&drill);
}
END_TEST

START_TEST(a_transaction_that_times_out_is_aborted_and_its_id_expires)
{
    begin_with("transactional.id.expiration.ms=5000", (enum txn_protocol)_i);
    struct sim *sim = drill_sim(drill);
    client.timeout_ms = 8000;
    ck_assert_error(txn_init(&client), NONE);
    txn_write(&client, orders, 1);
    sim_shift_wall_clock(drill_machine(client.coordinator), -3600000);
    sim_run_for(sim, 7000);
    txn_write(&client, ask_partition(orders, 1), 1);
    sim_run_for(sim, 1100);
    ck_assert_int_eq(txn_stable_offset(orders), 2);
    ck_assert_error(txn_end(&client, true), PRODUCER_FENCED);

    sim_run_for(sim, 6000);
    ck_assert_error(txn_describe(&client)->error_code, TRANSACTIONAL_ID_NOT_FOUND);
    drill_kill(client.coordinator);
    drill_restart(client.coordinator);
    txn_find_coordinator(&client);
    ck_assert_error(txn_add(&client, orders), INVALID_PRODUCER_ID_MAPPING);
    ck_assert_error(txn_init(&client), NONE);
    txn_write(&client, orders, 1);
    drill_close(&drill);
}
END_TEST

START_TEST(a_new_instance_fences_the_old_in_the_words_of_each_version)
{
    begin_with(NULL, TXN_V1);
    txn_write(&client, orders, 1);
    ck_assert_error(start_instance("billing"), NONE);
    ck_assert_int_eq(txn_stable_offset(orders), 2);

    for (int knows = 0; knows <= 1; knows++) {
        const enum kafka_error fenced =
            knows ? KAFKA_PRODUCER_FENCED : KAFKA_INVALID_PRODUCER_EPOCH;
        const struct init_producer_id_response *init =
            ask_at(&init_producer_id_api, 3 + knows, txn_init_request(&client));
        const struct end_txn_response *end =
            ask_at(&end_txn_api, 1 + knows, txn_end_request(&client, true));
        const struct add_offsets_to_txn_response *offsets =
            ask_at(&add_offsets_to_txn_api, 1 + knows,
                   &(struct add_offsets_to_txn_request){client.id, client.producer_id, client.epoch,
                                                        BYTES("group")});
        ck_assert_int_eq(init->error_code, fenced);
        ck_assert_int_eq(end->error_code, fenced);
        ck_assert_int_eq(offsets->error_code, fenced);
        ck_assert_int_eq(first_error(ask_at(&add_partitions_to_txn_api, 1 + knows,
                                            txn_add_request(&client, orders))),
                         fenced);
    }
    drill_close(&drill);
}
END_TEST

START_TEST(partitions_are_added_together_or_not_at_all)
{
    begin_with(NULL, TXN_V1);
    struct add_partitions_to_txn_request *request = txn_add_request(&client, orders);
    *int32_array_push(&request->topics.items[0].partitions, drill_arena(drill)) = 3;
    const struct add_partitions_to_txn_response *added =
        ask_at(&add_partitions_to_txn_api, 0, request);
    ck_assert_error(first_error(added), OPERATION_NOT_ATTEMPTED);
    ck_assert_error(added->topics.items[0].partitions.items[1].error_code,
                    UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_error(txn_add(&client, ask_topic(orders, "absent")), UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_error(txn_add(&client, ask_topic(orders, "__transaction_state")),
                    TOPIC_AUTHORIZATION_FAILED);
    ck_assert_bytes_eq(txn_describe(&client)->transaction_state, BYTES("Empty"));

    ck_assert_error(txn_add_offsets(&client, "group"), NONE);
    ck_assert_bytes_eq(txn_describe(&client)->topics.items[0].topic, BYTES("__consumer_offsets"));
    txn_finish(&client, false);
    drill_close(&drill);
}
END_TEST

START_TEST(input_past_a_limit_is_refused)
{
    begin_with("transaction.max.timeout.ms=60000", TXN_V1);
    char id[TXN_ID_MAX_BYTES + 2] = "";
    ck_assert_error(start_instance(id), INVALID_REQUEST);
    memset(id, 'x', TXN_ID_MAX_BYTES);
    ck_assert_error(start_instance(id), NONE);
    id[TXN_ID_MAX_BYTES] = 'x';
    ck_assert_error(start_instance(id), INVALID_REQUEST);
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "id is too long"), 1);

    client.timeout_ms = 60001;
    ck_assert_error(txn_init(&client), INVALID_TRANSACTION_TIMEOUT);
    client.timeout_ms = 0;
    ck_assert_error(txn_init(&client), INVALID_TRANSACTION_TIMEOUT);

    struct add_partitions_to_txn_request *request = txn_add_request(&client, orders);
    struct int32_array *partitions = &request->topics.items[0].partitions;
    int32_array_alloc(partitions, drill_arena(drill), TXN_MAX_PARTITIONS + 1);
    ck_assert_error(first_error(ask_at(&add_partitions_to_txn_api, 3, request)), POLICY_VIOLATION);
    partitions->count--;
    ck_assert_error(first_error(ask_at(&add_partitions_to_txn_api, 3, request)), NONE);
    drill_close(&drill);
}
END_TEST

START_TEST(a_flood_of_ids_is_refused_and_stops_no_running_producer)
{
    begin_with("transaction.memory.bytes=8192", TXN_V2);
    enum kafka_error error = KAFKA_NONE;
    for (int i = 0; i < 30 && error == KAFKA_NONE; i++) {
        error = start_instance((const char *)arena_format(drill_arena(drill), "id-%d", i).data);
    }
    ck_assert_error(error, POLICY_VIOLATION);
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "transaction.memory.bytes"), 1);
    ck_assert_error(txn_init(&client), NONE);
    txn_write(&client, orders, 1);

    const struct ask wide = ask_new_topic(drill, "wide", "partitions=30");
    error = KAFKA_NONE;
    for (int32_t i = 0; i < 30 && error == KAFKA_NONE; i++) {
        error = txn_add(&client, ask_partition(wide, i));
    }
    ck_assert_error(error, POLICY_VIOLATION);
    txn_finish(&client, true);
    txn_write(&client, wide, 1);
    drill_close(&drill);
}
END_TEST

/* With some of these ids, only the decision's record is past that size. */
START_TEST(a_small_message_max_bytes_stops_no_transaction)
{
    begin_with("message.max.bytes=1000", TXN_V2);
    char id[TXN_ID_MAX_BYTES + 1] = "";
    for (size_t size = 768; size <= TXN_ID_MAX_BYTES; size += 8) {
        memset(id, 'x', size);
        client = txn_client_of(drill, id, TXN_V2);
        ck_assert_error(txn_add(&client, orders), NONE);
        ck_assert_error(txn_end(&client, true), NONE);
    }
    drill_close(&drill);
}
END_TEST

START_TEST(a_producer_goes_on_under_a_new_id_when_its_epochs_run_out)
{
    begin_with(NULL, TXN_V2);
    struct drill_connection *connection = drill_connect(client.coordinator);
    for (; client.epoch < TXN_LAST_EPOCH; client.epoch++) {
        drill_receive(drill_send(connection, &end_txn_api, 5, txn_end_request(&client, false)));
    }
    const int64_t first_id = client.producer_id;
    for (int round = 0; round < 2; round++) {
        txn_write(&client, orders, 1);
        ck_assert_error(txn_end(&client, true), NONE);
        ck_assert_int_ne(client.producer_id, first_id);
        ck_assert_int_eq(client.epoch, round);
    }
    txn_await_state(&client, "CompleteCommit");
    ck_assert_int_eq(txn_stable_offset(orders), 4);
    drill_close(&drill);
}
END_TEST

/* The first letter of each id that passes, in order. */
static const char *listed(struct list_transactions_request request)
{
    const struct list_transactions_response *response = ask_at(&list_transactions_api, 2, &request);
    ck_assert_error(response->error_code, NONE);
    char *letters = arena_alloc(drill_arena(drill), response->transaction_states.count + 1, 1);
    for (int letter = 'a'; letter <= 'z'; letter++) {
        EACH (state, response->transaction_states) {
            if (state->transactional_id.data[0] == letter) {
                letters[strlen(letters)] = (char)letter;
            }
        }
    }
    return letters;
}

#define LISTED(...) listed((struct list_transactions_request){__VA_ARGS__})

START_TEST(a_listing_passes_what_every_filter_passes)
{
    begin_with(NULL, TXN_V2);
    struct txn_client audit = txn_client_of(drill, "audit", TXN_V2);
    (void)txn_client_of(drill, "claims", TXN_V2);
    txn_write(&audit, orders, 1);
    sim_run_for(drill_sim(drill), 2000);
    txn_write(&client, orders, 1);

    const struct string_array ongoing = ITEMS(struct bytes, BYTES("Ongoing"), BYTES("Odd"));
    const struct int64_array ours = ITEMS(int64_t, client.producer_id, -5);
    ck_assert_str_eq(LISTED(.duration_filter = -1), "abc");
    ck_assert_str_eq(LISTED(.duration_filter = -1, .state_filters = ongoing), "ab");
    ck_assert_str_eq(LISTED(.duration_filter = 1000, .state_filters = ongoing), "a");
    ck_assert_str_eq(LISTED(.duration_filter = -1, .producer_id_filters = ours), "b");
    ck_assert_str_eq(LISTED(.duration_filter = -1, .transactional_id_pattern = BYTES(".*l.*|aud")),
                     "bc");

    struct list_transactions_request request = {.state_filters = ongoing};
    const struct list_transactions_response *response = ask_at(&list_transactions_api, 0, &request);
    ck_assert_uint_eq(response->unknown_state_filters.count, 1);
    ck_assert_bytes_eq(response->unknown_state_filters.items[0], BYTES("Odd"));
    request.transactional_id_pattern = BYTES("(");
    response = ask_at(&list_transactions_api, 2, &request);
    ck_assert_error(response->error_code, INVALID_REGULAR_EXPRESSION);
    drill_close(&drill);
}
END_TEST

START_TEST(a_transaction_completes_without_a_topic_that_was_deleted_and_made_again)
{
    begin_with(NULL, TXN_V2);
    struct drill_topic *doomed = drill_topic(drill, "doomed", "");
    struct ask old = orders;
    old.topic = BYTES("doomed");
    old.topic_id = drill_topic_id(doomed);
    txn_write(&client, old, 1);
    txn_write(&client, orders, 1);
    drill_delete_topic(doomed);
    const struct ask remade = ask_new_topic(drill, "doomed", "");
    txn_finish(&client, true);
    ck_assert_int_eq(txn_stable_offset(orders), 2);
    ck_assert_int_eq(ask_end_offset(remade), 0);
    drill_close(&drill);
}
END_TEST

START_TEST(a_commit_that_has_overtaken_its_batches_may_come_again)
{
    begin_with(NULL, TXN_V2);
    for (int i = 0; i < 2; i++) {
        ck_assert_error(txn_end(&client, true), CONCURRENT_TRANSACTIONS);
        txn_write(&client, orders, 1);
        txn_finish(&client, true);
    }
    ck_assert_error(txn_end(&client, true), CONCURRENT_TRANSACTIONS);
    ck_assert_error(txn_end(&client, true), INVALID_TXN_STATE);
    drill_close(&drill);
}
END_TEST

SUITE(txn_epochs, a_producer_goes_on_under_a_new_id_when_its_epochs_run_out)
LOOP_SUITE(txn_protocols, 2, a_transaction_is_described_from_its_start_to_its_markers,
           a_transaction_that_times_out_is_aborted_and_its_id_expires)
SUITE(txn_apis, a_new_instance_fences_the_old_in_the_words_of_each_version,
      partitions_are_added_together_or_not_at_all, input_past_a_limit_is_refused,
      a_flood_of_ids_is_refused_and_stops_no_running_producer,
      a_small_message_max_bytes_stops_no_transaction, a_listing_passes_what_every_filter_passes,
      a_commit_that_has_overtaken_its_batches_may_come_again,
      a_transaction_completes_without_a_topic_that_was_deleted_and_made_again)
