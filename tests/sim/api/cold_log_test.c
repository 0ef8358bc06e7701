/* Brokers whose logs have outgrown their memory, or whose disks cannot keep up. */
#include "tests/sim/api/asks.h"

#define SMALL_MEMORY "log.memory.bytes=1048576"

/* One batch for each of the first `partition_count` partitions. */
static struct produce_request *produce_to_all(struct ask ask, int32_t partition_count,
                                              int32_t record_count)
{
    const struct records records = drill_batch(ask.drill, NO_PRODUCER, record_count);
    struct produce_request *request = produce_of(ask, records);
    for (int32_t index = 1; index < partition_count; index++) {
        *produce_request_partition_array_push(&request->topics.items[0].partitions,
                                              drill_arena(ask.drill)) =
            (struct produce_request_partition){index, records};
    }
    return request;
}

static void push_out_of_memory(struct ask ask)
{
    const struct records records = drill_batch(ask.drill, NO_PRODUCER, 5000);
    for (size_t size = 0; size < 2 * MIB; size += records.bytes.size) {
        ck_assert_error(ask_produce(ask, records)->error_code, NONE);
    }
}

START_TEST(steady_writes_do_not_keep_a_lagging_consumers_fetch_at_the_disk)
{
    enum {
        PARTITIONS = 30
    };
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1, .settings = SMALL_MEMORY});
    const struct ask orders = ask_new_topic(drill, "orders", "partitions=30");
    const struct produce_request *write = produce_to_all(orders, PARTITIONS, 10);
    for (int i = 0; i < 3; i++) {
        drill_request(orders.broker, &produce_api, produce_api.max_version, write);
    }
    push_out_of_memory(ask_new_topic(drill, "filler", ""));
    sim_slow_disk(drill_machine(orders.broker), 1000);

    struct fetch_request *fetch = fetch_from(orders, 0);
    for (int32_t index = 1; index < PARTITIONS; index++) {
        fetch_add(fetch, ask_partition(orders, index), 0);
    }
    EACH (topic, fetch->topics) {
        topic->partitions.items[0].partition_max_bytes =
            (int32_t)(write->topics.items[0].partitions.items[0].records.bytes.size * 3 / 2);
    }
    struct drill_call *call = drill_send(drill_connect(orders.broker), &fetch_api, 12, fetch);
    struct drill_connection *producer = drill_connect(orders.broker);
    const int64_t began_ms = sim_elapsed_ms(drill_sim(drill));
    while (!drill_call_is_over(call)) {
        ck_assert_int_lt(sim_elapsed_ms(drill_sim(drill)) - began_ms, 1000);
        drill_receive(drill_send(producer, &produce_api, produce_api.max_version, write));
    }
    const struct fetch_response *response = drill_receive(call);
    EACH (answer, response->topics.items[0].partitions) {
        ck_assert_int_eq(fetched_end(answer), 10);
    }
    drill_abandon(&drill);
}
END_TEST

START_TEST(catching_up_from_the_disk_costs_in_proportion_to_the_partitions)
{
    enum {
        PARTITIONS = 600,
        BYTES_PER_PARTITION_MAX = 800
    };
    struct drill *drill = drill_open((struct drill_shape){.brokers = 2, .settings = SMALL_MEMORY});
    const struct ask orders =
        ask_broker(ask_new_topic(drill, "orders", "partitions=600 replicas=2"), 1);
    const struct ask filler = ask_new_topic(drill, "filler", "on=1");
    drill_stop(drill_broker(drill, 2));
    drill_request(orders.broker, &produce_api, produce_api.max_version,
                  produce_to_all(orders, PARTITIONS, 1));
    push_out_of_memory(filler);

    const uint64_t before = sim_bytes_sent(drill_machine(orders.broker));
    drill_restart(drill_broker(drill, 2));
    sim_run_for(drill_sim(drill), 4000);
    ck_assert_uint_lt(sim_bytes_sent(drill_machine(orders.broker)) - before,
                      (uint64_t)PARTITIONS * BYTES_PER_PARTITION_MAX);
    const struct metadata_response_topic *listed = ask_metadata(orders);
    EACH (partition, listed->partitions) {
        ck_assert_uint_eq(partition->isr_nodes.count, 2);
    }
    drill_close(&drill);
}
END_TEST

START_TEST(a_leader_that_is_deposed_for_its_hung_disk_sends_its_producers_on)
{
    struct drill *drill = drill_open((struct drill_shape){.settings = SMALL_MEMORY});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3");
    sim_hang_lanes(drill_machine(orders.broker), "");
    const struct produce_request *write = produce_of(orders, drill_batch(drill, NO_PRODUCER, 5000));
    const size_t size = write->topics.items[0].partitions.items[0].records.bytes.size;
    struct drill_connection *producer = drill_connect(orders.broker);
    struct drill_call *last = NULL;
    for (size_t sent = 0; sent < 2 * MIB; sent += size) {
        last = drill_send(producer, &produce_api, produce_api.max_version, write);
    }

    const int64_t began_ms = sim_elapsed_ms(drill_sim(drill));
    const struct produce_response_partition *answer = produce_answer(drill_receive(last));
    ck_assert_error(answer->error_code, NOT_LEADER_OR_FOLLOWER);
    ck_assert_int_eq(answer->current_leader.leader_id, 2);
    ck_assert_int_lt(sim_elapsed_ms(drill_sim(drill)) - began_ms, 7000);
    drill_close(&drill);
}
END_TEST

SUITE(cold_log, steady_writes_do_not_keep_a_lagging_consumers_fetch_at_the_disk,
      catching_up_from_the_disk_costs_in_proportion_to_the_partitions,
      a_leader_that_is_deposed_for_its_hung_disk_sends_its_producers_on)
