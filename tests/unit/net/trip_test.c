/*
 * Connections on network threads. The other suites run on them too, in their odd rounds. These hold
 * a trip still, and look at what may happen meanwhile.
 */
#include "net/server_private.h"
#include "tests/unit/net/caller.h"

struct scene {
    struct rig *rig;
    struct caller callers[6];
};

static void scene_init(struct scene *scene, int seed)
{
    *scene = (struct scene){.rig = rig_open(seed)};
    scene->rig->settings.network_threads = 3;
    rig_listen(scene->rig);
    for (size_t i = 0; i < COUNT_OF(scene->callers); i++) {
        caller_connect(&scene->callers[i], scene->rig);
    }
    rig_settle(scene->rig);
}

static void scene_deinit(struct scene *scene)
{
    for (size_t i = 0; i < COUNT_OF(scene->callers); i++) {
        caller_close(&scene->callers[i]);
    }
    rig_close(&scene->rig);
}

static void hold_trips(struct rig *rig)
{
    sim_hang_lanes(rig->server_node, "network");
}

static void release_trips(struct rig *rig)
{
    sim_release_lanes(rig->server_node);
    rig_settle(rig);
}

static size_t trip_count(const struct rig *rig)
{
    size_t count = 0;
    EACH (thread, rig->server->threads) {
        count += (*thread)->job_count;
    }
    return count;
}

START_TEST(each_connection_keeps_its_order_while_its_reads_move_between_threads_and_loop)
{
    enum {
        COUNT = 600
    };
    struct scene scene;
    scene_init(&scene, _i);
    struct rig *rig = scene.rig;
    const int32_t stride = COUNT_OF(scene.callers);
    for (int32_t tag = 0; tag < COUNT; tag++) {
        const bool can_be_prepared = sim_random_below(rig->sim, 5) > 0;
        CALLER_SEND(&scene.callers[tag % stride], .tag = tag,
                    .key = can_be_prepared ? KEY_PIPELINED : KEY_UNLISTED,
                    .plan = sim_random_below(rig->sim, 2) == 0 ? PLAN_PARK_AND_PASS : PLAN_REPLY,
                    .timeout_ms = 2,
                    .size = sim_random_below(rig->sim, 1U << sim_random_below(rig->sim, 18)));
    }
    for (int step = 0; step < 2000; step++) {
        rig->settings.network_threads = (int32_t)sim_random_below(rig->sim, 4);
        sim_run_for(rig->sim, 1);
    }

    ck_assert_uint_eq(rig->count, COUNT);
    int32_t started[COUNT_OF(scene.callers)] = {0};
    size_t prepared_count = 0;
    EACH (handled, *rig) {
        ck_assert_int_eq((*handled)->tag / stride, started[(*handled)->tag % stride]++);
        prepared_count += (*handled)->was_prepared;
    }
    ck_assert(prepared_count > 0 && prepared_count < COUNT);
    struct arena arena = {0};
    for (int32_t tag = 0; tag < COUNT; tag++) {
        const struct probe_response *reply = caller_reply(
            &scene.callers[tag % stride], (size_t)(tag / stride), &probe_api, 2, &arena);
        ck_assert_int_eq(reply->tag, tag);
    }
    arena_deinit(&arena);
    ck_assert_uint_eq(rig->server->pool.used, 0);
    scene_deinit(&scene);
}
END_TEST

START_TEST(one_trip_brings_all_that_has_arrived_and_replies_wait_for_its_end)
{
    struct scene scene;
    scene_init(&scene, _i);
    struct rig *rig = scene.rig;
    struct caller *caller = &scene.callers[0];
    CALLER_SEND(caller, .tag = 1, .key = KEY_PIPELINED, .plan = PLAN_PARK_AND_PASS);
    rig_settle(rig);
    hold_trips(rig);
    for (int32_t tag = 2; tag <= 5; tag++) {
        CALLER_SEND(caller, .tag = tag, .key = KEY_PIPELINED);
        rig_settle(rig);
    }
    rig_finish(rig, 1);
    rig_settle(rig);
    ck_assert_uint_eq(trip_count(rig), 1);
    ck_assert_uint_eq(rig->count, 1);
    ck_assert_replies(caller, "");

    release_trips(rig);
    ck_assert_replies(caller, "1 2 3 4 5");
    ck_assert(rig_find(rig, 5)->was_prepared);
    scene_deinit(&scene);
}
END_TEST

START_TEST(threads_that_fall_behind_leave_the_input_in_the_sockets)
{
    struct scene scene;
    scene_init(&scene, _i);
    struct rig *rig = scene.rig;
    struct caller *caller = &scene.callers[0];
    hold_trips(rig);
    for (int32_t tag = 0; tag < 40; tag++) {
        CALLER_SEND(caller, .tag = tag, .key = KEY_PIPELINED, .size = 100 * KIB);
    }
    sim_run_for(rig->sim, 5000);
    ck_assert_uint_le(caller->sent, sim_conditions(rig->sim)->socket_buffer);
    ck_assert_uint_le(rig->server->pool.used, 256 * KIB);

    release_trips(rig);
    sim_run_for(rig->sim, 1000);
    ck_assert_uint_eq(caller_reply_count(caller), 40);
    scene_deinit(&scene);
}
END_TEST

START_TEST(a_connection_that_is_held_is_not_prepared_without_bound)
{
    struct scene scene;
    scene_init(&scene, _i);
    struct rig *rig = scene.rig;
    struct caller *caller = &scene.callers[0];
    CALLER_SEND(caller, .tag = 0, .plan = PLAN_PARK);
    for (int32_t tag = 1; tag <= 5000; tag++) {
        CALLER_SEND(caller, .tag = tag, .key = KEY_PIPELINED);
    }
    sim_run_for(rig->sim, 1000);
    const uint64_t id = rig_find(rig, 0)->connection_id;
    const struct connection *held = map_get(&rig->server->connections, bytes_at(&id, sizeof id));
    ck_assert_uint_eq(rig->count, 1);
    ck_assert_uint_lt(held->prepared.count, 1000);

    rig_finish(rig, 0);
    sim_run_for(rig->sim, 1000);
    ck_assert_uint_eq(caller_reply_count(caller), 5001);
    ck_assert(rig_find(rig, 5000)->was_prepared);
    scene_deinit(&scene);
}
END_TEST

START_TEST(a_connection_that_is_dismissed_on_a_trip_closes_after_it_and_starts_nothing)
{
    struct scene scene;
    scene_init(&scene, _i);
    struct rig *rig = scene.rig;
    struct caller *caller = &scene.callers[0];
    CALLER_SEND(caller, .tag = 1, .key = KEY_PIPELINED, .plan = PLAN_PARK_AND_PASS);
    rig_settle(rig);
    hold_trips(rig);
    CALLER_SEND(caller, .tag = 2, .key = KEY_PIPELINED);
    rig_settle(rig);
    server_disconnect(rig->server, rig_find(rig, 1)->connection_id);
    rig_settle(rig);
    ck_assert(!caller->is_closed);

    release_trips(rig);
    ck_assert(caller->is_closed);
    ck_assert(rig->count == 1 && rig->parked_count == 0 && rig->lost_count == 0);
    ck_assert_uint_eq(rig->server->pool.used, 0);
    scene_deinit(&scene);
}
END_TEST

START_TEST(a_client_that_hangs_up_during_a_trip_has_its_whole_requests_served)
{
    struct scene scene;
    scene_init(&scene, _i);
    struct rig *rig = scene.rig;
    struct caller *caller = &scene.callers[0];
    hold_trips(rig);
    for (int32_t tag = 1; tag <= 3; tag++) {
        CALLER_SEND(caller, .tag = tag, .key = KEY_PIPELINED, .plan = PLAN_SILENT, .size = KIB);
    }
    caller_limit_sending(caller, caller->output.size - 1);
    rig_settle(rig);
    caller_close(caller);
    rig_settle(rig);

    release_trips(rig);
    ck_assert(rig->count == 2 && rig->lost_count == 1);
    ck_assert_uint_eq(rig->server->pool.used, 0);
    scene_deinit(&scene);
}
END_TEST

START_TEST(a_write_that_fails_on_a_trip_ends_the_connection)
{
    struct scene scene;
    scene_init(&scene, _i);
    struct rig *rig = scene.rig;
    struct caller *caller = &scene.callers[0];
    caller_set_reading(caller, false);
    CALLER_SEND(caller, .tag = 1, .reply_size = 3 * MIB);
    CALLER_SEND(caller, .tag = 2, .size = 100 * KIB); /* Held, so nothing more is read. */
    rig_settle(rig);
    caller_close(caller);
    rig_settle(rig);
    ck_assert(rig->count == 1 && rig->lost_count == 1);
    ck_assert_uint_eq(rig->server->backlogs.unread.size, 0);
    scene_deinit(&scene);
}
END_TEST

START_TEST(a_server_may_close_at_any_point_of_its_trips)
{
    for (int64_t span_ms = 0; span_ms < 8; span_ms++) {
        struct scene scene;
        scene_init(&scene, _i);
        for (int32_t tag = 0; tag < 60; tag++) {
            CALLER_SEND(&scene.callers[tag % 6], .tag = tag, .key = KEY_PIPELINED,
                        .plan = tag % 12 == 11 ? PLAN_PARK : PLAN_REPLY, .size = 30 * KIB,
                        .reply_size = 100 * KIB);
        }
        sim_run_for(scene.rig->sim, span_ms);
        ck_assert(span_ms != 2 || trip_count(scene.rig) > 0);
        server_close(&scene.rig->server); /* It fails unless every blob has come back. */
        scene_deinit(&scene);
    }
}
END_TEST

START_TEST(a_small_request_that_is_held_pins_no_large_blob)
{
    struct scene scene;
    scene_init(&scene, _i);
    struct rig *rig = scene.rig;
    struct caller *caller = &scene.callers[0];
    hold_trips(rig);
    CALLER_SEND(caller, .tag = 1, .key = KEY_PIPELINED, .plan = PLAN_PARK);
    CALLER_SEND(caller, .tag = 2, .key = KEY_PIPELINED);
    rig_settle(rig);
    release_trips(rig);
    request_release_frame(rig_find(rig, 1)->parked);
    ck_assert_uint_le(rig->server->pool.used, STREAM_ALLOWANCE);

    /* Nor is one prepared that comes while it must wait. */
    CALLER_SEND(caller, .tag = 3, .key = KEY_PIPELINED, .size = 10 * KIB);
    rig_settle(rig);
    MAP_EACH (entry, &rig->server->connections) {
        ck_assert(list_is_empty(&((struct connection *)entry->value)->prepared));
    }
    rig_finish(rig, 1);
    rig_settle(rig);
    ck_assert_replies(caller, "1 2 3");
    scene_deinit(&scene);
}
END_TEST

START_TEST(a_reply_of_which_the_socket_takes_nothing_counts_as_unread)
{
    struct scene scene;
    scene_init(&scene, _i);
    struct rig *rig = scene.rig;
    CALLER_SEND(&scene.callers[0], .tag = 1, .plan = PLAN_PARK, .reply_size = MIB);
    rig_settle(rig);
    sim_conditions(rig->sim)->socket_buffer = 0;
    rig_finish(rig, 1);
    rig_settle(rig);
    ck_assert_uint_ge(rig->server->backlogs.unread.size, MIB);
    scene_deinit(&scene);
}
END_TEST

START_TEST(a_reader_is_not_evicted_for_the_time_that_its_trip_takes)
{
    struct scene scene;
    scene_init(&scene, _i);
    struct rig *rig = scene.rig;
    struct caller *caller = &scene.callers[0];
    rig->server->options.queued_max_bytes = MIB;
    caller_set_reading(caller, false);
    CALLER_SEND(caller, .tag = 1, .reply_size = 3 * MIB);
    rig_settle(rig);
    hold_trips(rig);
    caller_set_reading(caller, true);
    sim_run_for(rig->sim, 40000);
    release_trips(rig);
    ck_assert_replies(caller, "1");
    scene_deinit(&scene);
}
END_TEST

START_TEST(the_loop_does_the_work_when_the_system_has_no_thread)
{
    struct scene scene;
    scene_init(&scene, _i);
    sim_conditions(scene.rig->sim)->lacks_threads = true;
    CALLER_SEND(&scene.callers[0], .tag = 1, .size = 100 * KIB);
    rig_settle(scene.rig);
    ck_assert_replies(&scene.callers[0], "1");
    ck_assert_uint_eq(sim_count_diagnostics(scene.rig->sim, "refuses another network thread"), 1);
    scene_deinit(&scene);
}
END_TEST

/* Sends a request a millisecond for half a second, and tells whether the last was prepared. */
static bool ends_up_on_threads(struct scene *scene, struct probe probe)
{
    for (int i = 0; i < 500; i++) {
        caller_send_probe(&scene->callers[0], probe);
        sim_run_for(scene->rig->sim, 1);
    }
    rig_settle(scene->rig);
    return ARRAY_LAST(*scene->rig)->was_prepared;
}

START_TEST(only_a_busy_loop_hands_over_and_only_heavy_connections)
{
    struct scene scene;
    scene_init(&scene, _i);
    struct rig *rig = scene.rig;
    *sim_conditions(rig->sim) = (struct sim_conditions){.socket_buffer = MIB};
    const struct probe light = {.key = KEY_PIPELINED, .size = KIB};
    const struct probe large = {.key = KEY_PIPELINED, .size = 40 * KIB};
    const struct probe costly = {.key = KEY_PIPELINED, .plan = PLAN_TOIL};

    /* A simulated turn takes about 20 us, so this load is about 2%. */
    rig->settings.handover_load_percent = 60;
    ck_assert(!ends_up_on_threads(&scene, large));
    ck_assert_uint_eq(rig->server->threads.count, 0);

    rig->settings.handover_load_percent = 1;
    ck_assert(ends_up_on_threads(&scene, large));
    ck_assert(!ends_up_on_threads(&scene, light));
    ck_assert(ends_up_on_threads(&scene, costly));
    ck_assert_uint_eq(rig->server->threads.count, 1);
    scene_deinit(&scene);
}
END_TEST

START_TEST(threads_start_as_needed_up_to_the_count_of_cores_and_end_when_idle)
{
    struct scene scene;
    scene_init(&scene, _i);
    struct rig *rig = scene.rig;
    const size_t cores = loop_core_count(sim_node_loop(rig->server_node));
    rig->settings.network_threads = -1;
    hold_trips(rig);
    for (size_t i = 0; i < COUNT_OF(scene.callers); i++) {
        ck_assert_uint_eq(rig->server->threads.count, MIN(i, cores));
        CALLER_SEND(&scene.callers[i], .tag = (int32_t)i);
        rig_settle(rig);
    }
    EACH (thread, rig->server->threads) {
        ck_assert_uint_eq((*thread)->job_count, COUNT_OF(scene.callers) / cores);
    }

    sim_run_for(rig->sim, 20000);
    ck_assert_uint_eq(rig->server->threads.count, cores);
    release_trips(rig);
    sim_run_for(rig->sim, 20000);
    ck_assert_uint_eq(rig->server->threads.count, 0);
    CALLER_SEND(&scene.callers[0], .tag = 9);
    rig_settle(rig);
    ck_assert_replies(&scene.callers[0], "0 9");
    scene_deinit(&scene);
}
END_TEST

LOOP_SUITE(trip, 4, each_connection_keeps_its_order_while_its_reads_move_between_threads_and_loop,
           one_trip_brings_all_that_has_arrived_and_replies_wait_for_its_end,
           threads_that_fall_behind_leave_the_input_in_the_sockets,
           a_connection_that_is_held_is_not_prepared_without_bound,
           a_connection_that_is_dismissed_on_a_trip_closes_after_it_and_starts_nothing,
           a_client_that_hangs_up_during_a_trip_has_its_whole_requests_served,
           a_write_that_fails_on_a_trip_ends_the_connection,
           a_server_may_close_at_any_point_of_its_trips,
           a_small_request_that_is_held_pins_no_large_blob,
           a_reply_of_which_the_socket_takes_nothing_counts_as_unread,
           a_reader_is_not_evicted_for_the_time_that_its_trip_takes,
           the_loop_does_the_work_when_the_system_has_no_thread,
           only_a_busy_loop_hands_over_and_only_heavy_connections,
           threads_start_as_needed_up_to_the_count_of_cores_and_end_when_idle)
