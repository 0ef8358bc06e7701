#include "tests/sim/chaos/faults.h"

#include <errno.h>

enum {
    NEVER = 0, /* As a time. */
    OPERATION_MAX = 60,
    CLOCK_SHIFT_MAX_MS = 10000,
    RECOVERY_CHECK_MS = 500,
};

/* What is being done to one node. Times are sim_elapsed_ms. */
struct victim {
    struct drill_node *node;
    int64_t restart_at;
    int64_t resume_at;
    int64_t disk_heals_at;
    bool is_power_cut_armed;
    bool has_lost_data; /* And is not yet back in all its ISRs. */
};

struct cut {
    struct sim_node *a;
    struct sim_node *b;
    int64_t heals_at;
};

struct faults {
    const struct plan *plan;
    struct drill *drill;
    struct site *site;
    int32_t *weights;
    struct {
        ARRAY_OF(struct victim);
    } victims;
    struct {
        ARRAY_OF(struct cut);
    } cuts;
    int64_t recovery_checked_at;
};

static int64_t now_ms(const struct faults *faults)
{
    return sim_elapsed_ms(faults->drill->sim);
}

/* Spans fall on both sides of every timeout in the product. */
static int64_t draw_end(struct faults *faults)
{
    const int32_t most_ms = SITE_CHOOSE(faults->site, 30, 400, 400, 2000, 2000, 8000);
    return now_ms(faults) + site_pick(faults->site, 1, most_ms);
}

static struct victim *draw_victim(struct faults *faults)
{
    struct drill *drill = faults->drill;
    struct drill_node *node = NULL;
    if (site_chance(faults->site, 70)) {
        node = drill_broker(drill, site_pick(faults->site, 1, faults->site->broker_count));
    } else {
        node =
            drill_controller(drill, site_pick(faults->site, 1, (int32_t)drill->controllers.count));
    }
    return &faults->victims.items[node - drill->nodes.items];
}

static const char *name_of(const struct victim *victim)
{
    return sim_node_name(victim->node->machine);
}

/* Counts `victim` among the brokers that have lost data, unless they would be too many. */
static bool admit_loss(struct faults *faults, struct victim *victim)
{
    int32_t others = 0;
    EACH (other, faults->victims) {
        others += other != victim && other->has_lost_data;
    }
    victim->has_lost_data |= others < faults->plan->loss_tolerance;
    return victim->has_lost_data;
}

static bool power_cuts_lose_data(const struct faults *faults)
{
    return faults->plan->has_relaxed_topics && !faults->plan->is_reckless;
}

static bool admit_power_cut(struct faults *faults, struct victim *victim)
{
    sim_set_power_loss(victim->node->machine,
                       site_chance(faults->site, 30) ? SIM_LOSS_TOTAL : SIM_LOSS_RANDOM);
    return victim->node->role == ROLE_CONTROLLER || !power_cuts_lose_data(faults) ||
           admit_loss(faults, victim);
}

/* Processes and machines. Whatever is down is restarted by faults_tend. */

static bool kill_one(struct faults *faults, struct victim *victim)
{
    (void)faults;
    drill_kill(victim->node);
    return true;
}

static bool stop_one(struct faults *faults, struct victim *victim)
{
    (void)faults;
    node_begin_stop(victim->node);
    return victim->node->is_stopping;
}

static bool cut_power(struct faults *faults, struct victim *victim)
{
    if (!admit_power_cut(faults, victim)) {
        return false;
    }
    drill_power_cut(victim->node);
    return true;
}

static bool wipe(struct faults *faults, struct victim *victim)
{
    if (victim->node->role != ROLE_BROKER || !admit_loss(faults, victim)) {
        return false;
    }
    drill_wipe(victim->node);
    return true;
}

/* A disk that does not come back leaves only what the other replicas had really synced. */
static bool cut_all_power(struct faults *faults, struct victim *unluckiest)
{
    if (power_cuts_lose_data(faults)) {
        return false;
    }
    sim_note(faults->drill->sim, "blackout");
    EACH (victim, faults->victims) {
        cut_power(faults, victim);
    }
    if (site_chance(faults->site, 70)) {
        wipe(faults, unluckiest);
    }
    return true;
}

static bool kill_all_of_a_role(struct faults *faults, struct victim *chosen)
{
    EACH (victim, faults->victims) {
        if (victim->node->role == chosen->node->role) {
            drill_kill(victim->node);
        }
    }
    return true;
}

static bool pause_one(struct faults *faults, struct victim *victim)
{
    drill_pause(victim->node);
    victim->resume_at = draw_end(faults);
    return true;
}

static bool shift_clock(struct faults *faults, struct victim *victim)
{
    const int32_t span_ms = site_pick(faults->site, -CLOCK_SHIFT_MAX_MS, CLOCK_SHIFT_MAX_MS);
    sim_note(faults->drill->sim, "shift the clock of %s by %d ms", name_of(victim), span_ms);
    sim_shift_wall_clock(victim->node->machine, span_ms);
    return true;
}

/* Disks */

static bool die_in_file_operation(struct faults *faults, struct victim *victim)
{
    const uint64_t operation = (uint64_t)site_pick(faults->site, 1, OPERATION_MAX);
    victim->is_power_cut_armed = site_chance(faults->site, 60) && admit_power_cut(faults, victim);
    sim_note(faults->drill->sim, "%s %s in file operation %lu",
             victim->is_power_cut_armed ? "cut the power of" : "kill", name_of(victim), operation);
    (victim->is_power_cut_armed ? sim_power_cut_at : sim_crash_at)(victim->node->machine,
                                                                   operation);
    victim->disk_heals_at = MAX(victim->disk_heals_at, draw_end(faults));
    return true;
}

static bool slow_disk(struct faults *faults, struct victim *victim)
{
    const int32_t delay_ms = SITE_CHOOSE(faults->site, 20, 200, 1000);
    sim_note(faults->drill->sim, "slow the disk of %s by up to %d ms", name_of(victim), delay_ms);
    sim_slow_disk(victim->node->machine, (int64_t)delay_ms * 1000);
    victim->disk_heals_at = draw_end(faults);
    return true;
}

static bool hang_disk(struct faults *faults, struct victim *victim)
{
    /* One lane alone lets the others run far ahead of it. */
    static const char *const prefixes[] = {"",         "",          "log-write",
                                           "log-read", "log-check", "log-sweep"};
    const bool is_broker = victim->node->role == ROLE_BROKER;
    const char *prefix =
        prefixes[is_broker ? site_pick(faults->site, 0, COUNT_OF(prefixes) - 1) : 0];
    sim_note(faults->drill->sim, "hang the lanes %s* of %s", prefix, name_of(victim));
    sim_hang_lanes(victim->node->machine, prefix);
    victim->disk_heals_at = draw_end(faults);
    return true;
}

/* The machine is rebooted afterwards, since its cache may hold pages that the disk refused. */
static bool fail_file_operation(struct faults *faults, struct victim *victim)
{
    if (!admit_power_cut(faults, victim)) {
        return false;
    }
    const uint64_t operation = (uint64_t)site_pick(faults->site, 1, OPERATION_MAX);
    sim_note(faults->drill->sim, "fail file operation %lu of %s", operation, name_of(victim));
    sim_fail_at(victim->node->machine, operation, SITE_CHOOSE(faults->site, EIO, ENOSPC));
    victim->node->has_faulty_disk = true;
    victim->restart_at = draw_end(faults);
    faults->site->faulty_disks |= victim->node->role == ROLE_BROKER ? 1U << victim->node->id : 0;
    return true;
}

/* The network */

static void add_cut(struct faults *faults, struct cut cut, bool is_one_way)
{
    if (cut.a != cut.b) {
        sim_note(faults->drill->sim, "cut %s %s %s until %ld ms", sim_node_name(cut.a),
                 is_one_way ? "->" : "<->", sim_node_name(cut.b), cut.heals_at);
        (is_one_way ? sim_cut_one_way : sim_cut)(cut.a, cut.b);
        ARRAY_PUSH(faults->cuts, cut);
    }
}

static bool cut_pair(struct faults *faults, struct victim *victim)
{
    struct sim_node *other =
        site_chance(faults->site, 15) ? faults->drill->clients : draw_victim(faults)->node->machine;
    const struct cut cut = {other, victim->node->machine, draw_end(faults)};
    add_cut(faults, cut, site_chance(faults->site, 50));
    return cut.a != cut.b;
}

static bool isolate(struct faults *faults, struct victim *victim)
{
    const struct drill *drill = faults->drill;
    const struct drill_nodes sides[] = {drill->nodes, drill->controllers, drill->brokers};
    const struct drill_nodes side = sides[site_pick(faults->site, 0, COUNT_OF(sides) - 1)];
    const int64_t heals_at = draw_end(faults);
    const bool is_one_way = site_chance(faults->site, 20);
    EACH (other, side) {
        add_cut(faults, (struct cut){victim->node->machine, other->machine, heals_at}, is_one_way);
    }
    return true;
}

static bool split(struct faults *faults, struct victim *unused)
{
    (void)unused;
    const struct drill_nodes nodes = faults->drill->nodes;
    const uint64_t halves = sim_random_below(faults->drill->sim, (uint64_t)1 << nodes.count);
    const int64_t heals_at = draw_end(faults);
    for (size_t a = 0; a < nodes.count; a++) {
        for (size_t b = 0; b < a; b++) {
            if (((halves >> a ^ halves >> b) & 1) != 0) {
                add_cut(faults,
                        (struct cut){nodes.items[a].machine, nodes.items[b].machine, heals_at},
                        false);
            }
        }
    }
    return true;
}

static bool reset_connections(struct faults *faults, struct victim *victim)
{
    sim_note(faults->drill->sim, "reset the connections of %s", name_of(victim));
    sim_reset_connections(victim->node->machine, faults->drill->clients);
    EACH (other, faults->victims) {
        if (other != victim && site_chance(faults->site, 70)) {
            sim_reset_connections(victim->node->machine, other->node->machine);
        }
    }
    return true;
}

static const struct kind {
    bool (*start)(struct faults *faults, struct victim *victim);
    int32_t weight;
} kinds[] = {
    {kill_one, 8},
    {stop_one, 6},
    {cut_power, 8},
    {cut_all_power, 3},
    {kill_all_of_a_role, 1},
    {wipe, 4},
    {pause_one, 8},
    {shift_clock, 1},
    {die_in_file_operation, 8},
    {fail_file_operation, 3},
    {slow_disk, 4},
    {hang_disk, 4},
    {cut_pair, 8},
    {isolate, 8},
    {split, 3},
    {reset_connections, 4},
};

struct faults *faults_open(const struct plan *plan)
{
    struct faults *faults = NEW(struct faults);
    faults->plan = plan;
    faults->drill = plan->drill;
    faults->site = &plan->drill->site;
    faults->weights = memory_zeroed(COUNT_OF(kinds), sizeof(int32_t));
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        /* The first kind is always possible, so that some fault is. */
        faults->weights[i] = kinds[i].weight * SITE_CHOOSE(faults->site, 0, 1, 1, 4) + (i == 0);
    }
    EACH (node, faults->drill->nodes) {
        ARRAY_PUSH(faults->victims, (struct victim){.node = node});
    }
    return faults;
}

void faults_close(struct faults **faults)
{
    struct faults *closing = *faults;
    *faults = NULL;
    ARRAY_DEINIT(closing->victims);
    ARRAY_DEINIT(closing->cuts);
    memory_free(closing->weights);
    memory_free(closing);
}

bool faults_inject(struct faults *faults, const struct sim_node *target)
{
    int32_t total = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        total += faults->weights[i];
    }
    size_t kind = 0;
    for (int32_t lot = site_pick(faults->site, 0, total - 1); lot >= faults->weights[kind];
         kind++) {
        lot -= faults->weights[kind];
    }
    EACH (victim, faults->victims) {
        if (victim->node->machine == target) {
            return kinds[kind].start(faults, victim);
        }
    }
    return kinds[kind].start(faults, draw_victim(faults));
}

/* Clears `*at` if it has come. */
static bool is_due(const struct faults *faults, int64_t *at)
{
    const bool has_come = *at != NEVER && *at <= now_ms(faults);
    *at = has_come ? NEVER : *at;
    return has_come;
}

static void tend_node(struct faults *faults, struct victim *victim)
{
    struct drill_node *node = victim->node;
    if (is_due(faults, &victim->resume_at)) {
        drill_resume(node);
    }
    if (is_due(faults, &victim->disk_heals_at)) {
        sim_note(faults->drill->sim, "heal the disk of %s", name_of(victim));
        node_heal_disk(node);
        victim->is_power_cut_armed = false;
    }
    if (is_due(faults, &victim->restart_at)) {
        node_prepare(node);
        victim->is_power_cut_armed = false;
        if (site_chance(faults->site, 10)) {
            die_in_file_operation(faults, victim);
        }
        node_run(node);
    }
    if (!sim_is_running(node->machine) && victim->restart_at == NEVER) {
        victim->restart_at = draw_end(faults);
    }
}

/* It is asked itself, since only its own view is sure to be younger than its loss. */
static bool has_recovered(struct drill_node *broker)
{
    const struct metadata_response *metadata = survey_broker(broker);
    if (metadata == NULL || metadata->topics.count == 0 ||
        !survey_lists_broker(metadata, broker->id)) {
        return false;
    }
    EACH (topic, metadata->topics) {
        EACH (partition, topic->partitions) {
            if (ids_contain(partition->replica_nodes, broker->id) &&
                !ids_contain(partition->isr_nodes, broker->id)) {
                return false;
            }
        }
    }
    return true;
}

void faults_tend(struct faults *faults)
{
    for (size_t i = faults->cuts.count; i > 0; i--) {
        struct cut *cut = &faults->cuts.items[i - 1];
        if (is_due(faults, &cut->heals_at)) {
            sim_heal(cut->a, cut->b);
            ARRAY_REMOVE(faults->cuts, i - 1, i);
        }
    }
    EACH (victim, faults->victims) {
        tend_node(faults, victim);
    }
    if (now_ms(faults) - faults->recovery_checked_at >= RECOVERY_CHECK_MS) {
        EACH (victim, faults->victims) {
            if (victim->has_lost_data && !victim->is_power_cut_armed &&
                !victim->node->has_faulty_disk && has_recovered(victim->node)) {
                sim_note(faults->drill->sim, "%s has made up for its loss", name_of(victim));
                victim->has_lost_data = false;
            }
        }
        faults->recovery_checked_at = now_ms(faults);
    }
}
