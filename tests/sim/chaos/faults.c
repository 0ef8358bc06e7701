/* When faults start and end, and how many may harm data at once. */
#include "tests/sim/chaos/faults_private.h"
#include "tests/sim/chaos/inspector.h"

enum {
    NEVER = 0, /* As a time. */
    RECOVERY_CHECK_MS = 500,
    REPAIR_MAX_MS = 300000, /* Two rounds of the scrub, over thousands of tiny segments. */
};

static int64_t now_ms(const struct faults *faults)
{
    return sim_elapsed_ms(faults->drill->sim);
}

/* Spans fall on both sides of every timeout in the product. */
int64_t faults_draw_end(struct faults *faults)
{
    const int32_t most_ms = SITE_CHOOSE(faults->site, 30, 400, 400, 2000, 2000, 8000);
    return now_ms(faults) + site_pick(faults->site, 1, most_ms);
}

struct victim *faults_draw_victim(struct faults *faults)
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

bool faults_admit_loss(struct faults *faults, struct victim *victim)
{
    int32_t others = 0;
    EACH (other, faults->victims) {
        others += other != victim && other->node->has_lost_data;
    }
    victim->node->has_lost_data |= others < faults->plan->loss_tolerance;
    return victim->node->has_lost_data;
}

bool faults_power_cuts_lose_data(const struct faults *faults)
{
    return faults->plan->has_relaxed_topics && !faults->plan->is_reckless;
}

bool faults_admit_power_cut(struct faults *faults, struct victim *victim)
{
    sim_set_power_loss(victim->node->machine,
                       site_chance(faults->site, 30) ? SIM_LOSS_TOTAL : SIM_LOSS_RANDOM);
    return victim->node->role == ROLE_CONTROLLER || !faults_power_cuts_lose_data(faults) ||
           faults_admit_loss(faults, victim);
}

static const struct kind {
    bool (*start)(struct faults *faults, struct victim *victim);
    int32_t weight;
} kinds[] = {
    {inflict_kill, 8},       {inflict_stop, 6},         {inflict_power_cut, 8},
    {inflict_blackout, 3},   {inflict_kill_of_role, 2}, {inflict_wipe, 4},
    {inflict_pause, 8},      {inflict_clock_shift, 1},  {inflict_death_in_operation, 8},
    {inflict_disk_error, 5}, {inflict_slow_disk, 4},    {inflict_hung_disk, 4},
    {inflict_cut, 8},        {inflict_isolation, 8},    {inflict_split, 3},
    {inflict_hold, 10},      {inflict_full_disk, 3},    {inflict_bit_flip, 6},
    {inflict_resets, 4},     {inflict_clock_drift, 2},  {inflict_lost_tails, 2},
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
    return kinds[kind].start(faults, faults_draw_victim(faults));
}

bool faults_black_out(struct faults *faults)
{
    return inflict_blackout(faults, faults_draw_victim(faults));
}

/* Clears `*at` if it has come. */
static bool is_due(const struct faults *faults, int64_t *at)
{
    const bool has_come = *at != NEVER && *at <= now_ms(faults);
    *at = has_come ? NEVER : *at;
    return has_come;
}

static void restart(struct faults *faults, struct victim *victim)
{
    struct drill_node *node = victim->node;
    const uint64_t failed_syncs = sim_disk_counts(node->machine).failed_syncs;
    if (node->has_faulty_disk && site_chance(faults->site, 60)) {
        /* With no reboot, the cache still holds the pages that the disk refused. */
        drill_kill(node);
        node->has_faulty_disk = false;
        if (failed_syncs > victim->failed_syncs) {
            sim_note(faults->drill->sim, "%s keeps its cache after a failed sync",
                     victim_name(victim));
        }
    }
    victim->failed_syncs = failed_syncs;
    node_prepare(node);
    victim->is_power_cut_armed = false;
    if (site_chance(faults->site, 10)) {
        inflict_death_in_operation(faults, victim);
    }
    node_run(node);
}

static void tend_node(struct faults *faults, struct victim *victim)
{
    struct drill_node *node = victim->node;
    if (is_due(faults, &victim->resume_at)) {
        drill_resume(node);
    }
    if (is_due(faults, &victim->disk_heals_at)) {
        sim_note(faults->drill->sim, "heal the disk of %s", victim_name(victim));
        node_heal_disk(node);
        victim->is_power_cut_armed = false;
    }
    if (is_due(faults, &victim->restart_at)) {
        restart(faults, victim);
    }
    if (!sim_is_running(node->machine) && victim->restart_at == NEVER) {
        victim->restart_at = faults_draw_end(faults);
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

/* True if the node needs none. */
static bool follow_repair(struct victim *victim)
{
    if (victim->flip.path != NULL && victim_has_calm_disk(victim) &&
        !drill_flip_remains(victim->node, victim->flip)) {
        victim->flip.path = NULL;
    }
    if (victim->is_outsider) {
        victim->is_outsider = !members_try_readmit(victim->node);
    }
    return victim->flip.path == NULL && !victim->is_outsider;
}

void faults_tend(struct faults *faults)
{
    for (size_t i = faults->cuts.count; i > 0; i--) {
        struct cut *cut = &faults->cuts.items[i - 1];
        if (is_due(faults, &cut->heals_at)) {
            if (cut->port != 0) {
                sim_release(cut->a, cut->b, cut->port);
            } else {
                sim_heal(cut->a, cut->b);
            }
            ARRAY_REMOVE(faults->cuts, i - 1, i);
        }
    }
    EACH (victim, faults->victims) {
        tend_node(faults, victim);
    }
    if (now_ms(faults) - faults->recovery_checked_at >= RECOVERY_CHECK_MS) {
        EACH (victim, faults->victims) {
            if (follow_repair(victim) && victim->node->has_lost_data &&
                !victim->is_power_cut_armed && !victim->node->has_faulty_disk &&
                !inspector_sees_flaws(victim->node) && has_recovered(victim->node)) {
                sim_note(faults->drill->sim, "%s has made up for its loss", victim_name(victim));
                victim->node->has_lost_data = false;
            }
        }
        faults->recovery_checked_at = now_ms(faults);
    }
}

static bool is_repaired(void *context)
{
    struct faults *faults = context;
    bool is_done = true;
    EACH (victim, faults->victims) {
        is_done &= follow_repair(victim);
    }
    return is_done;
}

void faults_await_repairs(struct faults *faults)
{
    EACH (victim, faults->victims) {
        victim->disk_heals_at = NEVER;
        sim_set_clock_rate(victim->node->machine, SIM_TRUE_RATE);
    }
    drill_await(faults->drill, "flipped bits to be repaired, and controllers to be voters",
                is_repaired, faults, REPAIR_MAX_MS);
}
