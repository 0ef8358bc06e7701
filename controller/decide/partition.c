#include "controller/decide/partition.h"

struct int32_array brokers_except(struct int32_array brokers, struct int32_array others,
                                  struct arena *arena)
{
    struct int32_array rest = {0};
    EACH (id, brokers) {
        if (!brokers_contain(others, *id)) {
            brokers_add(&rest, *id, arena);
        }
    }
    return rest;
}

struct int32_array brokers_among(struct int32_array brokers, struct int32_array others,
                                 struct arena *arena)
{
    return brokers_except(brokers, brokers_except(brokers, others, arena), arena);
}

struct int32_array partition_live_among(const struct partition_facts *facts,
                                        struct int32_array among, struct arena *arena)
{
    struct int32_array live = {0};
    EACH (replica, facts->replicas) {
        if (replica->standing == STANDING_LIVE && brokers_contain(among, replica->broker_id)) {
            brokers_add(&live, replica->broker_id, arena);
        }
    }
    return live;
}

const struct replica_facts *partition_replica(const struct partition_facts *facts,
                                              int32_t broker_id)
{
    EACH (replica, facts->replicas) {
        if (replica->broker_id == broker_id) {
            return replica;
        }
    }
    return NULL;
}

/* They hold most of what a sole witness has, so their logs can show that it has lost some. */
static struct int32_array last_followers(const struct partition_record *old,
                                         const struct partition_record *next, enum loss loss,
                                         struct arena *arena)
{
    if (next->witnesses.count != 1 || old->is_fresh || loss == LOSS_ACCEPTED) {
        return (struct int32_array){0};
    }
    const struct int32_array leavers = brokers_except(old->witnesses, next->witnesses, arena);
    return leavers.count > 0 ? leavers : old->last_followers;
}

struct partition_change partition_advance(const struct partition_facts *facts,
                                          struct transition transition, struct bytes reason,
                                          struct arena *arena)
{
    const struct partition_record *old = facts->record;
    struct partition_record next = *old;
    next.partition_epoch++;
    next.leader = transition.leader;
    next.leader_epoch += next.leader != old->leader;
    next.isr = transition.isr;
    next.is_fresh = old->is_fresh && !transition.ends_fresh;
    next.is_syncing = old->is_syncing && !transition.ends_syncing;
    if (transition.loss != LOSS_NONE) {
        next.lossy_epoch = next.leader_epoch;
    }

    /* Nothing commits while the ISR is short, so those who left it still have everything. */
    const bool keeps_witnesses =
        partition_is_below_min_isr(&next) && !old->is_fresh && transition.loss != LOSS_ACCEPTED;
    next.witnesses = next.suspects = (struct int32_array){0};
    EACH (replica, facts->replicas) {
        const int32_t id = replica->broker_id;
        if (brokers_contain(next.isr, id)) {
            brokers_add(&next.witnesses, id, arena);
        } else if (keeps_witnesses && brokers_contain(old->witnesses, id)) {
            brokers_add(&next.witnesses, id, arena);
            if (replica->may_have_lost_data || brokers_contain(old->suspects, id)) {
                brokers_add(&next.suspects, id, arena);
            }
        }
    }
    next.last_followers = last_followers(old, &next, transition.loss, arena);
    return (struct partition_change){.is_needed = true, .next = next, .reason = reason};
}

static void put_leader(struct buffer *line, int32_t leader)
{
    if (leader == NO_LEADER) {
        buffer_put(line, BYTES("none"));
    } else {
        buffer_format(line, "%d", leader);
    }
}

struct bytes partition_describe_change(struct bytes topic_name, const struct partition_record *old,
                                       const struct partition_change *change, struct arena *arena)
{
    const struct partition_record *next = &change->next;
    const bool isr_changes = !int32_arrays_equal(old->isr, next->isr);
    const bool assignment_changes = !int32_arrays_equal(old->replicas, next->replicas) ||
                                    !int32_arrays_equal(old->adding, next->adding) ||
                                    !int32_arrays_equal(old->removing, next->removing);
    if (next->leader_epoch == old->leader_epoch && !isr_changes && !assignment_changes) {
        return BYTES_NULL;
    }

    struct buffer line = {0};
    buffer_format(&line, "%.*s-%d: leader ", BYTES_ARG(topic_name), next->index);
    if (next->leader != old->leader) {
        put_leader(&line, old->leader);
        buffer_put(&line, BYTES(" -> "));
    }
    put_leader(&line, next->leader);
    buffer_format(&line, ", leader epoch %d, ISR ", next->leader_epoch);
    if (isr_changes) {
        buffer_put(&line, brokers_format(old->isr, arena));
        buffer_put(&line, BYTES(" -> "));
    }
    buffer_put(&line, brokers_format(next->isr, arena));
    buffer_format(&line, ", partition epoch %d: %.*s", next->partition_epoch,
                  BYTES_ARG(change->reason));
    if (next->leader != NO_LEADER && partition_is_below_min_isr(next)) {
        buffer_format(&line, "; below min.insync.replicas=%d", next->min_isr);
    }

    const struct bytes text = arena_copy(arena, buffer_bytes(&line));
    buffer_deinit(&line);
    return text;
}
