/* The ceilings of the memory budget, and the waiting that comes before them. */
#include "net/server_private.h"
#include "tests/unit/net/caller.h"

struct scene {
    struct rig *rig;
    struct budget budget;
    struct caller good;
    struct caller mob[12];
};

static void scene_init(struct scene *scene, int seed)
{
    *scene = (struct scene){
        .rig = rig_open(seed),
        .budget = {.connections_bytes = MIB,
                   .strangers_max = 100,
                   .request_items_max = 100,
                   .parked_bytes = 64 * MIB,
                   .replies_bytes = 64 * MIB,
                   .sockets_bytes = 64 * MIB},
    };
    scene->rig->options.budget = &scene->budget;
}

static void scene_start(struct scene *scene)
{
    rig_listen(scene->rig);
    caller_connect(&scene->good, scene->rig);
    rig_settle(scene->rig);
    for (size_t i = 0; i < COUNT_OF(scene->mob); i++) {
        caller_connect(&scene->mob[i], scene->rig);
    }
    rig_settle(scene->rig);
}

static void mob_send(struct scene *scene, struct probe probe)
{
    for (size_t i = 0; i < COUNT_OF(scene->mob); i++) {
        caller_send_probe(&scene->mob[i], probe);
    }
}

static void mob_set_reading(struct scene *scene, bool is_reading)
{
    for (size_t i = 0; i < COUNT_OF(scene->mob); i++) {
        caller_set_reading(&scene->mob[i], is_reading);
    }
}

static void assert_said(const struct scene *scene, const char *words)
{
    ck_assert_uint_gt(sim_count_diagnostics(scene->rig->sim, words), 0);
}

static void scene_deinit(struct scene *scene)
{
    caller_close(&scene->good);
    for (size_t i = 0; i < COUNT_OF(scene->mob); i++) {
        caller_close(&scene->mob[i]);
    }
    rig_close(&scene->rig);
}

START_TEST(heavy_parked_requests_make_way_and_an_older_light_one_stays)
{
    struct scene scene;
    scene_init(&scene, _i);
    scene.budget.parked_bytes = 2 * MIB;
    scene_start(&scene);
    CALLER_SEND(&scene.good, .tag = 1, .plan = PLAN_PARK);
    rig_settle(scene.rig);
    mob_send(&scene, (struct probe){.plan = PLAN_PARK, .reply_size = 600 * KIB});
    rig_settle(scene.rig);
    ck_assert_uint_le(scene.rig->parked_count, 1 + 3);
    assert_said(&scene, "waiting requests have filled their share");
    rig_finish(scene.rig, 1);
    rig_settle(scene.rig);
    ck_assert_replies(&scene.good, "1");
    scene_deinit(&scene);
}
END_TEST

START_TEST(unread_replies_never_stay_over_their_ceiling)
{
    struct scene scene;
    scene_init(&scene, _i);
    scene.budget.replies_bytes = MIB;
    scene.rig->options.request_max_bytes = MIB;
    scene_start(&scene);
    mob_set_reading(&scene, false);
    mob_send(&scene, (struct probe){.reply_size = MIB});
    rig_settle(scene.rig);
    ck_assert_uint_le(scene.rig->server->connections.count, 1 + 3);
    assert_said(&scene, "unread replies have filled their share");
    ck_assert(!scene.good.is_closed);
    scene_deinit(&scene);
}
END_TEST

/* Its ceiling holds three of the replies below. */
static void start_with_bulky_routes(struct scene *scene, int seed)
{
    scene_init(scene, seed);
    scene->budget.replies_bytes = 2 * MIB;
    scene->rig->options.queued_max_bytes = MIB;
    scene->rig->options.request_max_bytes = MIB;
    scene_start(scene);
    EACH (bound, scene->rig->server->routes) {
        bound->route.flags |= ROUTE_BULKY;
    }
}

static void assert_all_are_answered(struct scene *scene)
{
    sim_run_for(scene->rig->sim, 5000);
    for (size_t i = 0; i < COUNT_OF(scene->mob); i++) {
        ck_assert_replies(&scene->mob[i], "1");
    }
}

START_TEST(readers_of_bulky_replies_take_turns_and_none_is_disconnected)
{
    struct scene scene;
    start_with_bulky_routes(&scene, _i);
    mob_send(&scene, (struct probe){.tag = 1, .reply_size = 900 * KIB});
    assert_all_are_answered(&scene);
    scene_deinit(&scene);
}
END_TEST

START_TEST(bulky_requests_that_wake_together_take_turns_too)
{
    struct scene scene;
    start_with_bulky_routes(&scene, _i);
    mob_send(&scene, (struct probe){
                         .tag = 1, .plan = PLAN_PARK, .timeout_ms = 500, .reply_size = 900 * KIB});
    assert_all_are_answered(&scene);
    scene_deinit(&scene);
}
END_TEST

START_TEST(clients_that_never_read_do_not_hold_up_one_that_has)
{
    struct scene scene;
    start_with_bulky_routes(&scene, _i);
    CALLER_SEND(&scene.good, .tag = 1);
    rig_settle(scene.rig);
    mob_set_reading(&scene, false);
    mob_send(&scene, (struct probe){.reply_size = 900 * KIB});
    sim_run_for(scene.rig->sim, 50);
    CALLER_SEND(&scene.good, .tag = 2);
    sim_run_for(scene.rig->sim, 100);
    ck_assert_replies(&scene.good, "1 2");

    sim_run_for(scene.rig->sim, 30000);
    ck_assert_uint_eq(scene.rig->count, 2 + COUNT_OF(scene.mob));
    assert_said(&scene, "left replies unread");
    scene_deinit(&scene);
}
END_TEST

START_TEST(a_reader_may_pause_while_nobody_waits)
{
    struct scene scene;
    start_with_bulky_routes(&scene, _i);
    caller_set_reading(&scene.good, false);
    CALLER_SEND(&scene.good, .tag = 1, .reply_size = 1500 * KIB);
    sim_run_for(scene.rig->sim, 20000);
    ck_assert_uint_eq(scene.rig->server->connections.count, 1 + COUNT_OF(scene.mob));
    sim_run_for(scene.rig->sim, 11000);
    assert_said(&scene, "left replies unread");
    scene_deinit(&scene);
}
END_TEST

START_TEST(a_deep_pipeline_is_slowed_and_not_closed)
{
    struct scene scene;
    scene_init(&scene, _i);
    scene.budget.parked_bytes = MIB;
    scene_start(&scene);
    for (int32_t tag = 0; tag < 100; tag++) {
        CALLER_SEND(&scene.good, .tag = tag, .key = KEY_PIPELINED, .plan = PLAN_PARK_AND_PASS,
                    .timeout_ms = 300, .reply_size = 30 * KIB);
    }
    rig_settle(scene.rig);
    ck_assert_uint_lt(scene.rig->parked_count, 20);
    sim_run_for(scene.rig->sim, 5000);
    ck_assert_uint_eq(caller_reply_count(&scene.good), 100);
    scene_deinit(&scene);
}
END_TEST

START_TEST(what_sockets_hold_is_counted_too)
{
    struct scene scene;
    scene_init(&scene, _i);
    sim_conditions(scene.rig->sim)->socket_buffer = MIB;
    scene.budget.sockets_bytes = MIB;
    scene_start(&scene);
    mob_set_reading(&scene, false);
    mob_send(&scene, (struct probe){.reply_size = 300 * KIB});
    sim_run_for(scene.rig->sim, 500);
    ck_assert_uint_le(scene.rig->server->connections.count, 1 + 3);
    assert_said(&scene, "sockets' buffers have filled their share");
    sim_run_for(scene.rig->sim, 3500);
    ck_assert_uint_le(scene.rig->server->connections.count, 1 + 1);

    /* What a client has read counts no longer. */
    for (size_t sent = 1; sent <= 10; sent++) {
        CALLER_SEND(&scene.good, .reply_size = 200 * KIB);
        rig_settle(scene.rig);
        ck_assert_uint_eq(caller_reply_count(&scene.good), sent);
    }
    scene_deinit(&scene);
}
END_TEST

START_TEST(connections_have_a_share_unless_their_number_is_set)
{
    struct scene scene;
    scene_init(&scene, _i);
    scene.budget.connections_bytes = 50 * KIB;
    scene.rig->settings.connections_max = _i < 2 ? INT32_MAX : 8;
    scene_start(&scene);
    ck_assert_uint_eq(scene.rig->server->connections.count, _i < 2 ? 5 : 8);
    assert_said(&scene, _i < 2 ? "share of memory.budget.bytes" : "max.connections is 8");
    scene_deinit(&scene);
}
END_TEST

START_TEST(the_longest_idle_makes_way_unless_the_number_is_set)
{
    struct scene scene;
    scene_init(&scene, _i);
    const size_t count = 1 + COUNT_OF(scene.mob);
    const bool is_set = _i >= 2;
    scene.budget.connections_bytes = count * 10 * KIB;
    scene.rig->settings.connections_max = is_set ? (int32_t)count : INT32_MAX;
    scene_start(&scene);
    CALLER_SEND(&scene.good, .tag = 1, .plan = PLAN_PARK, .timeout_ms = 60000);
    for (size_t i = COUNT_OF(scene.mob); i-- > 0;) {
        rig_settle(scene.rig);
        CALLER_SEND(&scene.mob[i], .tag = 2);
    }
    sim_run_for(scene.rig->sim, 11000);

    struct caller newcomer;
    caller_connect(&newcomer, scene.rig);
    rig_settle(scene.rig);
    ck_assert(newcomer.is_closed == is_set);
    ck_assert(scene.mob[COUNT_OF(scene.mob) - 1].is_closed != is_set);
    ck_assert_uint_eq(scene.rig->server->connections.count, count);
    assert_said(&scene, is_set ? "max.connections is 13" : "it was idle when a newer connection");
    caller_close(&newcomer);
    scene_deinit(&scene);
}
END_TEST

START_TEST(the_oldest_stranger_makes_way_for_a_newcomer)
{
    struct scene scene;
    scene_init(&scene, _i);
    scene.rig->options.keyring = &scene.rig->keyring;
    scene.budget.strangers_max = COUNT_OF(scene.mob);
    scene_start(&scene);
    ck_assert(scene.good.is_closed);
    ck_assert_uint_eq(scene.rig->server->connections.count, COUNT_OF(scene.mob));
    assert_said(&scene, "a newer connection needed its place");
    scene_deinit(&scene);
}
END_TEST

START_TEST(a_usual_frame_does_not_wait_for_each_stalled_large_one)
{
    struct scene scene;
    scene_init(&scene, _i);
    scene.rig->options.queued_max_bytes = MIB;
    scene_start(&scene);
    mob_send(&scene, (struct probe){.size = 3 * MIB});
    for (size_t i = 0; i < COUNT_OF(scene.mob); i++) {
        caller_limit_sending(&scene.mob[i], 2 * MIB);
    }
    rig_settle(scene.rig);
    CALLER_SEND(&scene.good, .tag = 1, .size = 100 * KIB);
    CALLER_SEND(&scene.good, .tag = 2, .size = 100 * KIB);
    sim_run_for(scene.rig->sim, 500);
    ck_assert_replies(&scene.good, "1 2");
    scene_deinit(&scene);
}
END_TEST

LOOP_SUITE(budget, 4, heavy_parked_requests_make_way_and_an_older_light_one_stays,
           unread_replies_never_stay_over_their_ceiling,
           readers_of_bulky_replies_take_turns_and_none_is_disconnected,
           bulky_requests_that_wake_together_take_turns_too,
           clients_that_never_read_do_not_hold_up_one_that_has,
           a_reader_may_pause_while_nobody_waits, a_deep_pipeline_is_slowed_and_not_closed,
           what_sockets_hold_is_counted_too, connections_have_a_share_unless_their_number_is_set,
           the_longest_idle_makes_way_unless_the_number_is_set,
           the_oldest_stranger_makes_way_for_a_newcomer,
           a_usual_frame_does_not_wait_for_each_stalled_large_one)
