/* The assignors' promises, on random groups. */
#include "broker/group/consumer/assignor.h"

#include "common/array.h"
#include "tests/unit/harness.h"

#define MAX_MEMBERS 600

struct trial {
    uint64_t random;
    struct arena arena;
    struct share_out share_out;
    int32_t cohort_of[MAX_MEMBERS];
    int32_t loads[MAX_MEMBERS];
};

static int32_t below(struct trial *trial, size_t bound)
{
    trial->random = trial->random * 6364136223846793005U + 1442695040888963407U;
    return (int32_t)((trial->random >> 33) % bound);
}

static bool subscribes(const struct trial *trial, const struct shared_topic *topic, int32_t member)
{
    EACH (cohort, topic->cohorts) {
        if (*cohort == trial->cohort_of[member]) {
            return true;
        }
    }
    return false;
}

/* The first members have most of the partitions, and some have no member. */
static void pose(struct trial *trial, size_t members, size_t cohorts, size_t topics)
{
    struct arena *arena = &trial->arena;
    struct share_out *share_out = &trial->share_out;
    *share_out = (struct share_out){
        .topics = arena_alloc(arena, topics, sizeof *share_out->topics),
        .topic_count = topics,
        .cohorts = arena_alloc(arena, cohorts, sizeof *share_out->cohorts),
        .cohort_count = cohorts,
        .member_count = members,
        .arena = arena,
    };
    for (size_t i = 0; i < members; i++) {
        trial->cohort_of[i] = i < cohorts ? (int32_t)i : below(trial, cohorts);
        *int32_array_push(&share_out->cohorts[trial->cohort_of[i]], arena) = (int32_t)i;
    }
    for (struct shared_topic *topic = share_out->topics; topic < share_out->topics + topics;
         topic++) {
        const int32_t surely = below(trial, cohorts);
        for (int32_t cohort = 0; cohort < (int32_t)cohorts; cohort++) {
            if (cohort == surely || below(trial, 3) == 0) {
                *int32_array_push(&topic->cohorts, arena) = cohort;
            }
        }
        int32_array_alloc(&topic->owners, arena, 1 + (size_t)below(trial, 40));
        EACH (owner, topic->owners) {
            *owner = below(trial, 1 + (size_t)below(trial, members));
            *owner = subscribes(trial, topic, *owner) && below(trial, 5) > 0 ? *owner : NOBODY;
        }
    }
}

/* Counts the loads, and gives every partition's owner in one array. */
static struct int32_array take_stock(struct trial *trial)
{
    struct int32_array owners = {0};
    memset(trial->loads, 0, sizeof trial->loads);
    for (size_t i = 0; i < trial->share_out.topic_count; i++) {
        EACH (owner, trial->share_out.topics[i].owners) {
            *int32_array_push(&owners, &trial->arena) = *owner;
            if (*owner != NOBODY) {
                trial->loads[*owner]++;
            }
        }
    }
    return owners;
}

static int32_t count_moves(struct int32_array before, struct int32_array after)
{
    int32_t moves = 0;
    for (size_t i = 0; i < before.count; i++) {
        moves += before.items[i] != NOBODY && before.items[i] != after.items[i];
    }
    return moves;
}

static void check_balance(const struct trial *trial)
{
    for (size_t i = 0; i < trial->share_out.topic_count; i++) {
        const struct shared_topic *topic = &trial->share_out.topics[i];
        int32_t least = INT32_MAX;
        EACH (cohort, topic->cohorts) {
            EACH (member, trial->share_out.cohorts[*cohort]) {
                least = MIN(least, trial->loads[*member]);
            }
        }
        EACH (owner, topic->owners) {
            if (*owner == NOBODY || !subscribes(trial, topic, *owner) ||
                trial->loads[*owner] > least + 1) {
                ck_abort_msg("topic %zu has a partition with member %d", i, *owner);
            }
        }
    }
}

START_TEST(alike_members_get_even_shares_by_the_fewest_moves)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct trial trial = {.random = seed};
        const size_t members = 1 + (size_t)below(&trial, 12);
        pose(&trial, members, 1, 1 + (size_t)below(&trial, 4));
        const struct int32_array before = take_stock(&trial);

        /* Each can keep the even share, and so many can keep one more. */
        const int32_t share = (int32_t)(before.count / members);
        int32_t surplus = 0;
        int32_t rich_count = 0;
        for (size_t i = 0; i < members; i++) {
            surplus += MAX(trial.loads[i] - share, 0);
            rich_count += trial.loads[i] > share;
        }
        assign_uniformly(&trial.share_out);
        ck_assert_int_eq(count_moves(before, take_stock(&trial)),
                         surplus - MIN(rich_count, (int32_t)(before.count % members)));
        check_balance(&trial);
        arena_deinit(&trial.arena);
    }
}
END_TEST

START_TEST(unlike_members_are_balanced_and_then_left_alone)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct trial trial = {.random = seed};
        const size_t members = seed == 0 ? 500 : 2 + (size_t)below(&trial, 12);
        pose(&trial, members, seed == 0 ? members : 1 + (size_t)below(&trial, members),
             seed == 0 ? 200 : 1 + (size_t)below(&trial, 8));
        assign_uniformly(&trial.share_out);
        const struct int32_array first = take_stock(&trial);
        check_balance(&trial);
        assign_uniformly(&trial.share_out);
        ck_assert_int_eq(count_moves(first, take_stock(&trial)), 0);
        arena_deinit(&trial.arena);
    }
}
END_TEST

START_TEST(ranges_run_through_the_subscribers_in_order_and_the_first_are_longer)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct trial trial = {.random = seed};
        const size_t members = 1 + (size_t)below(&trial, 30);
        pose(&trial, members, 1 + (size_t)below(&trial, members), 1);
        assign_ranges(&trial.share_out);
        const struct int32_array owners = take_stock(&trial);
        check_balance(&trial);
        for (size_t i = 1; i < owners.count; i++) {
            ck_assert_int_le(owners.items[i - 1], owners.items[i]);
        }
        int32_t longest = INT32_MAX;
        for (int32_t member = 0; member < (int32_t)members; member++) {
            if (subscribes(&trial, trial.share_out.topics, member)) {
                ck_assert_int_le(trial.loads[member], longest);
                longest = trial.loads[member];
            }
        }
        arena_deinit(&trial.arena);
    }
}
END_TEST

SUITE(group_assignors, alike_members_get_even_shares_by_the_fewest_moves,
      unlike_members_are_balanced_and_then_left_alone,
      ranges_run_through_the_subscribers_in_order_and_the_first_are_longer)
