#include "tests/drills/storm.h"

#include <stdlib.h>

#define BURST_MAX_FAULTS 4
#define RECOVERY_PERCENT 50

void storm_init(struct storm *storm, struct drill *drill, struct workload *workload, uint64_t seed)
{
    *storm = (struct storm){.drill = drill, .workload = workload};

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
    if (victim->role == ROLE_BROKER && !storm->has_lost_disk) {
        storm->has_lost_disk = true;
        drill_wipe(victim);
    } else {
        drill_kill(victim);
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
    cut_all_power, fill_disk,
};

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
        survey_await_health(drill, DRILL_PATIENCE_MS);
        sim_note(drill->sim, "every ISR is whole");
        storm->has_lost_disk = false;
    }
    workload_replace_producer(storm->workload);
    workload_churn(storm->workload);
    workload_move(storm->workload);
    pass_time(storm);
}
