/* Disks fill up. The brokers' do so at once, as they do when all hold the same partitions. */
#include <errno.h>

#include "tests/sim/api/asks.h"
#include "tests/sim/api/group_client.h"
#include "tests/sim/drills/stage.h"

#define DISK_BYTES ((int64_t)(16 * MIB))

/*
 * The reserve is a quarter of DISK_BYTES, also on a real disk, which is larger and filled up to it.
 */
#define SETTINGS                                                                                   \
    "log.memory.bytes=1048576 log.retention.check.interval.ms=500 log.reserve.bytes=4194304"

enum {
    MEASURED_MS = 1500
};

static void limit_disks(struct drill *drill, int64_t size)
{
    EACH (broker, drill->brokers) {
        sim_limit_disk(drill_machine(broker), size);
    }
}

static enum kafka_error try_write(struct ask ask)
{
    return ask_produce(ask, drill_batch(ask.drill, NO_PRODUCER, 1))->error_code;
}

static bool has_room(void *drill)
{
    return sim_count_diagnostics(drill_sim(drill), "has room again") >=
           sim_count_diagnostics(drill_sim(drill), "is nearly full");
}

START_TEST(full_disks_refuse_writes_serve_reads_and_resume_after_a_deletion)
{
    struct drill *drill =
        drill_open((struct drill_shape){.seed = (uint64_t)_i, .settings = SETTINGS});
    struct drill_topic *orders = drill_topic(drill, "orders", "replicas=3");
    struct drill_topic *filler = drill_topic(drill, "filler", "replicas=3");
    const struct ask ask = {drill, drill_leader(filler), BYTES("filler"), drill_topic_id(filler),
                            0};
    drill_produce(orders, ACKS_ALL, 100);
    limit_disks(drill, DISK_BYTES);
    sim_run_for(drill_sim(drill), MEASURED_MS);

    const struct records records = drill_batch(drill, NO_PRODUCER, 5000);
    enum kafka_error error = KAFKA_NONE;
    for (int64_t size = 0; error == KAFKA_NONE; size += (int64_t)records.bytes.size) {
        ck_assert_int_lt(size, DISK_BYTES);
        error = ask_produce(ask, records)->error_code;
    }
    ck_assert_error(error, STORAGE_ERROR);

    const int32_t leader_epoch = drill_describe(orders)->leader_epoch;
    sim_run_for(drill_sim(drill), 6000);
    ck_assert_int_eq(drill_consume_all(orders), 100);
    ck_assert_int_eq(drill_describe(orders)->leader_epoch, leader_epoch);
    ck_assert_uint_eq(drill_describe(filler)->isr_nodes.count, 3);
    const struct group_client reader = group_client_of(drill, "readers");
    ck_assert_error(group_commit(&reader, 100), NONE);

    drill_delete_topic(filler);
    drill_await(drill, "room on every disk", has_room, drill, DRILL_PATIENCE_MS);
    drill_produce(orders, ACKS_ALL, 100);
    ck_assert_int_eq(drill_consume_all(orders), 200);
    drill_close(&drill);
}
END_TEST

START_TEST(a_write_that_finds_no_room_at_all_is_finished_when_there_is_some)
{
    struct drill *drill =
        drill_open((struct drill_shape){.seed = (uint64_t)_i, .settings = SETTINGS});
    struct drill_topic *orders = drill_topic(drill, "orders", "replicas=3");
    const struct ask ask = {drill, drill_leader(orders), BYTES("orders"), drill_topic_id(orders),
                            0};
    drill_produce(orders, ACKS_ALL, 100);

    /* The checkpoint that is due for these records runs into it. */
    limit_disks(drill, 1);
    sim_run_for(drill_sim(drill), 6000);
    ck_assert_error(try_write(ask), STORAGE_ERROR);
    ck_assert_int_eq(drill_consume_all(orders), 100);

    limit_disks(drill, DISK_BYTES);
    drill_await(drill, "room on every disk", has_room, drill, DRILL_PATIENCE_MS);
    drill_produce(orders, ACKS_ALL, 100);
    ck_assert_int_eq(drill_consume_all(orders), 200);
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "takes no more writes"), 0);
    drill_close(&drill);
}
END_TEST

/* KAFKA-13773. */
START_TEST(a_recovery_that_finds_the_disk_full_runs_again_in_full)
{
    struct stage stage = stage_open((struct drill_shape){.seed = (uint64_t)_i}, "on=1");
    stage_lose_unsynced(stage.a);

    /* With its spare, it would find room. A power cut can take that too. */
    struct error err;
    struct dir *data = node_open_data(stage.a);
    ck_assert((dir_remove(data, "spare", &err) || err.code == ENOENT) && dir_sync(data, &err));
    node_close_data(stage.a, &data);
    node_fill_disk(stage.a, 0);
    drill_restart(stage.a);
    stage_await_line(&stage, strerror(ENOSPC));
    drill_kill(stage.a);

    const size_t recoveries = sim_count_diagnostics(stage.sim, "after an unclean stop");
    audit_restore(stage.drill);
    drill_await_lines(stage.drill, "after an unclean stop", recoveries + 1);
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_controller_with_no_room_goes_on_electing_and_can_be_restarted)
{
    struct stage stage = stage_open((struct drill_shape){.seed = (uint64_t)_i}, "on=1,2,3");
    struct load load = load_start(&stage);
    node_fill_disk(stage.controller, 0);
    drill_topic(stage.drill, "wide", "partitions=50");
    drill_kill(stage.a);
    load_await_flow(&load);

    drill_kill(stage.controller);
    node_fill_disk(stage.controller, 0);
    drill_restart(stage.controller);
    drill_restart(stage.a);
    drill_await_isr_size(stage.orders, 3);
    load_finish(&load);
    drill_close(&stage.drill);
}
END_TEST

LOOP_SUITE(disk_full, 4, full_disks_refuse_writes_serve_reads_and_resume_after_a_deletion,
           a_write_that_finds_no_room_at_all_is_finished_when_there_is_some,
           a_recovery_that_finds_the_disk_full_runs_again_in_full,
           a_controller_with_no_room_goes_on_electing_and_can_be_restarted)
