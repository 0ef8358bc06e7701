/* Faults of disks. */
#include <errno.h>

#include "tests/sim/chaos/faults_private.h"

enum {
    OPERATION_MAX = 60,
    SYNC_MAX = 4,
};

bool inflict_death_in_operation(struct faults *faults, struct victim *victim)
{
    const uint64_t operation = (uint64_t)site_pick(faults->site, 1, OPERATION_MAX);
    victim->is_power_cut_armed =
        site_chance(faults->site, 60) && faults_admit_power_cut(faults, victim);
    sim_note(faults->drill->sim, "%s %s in file operation %lu",
             victim->is_power_cut_armed ? "cut the power of" : "kill", victim_name(victim),
             operation);
    (victim->is_power_cut_armed ? sim_power_cut_at : sim_crash_at)(victim->node->machine,
                                                                   operation);
    victim->disk_heals_at = MAX(victim->disk_heals_at, faults_draw_end(faults));
    return true;
}

bool inflict_slow_disk(struct faults *faults, struct victim *victim)
{
    const int32_t delay_ms = SITE_CHOOSE(faults->site, 20, 200, 1000);
    sim_note(faults->drill->sim, "slow the disk of %s by up to %d ms", victim_name(victim),
             delay_ms);
    sim_slow_disk(victim->node->machine, (int64_t)delay_ms * 1000);
    victim->disk_heals_at = faults_draw_end(faults);
    return true;
}

bool inflict_hung_disk(struct faults *faults, struct victim *victim)
{
    /* One lane alone lets the others run far ahead of it. */
    static const char *const prefixes[] = {"",         "",          "log-write",
                                           "log-read", "log-check", "log-sweep"};
    const bool is_broker = victim->node->role == ROLE_BROKER;
    const char *prefix =
        prefixes[is_broker ? site_pick(faults->site, 0, COUNT_OF(prefixes) - 1) : 0];
    sim_note(faults->drill->sim, "hang the lanes %s* of %s", prefix, victim_name(victim));
    sim_hang_lanes(victim->node->machine, prefix);
    victim->disk_heals_at = faults_draw_end(faults);
    return true;
}

/* A failed sync loses what a power cut would. The node is restarted afterwards. */
bool inflict_disk_error(struct faults *faults, struct victim *victim)
{
    if (!faults_admit_power_cut(faults, victim)) {
        return false;
    }
    const bool is_sync = site_chance(faults->site, 50);
    const uint64_t number =
        (uint64_t)site_pick(faults->site, 1, is_sync ? SYNC_MAX : OPERATION_MAX);
    sim_note(faults->drill->sim, "fail %s %lu of %s", is_sync ? "sync" : "file operation", number,
             victim_name(victim));
    if (is_sync) {
        sim_fail_sync_at(victim->node->machine, number, SITE_CHOOSE(faults->site, EIO, ENOSPC));
    } else {
        sim_fail_at(victim->node->machine, number, SITE_CHOOSE(faults->site, EIO, ENOSPC, EMFILE));
    }
    victim->node->has_faulty_disk = true;
    victim->restart_at = faults_draw_end(faults);
    faults->site->faulty_disks |= victim->node->role == ROLE_BROKER ? 1U << victim->node->id : 0;
    return true;
}

/* Replicas hold the same records, so their disks tend to fill together. */
bool inflict_full_disk(struct faults *faults, struct victim *victim)
{
    const bool is_shared = victim->node->role == ROLE_BROKER && site_chance(faults->site, 50);
    if (is_shared) {
        sim_note(faults->drill->sim, "fill every broker's disk");
    }
    const int32_t room = SITE_CHOOSE(faults->site, 0, 3000, 100000);
    const int64_t heals_at = faults_draw_end(faults);
    EACH (other, faults->victims) {
        if (other == victim || (is_shared && other->node->role == ROLE_BROKER)) {
            node_fill_disk(other->node, (size_t)room);
            other->disk_heals_at = heals_at;
        }
    }
    return true;
}

bool inflict_bit_flip(struct faults *faults, struct victim *victim)
{
    /* A waived topic may have no second replica to repair it from. */
    const struct ledger *ledger = NULL;
    LIST_EACH (topic, &faults->drill->topics, struct drill_topic, node) {
        if (!topic->is_doomed && !topic->ledger.is_waived &&
            (ledger == NULL || site_chance(faults->site, 50))) {
            ledger = &topic->ledger;
        }
    }
    if (ledger == NULL || victim->flip.path != NULL || !victim_has_calm_disk(victim) ||
        !faults_admit_loss(faults, victim)) {
        return false;
    }
    const struct bytes folder =
        arena_format(&faults->drill->arena, "%s-%d", ledger->name.data,
                     site_pick(faults->site, 0, ledger->partition_count - 1));
    victim->flip = drill_flip_old_bit(victim->node, (const char *)folder.data);
    if (victim->flip.path == NULL) {
        return false;
    }
    sim_note(faults->drill->sim, "flip a bit at byte %ld of %s on %s", victim->flip.position,
             victim->flip.path, victim_name(victim));
    faults->site->faulty_disks |= 1U << victim->node->id;
    return true;
}

bool inflict_lost_tails(struct faults *faults, struct victim *victim)
{
    /* A wrong epoch that keeps the order cannot be told from a right one without the checkpoint. */
    const bool would_hide_flip = victim->flip.path != NULL && victim->flip.is_in_epoch;
    if (victim->node->role != ROLE_BROKER || would_hide_flip ||
        !faults_admit_loss(faults, victim)) {
        return false;
    }
    drill_kill(victim->node);
    drill_lose_tails(victim->node);
    return true;
}
