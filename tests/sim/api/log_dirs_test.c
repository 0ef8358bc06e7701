#include <errno.h>

#include "protocol/messages/describe_log_dirs.h"
#include "tests/sim/api/asks.h"

static const struct describe_log_dirs_response_result *
describe(struct drill_node *broker, int16_t version,
         struct describe_log_dirs_request_topic_array topics)
{
    const struct describe_log_dirs_response *response = drill_request(
        broker, &describe_log_dirs_api, version, &(struct describe_log_dirs_request){topics});
    ck_assert_uint_eq(response->results.count, 1);
    ck_assert_error(response->results.items[0].error_code, NONE);
    ck_assert_uint_gt(response->results.items[0].log_dir.size, 0);
    return &response->results.items[0];
}

START_TEST(every_version_gives_the_sizes_of_the_logs_that_a_broker_holds)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2");
    const struct records records = drill_batch(drill, NO_PRODUCER, 10);
    ck_assert_error(ask_produce(orders, records)->error_code, NONE);

    const struct describe_log_dirs_request_topic_array all = {.is_null = true};
    for (int16_t version = 0; version <= describe_log_dirs_api.max_version; version++) {
        const struct describe_log_dirs_response_topic_array topics =
            describe(drill_broker(drill, 2), version, all)->topics;
        ck_assert_uint_eq(topics.count, 2);
        ck_assert_bytes_eq(topics.items[0].name, BYTES("__consumer_offsets"));
        ck_assert_uint_eq(topics.items[0].partitions.count, 3);
        ck_assert_bytes_eq(topics.items[1].name, BYTES("orders"));
        ck_assert_int_eq(topics.items[1].partitions.items[0].partition_size,
                         (int64_t)records.bytes.size);
        ck_assert_uint_eq(describe(drill_broker(drill, 3), version, all)->topics.count, 1);
    }
    drill_close(&drill);
}
END_TEST

START_TEST(a_log_that_is_named_is_listed_once_and_one_that_is_absent_not_at_all)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "partitions=3");
    const struct describe_log_dirs_request_topic_array named =
        ITEMS(struct describe_log_dirs_request_topic,
              {BYTES("orders"), ITEMS(int32_t, 1, 9, -1, 1)}, {BYTES("absent"), ITEMS(int32_t, 0)});
    const struct describe_log_dirs_response_topic_array topics =
        describe(orders.broker, 4, named)->topics;
    ck_assert_uint_eq(topics.count, 1);
    ck_assert_uint_eq(topics.items[0].partitions.count, 1);
    ck_assert_int_eq(topics.items[0].partitions.items[0].partition_index, 1);

    const struct describe_log_dirs_response_result *folder = describe(orders.broker, 4, named);
    ck_assert(folder->usable_bytes > 0 && folder->usable_bytes <= folder->total_bytes);

    const struct describe_log_dirs_request_topic_array none = {0};
    ck_assert_uint_eq(describe(orders.broker, 4, none)->topics.count, 0);
    drill_close(&drill);
}
END_TEST

START_TEST(a_failed_sync_costs_one_replica_its_seat_until_its_file_is_rebuilt)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    struct sim *sim = drill_sim(drill);
    struct drill_topic *orders = drill_topic(drill, "orders", "on=1,2,3");
    struct drill_topic *other = drill_topic(drill, "other", "on=1,2,3");
    drill_produce(orders, ACKS_ALL, 10);
    sim_run_for(sim, 3000);

    struct sim_node *machine = drill_machine(drill_broker(drill, 1));
    sim_hang_lanes(machine, "log-checkpoint");
    drill_produce(orders, ACKS_ALL, 10);
    sim_run_for(sim, 1500);
    sim_fail_at(machine, 2, EIO); /* The checkpoint opens the segment, and syncs it. */
    sim_release_lanes(machine);

    drill_await_leader_other_than(orders, drill_broker(drill, 1));
    drill_await_isr_size(orders, 3);
    ck_assert_uint_eq(sim_count_diagnostics(sim, "rebuilding orders-0/"), 1);
    ck_assert_uint_eq(sim_count_diagnostics(sim, "takes no more writes"), 0);
    ck_assert_int_eq(drill_describe(other)->leader_epoch, 0);
    drill_produce(other, ACKS_ALL, 10);
    drill_close(&drill);
}
END_TEST

SUITE(log_dirs, a_failed_sync_costs_one_replica_its_seat_until_its_file_is_rebuilt,
      every_version_gives_the_sizes_of_the_logs_that_a_broker_holds,
      a_log_that_is_named_is_listed_once_and_one_that_is_absent_not_at_all)
