/* Replication throttles, on followers that come back to a backlog. */
#include "tests/sim/api/config_asks.h"

#define RATE_TEXT "100000"
#define BOTH_LISTS LEADER_LIST "=* " FOLLOWER_LIST "=*"

enum {
    RATE = 100000,
    BACKLOG_BYTES = 6 * RATE,
};

static void write_backlog(struct ask ask)
{
    const struct records records = drill_batch(ask.drill, NO_PRODUCER, 400);
    for (size_t size = 0; size < BACKLOG_BYTES; size += records.bytes.size) {
        ck_assert_error(ask_produce(ask, records)->error_code, NONE);
    }
}

static void restart(struct drill *drill, int32_t broker_id)
{
    sim_run_for(drill_sim(drill), 300); /* Or it would count as about to join the ISR. */
    drill_restart(drill_broker(drill, broker_id));
    sim_run_for(drill_sim(drill), 1000);
}

/* Over four seconds, the two replicas share RATE: within a tenth, and each has a fair part. */
static void expect_shared_rate(struct ask first, struct ask second)
{
    const int64_t before[] = {ask_log_size(first), ask_log_size(second)};
    sim_run_for(drill_sim(first.drill), 4000);
    const int64_t rates[] = {(ask_log_size(first) - before[0]) / 4,
                             (ask_log_size(second) - before[1]) / 4};
    ck_assert_int_le(rates[0] + rates[1], RATE + RATE / 10);
    ck_assert_int_ge(rates[0] + rates[1], RATE - RATE / 10);
    ck_assert_int_ge(MIN(rates[0], rates[1]), RATE / 5);
}

static bool is_in_sync(void *context)
{
    const struct metadata_response_partition *partition =
        ask_metadata(*(const struct ask *)context)->partitions.items;
    return partition->isr_nodes.count == partition->replica_nodes.count;
}

static void await_in_sync(struct ask ask, int64_t limit_ms)
{
    drill_await(ask.drill, "the ISR to be whole", is_in_sync, &ask, limit_ms);
}

START_TEST(a_leaders_rate_is_shared_by_its_followers)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders =
        ask_new_topic(drill, "orders", "on=1,2,3 min.insync.replicas=1 " LEADER_LIST "=0:1");
    alter_broker_settings(orders, "1", LEADER_RATE "=" RATE_TEXT);
    drill_stop(drill_broker(drill, 2));
    drill_stop(drill_broker(drill, 3));
    write_backlog(orders);
    restart(drill, 2);
    restart(drill, 3);
    expect_shared_rate(ask_broker(orders, 2), ask_broker(orders, 3));
    await_in_sync(orders, 8000);
    drill_close(&drill);
}
END_TEST

START_TEST(a_followers_rate_is_shared_by_its_leaders)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,3 " FOLLOWER_LIST "=0:3");
    const struct ask bills = ask_new_topic(drill, "bills", "on=2,3 " FOLLOWER_LIST "=*");
    alter_broker_settings(orders, "", FOLLOWER_RATE "=" RATE_TEXT);
    drill_stop(drill_broker(drill, 3));
    write_backlog(orders);
    write_backlog(bills);
    write_backlog(bills);
    restart(drill, 3);
    expect_shared_rate(ask_broker(orders, 3), ask_broker(bills, 3));

    /* The one that is left gets the whole rate, or it would need twelve seconds more. */
    await_in_sync(orders, 9000);
    await_in_sync(bills, 8000);
    drill_close(&drill);
}
END_TEST

START_TEST(reads_from_the_disk_keep_to_the_rate_too)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 2});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2 " BOTH_LISTS);
    const struct ask bills = ask_new_topic(drill, "bills", "on=1,2 " BOTH_LISTS);
    alter_broker_settings(orders, "", LEADER_RATE "=" RATE_TEXT);
    drill_stop(drill_broker(drill, 2));
    write_backlog(orders);
    write_backlog(bills);
    drill_stop(orders.broker);
    restart(drill, 1);
    restart(drill, 2);
    ck_assert_int_lt(ask_log_size(ask_broker(orders, 2)), BACKLOG_BYTES / 3);
    expect_shared_rate(ask_broker(orders, 2), ask_broker(bills, 2));
    drill_close(&drill);
}
END_TEST

START_TEST(only_listed_replicas_outside_the_isr_are_held_back)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask held = ask_new_topic(drill, "held", "on=1,2,3 " BOTH_LISTS);
    const struct ask others =
        ask_new_topic(drill, "others", "on=1,3 " LEADER_LIST "=0:3,1:1 " FOLLOWER_LIST "=0:1,1:3");
    alter_broker_settings(held, "", LEADER_RATE "=0 " FOLLOWER_RATE "=0");
    drill_stop(drill_broker(drill, 3));
    write_backlog(held);
    write_backlog(others);
    restart(drill, 3);
    await_in_sync(others, 100);

    const int64_t began_ms = sim_elapsed_ms(drill_sim(drill));
    for (int i = 0; i < 10; i++) {
        append_records(held, 1);
        append_records(others, 1);
    }
    ck_assert_int_lt(sim_elapsed_ms(drill_sim(drill)) - began_ms, 300);
    ck_assert_int_eq(ask_log_size(ask_broker(held, 2)), ask_log_size(held));
    ck_assert_int_eq(ask_log_size(ask_broker(held, 3)), 0);
    drill_abandon(&drill);
}
END_TEST

START_TEST(lifting_the_rate_or_the_list_frees_a_replica)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 2});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2 " BOTH_LISTS);
    const struct ask bills = ask_new_topic(drill, "bills", "on=1,2 " BOTH_LISTS);
    alter_broker_settings(orders, "", LEADER_RATE "=1 " FOLLOWER_RATE "=1");
    drill_stop(drill_broker(drill, 2));
    write_backlog(orders);
    write_backlog(bills);
    restart(drill, 2);

    alter_topic_settings(orders, LEADER_LIST " " FOLLOWER_LIST);
    await_in_sync(orders, 500);
    ck_assert_int_lt(ask_log_size(ask_broker(bills, 2)), BACKLOG_BYTES / 10);
    alter_broker_settings(orders, "", LEADER_RATE " " FOLLOWER_RATE);
    await_in_sync(bills, 600);
    drill_close(&drill);
}
END_TEST

SUITE(throttle, a_leaders_rate_is_shared_by_its_followers,
      a_followers_rate_is_shared_by_its_leaders, reads_from_the_disk_keep_to_the_rate_too,
      only_listed_replicas_outside_the_isr_are_held_back,
      lifting_the_rate_or_the_list_frees_a_replica)
