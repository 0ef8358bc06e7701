#include "controller/decide/move.h"

static struct int32_array origin_of(const struct partition_record *record)
{
    return partition_is_moving(record) ? record->former_order : record->replicas;
}

/* `replicas` begins with `target`, and holds all of `origin`. */
static void assign(struct partition_record *record, struct int32_array replicas,
                   struct int32_array origin, struct int32_array target, struct arena *arena)
{
    record->replicas = replicas;
    record->adding = brokers_except(replicas, origin, arena);
    record->removing = brokers_except(replicas, target, arena);
    record->former_order = partition_is_moving(record) ? origin : (struct int32_array){0};
}

static struct bytes explain(const char *words, struct int32_array brokers, struct arena *arena)
{
    const struct bytes list = brokers_format(brokers, arena);
    return arena_format(arena, "%s %.*s", words, BYTES_ARG(list));
}

struct partition_change move_aim(const struct partition_record *record, struct int32_array target,
                                 struct arena *arena)
{
    if (int32_arrays_equal(target, partition_target(record))) {
        return (struct partition_change){0};
    }
    struct int32_array replicas = brokers_except(target, (struct int32_array){0}, arena);
    EACH (id, record->replicas) {
        if (!brokers_contain(target, *id)) {
            brokers_add(&replicas, *id, arena);
        }
    }
    const struct int32_array origin = origin_of(record);
    struct partition_change change = {
        .is_needed = true,
        .next = *record,
        .reason = explain(int32_arrays_equal(target, origin) ? "moving back to" : "moving to",
                          target, arena),
    };
    change.next.partition_epoch++;
    assign(&change.next, replicas, origin, target, arena);
    return change;
}

/* `shrunk` is the record with fewer replicas, of which one can lead if the leader is not there. */
static struct partition_change shrink(const struct partition_facts *facts,
                                      const struct partition_record *shrunk, struct bytes reason,
                                      struct arena *arena)
{
    const struct partition_record *old = facts->record;
    struct partition_facts rest = {
        .record = shrunk,
        .replicas.items = arena_alloc(arena, shrunk->replicas.count, sizeof(struct replica_facts)),
    };
    EACH (id, shrunk->replicas) {
        rest.replicas.items[rest.replicas.count++] = *partition_replica(facts, *id);
    }
    struct transition to = {.leader = old->leader,
                            .isr = brokers_among(shrunk->replicas, old->isr, arena)};
    if (to.leader != NO_LEADER && !brokers_contain(to.isr, to.leader)) {
        to.leader = partition_live_among(&rest, to.isr, arena).items[0];
    }
    struct partition_change change = partition_advance(&rest, to, reason, arena);

    /*
     * A dropped replica loses its log, and can be added back before the leader has heard of either
     * change. A new epoch makes the leader forget how far that follower had come.
     */
    if (shrunk->replicas.count < old->replicas.count) {
        change.next.leader_epoch = old->leader_epoch + 1;
    }
    return change;
}

/*
 * Those that an earlier aim added and the present one does not want. One that is a witness may hold
 * records that no other live replica has, or be needed for writes, until the rest can do without.
 * While no member of the ISR is live, any of them may turn out to have the best log that is left.
 */
static struct int32_array spare_replicas(const struct partition_facts *facts,
                                         struct int32_array live_members, struct arena *arena)
{
    const struct partition_record *record = facts->record;
    if (live_members.count == 0 && !record->is_fresh) {
        return (struct int32_array){0};
    }
    const struct int32_array unwanted = brokers_among(record->adding, record->removing, arena);
    const bool can_do_without =
        (int64_t)brokers_except(live_members, unwanted, arena).count >= record->min_isr;
    return can_do_without ? unwanted : brokers_except(unwanted, record->witnesses, arena);
}

struct partition_change move_advance(const struct partition_facts *facts, struct arena *arena)
{
    const struct partition_record *record = facts->record;
    if (!partition_is_moving(record)) {
        return (struct partition_change){0};
    }
    const struct int32_array target = partition_target(record);
    const struct int32_array live_members = partition_live_among(facts, record->isr, arena);
    struct partition_record shrunk = *record;
    if (brokers_except(target, live_members, arena).count == 0) {
        assign(&shrunk, target, target, target, arena);
        shrunk.min_isr = topic_min_isr(facts->topic_min_isr, partition_factor(&shrunk));
        return shrink(facts, &shrunk, explain("moved to", target, arena), arena);
    }

    const struct int32_array spare = spare_replicas(facts, live_members, arena);
    if (spare.count == 0) {
        return (struct partition_change){0};
    }
    assign(&shrunk, brokers_except(record->replicas, spare, arena), record->former_order, target,
           arena);
    return shrink(facts, &shrunk, explain("the move no longer needs", spare, arena), arena);
}
