#include "controller/decide/new_topic.h"
#include "controller/decide/orders.h"
#include "tests/unit/controller/decide/scene.h"

static struct order_ruling order(struct order_ruling (*decide)(const struct partition_facts *,
                                                               struct arena *),
                                 struct scene scene)
{
    const struct partition_facts facts = scene_facts(scene);
    return decide(&facts, scene_arena());
}

START_TEST(moves_count_towards_the_limit_of_the_cluster)
{
    struct site all[] = {{.broker_id = 1, .replica_count = CLUSTER_MAX_REPLICAS - 1},
                         {.broker_id = 4}};
    const struct sites sites = {all, COUNT_OF(all)};
    const struct partition_record *record =
        scene_facts((struct scene){.leader = 1, .isr = "1"}).record;
    ck_assert_int_eq(decide_move(record, scene_brokers("14"), true, sites, scene_arena()).error,
                     KAFKA_NONE);
    ck_assert_int_eq(decide_move(record, scene_brokers("14"), true, sites, scene_arena()).error,
                     KAFKA_POLICY_VIOLATION);
    ck_assert_int_eq(decide_move(record, scene_brokers("1"), true, sites, scene_arena()).error,
                     KAFKA_NONE);
}
END_TEST

START_TEST(growth_takes_live_brokers_in_new_racks_first)
{
    struct site all[] = {
        {.broker_id = 1, .rack = BYTES("a"), .is_live = true},
        {.broker_id = 2, .rack = BYTES("a"), .is_live = true},
        {.broker_id = 3, .rack = BYTES("b"), .is_live = true, .replica_count = 50},
        {.broker_id = 4, .rack = BYTES("c")},
    };
    const struct sites sites = {all, COUNT_OF(all)};
    ck_assert(int32_arrays_equal(decide_growth(sites, scene_brokers("1"), 2, scene_arena()),
                                 scene_brokers("13")));
    ck_assert(int32_arrays_equal(decide_growth(sites, scene_brokers("1"), 4, scene_arena()),
                                 scene_brokers("132")));
}
END_TEST

START_TEST(the_preferred_leader_is_elected_only_from_the_isr)
{
    ck_assert_str_eq(
        scene_outcome(
            order(decide_preferred_election, (struct scene){.leader = 2, .isr = "12"}).change),
        "leader 1, isr [1,2], witnesses [1,2], suspects []");
    ck_assert_int_eq(
        order(decide_preferred_election, (struct scene){.leader = 1, .isr = "12"}).error,
        KAFKA_ELECTION_NOT_NEEDED);
    ck_assert_int_eq(
        order(decide_preferred_election, (struct scene){.leader = 2, .isr = "2", .witnesses = "12"})
            .error,
        KAFKA_PREFERRED_LEADER_NOT_AVAILABLE);
}
END_TEST

START_TEST(an_unclean_election_freezes_then_asks_then_takes_the_best_log)
{
    struct scene scene = {.leader = 1, .isr = "1", .min_isr = 1};
    ck_assert_int_eq(order(decide_unclean_election, scene).error, KAFKA_ELECTION_NOT_NEEDED);

    scene.silent = "1";
    struct order_ruling ruling = order(decide_unclean_election, scene);
    ck_assert_int_eq(ruling.error, KAFKA_LEADER_NOT_AVAILABLE);
    ck_assert_str_eq(scene_outcome(ruling.change), "leader -1, isr [], witnesses [1], suspects []");

    scene = (struct scene){.witnesses = "1", .min_isr = 1, .silent = "1"};
    scene.reports[2] = REPORT(.end_offset = 5);
    ruling = order(decide_unclean_election, scene);
    ck_assert(ruling.error == KAFKA_LEADER_NOT_AVAILABLE && !ruling.change.is_needed);

    scene.reports[3] = REPORT(.end_offset = 7);
    scene.has_waited = true;
    ruling = order(decide_unclean_election, scene);
    ck_assert_int_eq(ruling.error, KAFKA_NONE);
    ck_assert_str_eq(scene_outcome(ruling.change),
                     "leader 3, isr [3], witnesses [3], suspects [], lossy");

    scene.silent = "123";
    ck_assert_int_eq(order(decide_unclean_election, scene).error,
                     KAFKA_ELIGIBLE_LEADERS_NOT_AVAILABLE);
}
END_TEST

SUITE(orders, moves_count_towards_the_limit_of_the_cluster,
      growth_takes_live_brokers_in_new_racks_first,
      the_preferred_leader_is_elected_only_from_the_isr,
      an_unclean_election_freezes_then_asks_then_takes_the_best_log)
