/*
 * KAFKA-9089: Kafka's controller kept parts of a reassignment in memory alone, so an error or a
 * failover left its memory and its store in disagreement.
 *
 * A new controller knows only the store. So where the assignment is the same before and after a
 * failover, the old controller's memory was equal to the store.
 */
#include "tests/sim/api/config_asks.h"
#include "tests/sim/drill/moves.h"

enum {
    BROKERS = 5,
    CONTROLLERS = 3,
    RECORDS = 50,
    BACKLOG_BATCHES = 25,
    BACKLOG_BATCH_RECORDS = 400,
};

struct scene {
    struct drill *drill;
    struct sim *sim;
    struct drill_topic *orders;
    int64_t record_count;
};

static void write_more(struct scene *scene)
{
    drill_produce(scene->orders, ACKS_ALL, RECORDS);
    scene->record_count += RECORDS;
}

static struct scene scene_open(int seed)
{
    struct scene scene = {.drill = drill_open((struct drill_shape){.seed = (uint64_t)seed,
                                                                   .brokers = BROKERS,
                                                                   .controllers = CONTROLLERS})};
    scene.sim = drill_sim(scene.drill);
    scene.orders = drill_topic(scene.drill, "orders", "on=1,2,3");
    write_more(&scene);
    return scene;
}

static void scene_close(struct scene *scene, const char *brokers)
{
    const struct bytes settled = arena_format(drill_arena(scene->drill), "[%s]", brokers);
    drill_await_assignment(scene->orders, (const char *)settled.data);
    drill_await_logs_on(scene->orders, brokers);
    write_more(scene);
    ck_assert_int_eq(drill_consume_all(scene->orders), scene->record_count);
    drill_close(&scene->drill);
}

static struct sim_node *broker_machine(const struct scene *scene, int32_t id)
{
    return drill_machine(drill_broker(scene->drill, id));
}

/* It cannot copy from the leader, so a move to it stays under way. */
static void keep_behind(const struct scene *scene, int32_t id)
{
    sim_cut(broker_machine(scene, 1), broker_machine(scene, id));
}

static void replace(const struct scene *scene, struct drill_node *active)
{
    drill_kill(active);
    drill_active_controller(scene->drill);
    drill_restart(active);
}

static void assert_stored(struct scene *scene, const char *assignment)
{
    drill_await_assignment(scene->orders, assignment);
    replace(scene, drill_active_controller(scene->drill));
    ck_assert_str_eq(drill_assignment(scene->orders), assignment);
    write_more(scene);
}

/* The report's first case. Kafka's next controller went back to the move that was overridden. */
START_TEST(an_override_outlives_its_controller)
{
    struct scene scene = scene_open(_i);
    keep_behind(&scene, 4);
    keep_behind(&scene, 5);
    drill_move(scene.orders, "4,2,3");
    assert_stored(&scene, "[4,2,3,1] +[4] -[1]");
    drill_await_logs_on(scene.orders, "1,2,3,4");

    drill_move(scene.orders, "5,1,3");
    replace(&scene, drill_active_controller(scene.drill));
    assert_stored(&scene, "[5,1,3,2] +[5] -[2]");
    drill_await_logs_on(scene.orders, "1,2,3,5");
    drill_heal(scene.drill);
    scene_close(&scene, "5,1,3");
}
END_TEST

/* Also KAFKA-13972. */
START_TEST(a_cancellation_outlives_its_controller)
{
    struct scene scene = scene_open(_i);
    keep_behind(&scene, 5);
    drill_move(scene.orders, "3,4,5");
    drill_await_isr_size(scene.orders, 4);
    assert_stored(&scene, "[3,4,5,1,2] +[4,5] -[1,2]");

    drill_cancel_move(scene.orders);
    replace(&scene, drill_active_controller(scene.drill));
    assert_stored(&scene, "[1,2,3]");
    scene_close(&scene, "1,2,3");
}
END_TEST

/* The report's second case. Kafka's controller went on with a move that it had failed to store. */
START_TEST(a_move_that_cannot_be_stored_is_not_begun)
{
    struct scene scene = scene_open(_i);
    struct drill_node *active = drill_active_controller(scene.drill);
    for (int32_t id = 1; id <= CONTROLLERS; id++) {
        if (drill_controller(scene.drill, id) != active) {
            drill_kill(drill_controller(scene.drill, id));
        }
    }
    int32_t target[] = {3, 4, 5};
    ck_assert(!topic_try_move(scene.orders, 0, (struct int32_array){.items = target, .count = 3}));
    write_more(&scene);
    ck_assert_uint_eq(drill_describe(scene.orders)->replica_nodes.count, 3);
    drill_await_logs_on(scene.orders, "1,2,3");

    drill_kill(active);
    for (int32_t id = 1; id <= CONTROLLERS; id++) {
        if (drill_controller(scene.drill, id) != active) {
            drill_restart(drill_controller(scene.drill, id));
        }
    }
    drill_active_controller(scene.drill);
    drill_restart(active);
    assert_stored(&scene, "[1,2,3]");
    drill_move(scene.orders, "3,4,5");
    scene_close(&scene, "3,4,5");
}
END_TEST

struct sighting {
    struct sim *sim;
    const char *text;
    size_t count;
};

static bool is_seen_again(void *context)
{
    const struct sighting *sighting = context;
    return sim_count_diagnostics(sighting->sim, sighting->text) > sighting->count;
}

static void await_diagnostic(struct sighting sighting)
{
    ck_assert(sim_run_until(sighting.sim, is_seen_again, &sighting, DRILL_PATIENCE_MS));
}

/* The report's rule for completion: a new controller can retry it. */
START_TEST(a_move_finishes_though_its_controller_dies_at_every_commit)
{
    struct scene scene = scene_open(_i);
    keep_behind(&scene, 4);
    keep_behind(&scene, 5);
    drill_move(scene.orders, "3,4,5");
    replace(&scene, drill_active_controller(scene.drill));
    const char *const steps[] = {"broker 4 caught up", "broker 5 caught up"};
    for (int32_t step = 0; step < 2; step++) {
        struct drill_node *active = drill_active_controller(scene.drill);
        const struct sighting admission = {scene.sim, steps[step],
                                           sim_count_diagnostics(scene.sim, steps[step])};
        sim_heal(broker_machine(&scene, 1), broker_machine(&scene, 4 + step));
        await_diagnostic(admission);
        replace(&scene, active);
    }
    assert_stored(&scene, "[3,4,5]");
    scene_close(&scene, "3,4,5");
}
END_TEST

START_TEST(a_completion_that_no_broker_heard_of_is_carried_out_by_the_next_controller)
{
    struct scene scene = scene_open(_i);
    keep_behind(&scene, 4);
    drill_move(scene.orders, "4,2,3");
    drill_await_logs_on(scene.orders, "1,2,3,4");
    drill_await_isr_size(scene.orders, 3);

    struct drill_node *active = drill_active_controller(scene.drill);
    for (int32_t id = 1; id <= BROKERS; id++) {
        sim_hold(drill_machine(active), broker_machine(&scene, id), DRILL_INTERNAL_PORT, 0);
    }
    sim_heal(broker_machine(&scene, 1), broker_machine(&scene, 4));
    await_diagnostic((struct sighting){scene.sim, "moved to [4,2,3]", 0});
    drill_await_logs_on(scene.orders, "1,2,3,4");
    drill_kill(active);
    scene_close(&scene, "4,2,3");
}
END_TEST

/* Only the throttle keeps this move under way: the backlog is minutes of its rate. */
START_TEST(a_change_of_factor_and_its_throttle_outlive_their_controller)
{
    struct scene scene = scene_open(_i);
    const struct ask ask = {scene.drill, drill_broker(scene.drill, 1), BYTES("orders"),
                            drill_topic_id(scene.orders), 0};
    for (int batch = 0; batch < BACKLOG_BATCHES; batch++) {
        append_records(ask, BACKLOG_BATCH_RECORDS);
        scene.record_count += BACKLOG_BATCH_RECORDS;
    }
    alter_topic_settings(ask, LEADER_LIST "=*");
    alter_broker_settings(ask, "1", LEADER_RATE "=1000");
    drill_move(scene.orders, "1,2,3,4,5");
    assert_stored(&scene, "[1,2,3,4,5] +[4,5] -[]");
    ck_assert_int_lt(ask_log_size(ask_broker(ask, 4)), ask_log_size(ask) / 2);

    alter_broker_settings(ask, "1", LEADER_RATE);
    drill_await_assignment(scene.orders, "[1,2,3,4,5]");
    drill_move(scene.orders, "1,4");
    replace(&scene, drill_active_controller(scene.drill));
    scene_close(&scene, "1,4");
}
END_TEST

LOOP_SUITE(kafka_9089, 2, an_override_outlives_its_controller,
           a_cancellation_outlives_its_controller, a_move_that_cannot_be_stored_is_not_begun,
           a_move_finishes_though_its_controller_dies_at_every_commit,
           a_completion_that_no_broker_heard_of_is_carried_out_by_the_next_controller,
           a_change_of_factor_and_its_throttle_outlive_their_controller)
