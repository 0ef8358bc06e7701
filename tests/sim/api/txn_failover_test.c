/* What becomes of transactions, and of requests that wait, when markers or coordinators stall. */
#include "broker/txn/txn.h"
#include "protocol/marker.h"
#include "tests/sim/api/txn_client.h"

static struct drill *drill;
static struct txn_client client;
static struct ask orders; /* Its one replica is not on the client's first coordinator. */

static void begin_with(const char *settings, int seed, enum txn_protocol protocol)
{
    drill = drill_open((struct drill_shape){.seed = (uint64_t)seed, .settings = settings});
    client = txn_client_of(drill, "billing", protocol);
    orders =
        ask_new_topic(drill, "orders", drill_node_id(client.coordinator) == 3 ? "on=2" : "on=3");
}

static bool is_commit_marker(int64_t offset)
{
    const struct batch batch = stored_batch(orders, offset);
    struct marker marker;
    ck_assert(marker_read(&batch, &marker));
    return marker.is_commit;
}

static void replace_coordinator(void (*fault)(struct drill_node *))
{
    client.avoided = client.coordinator;
    fault(client.coordinator);
    txn_find_coordinator(&client);
}

static void stop_orders(void)
{
    drill_stop(orders.broker);
    client.avoided = orders.broker;
}

START_TEST(an_open_transaction_goes_on_under_the_next_coordinator)
{
    static void (*const faults[])(struct drill_node *) = {drill_kill, drill_power_cut, drill_stop,
                                                          drill_pause};
    begin_with(NULL, _i, _i % 2 == 0 ? TXN_V1 : TXN_V2);
    txn_write(&client, orders, 1);
    txn_finish(&client, false);
    txn_write(&client, orders, 1);
    replace_coordinator(faults[_i]);
    txn_write(&client, orders, 1);
    txn_finish(&client, true);
    ck_assert(!is_commit_marker(1));
    ck_assert(is_commit_marker(4));
    ck_assert_int_eq(txn_stable_offset(orders), 5);
    drill_close(&drill);
}
END_TEST

START_TEST(requests_wait_for_markers_which_a_reloaded_coordinator_still_sends)
{
    begin_with(NULL, 0, TXN_V2);
    txn_write(&client, orders, 1);
    stop_orders();
    struct txn_client unanswered = client;
    ck_assert_error(txn_end(&client, true), NONE);
    ck_assert_error(txn_add(&client, orders), CONCURRENT_TRANSACTIONS);

    drill_kill(client.coordinator);
    drill_restart(client.coordinator);
    txn_find_coordinator(&client);
    ck_assert_bytes_eq(txn_describe(&client)->transaction_state, BYTES("PrepareCommit"));
    ck_assert_uint_eq(txn_describe(&client)->topics.count, 1);
    unanswered.coordinator = client.coordinator;
    ck_assert_error(txn_end(&unanswered, true), NONE);
    ck_assert_int_eq(unanswered.epoch, client.epoch);

    struct drill_connection *impatient = drill_connect(client.coordinator);
    drill_send(impatient, &end_txn_api, 5, txn_end_request(&client, false));
    sim_run_for(drill_sim(drill), 10);
    drill_disconnect(impatient);
    sim_run_for(drill_sim(drill), 10);

    drill_restart(orders.broker);
    txn_await_state(&client, "CompleteCommit");
    ck_assert(is_commit_marker(1));
    drill_close(&drill);
}
END_TEST

START_TEST(an_id_holds_only_so_many_requests)
{
    begin_with(NULL, 0, TXN_V1);
    txn_write(&client, orders, 1);
    stop_orders();
    ck_assert_error(txn_end(&client, true), NONE);
    struct drill_call *calls[TXN_MAX_CALLS + 1];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        calls[i] = drill_send(drill_connect(client.coordinator), &add_partitions_to_txn_api, 3,
                              txn_add_request(&client, orders));
    }
    sim_run_for(drill_sim(drill), TXN_HOLD_MS / 2);
    size_t answered = 0;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        answered += drill_call_is_over(calls[i]);
    }
    ck_assert_uint_eq(answered, 1);
    drill_close(&drill);
}
END_TEST

START_TEST(a_decision_that_is_slow_to_commit_is_not_overruled_by_the_timeout)
{
    begin_with("replica.lag.time.max.ms=30000", 0, TXN_V1);
    struct sim *sim = drill_sim(drill);
    client.timeout_ms = 3000;
    ck_assert_error(txn_init(&client), NONE);
    txn_write(&client, orders, 1);
    sim_hold(drill_machine(client.coordinator), drill_machine(orders.broker), DRILL_INTERNAL_PORT,
             0);
    ck_assert_error(txn_end(&client, true), COORDINATOR_NOT_AVAILABLE);
    sim_run_for(sim, 5000);
    ck_assert_bytes_eq(txn_describe(&client)->transaction_state, BYTES("Ongoing"));

    drill_heal(drill);
    txn_await_state(&client, "CompleteCommit");
    ck_assert_error(txn_end(&client, true), NONE);
    ck_assert(is_commit_marker(1));
    drill_close(&drill);
}
END_TEST

START_TEST(a_replaced_coordinator_reports_no_commit_and_fences_nobody)
{
    begin_with(NULL, 0, TXN_V1);
    txn_write(&client, orders, 1);
    txn_finish(&client, true);
    sim_run_for(drill_sim(drill), 2000);
    struct drill_node *replaced = client.coordinator;
    replace_coordinator(drill_isolate_from_peers);
    txn_write(&client, orders, 1);

    /* It would take this for a repeat of the first commit, or for a stranger's epoch. */
    client.coordinator = replaced;
    ck_assert_bytes_eq(txn_describe(&client)->transaction_state, BYTES("CompleteCommit"));
    client.epoch = (int16_t)(client.epoch + _i);
    const enum kafka_error error = txn_end(&client, true);
    ck_assert(error == KAFKA_COORDINATOR_NOT_AVAILABLE || error == KAFKA_NOT_COORDINATOR);
    drill_close(&drill);
}
END_TEST

START_TEST(a_replaced_coordinator_lets_no_transaction_begin_within_the_last)
{
    begin_with(NULL, 0, TXN_V1);
    txn_write(&client, orders, 1);
    ck_assert_error(txn_add_offsets(&client, "readers"), NONE);
    struct drill_node *replaced = client.coordinator;
    replace_coordinator(drill_isolate_from_peers);
    ck_assert_error(txn_end(&client, true), NONE);

    /* Records that followed its consent could come before the first transaction's marker. */
    client.coordinator = replaced;
    ck_assert_bytes_eq(txn_describe(&client)->transaction_state, BYTES("Ongoing"));
    const enum kafka_error error =
        _i == 0 ? txn_add(&client, orders) : txn_add_offsets(&client, "readers");
    ck_assert(error == KAFKA_COORDINATOR_NOT_AVAILABLE || error == KAFKA_NOT_COORDINATOR);
    drill_close(&drill);
}
END_TEST

static struct ask coordinator_log(void)
{
    return (struct ask){drill, client.coordinator, BYTES("__transaction_state"), {{0}}, 0};
}

static struct int32_array coordinator_replicas(void)
{
    return ask_metadata(coordinator_log())->partitions.items[0].replica_nodes;
}

/* Makes `orders` and the result, each on a broker that has no replica of the coordinator's log. */
static struct ask begin_apart(void)
{
    drill = drill_open(
        (struct drill_shape){.brokers = 5, .settings = "transaction.state.log.num.partitions=1"});
    client = txn_client_of(drill, "billing", TXN_V1);
    const struct int32_array replicas = coordinator_replicas();
    struct ask made[2];
    size_t count = 0;
    for (int32_t id = 5; count < COUNT_OF(made); id--) {
        bool is_replica = false;
        EACH (replica, replicas) {
            is_replica |= *replica == id;
        }
        if (!is_replica) {
            const char *spec = text_of(drill, arena_format(drill_arena(drill), "on=%d", id));
            made[count] = ask_new_topic(drill, count == 0 ? "orders" : "refunds", spec);
            count++;
        }
    }
    orders = made[0];
    return made[1];
}

/* It still reaches the two brokers that begin_apart chose. */
static void isolate_from_replicas(struct drill_node *node)
{
    const struct int32_array replicas = coordinator_replicas();
    EACH (id, replicas) {
        if (*id != drill_node_id(node)) {
            sim_cut(drill_machine(node), drill_machine(drill_broker(drill, *id)));
        }
    }
    drill_isolate_from_controllers(node);
}

static void hold(struct drill_node *from, struct drill_node *to)
{
    sim_hold(drill_machine(from), drill_machine(to), DRILL_INTERNAL_PORT, 0);
}

static void release(struct drill_node *from, struct drill_node *to)
{
    sim_release(drill_machine(from), drill_machine(to), DRILL_INTERNAL_PORT);
}

START_TEST(a_leader_that_asks_a_replaced_coordinator_tells_the_producer_to_try_again)
{
    (void)begin_apart();
    txn_write(&client, orders, 1);
    hold(drill_active_controller(drill), orders.broker);
    replace_coordinator(isolate_from_replicas);
    txn_finish(&client, true);
    ck_assert_error(txn_add(&client, orders), NONE);
    const struct produce_response_partition *answer = txn_produce(&client, orders, 1);
    ck_assert_error(answer->error_code, NOT_ENOUGH_REPLICAS);
    ck_assert_bytes_eq(answer->error_message,
                       BYTES("a transaction of this producer is just ending"));

    drill_heal(drill);
    sim_run_for(drill_sim(drill), 2000);
    ck_assert_error(txn_produce(&client, orders, 1)->error_code, NONE);
    drill_close(&drill);
}
END_TEST

START_TEST(a_coordinator_that_one_partition_fences_sends_no_more_markers)
{
    const struct ask refunds = begin_apart();
    txn_write(&client, orders, 1);
    txn_write(&client, refunds, 1);
    struct drill_node *replaced = client.coordinator;
    hold(replaced, orders.broker);
    hold(replaced, refunds.broker);
    ck_assert_error(txn_end(&client, true), NONE);
    for (int32_t id = 1; id <= 5; id++) {
        if (drill_broker(drill, id) != refunds.broker) {
            hold(drill_broker(drill, id), refunds.broker);
        }
    }
    replace_coordinator(isolate_from_replicas);
    sim_run_for(drill_sim(drill), 100);
    ck_assert(is_commit_marker(1));

    release(replaced, orders.broker);
    sim_run_for(drill_sim(drill), 5000);
    release(replaced, refunds.broker);
    sim_run_for(drill_sim(drill), 5000);
    ck_assert_int_eq(ask_end_offset(refunds), 1);

    release(client.coordinator, refunds.broker);
    txn_await_state(&client, "CompleteCommit");
    ck_assert_int_eq(txn_stable_offset(refunds), 2);
    drill_close(&drill);
}
END_TEST

START_TEST(ids_that_a_failover_brings_stop_no_running_producer)
{
    begin_with("transaction.memory.bytes=8192 transaction.state.log.num.partitions=3", 0, TXN_V1);
    size_t refusals = 0;
    for (int i = 0; i < 60; i++) {
        struct txn_client other = client;
        other.id = arena_format(drill_arena(drill), "id-%d", i);
        other.producer_id = other.epoch = -1;
        txn_find_coordinator(&other);
        refusals += txn_init(&other) == KAFKA_POLICY_VIOLATION;
    }
    ck_assert_uint_gt(refusals, 20);
    const struct ask wide = ask_new_topic(drill, "wide", "partitions=8");
    replace_coordinator(drill_kill);

    /* A quarter of the limit has room for five. */
    for (int32_t i = 0; i < 5; i++) {
        ck_assert_error(txn_add(&client, ask_partition(wide, i)), NONE);
    }
    ck_assert_error(txn_add(&client, ask_partition(wide, 5)), POLICY_VIOLATION);
    drill_close(&drill);
}
END_TEST

START_TEST(the_next_coordinator_counts_a_timeout_from_the_start)
{
    begin_with(NULL, 0, TXN_V2);
    client.timeout_ms = 20000;
    ck_assert_error(txn_init(&client), NONE);
    txn_write(&client, orders, 1);
    sim_run_for(drill_sim(drill), 15000);
    replace_coordinator(drill_kill);
    sim_run_for(drill_sim(drill), 8000);
    ck_assert(!is_commit_marker(1));
    drill_close(&drill);
}
END_TEST

START_TEST(a_wide_transaction_is_loaded_whole)
{
    const int32_t width = TXN_PAGE_PARTITIONS + 2;
    drill = drill_open((struct drill_shape){.brokers = 1});
    client = txn_client_of(drill, "billing", TXN_V1);
    orders = ask_new_topic(drill, "orders", "partitions=258");
    struct add_partitions_to_txn_request *request = txn_add_request(&client, orders);
    for (int32_t i = 1; i < width - 1; i++) {
        *int32_array_push(&request->topics.items[0].partitions, drill_arena(drill)) = i;
    }
    drill_request(client.coordinator, &add_partitions_to_txn_api, 3, request);
    txn_write(&client, ask_partition(orders, width - 1), 1);

    drill_kill(client.coordinator);
    drill_restart(client.coordinator);
    txn_find_coordinator(&client);
    ck_assert_uint_eq(txn_describe(&client)->topics.items[0].partitions.count, (size_t)width);
    txn_finish(&client, true);
    ck_assert(is_commit_marker(0));
    ck_assert_int_eq(txn_stable_offset(ask_partition(orders, width - 1)), 2);
    drill_close(&drill);
}
END_TEST

START_TEST(transactions_in_a_row_meet_no_refusal_and_store_two_records_each)
{
    const int64_t count = 20;
    begin_with("transaction.state.log.num.partitions=1", 0, (enum txn_protocol)_i);
    const struct ask log = coordinator_log();
    const int64_t start_offset = ask_end_offset(log);
    const int64_t start_ms = sim_elapsed_ms(drill_sim(drill));
    for (int64_t i = 0; i < count; i++) {
        txn_write(&client, orders, 1);
        ck_assert_error(txn_end(&client, true), NONE);
    }
    ck_assert_int_lt(sim_elapsed_ms(drill_sim(drill)) - start_ms, 20 * count);
    ck_assert_int_eq(ask_end_offset(log) - start_offset, 2 * count);

    /* Only the last needs a record to say that it is complete. */
    sim_run_for(drill_sim(drill), 2000);
    ck_assert_int_eq(ask_end_offset(log) - start_offset, 2 * count + 1);
    drill_close(&drill);
}
END_TEST

LOOP_SUITE(txn_failover, 4, an_open_transaction_goes_on_under_the_next_coordinator)
LOOP_SUITE(txn_deposed, 2, a_replaced_coordinator_reports_no_commit_and_fences_nobody,
           a_replaced_coordinator_lets_no_transaction_begin_within_the_last)
SUITE(txn_succession, a_leader_that_asks_a_replaced_coordinator_tells_the_producer_to_try_again,
      a_coordinator_that_one_partition_fences_sends_no_more_markers,
      ids_that_a_failover_brings_stop_no_running_producer)
LOOP_SUITE(txn_pace, 2, transactions_in_a_row_meet_no_refusal_and_store_two_records_each)
SUITE(txn_stalls, requests_wait_for_markers_which_a_reloaded_coordinator_still_sends,
      an_id_holds_only_so_many_requests,
      a_decision_that_is_slow_to_commit_is_not_overruled_by_the_timeout,
      the_next_coordinator_counts_a_timeout_from_the_start, a_wide_transaction_is_loaded_whole)
