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

/* The live replicas that may lead without a look at their logs. */
static struct int32_array fit_to_lead(const struct partition_facts *facts, struct arena *arena)
{
    const struct partition_record *record = facts->record;
    const struct int32_array trusted = brokers_except(record->witnesses, record->suspects, arena);
    return partition_live_among(facts, record->is_fresh ? record->replicas : trusted, arena);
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
        return partition_live_among(facts, record->replicas, arena).count == 0;
    }
    return (int64_t)partition_live_among(facts, record->witnesses, arena).count < record->min_isr;
}

static struct partition_change choose_leader(const struct partition_facts *facts,
                                             struct arena *arena)
{
    const struct partition_record *record = facts->record;
    const struct int32_array members = partition_live_among(facts, record->isr, arena);
    if (members.count > 0) {
        return lead_from_isr(facts, members, arena);
    }

    struct int32_array fit = fit_to_lead(facts, arena);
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
        if (replica->may_have_lost_data && partition_trusts(facts->record, replica->broker_id)) {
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

void leadership_discredit(struct partition_facts *facts, int32_t broker_id)
{
    EACH (replica, facts->replicas) {
        if (replica->broker_id == broker_id && partition_trusts(facts->record, broker_id)) {
            replica->standing = STANDING_GONE;
            replica->may_have_lost_data = true;
            replica->trouble = "has a damaged log";
        }
    }
}

/* Each takes its turn, so that two brokers that are both cut off cannot keep it between them. */
static int32_t next_in_turn(const struct partition_record *record, struct int32_array candidates)
{
    bool is_past_leader = false;
    EACH (id, record->replicas) {
        if (is_past_leader && brokers_contain(candidates, *id)) {
            return *id;
        }
        is_past_leader |= *id == record->leader;
    }
    return candidates.items[0];
}

struct partition_change decide_handover(const struct partition_facts *facts, struct arena *arena)
{
    const struct partition_record *record = facts->record;
    int32_t leader = record->leader;
    const struct int32_array present = {.items = &leader, .count = 1};
    const struct int32_array others =
        brokers_except(partition_live_among(facts, record->replicas, arena), present, arena);
    const struct int32_array fit = brokers_except(fit_to_lead(facts, arena), present, arena);
    if (!partition_is_below_min_isr(record) || (int64_t)others.count < record->min_isr ||
        fit.count == 0) {
        return (struct partition_change){0};
    }
    struct transition to = {.leader = next_in_turn(record, fit)};
    brokers_add(&to.isr, to.leader, arena);
    return partition_advance(
        facts, to, arena_format(arena, "no follower is catching up with broker %d", leader), arena);
}
