#include "broker/replication/throttle.h"

#define MS_PER_SECOND 1000
#define BURST_MS (2 * THROTTLE_TICK_MS)

/* Beyond any network and any pause that matters, and small enough to multiply. */
#define RATE_MAX ((int64_t)1 << 40)
#define ACCRUAL_MAX_MS ((int64_t)1 << 20)

static size_t allowance_left(struct allowance *allowance, int64_t rate, struct instant now)
{
    rate = MAX(MIN(rate, RATE_MAX), 0);
    if (!allowance->is_in_use) {
        *allowance = (struct allowance){rate * BURST_MS, now, true};
    }
    const int64_t span_ms = instant_ms_between(allowance->accrued_at, now);
    allowance->accrued_at = instant_after(allowance->accrued_at, span_ms);
    allowance->millibytes =
        MIN(allowance->millibytes + rate * MIN(span_ms, ACCRUAL_MAX_MS), rate * BURST_MS);
    return (size_t)howmany(MAX(allowance->millibytes, 0), MS_PER_SECOND);
}

struct bonds {
    bool by_leader;
    bool by_follower;
};

static struct bonds bonds_of(const struct throttle *throttle, const struct partition *partition)
{
    const struct cluster_view *view = throttle->view;
    const struct log_id id = partition_id(partition);
    if (partition_waits_for(partition, throttle->follower_id)) {
        return (struct bonds){0};
    }
    const struct image_topic *topic = image_topic_by_id(&view->image, id.topic_id);
    return (struct bonds){
        .by_leader = topic != NULL && view->settings.leader_throttle_rate != NO_THROTTLE &&
                     replica_set_contains(&topic->throttled_leaders, id.index, view->broker_id),
        .by_follower =
            topic != NULL && throttle->follower_rate != NO_THROTTLE &&
            replica_set_contains(&topic->throttled_followers, id.index, throttle->follower_id),
    };
}

size_t throttle_allow(struct throttle *throttle, const struct partition *partition, size_t wanted,
                      struct instant now)
{
    const struct bonds bonds = bonds_of(throttle, partition);
    if (bonds.by_leader) {
        const size_t left =
            allowance_left(throttle->of_leader, throttle->view->settings.leader_throttle_rate, now);
        wanted = MIN(wanted, left);
    }
    if (bonds.by_follower) {
        const size_t left = allowance_left(&throttle->of_follower, throttle->follower_rate, now);
        wanted = MIN(wanted, left);
    }
    return wanted;
}

void throttle_charge(struct throttle *throttle, const struct partition *partition, size_t size)
{
    const struct bonds bonds = bonds_of(throttle, partition);
    if (bonds.by_leader) {
        throttle->of_leader->millibytes -= (int64_t)size * MS_PER_SECOND;
    }
    if (bonds.by_follower) {
        throttle->of_follower.millibytes -= (int64_t)size * MS_PER_SECOND;
    }
}

bool throttle_uses_share(const struct throttle *throttle, struct instant now)
{
    return throttle->of_follower.is_in_use &&
           instant_ms_between(throttle->of_follower.accrued_at, now) <= BURST_MS;
}
