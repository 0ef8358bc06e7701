/* Faults of processes and machines. Whatever is down is restarted by faults_tend. */
#include "tests/sim/chaos/faults_private.h"
#include "tests/sim/chaos/traps.h"

enum {
    CLOCK_SHIFT_MAX_MS = 10000
};

bool inflict_kill(struct faults *faults, struct victim *victim)
{
    (void)faults;
    drill_kill(victim->node);
    return true;
}

bool inflict_stop(struct faults *faults, struct victim *victim)
{
    (void)faults;
    node_begin_stop(victim->node);
    return victim->node->is_stopping;
}

bool inflict_power_cut(struct faults *faults, struct victim *victim)
{
    if (!faults_admit_power_cut(faults, victim)) {
        return false;
    }
    traps_note(victim->node->role == ROLE_BROKER &&
                   victim->node->settings.topic_defaults.durability == DURABILITY_RELAXED,
               "a relaxed default, and a power cut");
    drill_power_cut(victim->node);
    return true;
}

/* The voters that keep their disks must be a majority, also while one is being replaced. */
static bool admit_outsider(struct faults *faults, struct victim *victim)
{
    bool is_admitted = faults->drill->controllers.count > 1;
    EACH (other, faults->victims) {
        is_admitted &= other == victim || !other->is_outsider;
    }
    victim->is_outsider |= is_admitted;
    return is_admitted;
}

bool inflict_wipe(struct faults *faults, struct victim *victim)
{
    if (!(victim->node->role == ROLE_BROKER ? faults_admit_loss : admit_outsider)(faults, victim)) {
        return false;
    }
    drill_wipe(victim->node);
    return true;
}

/* With every replica in doubt, one that has lost data leaves only what the others really have. */
static void lose_data_too(struct faults *faults, struct victim *victim)
{
    if (site_chance(faults->site, 70)) {
        (site_chance(faults->site, 50) ? inflict_wipe : inflict_lost_tails)(faults, victim);
    }
}

bool inflict_blackout(struct faults *faults, struct victim *victim)
{
    if (faults_power_cuts_lose_data(faults)) {
        return false;
    }
    sim_note(faults->drill->sim, "blackout");
    EACH (other, faults->victims) {
        inflict_power_cut(faults, other);
    }
    lose_data_too(faults, victim);
    return true;
}

bool inflict_kill_of_role(struct faults *faults, struct victim *victim)
{
    EACH (other, faults->victims) {
        if (other->node->role == victim->node->role) {
            drill_kill(other->node);
        }
    }
    lose_data_too(faults, victim);
    return true;
}

bool inflict_pause(struct faults *faults, struct victim *victim)
{
    drill_pause(victim->node);
    victim->resume_at = faults_draw_end(faults);
    return true;
}

bool inflict_clock_shift(struct faults *faults, struct victim *victim)
{
    const int32_t span_ms = site_pick(faults->site, -CLOCK_SHIFT_MAX_MS, CLOCK_SHIFT_MAX_MS);
    sim_note(faults->drill->sim, "shift the clock of %s by %d ms", victim_name(victim), span_ms);
    sim_shift_wall_clock(victim->node->machine, span_ms);
    return true;
}

bool inflict_clock_drift(struct faults *faults, struct victim *victim)
{
    const int32_t rate = SIM_TRUE_RATE + SITE_CHOOSE(faults->site, -400, -30, -1, 1, 30, 600);
    sim_note(faults->drill->sim, "drift the clock of %s at %d ms a second", victim_name(victim),
             rate);
    sim_set_clock_rate(victim->node->machine, rate);
    return true;
}
