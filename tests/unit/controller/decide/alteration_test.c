#include "controller/decide/alteration.h"
#include "tests/unit/controller/decide/scene.h"

static struct partition_change alter(struct scene scene, int32_t min_isr,
                                     enum durability durability)
{
    const struct partition_facts facts = scene_facts(scene);
    const struct topic_record topic = {.min_isr = min_isr, .durability = (int8_t)durability};
    return alter_partition(&facts, &topic, scene_arena());
}

START_TEST(an_isr_that_may_commit_again_becomes_the_only_witnesses)
{
    const struct scene scene = {.leader = 1, .isr = "1", .witnesses = "12", .suspects = "2"};
    ck_assert_str_eq(scene_outcome(alter(scene, -1, DURABILITY_SYNC)), "no change");
    ck_assert_str_eq(scene_outcome(alter(scene, 1, DURABILITY_SYNC)),
                     "leader 1, isr [1], witnesses [1], suspects []");
    ck_assert_str_eq(scene_outcome(alter(scene, 3, DURABILITY_SYNC)),
                     "leader 1, isr [1], witnesses [1,2], suspects [2]");
}
END_TEST

START_TEST(only_a_switch_to_sync_takes_a_new_leader_epoch)
{
    struct scene scene = {.leader = 1, .isr = "123"};
    const struct partition_record relaxed = alter(scene, 3, DURABILITY_RELAXED).next;
    ck_assert(relaxed.leader_epoch == SCENE_LEADER_EPOCH && !relaxed.is_syncing);

    scene.is_relaxed = true;
    const struct partition_record syncing = alter(scene, 2, DURABILITY_SYNC).next;
    ck_assert(syncing.leader_epoch == SCENE_LEADER_EPOCH + 1 && syncing.is_syncing);

    scene.is_fresh = true;
    const struct partition_record fresh = alter(scene, 2, DURABILITY_SYNC).next;
    ck_assert(fresh.leader_epoch == SCENE_LEADER_EPOCH + 1 && !fresh.is_syncing);
}
END_TEST

SUITE(alteration, an_isr_that_may_commit_again_becomes_the_only_witnesses,
      only_a_switch_to_sync_takes_a_new_leader_epoch)
