/* The steps of `ballast secret rotate`, in a cluster under load. Odd seeds have TLS. */
#include "net/rotation.h"

#include <errno.h>

#include "net/link.h"
#include "storage/identity.h"
#include "tests/sim/clients/producer.h"
#include "tests/sim/drill/private.h"
#include "tests/unit/harness.h"

struct scene {
    struct drill *drill;
    struct drill_topic *orders;
    struct producer *producer;
    struct cluster_key old;
    struct cluster_key goal;
};

/* The goal is the first step. */
static struct scene scene_open(int seed)
{
    struct drill *drill = drill_open((struct drill_shape){
        .seed = (uint64_t)seed,
        .controllers = 3,
        .folders = 2,
        .settings = seed % 2 == 1 ? "internal.security=tls" : "internal.security=auto"});
    struct scene scene = {.drill = drill, .old = drill->keyring.key, .goal = drill->keyring.key};
    scene.orders = drill_topic(drill, "orders", "partitions=3 replicas=3");
    const struct producer_habits habits = {.acks = -1,
                                           .is_idempotent = true,
                                           .partition_count = 3,
                                           .record_limit = INT64_MAX,
                                           .pause_max_ms = 40,
                                           .batch_max_records = 3,
                                           .padding_max_bytes = 100,
                                           .timeout_ms = 5000};
    scene.producer = producer_open(&drill->site, &scene.orders->ledger, habits);
    cluster_key_announce(&scene.goal, (const uint8_t[CLUSTER_SECRET_SIZE]){7});
    sim_run_for(drill->sim, 200);
    return scene;
}

static bool is_done(void *producer)
{
    return producer_is_done(producer);
}

static void scene_close(struct scene *scene)
{
    producer_finish(scene->producer);
    drill_await(scene->drill, "the last writes", is_done, scene->producer, DRILL_PATIENCE_MS);
    producer_close(&scene->producer);
    drill_close(&scene->drill);
}

static struct link *call_node(struct drill_node *node, struct keyring *keyring)
{
    const struct link_options options = {.address = node->settings.node_links.advertised,
                                         .keyring = keyring};
    return link_open(node->drill->site.loop, &options);
}

struct errand {
    struct drill_node *node;
    const struct cluster_key *goal;
    bool is_over;
    bool has_reached;
    struct error refusal;
};

static void on_answer(void *context, const void *answer)
{
    struct errand *errand = context;
    const struct rotate_secret_response *response = answer;
    errand->is_over = true;
    errand->has_reached = response != NULL && rotation_has_reached(response, errand->goal);
    if (response != NULL && response->error_code != KAFKA_NONE) {
        error_set(&errand->refusal, "%.*s", BYTES_ARG(response->error_message));
    }
}

static bool ask(void *context)
{
    struct errand *errand = context;
    struct drill *drill = errand->node->drill;
    const struct rotate_secret_request request = rotation_request(errand->goal, &drill->arena);
    struct link *link = call_node(errand->node, &drill->keyring);
    struct call call;
    errand->is_over = false;
    call_init(&call, on_answer, errand);
    link_call(link, &call, &rotate_secret_api, &request, 1000);
    sim_run_until(drill->sim, sim_flag_is_set, &errand->is_over, DRILL_PATIENCE_MS);
    link_close(&link);
    return errand->has_reached || errand->refusal.message[0] != '\0';
}

/* Empty if the node has taken the step. */
static struct error bring(struct drill_node *node, const struct cluster_key *goal)
{
    struct errand errand = {.node = node, .goal = goal};
    drill_await(node->drill, "a step of the rotation", ask, &errand, DRILL_PATIENCE_MS);
    return errand.refusal;
}

/* At each node that runs, slowly, so that the cluster spends time with nodes at different steps. */
static void take_step(struct scene *scene)
{
    struct drill *drill = scene->drill;
    keyring_replace(&drill->keyring, &scene->goal);
    const size_t first = sim_random_below(drill->sim, drill->nodes.count);
    for (size_t i = 0; i < drill->nodes.count; i++) {
        struct drill_node *node = &drill->nodes.items[(first + i) % drill->nodes.count];
        if (node_is_awake(node)) {
            const struct error refusal = bring(node, &scene->goal);
            ck_assert_str_eq(refusal.message, "");
            sim_run_for(drill->sim, 50);
        }
    }
    if (scene->goal.stage != ROTATION_SETTLED) {
        cluster_key_advance(&scene->goal);
    }
}

START_TEST(a_rotation_breaks_no_link_of_a_node_and_ends_those_with_the_old_secret)
{
    struct scene scene = scene_open(_i);
    struct drill *drill = scene.drill;
    struct error err;
    struct keyring thief;
    ck_assert(keyring_init(&thief, drill->site.loop, &scene.old, drill->keyring.settings, &err));
    struct link *links[6];
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        links[i] = call_node(&drill->nodes.items[i], &thief);
    }
    const struct site_counts before = drill->site.counts;
    take_step(&scene);
    take_step(&scene);
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        ck_assert(link_is_up(links[i]));
    }
    ck_assert_uint_eq(sim_count_diagnostics(drill->sim, "refused"), 0);

    take_step(&scene);
    sim_run_for(drill->sim, 1500);
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        ck_assert(!link_is_up(links[i]));
        ck_assert_ptr_nonnull(strstr(link_failure(links[i]), "missed a rotation"));
        link_close(&links[i]);
    }
    keyring_deinit(&thief);
    ck_assert_uint_eq(sim_count_diagnostics(drill->sim, "has been retired"), COUNT_OF(links));
    ck_assert_uint_gt(drill->site.counts.records_acknowledged, before.records_acknowledged + 100);
    ck_assert_uint_eq(drill->site.counts.batches_resent, before.batches_resent);
    ck_assert_int_eq(drill_describe(scene.orders)->leader_epoch, 0);
    ck_assert_uint_eq(sim_count_diagnostics(drill->sim, "took office"), 1);
    scene_close(&scene);
}
END_TEST

/* Each victim loses its power somewhere in the writing of the step, or just after it. */
START_TEST(the_cluster_fails_over_at_every_step)
{
    struct scene scene = scene_open(_i);
    struct drill *drill = scene.drill;
    for (int step = 0; step < 3; step++) {
        keyring_replace(&drill->keyring, &scene.goal);
        struct drill_node *victims[] = {drill_active_controller(drill), drill_leader(scene.orders)};
        for (size_t i = 0; i < COUNT_OF(victims); i++) {
            ask(&(struct errand){.node = victims[i], .goal = &scene.goal});
            sim_power_cut_at(victims[i]->machine, 1 + sim_random_below(drill->sim, 30));
            sim_run_for(drill->sim, 5);
            drill_power_cut(victims[i]);
        }
        drill_await_leader_other_than(scene.orders, victims[1]);
        drill_produce(scene.orders, ACKS_ALL, 5);
        drill_restart(victims[0]);
        drill_restart(victims[1]);
        drill_await_isr_size(scene.orders, 3);
        take_step(&scene);
    }
    EACH (node, drill->nodes) {
        drill_power_cut(node);
        drill_restart(node);
    }
    scene_close(&scene);
}
END_TEST

START_TEST(a_node_that_was_left_out_is_refused_until_it_is_given_the_secret)
{
    struct scene scene = scene_open(_i);
    struct drill *drill = scene.drill;
    struct drill_node *absent = drill_broker(drill, 3);
    drill_kill(absent);
    for (int step = 0; step < 3; step++) {
        take_step(&scene);
    }
    drill_restart(absent);
    drill_await_lines(drill, "it uses secret 0, and this side 1", 1);
    drill_await_lines(drill, "it lacks the secret that this side uses", 1);
    drill_await_isr_size(scene.orders, 2);

    /* Only one of its folders, and not the first, as if the other had been offline. */
    drill_kill(absent);
    sim_restart(absent->machine);
    struct dir *folder = node_open_folder(absent, 1);
    struct error err;
    ck_assert(identity_write_key(folder, &scene.goal, &err));
    node_close_data(absent, &folder);
    drill_restart(absent);
    drill_await_isr_size(scene.orders, 3);
    scene_close(&scene);
}
END_TEST

START_TEST(a_step_out_of_turn_or_of_another_rotation_or_unwritten_is_refused)
{
    struct scene scene = scene_open(_i);
    struct drill_node *node = drill_controller(scene.drill, 1);
    struct cluster_key early = scene.goal;
    cluster_key_advance(&early);
    struct error refusal = bring(node, &early);
    ck_assert_ptr_nonnull(strstr(refusal.message, "this step cannot be taken"));

    sim_fail_at(node->machine, 1, EIO);
    refusal = bring(node, &scene.goal);
    ck_assert_ptr_nonnull(strstr(refusal.message, "cannot save the cluster's secret"));
    ck_assert_uint_eq(sim_count_diagnostics(scene.drill->sim, "this node now uses"), 0);

    struct cluster_key rival = scene.old;
    cluster_key_announce(&rival, (const uint8_t[CLUSTER_SECRET_SIZE]){8});
    take_step(&scene);
    for (int step = 0; step < 2; step++) {
        refusal = bring(node, &rival);
        ck_assert_ptr_nonnull(strstr(refusal.message, "another new secret"));
        cluster_key_advance(&rival);
    }
    ck_assert_uint_eq(sim_count_diagnostics(scene.drill->sim, "uses secret 1"), 0);
    scene_close(&scene);
}
END_TEST

LOOP_SUITE(rotation, 4, a_rotation_breaks_no_link_of_a_node_and_ends_those_with_the_old_secret,
           the_cluster_fails_over_at_every_step,
           a_node_that_was_left_out_is_refused_until_it_is_given_the_secret,
           a_step_out_of_turn_or_of_another_rotation_or_unwritten_is_refused)
