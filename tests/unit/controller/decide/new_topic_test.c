#include "controller/decide/new_topic.h"
#include "tests/unit/controller/decide/scene.h"

/* One broker for each letter, which is its rack; in capitals if the broker is down. */
static struct sites sites_in(const char *racks)
{
    struct sites sites = {arena_alloc(scene_arena(), strlen(racks), sizeof(struct site)),
                          strlen(racks)};
    for (size_t i = 0; i < sites.count; i++) {
        sites.items[i] = (struct site){.broker_id = (int32_t)i + 1,
                                       .rack = arena_format(scene_arena(), "%c", racks[i] | 0x20),
                                       .is_live = racks[i] >= 'a'};
    }
    return sites;
}

static struct forward_create_topics_request_topic wish_for(int32_t partition_count, int32_t factor)
{
    return (struct forward_create_topics_request_topic){.name = BYTES("t"),
                                                        .partition_count = partition_count,
                                                        .replication_factor = factor,
                                                        .min_isr = -1};
}

static struct forward_create_topics_request_topic wish_on(const char *first, const char *second)
{
    struct forward_create_topics_request_topic wish = wish_for(-1, -1);
    assignment_array_alloc(&wish.assignments, scene_arena(), 2);
    wish.assignments.items[0].replicas = scene_brokers(first);
    wish.assignments.items[1].replicas = scene_brokers(second);
    return wish;
}

static enum kafka_error judge(struct forward_create_topics_request_topic wish, struct sites sites)
{
    struct topic_shape shape;
    struct error err;
    return decide_topic_shape(&wish, sites, 3, &shape, &err);
}

static const struct partition_record *make(struct forward_create_topics_request_topic wish,
                                           struct sites sites)
{
    struct topic_shape shape;
    struct error err;
    ck_assert_int_eq(decide_topic_shape(&wish, sites, 3, &shape, &err), KAFKA_NONE);
    return decide_new_topic(&wish, shape, sites, scene_arena()).partitions;
}

START_TEST(a_partition_spans_as_many_racks_as_there_are)
{
    const struct sites sites = sites_in("aaaabbc");
    const struct partition_record *partitions = make(wish_for(21, 3), sites);
    for (size_t index = 0; index < 21; index++) {
        unsigned racks = 0;
        EACH (id, partitions[index].replicas) {
            racks |= 1U << (sites.items[*id - 1].rack.data[0] - 'a');
        }
        ck_assert_uint_eq(racks, 7);
    }
}
END_TEST

START_TEST(leaders_and_replicas_are_spread_evenly)
{
    const struct sites sites = sites_in("aabbcc");
    make(wish_for(48, 3), sites);
    EACH (site, sites) {
        ck_assert_uint_eq(site->preferred_count, 8);
        ck_assert_uint_eq(site->replica_count, 24);
    }
}
END_TEST

START_TEST(many_small_topics_are_spread_evenly_too)
{
    const struct sites sites = sites_in("aaaaa");
    for (int i = 0; i < 50; i++) {
        make(wish_for(1, 2), sites);
    }
    EACH (site, sites) {
        ck_assert_uint_eq(site->preferred_count, 10);
        ck_assert(site->replica_count >= 19 && site->replica_count <= 21);
    }
}
END_TEST

START_TEST(the_partitions_of_one_leader_fail_over_to_different_brokers)
{
    const struct partition_record *partitions = make(wish_for(12, 3), sites_in("aaa"));
    int successions[4] = {0};
    for (size_t index = 0; index < 12; index++) {
        successions[partitions[index].replicas.items[1]] += partitions[index].leader == 1;
    }
    ck_assert_int_eq(successions[2], 2);
    ck_assert_int_eq(successions[3], 2);
}
END_TEST

START_TEST(a_broker_that_is_down_gets_a_replica_if_it_must_but_no_seat)
{
    ck_assert(!brokers_contain(make(wish_for(1, 2), sites_in("Aaa"))->replicas, 1));

    const struct partition_record *partition = make(wish_for(1, -1), sites_in("Aaa"));
    ck_assert(brokers_contain(partition->replicas, 1));
    ck_assert(int32_arrays_equal(partition->isr, scene_brokers("23")));
    ck_assert(int32_arrays_equal(partition->witnesses, partition->isr));
    ck_assert(partition->is_fresh);
    ck_assert_int_eq(partition->min_isr, 2);
}
END_TEST

START_TEST(each_limit_is_kept_and_one_past_it_is_refused)
{
    const struct sites sites = sites_in("aaaa");
    ck_assert_int_eq(judge(wish_for(TOPIC_MAX_PARTITIONS, 3), sites), KAFKA_NONE);
    ck_assert_int_eq(judge(wish_for(TOPIC_MAX_PARTITIONS + 1, 1), sites), KAFKA_POLICY_VIOLATION);
    ck_assert_int_eq(judge(wish_for(0, 1), sites), KAFKA_INVALID_PARTITIONS);
    ck_assert_int_eq(judge(wish_for(TOPIC_MAX_REPLICAS / 4, 4), sites), KAFKA_NONE);
    ck_assert_int_eq(judge(wish_for(TOPIC_MAX_REPLICAS / 4 + 1, 4), sites), KAFKA_POLICY_VIOLATION);
    ck_assert_int_eq(judge(wish_for(1, 5), sites), KAFKA_INVALID_REPLICATION_FACTOR);
    ck_assert_int_eq(judge(wish_for(1, 0), sites), KAFKA_INVALID_REPLICATION_FACTOR);
}
END_TEST

START_TEST(a_full_cluster_takes_no_more_replicas)
{
    const struct sites sites = sites_in("aa");
    sites.items[0].replica_count = sites.items[1].replica_count = CLUSTER_MAX_REPLICAS / 2 - 3;
    ck_assert_int_eq(judge(wish_for(3, 2), sites), KAFKA_NONE);
    ck_assert_int_eq(judge(wish_for(7, 1), sites), KAFKA_POLICY_VIOLATION);
}
END_TEST

START_TEST(the_default_factor_never_shrinks_to_the_brokers_at_hand)
{
    ck_assert_int_eq(judge(wish_for(1, -1), sites_in("a")), KAFKA_INVALID_REPLICATION_FACTOR);
}
END_TEST

START_TEST(an_assignment_is_followed_if_it_can_be)
{
    const struct sites sites = sites_in("aaAA");
    const struct partition_record *second = &make(wish_on("12", "32"), sites)[1];
    ck_assert(int32_arrays_equal(second->replicas, scene_brokers("32")));
    ck_assert_int_eq(second->leader, 2);

    const char *const impossible[] = {"", "1", "11", "19", "34"};
    for (size_t i = 0; i < COUNT_OF(impossible); i++) {
        ck_assert_int_eq(judge(wish_on("12", impossible[i]), sites),
                         KAFKA_INVALID_REPLICA_ASSIGNMENT);
    }
}
END_TEST

SUITE(new_topic, a_partition_spans_as_many_racks_as_there_are,
      leaders_and_replicas_are_spread_evenly, many_small_topics_are_spread_evenly_too,
      the_partitions_of_one_leader_fail_over_to_different_brokers,
      a_broker_that_is_down_gets_a_replica_if_it_must_but_no_seat,
      each_limit_is_kept_and_one_past_it_is_refused, a_full_cluster_takes_no_more_replicas,
      the_default_factor_never_shrinks_to_the_brokers_at_hand,
      an_assignment_is_followed_if_it_can_be)
