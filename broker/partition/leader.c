#include "broker/partition/leader.h"

#include "common/assert.h"

/* A follower that held the whole log this recently is let in, or waited for. */
enum {
    CLOSE_MS = 250
};

/* Each stall of a member holds up writes for the whole lag limit, so a relapse costs it time. */
enum {
    RELAPSE_MS = 60000,
    PROBATION_FIRST_MS = 1000,
    PROBATION_LAST_MS = 8000,
};

/* However short the lag limit, followers have this long to connect and cut their logs. */
enum {
    STRANDED_MIN_MS = 2000
};

static bool is_behind(const struct follower_progress *follower)
{
    return !follower->has_fetched || follower->durable_end < follower->target ||
           follower->probe < follower->target_probe;
}

static int64_t lag_ms(const struct follower_progress *follower, struct instant now)
{
    return is_behind(follower) ? instant_ms_between(follower->target_set_at, now) : 0;
}

static void set_target(const struct leader *leader, struct follower_progress *follower,
                       struct instant now)
{
    follower->target = leader->end_offset;
    follower->target_probe = leader->probe;
    follower->target_set_at = now;
}

struct follower_progress leader_new_follower(const struct leader *leader, int32_t broker_id,
                                             struct instant now)
{
    struct follower_progress follower = {.broker_id = broker_id, .broker_epoch = -1};
    set_target(leader, &follower, now);
    return follower;
}

static void renew_targets(struct leader *leader, struct instant now)
{
    for (size_t i = 0; i < leader->follower_count; i++) {
        if (!is_behind(&leader->followers[i])) {
            set_target(leader, &leader->followers[i], now);
        }
    }
}

void leader_on_append(struct leader *leader, int64_t end_offset, struct instant now)
{
    leader->end_offset = end_offset;
    renew_targets(leader, now);
}

void leader_on_probe(struct leader *leader, int64_t probe, struct instant now)
{
    leader->probe = probe;
    renew_targets(leader, now);
}

/* A slow disk or link never gets it within CLOSE_MS. It is close once it has stopped gaining. */
static void reach_target(const struct leader *leader, struct follower_progress *follower,
                         struct instant now)
{
    const int64_t took_ms = instant_ms_between(follower->target_set_at, now);
    const bool has_levelled = follower->last_lag_ms > CLOSE_MS &&
                              (follower->is_close || took_ms >= follower->last_lag_ms) &&
                              took_ms <= leader->lag_max_ms / 2;
    const bool is_level = follower->durable_end == leader->end_offset;

    /*
     * While it halves its lag each time, a little patience spares the producers most of the wait.
     */
    const bool is_near =
        took_ms <= CLOSE_MS && (follower->is_close || 2 * took_ms >= follower->last_lag_ms);
    if (!follower->is_close) {
        follower->close_since = now;
    }
    follower->is_close = is_level || is_near || has_levelled;
    follower->last_lag_ms = is_level ? 0 : took_ms;
    set_target(leader, follower, now);
}

void leader_on_fetch(struct leader *leader, struct follower_progress *follower,
                     struct fetch_report report, struct instant now)
{
    /* What an earlier run or connection of that broker carried can be read late. */
    if (report.broker_epoch < follower->broker_epoch ||
        (report.broker_epoch == follower->broker_epoch &&
         report.sent_at_us < follower->sent_at_us)) {
        return;
    }
    follower->broker_epoch = report.broker_epoch;
    follower->sent_at_us = report.sent_at_us;
    if (report.is_withdrawn) {
        follower->has_fetched = follower->is_close = false;
        return;
    }
    ASSERT(report.durable_end <= leader->end_offset); /* The caller has refused diverged fetches. */
    if (follower->membership != ISR_IN &&
        (!follower->has_fetched || report.durable_end > follower->durable_end)) {
        leader->progress_at = now;
    }
    follower->has_fetched = true;
    follower->probe = report.probe;
    follower->start_offset = report.start_offset;
    follower->durable_end = report.durable_end;
    follower->deleted_end = report.deleted_end;
    leader->heard_deleted_end = MAX(leader->heard_deleted_end, report.deleted_end);
    if (!is_behind(follower)) {
        reach_target(leader, follower, now);
    }
}

void leader_forgive_lag(struct leader *leader, struct instant now)
{
    for (size_t i = 0; i < leader->follower_count; i++) {
        if (leader->followers[i].membership == ISR_IN) {
            leader->followers[i].target_set_at = now;
        }
    }
}

static bool is_committed_member(const struct follower_progress *follower)
{
    return follower->membership == ISR_IN || follower->membership == ISR_LEAVING;
}

bool leader_proposes(const struct follower_progress *follower)
{
    return follower->membership == ISR_IN || follower->membership == ISR_JOINING;
}

int32_t leader_committed_isr_size(const struct leader *leader)
{
    int32_t size = 1;
    for (size_t i = 0; i < leader->follower_count; i++) {
        size += is_committed_member(&leader->followers[i]);
    }
    return size;
}

static bool is_on_probation(const struct leader *leader, const struct follower_progress *follower,
                            struct instant now)
{
    return instant_ms_between(follower->close_since, now) < follower->probation_ms &&
           leader_committed_isr_size(leader) >= leader->min_isr;
}

static void propose_removal(struct follower_progress *follower, struct instant now)
{
    const bool is_relapse =
        follower->was_removed && instant_ms_between(follower->removed_at, now) < RELAPSE_MS;
    follower->probation_ms =
        is_relapse ? MIN(MAX(2 * follower->probation_ms, PROBATION_FIRST_MS), PROBATION_LAST_MS)
                   : 0;
    follower->was_removed = true;
    follower->removed_at = now;
    follower->membership = ISR_LEAVING;
    follower->is_close = false;
}

/*
 * Under steady writes, a follower outside the ISR could trail the high watermark by one round trip
 * for ever. Waiting for it lets it in; that ends as soon as it falls back or may not join.
 */
static void wait_for_close_followers(struct leader *leader, struct instant now)
{
    for (size_t i = 0; i < leader->follower_count; i++) {
        struct follower_progress *follower = &leader->followers[i];
        if (follower->membership == ISR_OUT || follower->membership == ISR_CLOSING) {
            const bool is_close = follower->has_fetched && follower->is_eligible &&
                                  follower->is_close && !is_on_probation(leader, follower, now) &&
                                  lag_ms(follower, now) <= follower->last_lag_ms + CLOSE_MS;
            follower->membership = is_close ? ISR_CLOSING : ISR_OUT;
        }
    }
}

static bool proposed_isr_has_synced(const struct leader *leader)
{
    for (size_t i = 0; i < leader->follower_count; i++) {
        const struct follower_progress *follower = &leader->followers[i];
        if (leader_proposes(follower) &&
            (!follower->has_fetched || follower->durable_end < leader->epoch_start)) {
            return false;
        }
    }
    return leader->durable_end >= leader->epoch_start;
}

static bool propose(struct leader *leader, struct instant now)
{
    bool changes = false;
    bool all_have_logs = leader->is_established;
    int32_t size = 1;
    for (size_t i = 0; i < leader->follower_count; i++) {
        struct follower_progress *follower = &leader->followers[i];
        if (follower->membership == ISR_CLOSING && follower->deleted_end >= leader->deleted_end &&
            follower->durable_end >= MAX(leader->high_watermark, leader->epoch_start)) {
            follower->membership = ISR_JOINING;
            follower->joining_broker_epoch = follower->broker_epoch;
            changes = true;
        } else if (follower->membership == ISR_IN && lag_ms(follower, now) > leader->lag_max_ms) {
            propose_removal(follower, now);
            changes = true;
        }
        /* A follower fetches only once its log is on disk. */
        all_have_logs = all_have_logs && (follower->has_fetched || !leader_proposes(follower));
        size += leader_proposes(follower);
    }
    /* While nothing can commit, any replica can take over, and staying fresh keeps it so. */
    leader->proposal_ends_fresh = leader->is_fresh && all_have_logs && size >= leader->min_isr;
    /* A short ISR leaves witnesses outside it, which may not have synced. */
    leader->proposal_ends_syncing =
        leader->is_syncing && size >= leader->min_isr && proposed_isr_has_synced(leader);
    leader->is_proposing = changes || leader->proposal_ends_fresh || leader->proposal_ends_syncing;
    return leader->is_proposing;
}

/* Otherwise a replica outside the ISR could take over. */
static bool may_commit(const struct leader *leader)
{
    return !leader->is_fresh && leader_committed_isr_size(leader) >= leader->min_isr;
}

static bool advance_watermark(struct leader *leader)
{
    if (!may_commit(leader)) {
        return false;
    }
    int64_t lowest = leader->durable_end;
    for (size_t i = 0; i < leader->follower_count; i++) {
        const struct follower_progress *follower = &leader->followers[i];
        if (follower->membership != ISR_OUT) {
            lowest = MIN(lowest, follower->has_fetched ? follower->durable_end : 0);
        }
    }
    if (lowest <= leader->high_watermark) {
        return false;
    }
    leader->high_watermark = lowest;
    return true;
}

struct leader_effects leader_decide(struct leader *leader, struct instant now)
{
    struct leader_effects effects = {0};
    wait_for_close_followers(leader, now);
    if (!leader->is_proposing && !leader->is_backing_off) {
        effects.propose_isr = propose(leader, now);
    }
    effects.watermark_moved = advance_watermark(leader);
    return effects;
}

int64_t leader_agreed_deleted_end(const struct leader *leader)
{
    /* A short ISR leaves witnesses outside it. */
    int64_t lowest = leader_committed_isr_size(leader) < leader->min_isr ? -1 : leader->deleted_end;
    for (size_t i = 0; i < leader->follower_count; i++) {
        if (leader->followers[i].membership != ISR_OUT) {
            lowest = MIN(lowest, leader->followers[i].deleted_end);
        }
    }
    return lowest;
}

int64_t leader_confirmed_probe(const struct leader *leader)
{
    int64_t lowest = may_commit(leader) ? leader->probe : 0;
    for (size_t i = 0; i < leader->follower_count; i++) {
        if (leader->followers[i].membership != ISR_OUT) {
            lowest = MIN(lowest, leader->followers[i].probe);
        }
    }
    return lowest;
}

bool leader_is_stranded(const struct leader *leader, struct instant now)
{
    return leader_committed_isr_size(leader) < leader->min_isr && !leader->is_proposing &&
           instant_ms_between(leader->progress_at, now) > MAX(leader->lag_max_ms, STRANDED_MIN_MS);
}

bool leader_needs_tick(const struct leader *leader)
{
    for (size_t i = 0; i < leader->follower_count; i++) {
        const struct follower_progress *follower = &leader->followers[i];
        const bool may_end_probation = follower->probation_ms > 0 && follower->is_close &&
                                       follower->is_eligible && !is_behind(follower);
        if (follower->membership == ISR_OUT ? may_end_probation : is_behind(follower)) {
            return true;
        }
    }
    return leader->is_backing_off;
}
