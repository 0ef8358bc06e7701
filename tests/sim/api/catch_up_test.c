/* Replicas that copy old records from a leader which takes appends meanwhile. */
#include "tests/sim/api/asks.h"

#define SLOW_PACE "log.memory.bytes=1048576 log.catchup.bytes.per.second=1048576"

/* Broker 1 leads all of it. */
struct scene {
    struct drill *drill;
    struct ask orders;
    struct ask ticks;
};

static void write_mebibytes(struct ask ask, size_t count)
{
    struct produce_request *write = produce_of(ask, drill_batch(ask.drill, NO_PRODUCER, 5000));
    write->acks = ACKS_LEADER;
    const size_t size = write->topics.items[0].partitions.items[0].records.bytes.size;
    for (size_t sent = 0; sent < count * MIB; sent += size) {
        const void *response =
            drill_request(ask.broker, &produce_api, produce_api.max_version, write);
        ck_assert_error(produce_answer(response)->error_code, NONE);
    }
}

static struct scene open_scene(void)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 2, .settings = SLOW_PACE});
    const struct scene scene = {drill, ask_new_topic(drill, "orders", "on=1,2"),
                                ask_new_topic(drill, "ticks", "on=1")};
    append_records(scene.orders, 1);
    return scene;
}

/* It appends too, which is what makes the leader pace its reads. */
static bool is_whole(const struct scene *scene)
{
    append_records(scene->ticks, 1);
    return ask_metadata(scene->orders)->partitions.items[0].isr_nodes.count == 2;
}

static int64_t time_return(struct scene *scene, size_t missed_mebibytes)
{
    write_mebibytes(scene->orders, missed_mebibytes);
    write_mebibytes(scene->ticks, 1);
    sim_run_for(drill_sim(scene->drill), 300); /* Or it would count as about to join the ISR. */
    append_records(scene->ticks, 1);
    const int64_t began_ms = sim_elapsed_ms(drill_sim(scene->drill));
    drill_restart(drill_broker(scene->drill, 2));
    while (!is_whole(scene)) {
        ck_assert_int_lt(sim_elapsed_ms(drill_sim(scene->drill)) - began_ms, DRILL_PATIENCE_MS);
        sim_run_for(drill_sim(scene->drill), 20);
    }
    return sim_elapsed_ms(drill_sim(scene->drill)) - began_ms;
}

START_TEST(a_replica_that_returns_with_its_log_has_a_head_start)
{
    struct scene scene = open_scene();
    drill_stop(drill_broker(scene.drill, 2));
    ck_assert_int_lt(time_return(&scene, 3), 1000);
    drill_close(&scene.drill);
}
END_TEST

START_TEST(a_replica_without_a_log_is_paced_from_the_start)
{
    struct scene scene = open_scene();
    drill_wipe(drill_broker(scene.drill, 2));
    ck_assert_int_gt(time_return(&scene, 3), 2000);
    drill_close(&scene.drill);
}
END_TEST

START_TEST(a_read_that_the_watermark_waits_for_passes_the_paced_ones)
{
    static const char *const names[] = {"a", "b", "c", "d", "e", "f"};
    struct scene scene = open_scene();
    struct drill_node *follower = drill_broker(scene.drill, 2);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        write_mebibytes(ask_new_topic(scene.drill, names[i], "on=1,2"), 1);
    }
    drill_wipe(follower);
    time_return(&scene, 0);

    drill_pause(follower);
    write_mebibytes(scene.orders, 3);
    write_mebibytes(scene.ticks, 1);
    drill_resume(follower);
    const int64_t began_ms = sim_elapsed_ms(drill_sim(scene.drill));
    struct drill_call *call =
        drill_send(drill_connect(scene.orders.broker), &produce_api, produce_api.max_version,
                   produce_of(scene.orders, drill_batch(scene.drill, NO_PRODUCER, 1)));
    while (!drill_call_is_over(call)) {
        ck_assert(is_whole(&scene));
    }
    ck_assert_error(produce_answer(drill_receive(call))->error_code, NONE);
    ck_assert_int_lt(sim_elapsed_ms(drill_sim(scene.drill)) - began_ms, 200);
    drill_close(&scene.drill);
}
END_TEST

SUITE(catch_up, a_replica_that_returns_with_its_log_has_a_head_start,
      a_replica_without_a_log_is_paced_from_the_start,
      a_read_that_the_watermark_waits_for_passes_the_paced_ones)
