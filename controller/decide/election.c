#include "controller/decide/election.h"

#include "controller/decide/recovery.h"

static bool is_live(const struct replica_facts *replica)
{
    return replica->standing == STANDING_LIVE;
}

static bool has_left(const struct replica_facts *replica)
{
    return replica->standing == STANDING_LEAVING || replica->standing == STANDING_GONE;
}

/* The live replicas that are in `among` and not in `except`, in order of preference. */
static struct int32_array live_replicas(const struct partition_facts *facts,
                                        struct int32_array among, struct int32_array except,
                                        struct arena *arena)
{
    struct int32_array live = {0};
    EACH (replica, facts->replicas) {
        if (is_live(replica) && brokers_contain(among, replica->broker_id) &&
            !brokers_contain(except, replica->broker_id)) {
            brokers_add(&live, replica->broker_id, arena);
        }
    }
    return live;
}

static struct int32_array live_among(const struct partition_facts *facts, struct int32_array among,
                                     struct arena *arena)
{
    return live_replicas(facts, among, (struct int32_array){0}, arena);
}

/* The ISR without those who are shutting down or dead. */
static struct int32_array remaining_members(const struct partition_facts *facts,
                                            struct arena *arena)
{
    struct int32_array members = {0};
    EACH (replica, facts->replicas) {
        if (!has_left(replica) && brokers_contain(facts->record->isr, replica->broker_id)) {
            brokers_add(&members, replica->broker_id, arena);
        }
    }
    return members;
}

/* Names the troubles of those that `to` deposes or unseats, and then `remark`, if any. */
static struct partition_change explained(const struct partition_facts *facts, struct transition to,
                                         const char *remark, struct arena *arena)
{
    const struct partition_record *record = facts->record;
    struct buffer text = {0};
    EACH (replica, facts->replicas) {
        const int32_t id = replica->broker_id;
        const bool is_deposed = id == record->leader && id != to.leader;
        const bool is_unseated = brokers_contain(record->isr, id) && !brokers_contain(to.isr, id);
        if (!is_live(replica) && (is_deposed || is_unseated)) {
            buffer_format(&text, "%sbroker %d %s", text.size > 0 ? ", " : "", id, replica->trouble);
        }
    }
    if (remark != NULL) {
        buffer_format(&text, "%sbroker %d %s", text.size > 0 ? "; " : "", to.leader, remark);
    }
    const struct bytes reason = arena_copy(arena, buffer_bytes(&text));
    buffer_deinit(&text);
    return partition_advance(facts, to, reason, arena);
}

bool preferred_leader_is_ready(const struct partition_facts *facts)
{
    const struct replica_facts *preferred = &facts->replicas.items[0];
    return preferred->broker_id != facts->record->leader && is_live(preferred) &&
           brokers_contain(facts->record->isr, preferred->broker_id);
}

/* Some member of the ISR is live, so one of those leads. */
static struct partition_change lead_from_isr(const struct partition_facts *facts,
                                             struct int32_array live, struct arena *arena)
{
    const struct partition_record *record = facts->record;

    /*
     * A silent follower may have lost only its link to us. Where dropping it would stop all writes,
     * the leader, who can tell, decides.
     */
    struct transition to = {
        .leader = brokers_contain(live, record->leader) ? record->leader : live.items[0],
        .isr = (int64_t)live.count >= record->min_isr ? live : remaining_members(facts, arena),
    };
    if (to.leader != record->leader || to.isr.count != record->isr.count) {
        return explained(facts, to, NULL, arena);
    }
    if (facts->has_waited && preferred_leader_is_ready(facts)) {
        to.leader = record->replicas.items[0];
        return explained(facts, to, "is the preferred leader", arena);
    }
    return (struct partition_change){0};
}

/*
 * Every member of the ISR is in trouble, and nobody can take over at once. A silent leader may
 * still be serving, so it stays unless asking the others could replace it. It also goes when a
 * member has left: keeping it would narrow the witnesses to brokers that may never return.
 */
static bool silent_leader_stays(const struct partition_facts *facts, struct arena *arena)
{
    const struct partition_record *record = facts->record;
    if (remaining_members(facts, arena).count < record->isr.count) {
        return false;
    }
    if (facts->unclean_election) {
        return live_among(facts, record->replicas, arena).count == 0;
    }
    return (int64_t)live_among(facts, record->witnesses, arena).count < record->min_isr;
}

static struct partition_change choose_leader(const struct partition_facts *facts,
                                             struct arena *arena)
{
    const struct partition_record *record = facts->record;
    const struct int32_array members = live_among(facts, record->isr, arena);
    if (members.count > 0) {
        return lead_from_isr(facts, members, arena);
    }

    struct int32_array fit = record->is_fresh
                                 ? live_among(facts, record->replicas, arena)
                                 : live_replicas(facts, record->witnesses, record->suspects, arena);
    if (fit.count > 0 && record->is_fresh) {
        const struct transition to = {.leader = fit.items[0], .isr = fit};
        return explained(facts, to, "can lead, since nothing is committed yet", arena);
    }
    if (fit.count > 0) {
        /* The other witnesses may hold uncommitted tails, so they rejoin by fetching. */
        fit.count = 1;
        const struct transition to = {.leader = fit.items[0], .isr = fit};
        return explained(facts, to, "has every committed record", arena);
    }

    if (record->leader == NO_LEADER) {
        return decide_recovery(facts, arena);
    }
    if (silent_leader_stays(facts, arena)) {
        return (struct partition_change){0};
    }
    return explained(facts, (struct transition){.leader = NO_LEADER}, NULL, arena);
}

static bool has_new_suspect(const struct partition_facts *facts)
{
    EACH (replica, facts->replicas) {
        if (replica->may_have_lost_data &&
            brokers_contain(facts->record->witnesses, replica->broker_id) &&
            !brokers_contain(facts->record->suspects, replica->broker_id)) {
            return true;
        }
    }
    return false;
}

struct partition_change decide_leadership(const struct partition_facts *facts, struct arena *arena)
{
    const struct partition_change change = choose_leader(facts, arena);
    if (!change.is_needed && has_new_suspect(facts)) {
        const struct transition same = {.leader = facts->record->leader, .isr = facts->record->isr};
        return partition_advance(facts, same, BYTES_NULL, arena);
    }
    return change;
}
