/* What each fault looks like from the other machine. */
#include "platform/job.h"
#include "tests/sim/sim.h"
#include "tests/unit/harness.h"
#include "tests/unit/platform/transfer.h"

struct pair {
    struct sim *sim;
    struct sim_node *client;
    struct sim_node *server;
    struct transfer transfer;
    uint8_t message[64 * KIB];
};

/* Leaves a transfer under way, a few socket buffers from its start. */
static struct pair *pair_open(int seed)
{
    struct pair *pair = NEW(struct pair);
    pair->sim = sim_open((uint64_t)seed);
    sim_conditions(pair->sim)->socket_buffer = 100;
    pair->client = sim_add_node(pair->sim, "client");
    pair->server = sim_add_node(pair->sim, "server");
    const struct address address = {.host = "server", .port = 1};
    transfer_listen(&pair->transfer, sim_node_loop(pair->server), &address);
    transfer_send(&pair->transfer, sim_node_loop(pair->client), &address,
                  bytes_at(pair->message, sizeof pair->message));
    sim_run_for(pair->sim, 5);
    ck_assert_uint_gt(pair->transfer.received.size, 0);
    return pair;
}

static bool pair_ends(struct pair *pair)
{
    return sim_run_until(pair->sim, sim_flag_is_set, &pair->transfer.has_ended, 10000);
}

static void pair_close(struct pair *pair, enum socket_status client_status)
{
    ck_assert(pair_ends(pair));
    ck_assert_int_eq(pair->transfer.client_status, client_status);
    ck_assert((pair->transfer.received.size == sizeof pair->message) ==
              (client_status == SOCKET_OK));
    transfer_deinit(&pair->transfer);
    sim_close(&pair->sim);
    memory_free(pair);
}

START_TEST(a_peer_hears_of_a_crash_at_once)
{
    struct pair *pair = pair_open(_i);
    sim_crash(pair->server);
    pair_close(pair, SOCKET_CLOSED);
}
END_TEST

START_TEST(a_hold_lets_exactly_its_allowance_through)
{
    struct pair *pair = pair_open(_i);
    const uint64_t before = sim_bytes_carried(pair->client, pair->server, 1);
    sim_hold(pair->client, pair->server, 2, 0);
    sim_hold(pair->client, pair->server, 1, 1234);
    ck_assert(!pair_ends(pair));
    ck_assert_uint_eq(pair->transfer.received.size, before + 1234);
    sim_release(pair->client, pair->server, 1);
    pair_close(pair, SOCKET_OK);
}
END_TEST

START_TEST(a_peer_hears_of_a_power_cut_only_after_the_restart)
{
    struct pair *pair = pair_open(_i);
    sim_power_cut(pair->server);
    transfer_close_server(&pair->transfer);
    ck_assert(!pair_ends(pair));
    sim_restart(pair->server);
    pair_close(pair, SOCKET_CLOSED);
}
END_TEST

START_TEST(a_peer_that_only_reads_hears_of_a_power_cut_by_keepalive)
{
    struct pair *pair = pair_open(_i);
    sim_power_cut(pair->client);
    socket_close(&pair->transfer.client);
    sim_restart(pair->client);
    ck_assert(!pair_ends(pair));
    sim_run_for(pair->sim, 20000);
    ck_assert(pair_ends(pair));
    transfer_deinit(&pair->transfer);
    sim_close(&pair->sim);
    memory_free(pair);
}
END_TEST

START_TEST(a_pause_and_a_cut_delay_bytes_but_lose_none)
{
    struct pair *pair = pair_open(_i);
    sim_pause(pair->server);
    ck_assert(!pair_ends(pair));
    sim_cut_one_way(pair->client, pair->server);
    sim_resume(pair->server);
    ck_assert(!pair_ends(pair));
    sim_heal(pair->client, pair->server);
    pair_close(pair, SOCKET_OK);
}
END_TEST

START_TEST(a_reset_ends_a_connection_between_live_nodes)
{
    struct pair *pair = pair_open(_i);
    sim_reset_connections(pair->server, pair->client);
    sim_run_for(pair->sim, 1);
    pair_close(pair, SOCKET_CLOSED);
}
END_TEST

static uint64_t trace_of(int seed)
{
    struct pair *pair = pair_open(seed);
    ck_assert(pair_ends(pair));
    const uint64_t hash = sim_trace_hash(pair->sim);
    pair_close(pair, SOCKET_OK);
    return hash;
}

START_TEST(the_seed_decides_the_trace)
{
    ck_assert_uint_eq(trace_of(_i), trace_of(_i));
    ck_assert_uint_ne(trace_of(_i), trace_of(_i + 1));
}
END_TEST

static void count(void *calls)
{
    ++*(int *)calls;
}

START_TEST(a_hung_lane_is_busy_until_it_is_released)
{
    struct sim *sim = sim_open((uint64_t)_i);
    struct sim_node *node = sim_add_node(sim, "node");
    struct lane *lane = lane_open(sim_node_loop(node), "disk-1");
    int calls = 0;
    struct job job = {.work = count, .done = count, .context = &calls};
    sim_hang_lanes(node, "disk");
    lane_submit(lane, &job);
    sim_run_for(sim, 5000);
    ck_assert(calls == 0 && lane_busy_ms(lane) == 5000);
    sim_release_lanes(node);
    sim_run_for(sim, 2);
    ck_assert(calls == 2 && lane_busy_ms(lane) == 0);
    lane_close(&lane);
    sim_close(&sim);
}
END_TEST

START_TEST(stopping_the_loop_ends_the_process_once)
{
    struct sim *sim = sim_open((uint64_t)_i);
    struct sim_node *node = sim_add_node(sim, "node");
    int exits = 0;
    sim_on_exit(node, count, &exits);
    diag_error(loop_diag(sim_node_loop(node)), "giving up");
    loop_stop(sim_node_loop(node), 3);
    sim_run_for(sim, 1);
    ck_assert(!sim_is_running(node) && sim_exit_status(node) == 3);
    ck_assert_uint_eq(sim_count_diagnostics(sim, "giving up"), 1);
    sim_close(&sim);
    ck_assert_int_eq(exits, 1);
}
END_TEST

START_TEST(a_drifting_clock_fires_its_timers_by_its_own_time)
{
    struct sim *sim = sim_open((uint64_t)_i);
    struct sim_node *node = sim_add_node(sim, "node");
    struct loop *loop = sim_node_loop(node);
    const struct instant start = loop_now(loop);
    int calls = 0;
    struct timer timer;
    timer_init(&timer, loop, count, &calls);
    timer_start(&timer, 1000);
    sim_run_for(sim, 400);
    sim_set_clock_rate(node, 300);
    sim_run_for(sim, 1999);
    ck_assert_int_eq(calls, 0);
    sim_run_for(sim, 1);
    ck_assert_int_eq(calls, 1);
    ck_assert_int_eq(instant_ms_between(start, loop_now(loop)), 1000);
    sim_close(&sim);
}
END_TEST

LOOP_SUITE(sim_world, 10, a_peer_hears_of_a_crash_at_once,
           a_hold_lets_exactly_its_allowance_through,
           a_peer_hears_of_a_power_cut_only_after_the_restart,
           a_peer_that_only_reads_hears_of_a_power_cut_by_keepalive,
           a_pause_and_a_cut_delay_bytes_but_lose_none,
           a_reset_ends_a_connection_between_live_nodes, the_seed_decides_the_trace,
           a_hung_lane_is_busy_until_it_is_released, stopping_the_loop_ends_the_process_once,
           a_drifting_clock_fires_its_timers_by_its_own_time)
