/* Faults of the network. A cut delays messages, and a reset loses them. */
#include "tests/sim/chaos/faults_private.h"

static void add_cut(struct faults *faults, struct cut cut, bool is_one_way)
{
    if (cut.a != cut.b) {
        sim_note(faults->drill->sim, "cut %s from %s to %s until %ld ms",
                 is_one_way ? "one way" : "both ways", sim_node_name(cut.a), sim_node_name(cut.b),
                 cut.heals_at);
        (is_one_way ? sim_cut_one_way : sim_cut)(cut.a, cut.b);
        ARRAY_PUSH(faults->cuts, cut);
    }
}

bool inflict_cut(struct faults *faults, struct victim *victim)
{
    struct sim_node *other = site_chance(faults->site, 15)
                                 ? faults->drill->clients
                                 : faults_draw_victim(faults)->node->machine;
    const struct cut cut = {other, victim->node->machine, faults_draw_end(faults), 0};
    add_cut(faults, cut, site_chance(faults->site, 50));
    return cut.a != cut.b;
}

bool inflict_isolation(struct faults *faults, struct victim *victim)
{
    const struct drill *drill = faults->drill;
    const struct drill_nodes sides[] = {drill->nodes, drill->controllers, drill->brokers};
    const struct drill_nodes side = sides[site_pick(faults->site, 0, COUNT_OF(sides) - 1)];
    const int64_t heals_at = faults_draw_end(faults);
    const bool is_one_way = site_chance(faults->site, 20);
    EACH (other, side) {
        add_cut(faults, (struct cut){victim->node->machine, other->machine, heals_at, 0},
                is_one_way);
    }
    return true;
}

bool inflict_split(struct faults *faults, struct victim *victim)
{
    (void)victim;
    const struct drill_nodes nodes = faults->drill->nodes;
    const uint64_t halves = sim_random_below(faults->drill->sim, (uint64_t)1 << nodes.count);
    const int64_t heals_at = faults_draw_end(faults);
    for (size_t a = 0; a < nodes.count; a++) {
        for (size_t b = 0; b < a; b++) {
            if (((halves >> a ^ halves >> b) & 1) != 0) {
                add_cut(faults,
                        (struct cut){nodes.items[a].machine, nodes.items[b].machine, heals_at, 0},
                        false);
            }
        }
    }
    return true;
}

bool inflict_resets(struct faults *faults, struct victim *victim)
{
    sim_note(faults->drill->sim, "reset the connections of %s", victim_name(victim));
    sim_reset_connections(victim->node->machine, faults->drill->clients);
    EACH (other, faults->victims) {
        if (other != victim && site_chance(faults->site, 70)) {
            sim_reset_connections(victim->node->machine, other->node->machine);
        }
    }
    return true;
}

/* Lets pushes and replies overtake each other, and stops frames halfway. */
bool inflict_hold(struct faults *faults, struct victim *victim)
{
    struct drill_node *from = victim->node;
    const bool is_inbound = site_chance(faults->site, 30);
    const uint16_t port =
        (uint16_t)SITE_CHOOSE(faults->site, DRILL_INTERNAL_PORT, DRILL_CONTROLLER_PORT);
    const int32_t allowance = SITE_CHOOSE(faults->site, 0, 0, 10, 300);
    const int64_t heals_at = faults_draw_end(faults);
    EACH (other, faults->drill->nodes) {
        if (other == from || site_chance(faults->site, 40)) {
            continue;
        }
        const struct cut cut = {is_inbound ? other->machine : from->machine,
                                is_inbound ? from->machine : other->machine, heals_at, port};
        sim_note(faults->drill->sim, "hold %s -> %s on port %d, after %d bytes, until %ld ms",
                 sim_node_name(cut.a), sim_node_name(cut.b), port, allowance, heals_at);
        sim_hold(cut.a, cut.b, port, (size_t)allowance);
        ARRAY_PUSH(faults->cuts, cut);
    }
    return true;
}

void faults_stall(struct faults *faults, const struct drill_node *broker, enum sim_stall stall,
                  int32_t span_ms)
{
    struct sim *sim = faults->drill->sim;
    const int64_t heals_at = sim_elapsed_ms(sim) + span_ms;
    sim_note(sim, "stall the connections of broker %d, for their %s, until %ld ms", broker->id,
             stall == SIM_STALL_REQUESTS ? "requests" : "replies", heals_at);
    EACH (other, faults->drill->brokers) {
        const struct cut cut = {broker->machine, other->machine, heals_at, DRILL_INTERNAL_PORT};
        sim_stall(cut.a, cut.b, cut.port, stall);
        ARRAY_PUSH(faults->cuts, cut);
    }
}
