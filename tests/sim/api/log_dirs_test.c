#include <errno.h>

#include "protocol/messages/describe_log_dirs.h"
#include "tests/sim/api/asks.h"
#include "tests/sim/drill/moves.h"
#include "tests/sim/drill/private.h"

#define FIRST "/data"
#define SECOND "/data-1"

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
        ck_assert_uint_eq(topics.count, 3);
        ck_assert_bytes_eq(topics.items[0].name, BYTES("__consumer_offsets"));
        ck_assert_uint_eq(topics.items[0].partitions.count, 3);
        ck_assert_bytes_eq(topics.items[2].name, BYTES("orders"));
        ck_assert_int_eq(topics.items[2].partitions.items[0].partition_size,
                         (int64_t)records.bytes.size);
        ck_assert_uint_eq(describe(drill_broker(drill, 3), version, all)->topics.count, 2);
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

static struct describe_log_dirs_response_result_array describe_all(struct drill_node *broker)
{
    const struct describe_log_dirs_response *response = drill_request(
        broker, &describe_log_dirs_api, 4, &(struct describe_log_dirs_request){{.is_null = true}});
    return response->results;
}

/* Partition 0 of the topic in that folder, or NULL. */
static const struct describe_log_dirs_response_partition *find_log(struct drill_node *broker,
                                                                   size_t folder, const char *name)
{
    const struct describe_log_dirs_response_result *result = &describe_all(broker).items[folder];
    EACH (topic, result->topics) {
        if (bytes_equal(topic->name, bytes_of(name))) {
            return &topic->partitions.items[0];
        }
    }
    return NULL;
}

static struct drill_topic *placed_topic(struct drill *drill, const char *name, const char *spec,
                                        const char *path)
{
    EACH (broker, drill->brokers) {
        ck_assert_error(drill_try_place(broker, bytes_of(name), 0, path),
                        UNKNOWN_TOPIC_OR_PARTITION);
    }
    struct drill_topic *topic = drill_topic(drill, name, spec);
    drill_produce(topic, ACKS_ALL, 10);
    return topic;
}

START_TEST(a_leader_and_a_follower_move_between_folders_with_no_election)
{
    struct drill *drill = drill_open((struct drill_shape){
        .folders = 2, .settings = "replica.alter.log.dirs.io.max.bytes.per.second=20000"});
    struct drill_topic *orders = placed_topic(drill, "orders", "on=1,2,3", FIRST);
    drill_produce(orders, ACKS_ALL, 2000);
    sim_run_for(drill_sim(drill), 1500);
    for (int32_t id = 1; id <= 2; id++) {
        struct drill_node *broker = drill_broker(drill, id);
        ck_assert_error(drill_try_place(broker, BYTES("orders"), 0, "/else"), LOG_DIR_NOT_FOUND);
        ck_assert_error(drill_try_place(broker, BYTES("orders"), 0, SECOND), NONE);
        ck_assert(!find_log(broker, 0, "orders")->is_future_key);
        ck_assert(find_log(broker, 1, "orders")->is_future_key);
        ck_assert_int_gt(find_log(broker, 1, "orders")->offset_lag, 0);
    }
    while (sim_count_diagnostics(drill_sim(drill), "orders-0 has moved to " SECOND) < 2) {
        ck_assert_int_lt(sim_elapsed_ms(drill_sim(drill)), 30000);
        drill_produce(orders, ACKS_ALL, 1);
        sim_run_for(drill_sim(drill), 20);
    }
    ck_assert_ptr_null(find_log(drill_broker(drill, 1), 0, "orders"));
    ck_assert(!find_log(drill_broker(drill, 1), 1, "orders")->is_future_key);

    /* The follower's stream has moved to another connection, and is not sent twice. */
    struct sim_node *leader = drill_machine(drill_broker(drill, 1));
    struct sim_node *follower = drill_machine(drill_broker(drill, 2));
    const uint64_t carried = sim_bytes_carried(leader, follower, DRILL_INTERNAL_PORT);
    const int64_t size = find_log(drill_broker(drill, 1), 1, "orders")->partition_size;
    drill_produce(orders, ACKS_ALL, 2000);
    ck_assert_int_lt((int64_t)(sim_bytes_carried(leader, follower, DRILL_INTERNAL_PORT) - carried),
                     (find_log(drill_broker(drill, 1), 1, "orders")->partition_size - size) * 3 /
                         2);
    ck_assert_int_eq(drill_describe(orders)->leader_epoch, 0);
    ck_assert_uint_eq(drill_describe(orders)->isr_nodes.count, 3);
    drill_close(&drill);
}
END_TEST

START_TEST(a_replica_that_is_yet_to_come_goes_to_the_folder_that_was_asked_for)
{
    struct drill *drill = drill_open((struct drill_shape){.folders = 3});
    struct drill_topic *orders = drill_topic(drill, "orders", "on=1,2");
    struct drill_node *target = drill_broker(drill, 3);
    ck_assert_error(drill_try_place(target, BYTES("orders"), 0, "/data-2"), REPLICA_NOT_AVAILABLE);
    drill_move(orders, "1,3");
    drill_await_logs_on(orders, "1,3");
    ck_assert_ptr_nonnull(find_log(target, 2, "orders"));
    ck_assert_error(drill_try_place(target, BYTES("orders"), 0, "/data-2"), NONE);
    drill_close(&drill);
}
END_TEST

START_TEST(a_failed_folder_costs_only_its_own_replicas_their_seats)
{
    struct drill *drill = drill_open((struct drill_shape){.folders = 2});
    struct drill_node *broker = drill_broker(drill, 1);
    struct drill_topic *spared = placed_topic(drill, "spared", "on=1,2,3", FIRST);
    struct drill_topic *struck = placed_topic(drill, "struck", "on=1,2,3", SECOND);
    struct drill_topic *doomed = placed_topic(drill, "doomed", "on=1,2,3", SECOND);
    sim_run_for(drill_sim(drill), 3000);
    sim_fail_at(drill_machine(broker), 1, EIO);
    drill_produce(struck, ACKS_ALL, 10);
    ck_assert_ptr_ne(drill_leader(struck), broker);
    drill_await_isr_size(struck, 2);
    ck_assert_error(describe_all(broker).items[1].error_code, STORAGE_ERROR);
    ck_assert_error(drill_try_place(broker, BYTES("spared"), 0, SECOND), STORAGE_ERROR);
    ck_assert_error(drill_try_place(broker, BYTES("struck"), 0, FIRST), STORAGE_ERROR);

    drill_delete_topic(doomed);
    drill_produce(drill_topic(drill, "later", "on=1,2,3"), ACKS_ALL, 10);
    drill_produce(spared, ACKS_ALL, 10);
    ck_assert_int_eq(drill_describe(spared)->leader_epoch, 0);
    ck_assert_uint_eq(drill_describe(spared)->isr_nodes.count, 3);
    ck_assert_uint_eq(drill_describe(struck)->isr_nodes.count, 2);
    drill_kill(broker);
    drill_close(&drill);
}
END_TEST

START_TEST(a_full_folder_holds_up_only_its_own_replicas)
{
    struct drill *drill = drill_open((struct drill_shape){.folders = 2});
    struct drill_topic *spared = placed_topic(drill, "spared", "on=2,1,3", FIRST);
    struct drill_topic *struck = placed_topic(drill, "struck", "on=2,1,3", SECOND);
    sim_limit_folder(drill_machine(drill_broker(drill, 1)), SECOND, 1);
    sim_run_for(drill_sim(drill), 3000);
    for (int i = 0; i < 5; i++) {
        drill_produce(struck, ACKS_ALL, 10);
        drill_produce(spared, ACKS_ALL, 10);
    }
    ck_assert_uint_eq(drill_describe(struck)->isr_nodes.count, 2);
    ck_assert_uint_eq(drill_describe(spared)->isr_nodes.count, 3);
    sim_limit_folder(drill_machine(drill_broker(drill, 1)), SECOND, -1);
    drill_close(&drill);
}
END_TEST

static void rename_folder(struct drill_node *broker, const char *from, const char *to)
{
    struct error err;
    struct dir *data = node_open_data(broker);
    ck_assert(dir_rename(data, from, to, &err) && dir_sync_everything(data, &err));
    node_close_data(broker, &data);
}

START_TEST(a_missing_folder_is_waited_for_and_a_replaced_one_is_filled_again)
{
    struct drill *drill = drill_open((struct drill_shape){.folders = 2});
    struct drill_node *broker = drill_broker(drill, 1);
    struct drill_topic *spared = placed_topic(drill, "spared", "on=1", FIRST);
    struct drill_topic *shared = placed_topic(drill, "shared", "on=1,2,3", SECOND);
    struct drill_topic *sole = placed_topic(drill, "sole", "on=1 durability=relaxed", SECOND);
    drill_stop(broker);
    rename_folder(broker, SECOND, "/away");
    drill_restart(broker);
    ck_assert_int_eq(drill_consume_all(spared), 10);
    sim_run_for(drill_sim(drill), 10000);
    ck_assert_int_eq(drill_describe(sole)->leader_id, -1);
    ck_assert_uint_eq(drill_describe(shared)->isr_nodes.count, 2);
    ck_assert_error(describe_all(broker).items[1].error_code, STORAGE_ERROR);

    drill_stop(broker);
    rename_folder(broker, "/away", SECOND);
    drill_restart(broker);
    ck_assert_int_eq(drill_consume_all(sole), 10);
    drill_delete_topic(sole);
    drill_await_isr_size(shared, 3);

    drill_stop(broker);
    rename_folder(broker, SECOND, "/away");
    sim_restart(drill_machine(broker));
    node_format_folder(broker, 1);
    sim_crash(drill_machine(broker));
    drill_restart(broker);
    ck_assert_int_eq(drill_consume_all(spared), 10);
    drill_close(&drill);
}
END_TEST

SUITE(log_dirs, a_leader_and_a_follower_move_between_folders_with_no_election,
      a_replica_that_is_yet_to_come_goes_to_the_folder_that_was_asked_for,
      a_failed_folder_costs_only_its_own_replicas_their_seats,
      a_full_folder_holds_up_only_its_own_replicas,
      a_missing_folder_is_waited_for_and_a_replaced_one_is_filled_again,
      a_failed_sync_costs_one_replica_its_seat_until_its_file_is_rebuilt,
      every_version_gives_the_sizes_of_the_logs_that_a_broker_holds,
      a_log_that_is_named_is_listed_once_and_one_that_is_absent_not_at_all)
