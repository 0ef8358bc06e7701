/*
 * KAFKA-16171. A new controller read a version, and then claimed its epoch. The old one wrote in
 * between, so the new one retried a stale version for ever, and no broker heard from it.
 */
#include "protocol/messages/create_topics.h"
#include "tests/sim/drills/stage.h"

enum {
    QUIET_MS = 500, /* After which no write of the set-up is still on its way. */
    IMPATIENT_MS = 100,
    TAKEOVER_STEPS = 6,
};

struct scene {
    struct drill *drill;
    struct sim *sim;
    struct drill_topic *orders;
    struct drill_node *old;
};

/* A controller that is cut off stays in office for a second, which is time to hand it a write. */
static struct scene scene_open(int seed)
{
    struct scene scene = {.drill = drill_open((struct drill_shape){
                              .seed = (uint64_t)seed,
                              .controllers = 3,
                              .settings = "controller.quorum.election.timeout.ms=1000"})};
    scene.sim = drill_sim(scene.drill);
    scene.orders = drill_topic(scene.drill, "orders", "on=1,2,3");
    drill_produce(scene.orders, ACKS_ALL, 10);
    sim_run_for(scene.sim, QUIET_MS);
    scene.old = drill_active_controller(scene.drill);
    return scene;
}

/* The report's symptom was that brokers got no more metadata. Each of these steps needs it. */
static void scene_close(struct scene *scene)
{
    drill_topic(scene->drill, "afterwards", "replicas=3 partitions=3");
    struct drill_node *leader = drill_leader(scene->orders);
    drill_kill(leader);
    drill_await_leader_other_than(scene->orders, leader);
    drill_produce(scene->orders, ACKS_ALL, 10);
    ck_assert_uint_eq(sim_count_diagnostics(scene->sim, "stale version"), 0);
    drill_close(&scene->drill);
}

/* A write of four keys: the topic's, and its partitions'. */
static struct drill_call *send_write(const struct scene *scene, int32_t broker_id,
                                     struct bytes name, int32_t timeout_ms)
{
    struct create_topics_request_topic topic = {
        .name = name, .num_partitions = 3, .replication_factor = 3};
    const struct create_topics_request request = {.topics = {.items = &topic, .count = 1},
                                                  .timeout_ms = timeout_ms};
    return drill_send(drill_connect(drill_broker(scene->drill, broker_id)), &create_topics_api,
                      create_topics_api.max_version, &request);
}

static enum kafka_error outcome_of(struct drill_call *call)
{
    const struct create_topics_response *response = drill_receive(call);
    ck_assert_ptr_nonnull(response);
    return response->topics.items[0].error_code;
}

static bool is_succeeded(void *context)
{
    const struct scene *scene = context;
    return drill_active_controller(scene->drill) != scene->old;
}

static struct drill_node *await_successor(struct scene *scene)
{
    drill_await(scene->drill, "another controller to take office", is_succeeded, scene,
                DRILL_PATIENCE_MS);
    return drill_active_controller(scene->drill);
}

START_TEST(an_old_epochs_write_commits_just_before_the_claim)
{
    struct scene scene = scene_open(_i);
    const size_t earlier = sim_count_diagnostics(scene.sim, "just before the claim");

    /* The others store its write, and it never hears so. Their election is what commits it. */
    EACH (other, scene.drill->controllers) {
        if (other != scene.old) {
            sim_cut_one_way(drill_machine(other), drill_machine(scene.old));
        }
    }
    struct drill_call *call = send_write(&scene, 1, BYTES("early"), DRILL_PATIENCE_MS);
    await_successor(&scene);
    ck_assert_int_eq(outcome_of(call), KAFKA_NONE);
    ck_assert_uint_gt(sim_count_diagnostics(scene.sim, "just before the claim"), earlier);

    /*
     * Neither saw it through in office, so the successor has it from what it read on taking that.
     */
    ck_assert_uint_eq(sim_count_diagnostics(scene.sim, "created topic early"), 0);
    ck_assert_ptr_nonnull(
        survey_topic(survey_broker(drill_broker(scene.drill, 1)), BYTES("early")));
    scene_close(&scene);
}
END_TEST

START_TEST(an_old_epochs_write_after_the_claim_fails_whole)
{
    struct scene scene = scene_open(_i);
    drill_isolate_from_controllers(scene.old);
    ck_assert_int_eq(outcome_of(send_write(&scene, 1, BYTES("late"), IMPATIENT_MS)),
                     KAFKA_REQUEST_TIMED_OUT);
    if (_i % 2 == 1) {
        drill_pause(scene.old);
    }
    struct drill_node *successor = await_successor(&scene);
    struct drill_node *third = drill_controller(scene.drill, 1 + 2 + 3 - drill_node_id(scene.old) -
                                                                 drill_node_id(successor));

    /* The third misses a write, so only the old one can follow the successor. */
    drill_heal(scene.drill);
    drill_kill(third);
    drill_topic(scene.drill, "between", "replicas=3");
    drill_kill(successor);
    drill_restart(third);
    ck_assert_ptr_eq(drill_active_controller(scene.drill), scene.old);

    /* No key that it checks has changed, so only the epoch stands in its way. */
    drill_topic(scene.drill, "regained", "replicas=3");
    EACH (broker, scene.drill->brokers) {
        const struct metadata_response *metadata = survey_broker(broker);
        ck_assert_ptr_nonnull(metadata);
        ck_assert_ptr_null(survey_topic(metadata, BYTES("late")));
    }
    ck_assert_uint_gt(sim_count_diagnostics(scene.sim, "failed whole on the epoch check"), 0);
    scene_close(&scene);
}
END_TEST

struct takeover {
    struct sim *sim;
    size_t earlier_count;
};

static bool has_begun(void *context)
{
    const struct takeover *takeover = context;
    return sim_count_diagnostics(takeover->sim, "leading the quorum in term") >
           takeover->earlier_count;
}

/*
 * Each line that a node logs after the election marks a step: the claim, the office, each broker.
 */
static void wake_old_controller_at(struct scene *scene, int step)
{
    struct takeover takeover = {scene->sim,
                                sim_count_diagnostics(scene->sim, "leading the quorum in term")};
    struct drill_call *calls[3];
    drill_pause(scene->old);
    for (int32_t i = 0; i < (int32_t)COUNT_OF(calls); i++) {
        const struct bytes name = arena_format(drill_arena(scene->drill), "queued-%d-%d", step, i);
        calls[i] = send_write(scene, i + 1, name, DRILL_PATIENCE_MS);
    }
    while (!has_begun(&takeover)) {
        ck_assert_ptr_nonnull(sim_run_until_diagnostic(scene->sim, DRILL_PATIENCE_MS));
    }
    for (int i = 0; i < step; i++) {
        sim_run_until_diagnostic(scene->sim, QUIET_MS);
    }
    drill_resume(scene->old);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        ck_assert_int_eq(outcome_of(calls[i]), KAFKA_NONE);
    }
}

START_TEST(the_old_controller_wakes_with_writes_queued_at_each_step_of_the_takeover)
{
    struct scene scene = scene_open(_i);
    for (int step = 0; step < TAKEOVER_STEPS; step++) {
        wake_old_controller_at(&scene, step);
        scene.old = drill_active_controller(scene.drill);
    }
    scene_close(&scene);
}
END_TEST

DRILL_SUITE(kafka_16171, an_old_epochs_write_commits_just_before_the_claim,
            an_old_epochs_write_after_the_claim_fails_whole,
            the_old_controller_wakes_with_writes_queued_at_each_step_of_the_takeover)
