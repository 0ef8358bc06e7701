/*
 * KAFKA-4358. The leader was stopped with SIGSTOP, and its successor took 30 s to lead, because it
 * waited for its fetch from the stopped broker to time out.
 */
#include "protocol/frame.h"
#include "protocol/internal/push.h"
#include "tests/sim/drills/stage.h"

enum {
    TAKEOVER_TARGET_US = 10000,
    WRITE_TARGET_US = 20000,
    GAP_TARGET_US = 5000000, /* Most of it is the clients' own timeouts. */
    HANG_MS = 30000,
};

static struct stage open_stage(int seed, const char *settings)
{
    return stage_open((struct drill_shape){.seed = (uint64_t)seed, .settings = settings},
                      "on=1,2,3");
}

static size_t reply_size(const struct stage *stage, const struct api *api)
{
    struct chain frame = {0};
    frame_encode_response(api, api->max_version, 0,
                          message_new(api->response, &stage->drill->arena), &frame);
    const size_t size = frame.size;
    chain_deinit(&frame);
    return size;
}

/* Stops broker 1, and times broker 2 from the controller's push to its reply and first append. */
static void time_takeover(struct stage *stage, const char *what)
{
    struct drill_connection *client = drill_connect(stage->b);
    sim_hold(stage->controller->machine, stage->b->machine, DRILL_INTERNAL_PORT, 0);
    drill_pause(stage->a);
    stage_await_line(stage, "orders-0: leader 1 -> 2");

    const uint64_t replied = stage_bytes(stage->b, stage->controller, DRILL_INTERNAL_PORT) +
                             reply_size(stage, &update_metadata_api) +
                             reply_size(stage, &leader_and_isr_api);
    const int64_t start_us = sim_elapsed_us(stage->sim);
    sim_release(stage->controller->machine, stage->b->machine, DRILL_INTERNAL_PORT);
    stage_await_bytes(stage->b, stage->controller, DRILL_INTERNAL_PORT, replied);
    ck_assert_int_eq(stage_outcome(stage_send_write(stage, client, ACKS_LEADER, 1)), KAFKA_NONE);
    drill_time(stage->drill, what, sim_elapsed_us(stage->sim) - start_us, TAKEOVER_TARGET_US);

    drill_produce(stage->orders, ACKS_ALL, 10);
    drill_close(&stage->drill);
}

/* Lets `allowance` bytes of the next fetch, or of its response, through. */
static void stop_halfway(const struct stage *stage, struct drill_node *from, struct drill_node *to,
                         size_t allowance)
{
    const uint64_t total = stage_bytes(from, to, DRILL_INTERNAL_PORT) + allowance;
    sim_hold(from->machine, to->machine, DRILL_INTERNAL_PORT, allowance);
    stage_append(stage, stage->a, NULL, 200);
    stage_await_bytes(from, to, DRILL_INTERNAL_PORT, total);
}

/* The report's steps. */
START_TEST(a_stream_of_writes_goes_on_soon_after_its_leader_is_stopped)
{
    struct stage stage = open_stage(_i, NULL);
    struct load load = load_start(&stage);
    const int64_t start_us = sim_elapsed_us(stage.sim);
    drill_pause(stage.a);
    drill_await_leader_other_than(stage.orders, stage.a);
    load_await_flow(&load);
    drill_time(stage.drill, "the gap in the stream", sim_elapsed_us(stage.sim) - start_us,
               GAP_TARGET_US);
    load_finish(&load);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_successor_does_not_wait_for_a_fetch_that_is_unanswered)
{
    struct stage stage = open_stage(_i, NULL);
    time_takeover(&stage, "taking over, with a fetch unanswered");
}
END_TEST

START_TEST(nor_for_one_that_is_black_holed)
{
    struct stage stage = open_stage(_i, NULL);
    stage_cut(stage.a, stage.b);
    time_takeover(&stage, "taking over, with a fetch black-holed");
}
END_TEST

START_TEST(nor_for_one_that_is_connecting)
{
    struct stage stage = open_stage(_i, NULL);
    stage_cut(stage.a, stage.b);
    sim_reset_connections(stage.a->machine, stage.b->machine);
    time_takeover(&stage, "taking over, with a fetch connecting");
}
END_TEST

START_TEST(nor_for_one_that_is_half_sent)
{
    struct stage stage = open_stage(_i, NULL);
    stop_halfway(&stage, stage.b, stage.a, 10);
    time_takeover(&stage, "taking over, with a fetch half sent");
}
END_TEST

START_TEST(nor_for_one_that_is_half_received)
{
    struct stage stage = open_stage(_i, NULL);
    stop_halfway(&stage, stage.a, stage.b, 2000);
    time_takeover(&stage, "taking over, with a fetch half received");
}
END_TEST

/* Broker 3 follows both broker 1, which hangs and is not fenced, and broker 2. */
static void time_write_beside(int seed, void (*hang)(struct drill_node *node), const char *what)
{
    struct stage stage = open_stage(seed, "broker.session.timeout.ms=20000");
    struct drill_topic *healthy =
        drill_topic(stage.drill, "healthy", "on=2,3 min.insync.replicas=2");
    drill_produce(healthy, ACKS_ALL, 1);
    struct drill_connection *client = drill_connect(stage.a);
    hang(stage.a);
    struct drill_call *stuck = stage_send_write(&stage, client, ACKS_ALL, 10);

    struct stage beside = stage;
    beside.orders = healthy;
    const int64_t start_us = sim_elapsed_us(stage.sim);
    ck_assert_int_eq(stage_outcome(stage_send_write(&beside, drill_connect(stage.b), ACKS_ALL, 10)),
                     KAFKA_NONE);
    drill_time(stage.drill, what, sim_elapsed_us(stage.sim) - start_us, WRITE_TARGET_US);
    ck_assert(!drill_call_is_over(stuck));
    drill_close(&stage.drill);
}

START_TEST(a_hung_peer_delays_no_other_peers_partition)
{
    time_write_beside(_i, drill_pause, "a write beside a hung peer");
}
END_TEST

START_TEST(nor_does_its_hung_disk)
{
    time_write_beside(_i, stage_hang_disk, "a write beside a hung disk");
}
END_TEST

/* Also KAFKA-15046. */
START_TEST(a_leader_with_a_hung_disk_gives_way_and_goes_on_answering)
{
    struct stage stage = open_stage(_i, NULL);
    struct load load = load_start(&stage);
    const int64_t end_ms = sim_elapsed_ms(stage.sim) + HANG_MS;
    stage_hang_disk(stage.a);
    stage_time_write(&stage, "a write after the leader's disk hung", 7000);
    load_finish(&load);
    do {
        stage_await_view(&stage, stage.a, stage.b, 2);
        sim_run_for(stage.sim, STAGE_LULL_MS);
    } while (sim_elapsed_ms(stage.sim) < end_ms);
    drill_close(&stage.drill);
}
END_TEST

DRILL_SUITE(kafka_4358, a_stream_of_writes_goes_on_soon_after_its_leader_is_stopped,
            a_successor_does_not_wait_for_a_fetch_that_is_unanswered,
            nor_for_one_that_is_black_holed, nor_for_one_that_is_connecting,
            nor_for_one_that_is_half_sent, nor_for_one_that_is_half_received,
            a_hung_peer_delays_no_other_peers_partition, nor_does_its_hung_disk,
            a_leader_with_a_hung_disk_gives_way_and_goes_on_answering)
