#include "tests/unit/controller/decide/scene.h"

struct arena *scene_arena(void)
{
    static struct arena arena;
    return &arena;
}

struct int32_array scene_brokers(const char *digits)
{
    struct int32_array brokers = {0};
    for (const char *digit = digits; digit != NULL && *digit != '\0'; digit++) {
        brokers_add(&brokers, *digit - '0', scene_arena());
    }
    return brokers;
}

static bool names(const char *digits, int32_t broker_id)
{
    return digits != NULL && strchr(digits, '0' + broker_id) != NULL;
}

static enum standing standing_in(const struct scene *scene, int32_t id)
{
    if (names(scene->gone, id) || names(scene->crashed, id)) {
        return STANDING_GONE;
    }
    if (names(scene->leaving, id)) {
        return STANDING_LEAVING;
    }
    return names(scene->silent, id) ? STANDING_SILENT : STANDING_LIVE;
}

struct partition_facts scene_facts_at(struct scene scene, struct partition_record record)
{
    struct partition_record *kept = ARENA_NEW(scene_arena(), struct partition_record);
    *kept = record;
    struct partition_facts facts = {
        .record = kept,
        .replicas.items =
            arena_alloc(scene_arena(), record.replicas.count, sizeof(struct replica_facts)),
        .unclean_election = scene.unclean_election,
        .topic_min_isr = scene.min_isr != 0 ? scene.min_isr : -1,
        .has_waited = scene.has_waited,
    };
    EACH (id, record.replicas) {
        facts.replicas.items[facts.replicas.count++] =
            (struct replica_facts){.broker_id = *id,
                                   .broker_epoch = 100 + *id,
                                   .standing = standing_in(&scene, *id),
                                   .trouble = "failed",
                                   .may_have_lost_data = names(scene.crashed, *id),
                                   .report = *id <= SCENE_BROKERS ? scene.reports[*id] : NULL};
    }
    return facts;
}

struct partition_facts scene_facts(struct scene scene)
{
    const struct partition_record record = {
        .partition_epoch = SCENE_PARTITION_EPOCH,
        .leader = scene.leader != 0 ? scene.leader : NO_LEADER,
        .leader_epoch = SCENE_LEADER_EPOCH,
        .replicas = scene_brokers("123"),
        .isr = scene_brokers(scene.isr),
        .witnesses = scene_brokers(scene.witnesses != NULL ? scene.witnesses : scene.isr),
        .suspects = scene_brokers(scene.suspects),
        .last_followers = scene_brokers(scene.last_followers),
        .min_isr = scene.min_isr != 0 ? scene.min_isr : 2,
        .durability = (int8_t)(scene.is_relaxed ? DURABILITY_RELAXED : DURABILITY_SYNC),
        .is_fresh = scene.is_fresh,
        .lossy_epoch = -1,
    };
    return scene_facts_at(scene, record);
}

const char *scene_outcome(struct partition_change change)
{
    if (!change.is_needed) {
        return "no change";
    }
    struct arena *arena = scene_arena();
    const struct partition_record *next = &change.next;
    const struct bytes isr = brokers_format(next->isr, arena);
    const struct bytes witnesses = brokers_format(next->witnesses, arena);
    const struct bytes suspects = brokers_format(next->suspects, arena);
    return (const char *)arena_format(arena, "leader %d, isr %.*s, witnesses %.*s, suspects %.*s%s",
                                      next->leader, BYTES_ARG(isr), BYTES_ARG(witnesses),
                                      BYTES_ARG(suspects),
                                      next->lossy_epoch == next->leader_epoch ? ", lossy" : "")
        .data;
}
