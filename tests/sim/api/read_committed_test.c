/* What consumers see of transactions: the last stable offset, and the lists of aborted ones. */
#include "tests/sim/api/committed_asks.h"

#define ONE_BROKER ((struct drill_shape){.brokers = 1})

static void abort_one(struct txn_client *client, struct ask ask, int32_t record_count)
{
    txn_write(client, ask, record_count);
    txn_finish(client, false);
}

static struct drill_call *wait_for(struct ask ask, struct fetch_request *request)
{
    request->max_wait_ms = 30000;
    struct drill_call *call = drill_send(drill_connect(ask.broker), &fetch_api, 16, request);
    sim_run_for(drill_sim(ask.drill), 20);
    return call;
}

static const struct fetch_response_partition *receive_soon(struct drill *drill,
                                                           struct drill_call *call)
{
    sim_run_for(drill_sim(drill), 20);
    ck_assert(drill_call_is_over(call));
    return fetch_answer(drill_receive(call));
}

START_TEST(a_read_stops_at_the_first_open_transaction_in_every_version)
{
    struct drill *drill = drill_open(ONE_BROKER);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct txn_client client = txn_client_of(drill, "billing", TXN_V2);
    abort_one(&client, orders, 2);
    txn_write(&client, orders, 2);
    append_records(orders, 1);
    for (int16_t version = 4; version <= fetch_api.max_version; version++) {
        const struct fetch_response_partition *committed = fetch_answer(
            drill_request(orders.broker, &fetch_api, version, committed_from(orders, 0)));
        const struct fetch_response_partition *all =
            fetch_answer(drill_request(orders.broker, &fetch_api, version, fetch_from(orders, 0)));
        ck_assert_int_eq(fetched_end(committed), 3);
        ck_assert_str_eq(aborted_offsets(drill, committed), "0");
        ck_assert_int_eq(committed->aborted_transactions.items[0].producer_id, client.producer_id);
        ck_assert_int_eq(fetched_end(all), 6);
        ck_assert(all->aborted_transactions.is_null);
        ck_assert(committed->last_stable_offset == 3 && all->last_stable_offset == 3);
        ck_assert(committed->high_watermark == 6 && all->high_watermark == 6);
    }
    ck_assert_error(read_committed(orders, 5)->error_code, NONE);
    ck_assert_int_eq(fetched_end(read_committed(orders, 5)), -1);
    drill_abandon(&drill);
}
END_TEST

START_TEST(the_list_names_just_the_aborted_transactions_that_reach_into_the_records)
{
    struct drill *drill = drill_open(ONE_BROKER);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct txn_client slow = txn_client_of(drill, "slow", TXN_V1);
    struct txn_client quick = txn_client_of(drill, "quick", TXN_V1);
    txn_write(&slow, orders, 1);
    abort_one(&quick, orders, 1);
    txn_write(&quick, orders, 1);
    txn_finish(&quick, true);
    txn_finish(&slow, false);
    abort_one(&quick, orders, 1);

    const char *const from_offset[] = {"1 0 6", "1 0 6", "1 0 6", "0 6", "0 6",
                                       "0 6",   "6",     "6",     ""};
    for (size_t offset = 0; offset < COUNT_OF(from_offset); offset++) {
        ck_assert_str_eq(aborted_offsets(drill, read_committed(orders, (int64_t)offset)),
                         from_offset[offset]);
    }
    struct fetch_request *one_batch = committed_from(orders, 0);
    one_batch->max_bytes = 1;
    ck_assert_str_eq(aborted_offsets(drill, fetch_answer(send_fetch(orders, one_batch))), "0");
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_waiting_fetch_ends_with_the_transaction_and_not_with_the_records_behind_it)
{
    struct drill *drill = drill_open(ONE_BROKER);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct txn_client client = txn_client_of(drill, "billing", TXN_V2);
    txn_write(&client, orders, 2);
    struct drill_call *call = wait_for(orders, committed_from(orders, 0));
    append_records(orders, 1);
    sim_run_for(drill_sim(drill), 1000);
    ck_assert(!drill_call_is_over(call));
    txn_finish(&client, true);
    ck_assert_int_eq(fetched_end(receive_soon(drill, call)), 4);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_fetch_that_gathers_its_minimum_in_steps_lists_each_abort_once)
{
    struct drill *drill = drill_open(ONE_BROKER);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct txn_client early = txn_client_of(drill, "early", TXN_V2);
    struct txn_client late = txn_client_of(drill, "late", TXN_V2);
    struct fetch_request *request = committed_from(orders, 0);
    request->min_bytes = 2000;
    struct drill_call *call = wait_for(orders, request);
    txn_write(&early, orders, 1);
    txn_write(&late, orders, 200);
    txn_finish(&early, false);
    ck_assert(!drill_call_is_over(call));
    txn_finish(&late, false);
    ck_assert_str_eq(aborted_offsets(drill, receive_soon(drill, call)), "0 1");
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_session_hears_of_a_moved_stable_offset_and_may_change_its_isolation)
{
    struct drill *drill = drill_open(ONE_BROKER);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct txn_client client = txn_client_of(drill, "billing", TXN_V2);
    txn_write(&client, orders, 2);
    struct fetch_request *request = committed_from(orders, 0);
    request->session_epoch = 0;
    request->session_id = send_fetch(orders, request)->session_id;
    request->topics.count = 0;
    request->session_epoch++;
    ck_assert_uint_eq(send_fetch(orders, request)->topics.count, 0);

    request->session_epoch++;
    request->isolation_level = 0;
    ck_assert_int_eq(fetched_end(fetch_answer(send_fetch(orders, request))), 2);

    request->session_epoch++;
    request->isolation_level = 1;
    struct drill_call *call = wait_for(orders, request);
    ck_assert(!drill_call_is_over(call));
    txn_finish(&client, false);
    const struct fetch_response_partition *answer = receive_soon(drill, call);
    ck_assert_int_eq(answer->last_stable_offset, 3);
    ck_assert_str_eq(aborted_offsets(drill, answer), "0");
    request->session_epoch++;
    ck_assert_str_eq(aborted_offsets(drill, fetch_answer(send_fetch(orders, request))), "0");
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_follower_in_the_consumers_rack_shows_what_the_leader_would)
{
    struct drill *drill = drill_open((struct drill_shape){
        .settings = "broker.rack=r%id% replica.selector.class="
                    "org.apache.kafka.common.replica.RackAwareReplicaSelector"});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2");
    struct txn_client client = txn_client_of(drill, "billing", TXN_V2);
    txn_write(&client, orders, 2);
    struct fetch_request *request = committed_from(orders, 0);
    request->rack_id = BYTES("r2");
    struct drill_call *call = wait_for(ask_broker(orders, 2), request);
    ck_assert(!drill_call_is_over(call));
    txn_finish(&client, false);
    const struct fetch_response_partition *answer = receive_soon(drill, call);
    ck_assert_int_eq(fetched_end(answer), 3);
    ck_assert_str_eq(aborted_offsets(drill, answer), "0");
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_reader_that_is_many_aborts_behind_gets_them_all_from_the_disk)
{
    enum {
        ABORTS = 600
    };
    struct drill *drill = drill_open(ONE_BROKER);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct txn_client client = txn_client_of(drill, "billing", TXN_V2);
    for (int i = 0; i < ABORTS; i++) {
        txn_write(&client, orders, 1);
        ck_assert_error(txn_end(&client, false), NONE);
    }
    await_stable_offset(orders, 2 * (int64_t)ABORTS);

    /* The records are in memory, and are not sent without their list. */
    sim_run_for(drill_sim(drill), 10000);
    sim_hang_lanes(drill_machine(orders.broker), "log-read");
    ck_assert_int_eq(fetched_end(fetch_answer(send_fetch(orders, fetch_from(orders, 0)))),
                     2 * (int64_t)ABORTS);
    ck_assert_int_eq(fetched_end(read_committed(orders, 0)), -1);
    sim_release_lanes(drill_machine(orders.broker));

    for (int run = 0; run < 2; run++) {
        const struct fetch_response_partition *answer = read_committed(orders, 0);
        ck_assert_int_eq(fetched_end(answer), 2 * (int64_t)ABORTS);
        ck_assert_uint_eq(answer->aborted_transactions.count, ABORTS);
        for (int64_t i = 0; i < ABORTS; i++) {
            ck_assert_int_eq(answer->aborted_transactions.items[i].first_offset, 2 * i);
        }
        drill_stop(orders.broker);
        drill_restart(orders.broker);
        txn_find_coordinator(&client);
        await_stable_offset(orders, 2 * (int64_t)ABORTS);
    }
    drill_abandon(&drill);
}
END_TEST

START_TEST(offsets_are_listed_only_below_the_stable_one)
{
    enum {
        MAX_TIMESTAMP = -3
    };
    struct drill *drill = drill_open(ONE_BROKER);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct txn_client client = txn_client_of(drill, "billing", TXN_V2);
    ask_produce(orders,
                batch_at_times(drill, CODEC_NONE, (struct int64_array)ITEMS(int64_t, 5, 7, 6)));
    txn_write(&client, orders, 1);
    ck_assert_int_eq(ask_end_offset(orders), 4);
    ck_assert_int_eq(ask_stable_offset(orders), 3);
    ck_assert_int_eq(ask_committed_offset(orders, MAX_TIMESTAMP), 1);
    ck_assert_int_eq(ask_committed_offset(orders, 8), -1);
    ck_assert_int_eq(send_list_offsets(orders, 7, list_offsets_at(orders, 8))->offset, 3);
    txn_finish(&client, true);
    ck_assert_int_eq(ask_stable_offset(orders), 5);
    ck_assert_int_eq(ask_committed_offset(orders, 8), 3);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_producer_is_described_with_its_open_transaction_and_its_last_coordinator)
{
    struct drill *drill = drill_open(ONE_BROKER);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct txn_client client = txn_client_of(drill, "billing", TXN_V2);
    append_records(orders, 3);
    txn_write(&client, orders, 2);
    ck_assert_int_eq(ask_producer(orders, &client)->current_txn_start_offset, 3);
    ck_assert_int_eq(ask_producer(orders, &client)->coordinator_epoch, -1);
    txn_finish(&client, true);
    const struct describe_producers_response_producer *producer = ask_producer(orders, &client);
    ck_assert_int_eq(producer->current_txn_start_offset, -1);
    ck_assert_int_ge(producer->coordinator_epoch, 0);
    ck_assert_int_eq(producer->producer_epoch, client.epoch);
    drill_abandon(&drill);
}
END_TEST

SUITE(read_committed, a_read_stops_at_the_first_open_transaction_in_every_version,
      the_list_names_just_the_aborted_transactions_that_reach_into_the_records,
      a_waiting_fetch_ends_with_the_transaction_and_not_with_the_records_behind_it,
      a_fetch_that_gathers_its_minimum_in_steps_lists_each_abort_once,
      a_session_hears_of_a_moved_stable_offset_and_may_change_its_isolation,
      a_follower_in_the_consumers_rack_shows_what_the_leader_would,
      a_reader_that_is_many_aborts_behind_gets_them_all_from_the_disk,
      offsets_are_listed_only_below_the_stable_one,
      a_producer_is_described_with_its_open_transaction_and_its_last_coordinator)
