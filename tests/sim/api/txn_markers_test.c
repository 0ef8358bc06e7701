/* Markers at a partition: late, repeated, cut off, on a full disk, and from an operator. */
#include "protocol/marker.h"
#include "protocol/messages/write_txn_markers.h"
#include "tests/sim/api/committed_asks.h"

/* As kafka-transactions.sh fills it in. */
static struct marker abort_of(struct ask ask, const struct txn_client *client)
{
    const struct describe_producers_response_producer *producer = ask_producer(ask, client);
    return (struct marker){.producer_id = producer->producer_id,
                           .producer_epoch = (int16_t)producer->producer_epoch,
                           .coordinator_epoch = MAX(producer->coordinator_epoch, 0)};
}

static struct drill_call *send_marker(struct ask ask, struct marker marker)
{
    const struct write_txn_markers_request request = {
        ITEMS(struct write_txn_markers_request_marker,
              {.producer_id = marker.producer_id,
               .producer_epoch = marker.producer_epoch,
               .transaction_result = marker.is_commit,
               .coordinator_epoch = marker.coordinator_epoch,
               .topics = ITEMS(struct write_txn_markers_request_topic,
                               {ask.topic, ITEMS(int32_t, ask.partition)})})};
    return drill_send(drill_connect(ask.broker), &write_txn_markers_api, 1, &request);
}

static enum kafka_error marker_answer(struct drill_call *call)
{
    const struct write_txn_markers_response *response = drill_receive(call);
    ck_assert_ptr_nonnull(response);
    return response->markers.items[0].topics.items[0].partitions.items[0].error_code;
}

static enum kafka_error write_marker(struct ask ask, struct marker marker)
{
    return marker_answer(send_marker(ask, marker));
}

static void replace_coordinator(struct txn_client *client)
{
    drill_pause(client->coordinator);
    client->avoided = client->coordinator;
    txn_find_coordinator(client);
}

START_TEST(a_marker_that_the_next_coordinator_repeats_is_stored_once)
{
    struct apart apart = apart_open("message.timestamp.type=LogAppendTime");
    struct txn_client client = txn_client_of(apart.drill, "billing", TXN_V1);
    sim_shift_wall_clock(drill_machine(apart.orders.broker), -60000);
    txn_write(&client, apart.orders, 2);
    txn_finish(&client, true);
    txn_write(&client, apart.orders, 2);
    sim_hold(drill_machine(apart.orders.broker), drill_machine(client.coordinator),
             DRILL_INTERNAL_PORT, 0);
    ck_assert_error(txn_end(&client, true), NONE);
    await_stable_offset(apart.orders, 6);
    replace_coordinator(&client);
    txn_await_state(&client, "CompleteCommit");
    ck_assert_int_eq(ask_end_offset(apart.orders), 6);
    drill_abandon(&apart.drill);
}
END_TEST

START_TEST(a_marker_that_comes_late_does_not_end_the_next_transaction)
{
    struct apart apart = apart_open("");
    struct txn_client client = txn_client_of(apart.drill, "billing", TXN_V1);
    txn_write(&client, apart.orders, 2);
    txn_finish(&client, true);
    txn_write(&client, apart.orders, 2);
    struct sim_node *deposed = drill_machine(client.coordinator);
    hold_coordinator(&client, apart.orders);
    ck_assert_error(txn_end(&client, true), NONE);
    sim_run_for(drill_sim(apart.drill), 20);
    replace_coordinator(&client);
    txn_await_state(&client, "CompleteCommit");
    txn_write(&client, apart.orders, 2);

    struct sim_node *leader = drill_machine(apart.orders.broker);
    const uint64_t carried = sim_bytes_carried(deposed, leader, DRILL_INTERNAL_PORT);
    sim_release(deposed, leader, DRILL_INTERNAL_PORT);
    sim_run_for(drill_sim(apart.drill), 100);
    ck_assert_uint_gt(sim_bytes_carried(deposed, leader, DRILL_INTERNAL_PORT), carried);
    ck_assert_int_eq(ask_stable_offset(apart.orders), 6);
    txn_finish(&client, false);
    ck_assert_str_eq(aborted_offsets(apart.drill, read_committed(apart.orders, 0)), "6");
    drill_abandon(&apart.drill);
}
END_TEST

struct open_wait {
    struct ask ask;
    const struct txn_client *client;
};

static bool shows_it_open(void *context)
{
    const struct open_wait *wait = context;
    const struct describe_producers_response_producer *producer =
        ask_producer(wait->ask, wait->client);
    return producer != NULL && producer->current_txn_start_offset >= 0;
}

START_TEST(a_marker_counts_only_once_it_is_committed_and_is_sent_again_if_it_is_cut_off)
{
    struct apart apart = apart_open("");
    const struct ask old = apart.orders;
    const struct ask new = apart.follower;
    struct txn_client client = txn_client_of(apart.drill, "billing", TXN_V2);
    txn_write(&client, old, 2);
    sim_cut(drill_machine(old.broker), drill_machine(new.broker));
    hold_coordinator(&client, new);
    ck_assert_error(txn_end(&client, false), NONE);
    sim_run_for(drill_sim(apart.drill), 100);
    ck_assert_int_eq(ask_producer(old, &client)->current_txn_start_offset, -1);
    ck_assert_int_eq(ask_stable_offset(old), 0);

    drill_kill(old.broker);
    await_leader(new, drill_node_id(new.broker));
    append_records(new, 3);
    sim_heal(drill_machine(old.broker), drill_machine(new.broker));
    drill_restart(old.broker);
    drill_await(apart.drill, "the old leader to cut its marker off", shows_it_open,
                &(struct open_wait){old, &client}, DRILL_PATIENCE_MS);
    ck_assert_int_eq(ask_stable_offset(new), 0);

    drill_heal(apart.drill);
    txn_await_state(&client, "CompleteAbort");
    sim_run_for(drill_sim(apart.drill), 1000);
    drill_kill(new.broker);
    await_stable_offset(old, 6);
    ck_assert_str_eq(aborted_offsets(apart.drill, read_committed(old, 4)), "0");
    drill_abandon(&apart.drill);
}
END_TEST

START_TEST(a_transaction_can_end_on_a_disk_that_takes_no_more_records)
{
    struct drill *drill = drill_open((struct drill_shape){
        .brokers = 1, .settings = "log.memory.bytes=1048576 log.reserve.bytes=4194304"});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct txn_client client = txn_client_of(drill, "billing", TXN_V2);
    sim_limit_disk(drill_machine(orders.broker), 16 * MIB);
    sim_run_for(drill_sim(drill), 1500);
    enum kafka_error error = KAFKA_NONE;
    for (int i = 0; i < 1000 && error == KAFKA_NONE; i++) {
        error = txn_produce(&client, orders, 5000)->error_code;
    }
    ck_assert_error(error, STORAGE_ERROR);
    txn_finish(&client, true);
    ck_assert_int_eq(ask_stable_offset(orders), ask_end_offset(orders));
    drill_abandon(&drill);
}
END_TEST

START_TEST(an_operator_can_only_abort_and_only_what_is_open)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 2});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2");
    struct txn_client client = txn_client_of(drill, "billing", TXN_V1);
    txn_write(&client, orders, 2);
    txn_finish(&client, true);
    const struct marker right = abort_of(orders, &client);
    ck_assert_error(write_marker(orders, right), INVALID_TXN_STATE);

    txn_write(&client, orders, 2);
    struct marker wrong[] = {right, right, right, right};
    wrong[0].is_commit = true;
    wrong[1].producer_epoch++;
    wrong[2].coordinator_epoch--;
    wrong[3].producer_id++;
    ck_assert_error(write_marker(orders, wrong[0]), INVALID_REQUEST);
    ck_assert_error(write_marker(orders, wrong[1]), INVALID_PRODUCER_EPOCH);
    ck_assert_error(write_marker(orders, wrong[2]), TRANSACTION_COORDINATOR_FENCED);
    ck_assert_error(write_marker(orders, wrong[3]), INVALID_TXN_STATE);
    ck_assert_error(write_marker(ask_broker(orders, 2), right), NOT_LEADER_OR_FOLLOWER);
    ck_assert_error(write_marker(ask_partition(orders, 1), right), UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_int_eq(ask_end_offset(orders), 5);
    txn_finish(&client, true);
    drill_abandon(&drill);
}
END_TEST

START_TEST(an_operator_who_aborts_one_partition_of_a_running_transaction_aborts_them_all)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1");
    const struct ask bills = ask_new_topic(drill, "bills", "on=2");
    struct txn_client client = txn_client_of(drill, "billing", TXN_V1);
    txn_write(&client, orders, 2);
    txn_write(&client, bills, 2);
    ck_assert_error(write_marker(orders, abort_of(orders, &client)), NONE);
    ck_assert_str_eq(aborted_offsets(drill, read_committed(orders, 0)), "0");
    ck_assert_int_ne(txn_end(&client, true), KAFKA_NONE);
    await_stable_offset(bills, 3);
    ck_assert_str_eq(aborted_offsets(drill, read_committed(bills, 0)), "0");
    drill_abandon(&drill);
}
END_TEST

START_TEST(an_operator_cannot_abort_what_is_decided_to_commit)
{
    struct apart apart = apart_open("");
    struct txn_client client = txn_client_of(apart.drill, "billing", TXN_V2);
    txn_write(&client, apart.orders, 2);
    hold_coordinator(&client, apart.orders);
    ck_assert_error(txn_end(&client, true), NONE);
    const struct marker marker = abort_of(apart.orders, &client);
    ck_assert_error(write_marker(apart.orders, marker), COORDINATOR_NOT_AVAILABLE);
    struct drill_call *call = send_marker(apart.orders, marker);
    sim_run_for(drill_sim(apart.drill), 100);
    drill_heal(apart.drill);
    ck_assert_error(marker_answer(call), INVALID_TXN_STATE);
    await_stable_offset(apart.orders, 3);
    ck_assert_str_eq(aborted_offsets(apart.drill, read_committed(apart.orders, 0)), "");
    drill_abandon(&apart.drill);
}
END_TEST

START_TEST(an_operator_ends_a_transaction_whose_marker_was_lost_and_the_producer_goes_on)
{
    struct apart apart = apart_open("unclean.leader.election.enable=true");
    const struct ask survivor = apart.follower;
    struct txn_client client = txn_client_of(apart.drill, "billing", TXN_V1);
    txn_write(&client, apart.orders, 2);
    drill_kill(survivor.broker);
    txn_finish(&client, false);
    drill_kill(apart.orders.broker);
    drill_restart(survivor.broker);
    drill_await(apart.drill, "the other replica to serve", shows_it_open,
                &(struct open_wait){survivor, &client}, DRILL_PATIENCE_MS);
    await_stable_offset(survivor, 0);

    /* Neither this epoch nor this clock may keep the coordinator's next marker out. */
    struct marker marker = abort_of(survivor, &client);
    marker.coordinator_epoch = INT32_MAX;
    sim_shift_wall_clock(drill_machine(survivor.broker), 60000);
    ck_assert_error(write_marker(survivor, marker), NONE);
    ck_assert_int_eq(ask_stable_offset(survivor), 3);
    txn_write(&client, survivor, 2);
    txn_finish(&client, true);
    ck_assert_str_eq(aborted_offsets(apart.drill, read_committed(survivor, 0)), "0");
    const struct fetch_response_partition *answer = read_committed(survivor, 3);
    ck_assert_int_eq(fetched_end(answer), 6);
    ck_assert_str_eq(aborted_offsets(apart.drill, answer), "");
    drill_abandon(&apart.drill);
}
END_TEST

SUITE(txn_markers, a_marker_that_the_next_coordinator_repeats_is_stored_once,
      a_marker_that_comes_late_does_not_end_the_next_transaction,
      a_marker_counts_only_once_it_is_committed_and_is_sent_again_if_it_is_cut_off,
      a_transaction_can_end_on_a_disk_that_takes_no_more_records,
      an_operator_can_only_abort_and_only_what_is_open,
      an_operator_who_aborts_one_partition_of_a_running_transaction_aborts_them_all,
      an_operator_cannot_abort_what_is_decided_to_commit,
      an_operator_ends_a_transaction_whose_marker_was_lost_and_the_producer_goes_on)
