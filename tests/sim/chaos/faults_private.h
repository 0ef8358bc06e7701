/* What the kinds of fault share with their schedule. */
#pragma once

#include "tests/sim/chaos/faults.h"
#include "tests/sim/drill/damage.h"

/* What is being done to one node. Times are sim_elapsed_ms. */
struct victim {
    struct drill_node *node;
    int64_t restart_at;
    int64_t resume_at;
    int64_t disk_heals_at;
    uint64_t failed_syncs; /* Before this run of its process. */
    struct flip flip;      /* Until it is repaired, the broker counts as having lost data. */
    bool is_power_cut_armed;
    bool is_outsider; /* A controller that has lost its disk, and is not yet a voter again. */
};

struct cut {
    struct sim_node *a;
    struct sim_node *b;
    int64_t heals_at;
    uint16_t port; /* Of a hold; 0 for a cut. */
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

static inline const char *victim_name(const struct victim *victim)
{
    return sim_node_name(victim->node->machine);
}

/* Its files can be touched without setting off a fault. */
static inline bool victim_has_calm_disk(const struct victim *victim)
{
    return victim->node->broker != NULL && !victim->node->has_faulty_disk &&
           victim->disk_heals_at == 0;
}

/* When a fault that starts now should end. */
int64_t faults_draw_end(struct faults *faults);
struct victim *faults_draw_victim(struct faults *faults);

/* These count `victim` among the brokers that have lost data, unless they would be too many. */
bool faults_admit_loss(struct faults *faults, struct victim *victim);
bool faults_admit_power_cut(struct faults *faults, struct victim *victim);
bool faults_power_cuts_lose_data(const struct faults *faults);

/* Each kind is false, and does nothing, if it does not apply or would go beyond the promise. */

/* process_faults.c */
bool inflict_kill(struct faults *faults, struct victim *victim);
bool inflict_stop(struct faults *faults, struct victim *victim);
bool inflict_power_cut(struct faults *faults, struct victim *victim);
bool inflict_wipe(struct faults *faults, struct victim *victim);
bool inflict_blackout(struct faults *faults, struct victim *victim);
bool inflict_kill_of_role(struct faults *faults, struct victim *victim);
bool inflict_pause(struct faults *faults, struct victim *victim);
bool inflict_clock_shift(struct faults *faults, struct victim *victim);
bool inflict_clock_drift(struct faults *faults, struct victim *victim);

/* disk_faults.c */
bool inflict_death_in_operation(struct faults *faults, struct victim *victim);
bool inflict_slow_disk(struct faults *faults, struct victim *victim);
bool inflict_hung_disk(struct faults *faults, struct victim *victim);
bool inflict_disk_error(struct faults *faults, struct victim *victim);
bool inflict_bit_flip(struct faults *faults, struct victim *victim);
bool inflict_lost_tails(struct faults *faults, struct victim *victim);
bool inflict_full_disk(struct faults *faults, struct victim *victim);

/* network_faults.c */
bool inflict_cut(struct faults *faults, struct victim *victim);
bool inflict_isolation(struct faults *faults, struct victim *victim);
bool inflict_split(struct faults *faults, struct victim *victim);
bool inflict_resets(struct faults *faults, struct victim *victim);
bool inflict_hold(struct faults *faults, struct victim *victim);
