#include "tests/drills/storm.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tests/drills/world/world.h"

#define BURST_MAX_FAULTS 4
#define RECOVERY_PERCENT 50

/* The scrub may have to read every log before it meets the flipped bit. */
#define REPAIR_PATIENCE_MS (10 * DRILL_PATIENCE_MS)

void storm_init(struct storm *storm, struct drill *drill, struct workload *workload,
                const char *lasting_log, uint64_t seed)
{
    *storm = (struct storm){.drill = drill, .workload = workload, .lasting_log = lasting_log};

    /* Small seeds would otherwise all begin with the same draws. */
    const uint64_t spread = seed * 0x9e3779b97f4a7c15;
    memcpy(storm->random_state, &spread, sizeof storm->random_state);
}

static size_t draw_below(struct storm *storm, size_t bound)
{
    return (size_t)(erand48(storm->random_state) * (double)bound);
}

static struct drill_node *draw_node(struct storm *storm, struct drill_nodes nodes)
{
    return &nodes.items[draw_below(storm, nodes.count)];
}

/* Spans fall on both sides of the product's timeouts. */
static void pass_time(struct storm *storm)
{
    static const size_t limits_ms[] = {30, 400, 2000, 2000, 7000};
    const size_t limit_ms = limits_ms[draw_below(storm, COUNT_OF(limits_ms))];
    sim_run_for(storm->drill->sim, (int64_t)draw_below(storm, limit_ms));
}

static void kill_one(struct storm *storm, struct drill_node *victim)
{
    (void)storm;
    drill_kill(victim);
}

static void stop_one(struct storm *storm, struct drill_node *victim)
{
    (void)storm;
    node_begin_stop(victim);
}

static void pause_one(struct storm *storm, struct drill_node *victim)
{
    (void)storm;
    drill_pause(victim);
}

static void cut_power(struct storm *storm, struct drill_node *victim)
{
    (void)storm;
    drill_power_cut(victim);
}

static void cut_all_power(struct storm *storm, struct drill_node *victim)
{
    (void)victim;
    EACH (node, storm->drill->nodes) {
        drill_power_cut(node);
    }
}

static void wipe(struct storm *storm, struct drill_node *victim)
{
    struct drill_node **lacking = victim->role == ROLE_BROKER ? &storm->loser : &storm->outsider;
    if (*lacking == NULL) {
        *lacking = victim;
        drill_wipe(victim);
    } else {
        drill_kill(victim);
    }
}

/* In some partition of each topic in turn, until one has a closed segment here. */
static struct flip flip_in_any_log(struct storm *storm, struct drill_node *broker)
{
    struct drill *drill = storm->drill;
    struct flip flip = {0};
    LIST_EACH (topic, &drill->topics, struct drill_topic, node) {
        /* A waived topic may have no second replica to repair it from. */
        const struct ledger *ledger = &topic->ledger;
        if (flip.path == NULL && !topic->is_doomed && !ledger->is_waived) {
            const struct bytes folder =
                arena_format(&drill->arena, "%s-%d", ledger->name.data,
                             site_pick(&drill->site, 0, ledger->partition_count - 1));
            flip = drill_flip_old_bit(broker, (const char *)folder.data);
        }
    }
    return flip.path != NULL ? flip : drill_flip_old_bit(broker, storm->lasting_log);
}

static void flip_bit(struct storm *storm, struct drill_node *victim)
{
    if (victim->role != ROLE_BROKER || storm->loser != NULL || !node_is_awake(victim) ||
        victim->machine->disk.is_frozen) {
        wipe(storm, victim);
        return;
    }
    /* Or it could cut or delete the segment between our read and our write. */
    sim_pause(victim->machine);
    storm->flip = flip_in_any_log(storm, victim);
    sim_resume(victim->machine);
    if (storm->flip.path != NULL) {
        sim_note(storm->drill->sim, "flip a bit at byte %" PRId64 " of %s on %s",
                 storm->flip.position, storm->flip.path, sim_node_name(victim->machine));
        storm->drill->site.faulty_disks |= 1U << victim->id;
        storm->loser = victim;
        storm->flip_count++;
    }
}

static void hang_disk(struct storm *storm, struct drill_node *victim)
{
    sim_note(storm->drill->sim, "hang the disk of %s", sim_node_name(victim->machine));
    sim_hang_lanes(victim->machine, "");
}

static void fill_disk(struct storm *storm, struct drill_node *victim)
{
    node_fill_disk(victim, draw_below(storm, 2) * MIB);
}

static void isolate(struct storm *storm, struct drill_node *victim)
{
    const bool is_total = draw_below(storm, 2) == 0;
    (is_total ? drill_isolate_from_peers : drill_isolate_from_controllers)(victim);
}

static struct sim_node *draw_peer(struct storm *storm, const struct drill_node *victim)
{
    const struct drill_node *peer = draw_node(storm, storm->drill->nodes);
    return peer != victim ? peer->machine : storm->drill->clients;
}

static void cut_pair(struct storm *storm, struct drill_node *victim)
{
    struct sim_node *peer = draw_peer(storm, victim);
    const bool is_one_way = draw_below(storm, 2) == 0;
    sim_note(storm->drill->sim, "cut %s %s %s", sim_node_name(victim->machine),
             is_one_way ? "->" : "<->", sim_node_name(peer));
    (is_one_way ? sim_cut_one_way : sim_cut)(victim->machine, peer);
}

static void reset_connections(struct storm *storm, struct drill_node *victim)
{
    sim_note(storm->drill->sim, "reset the connections of %s", sim_node_name(victim->machine));
    sim_reset_connections(victim->machine, storm->drill->clients);
    EACH (other, storm->drill->nodes) {
        if (other != victim) {
            sim_reset_connections(victim->machine, other->machine);
        }
    }
}

/* A fault that is listed twice is twice as likely. */
static void (*const faults[])(struct storm *storm, struct drill_node *victim) = {
    kill_one,      kill_one,  stop_one, pause_one, pause_one, cut_power, cut_power,
    wipe,          hang_disk, isolate,  isolate,   cut_pair,  cut_pair,  reset_connections,
    cut_all_power, fill_disk, flip_bit,
};

static bool is_repaired(void *context)
{
    struct storm *storm = context;
    if (storm->flip.path != NULL && !drill_flip_remains(storm->loser, storm->flip)) {
        sim_note(storm->drill->sim, "the flipped bit is gone");
        storm->flip.path = NULL;
    }
    return storm->flip.path == NULL;
}

static bool has_every_voter(void *context)
{
    struct storm *storm = context;

    /* One that met a full disk can exit just after the cluster was healed. */
    EACH (controller, storm->drill->controllers) {
        if (!sim_is_running(controller->machine)) {
            drill_restart(controller);
        }
    }
    if (storm->outsider != NULL && members_try_readmit(storm->outsider)) {
        sim_note(storm->drill->sim, "%s is a voter again", sim_node_name(storm->outsider->machine));
        storm->outsider = NULL;
        storm->replaced_controller_count++;
    }
    return storm->outsider == NULL;
}

/* It does not wait for the scrub: until that has come by, no other broker loses data. */
static void await_recovery(struct storm *storm)
{
    struct drill *drill = storm->drill;
    drill_await(drill, "every controller to be a voter", has_every_voter, storm, DRILL_PATIENCE_MS);
    const bool has_sound_files = is_repaired(storm);

    /* A new replica has to copy all that the run has written so far. */
    survey_await_health(drill, DRILL_PATIENCE_MS + sim_elapsed_ms(drill->sim) / 10);
    sim_note(drill->sim, "every ISR is whole");
    if (has_sound_files) {
        storm->loser = NULL;
    }
}

void storm_burst(struct storm *storm)
{
    struct drill *drill = storm->drill;
    for (size_t left = 1 + draw_below(storm, BURST_MAX_FAULTS); left > 0; left--) {
        const bool strikes_broker = draw_below(storm, 3) > 0;
        struct drill_node *victim =
            draw_node(storm, strikes_broker ? drill->brokers : drill->controllers);
        faults[draw_below(storm, COUNT_OF(faults))](storm, victim);
        storm->fault_count++;
        pass_time(storm);
    }

    audit_restore(drill);
    if (draw_below(storm, 100) < RECOVERY_PERCENT) {
        await_recovery(storm);
    } else {
        has_every_voter(storm); /* One step, so that the next burst may interrupt a replacement. */
    }
    workload_replace_producer(storm->workload);
    workload_churn(storm->workload);
    workload_move(storm->workload);
    pass_time(storm);
}

void storm_finish(struct storm *storm)
{
    await_recovery(storm);
    drill_await(storm->drill, "the flipped bit to be repaired", is_repaired, storm,
                REPAIR_PATIENCE_MS);
    await_recovery(storm);
}
