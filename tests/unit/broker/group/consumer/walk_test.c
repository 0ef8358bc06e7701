/*
 * Members heartbeat, leave and change their topics at random, while the group's writes succeed,
 * fail, or are cut short by a failover.
 */
#include "broker/group/consumer/consumer_group.h"
#include "common/cursor.h"
#include "tests/unit/harness.h"

#define MEMBER_COUNT 5
#define TOPIC_COUNT 3
#define STEP_COUNT 300

struct walker {
    char id[2];
    int32_t epoch;
    uint32_t topics; /* A bit for each. */
    struct topic_partitions_array owned;
    const struct consumer_group_heartbeat_response *answer; /* It waits for the next write. */
};

struct walk {
    uint64_t random;
    struct arena arena;
    struct instant now;
    struct image image;
    struct settings settings;
    struct group_budget budget;
    struct group_limits limits;
    struct map discards;
    struct map log; /* The last value of each key. */
    struct consumer_group *group;
    struct walker walkers[MEMBER_COUNT];
};

static const char *const topic_names[TOPIC_COUNT] = {"red", "green", "blue"};

static uint32_t below(struct walk *walk, size_t bound)
{
    walk->random = walk->random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((walk->random >> 33) % bound);
}

static void grow_topic(struct walk *walk, uint32_t index)
{
    const struct bytes name = bytes_of(topic_names[index]);
    const struct image_topic *topic = image_topic_by_name(&walk->image, name);
    const struct topic_record record = {
        .topic_id = {{(uint8_t)(index + 1)}},
        .name = name,
        .partition_count = topic != NULL ? topic->record.partition_count + 1 : 3,
    };
    ck_assert(image_put_topic(&walk->image, &record));
}

static struct consumer_group *open_group(struct walk *walk)
{
    return consumer_group_open(&(struct consumer_group_parts){
        BYTES("g"), &walk->image, &walk->settings, &walk->limits, &walk->discards});
}

static struct consumer_group *load_group(struct walk *walk)
{
    struct consumer_group *group = open_group(walk);
    int64_t wall_ms = 0;
    struct error err;
    ck_assert_msg(consumer_group_restore(group, &walk->log, walk->now, &wall_ms, &err), "%s",
                  err.message);
    return group;
}

static void beat(struct walk *walk, struct walker *walker)
{
    struct consumer_group_heartbeat_request in = {
        .group_id = BYTES("g"),
        .member_epoch = walker->epoch,
        .instance_id = walker == walk->walkers ? BYTES("static") : BYTES_NULL,
        .rebalance_timeout_ms = INT32_MAX,
        .topic_partitions = walker->owned,
    };
    for (size_t i = 0; i < TOPIC_COUNT; i++) {
        if ((walker->topics >> i & 1) != 0) {
            *string_array_push(&in.subscribed_topic_names, &walk->arena) = bytes_of(topic_names[i]);
        }
    }
    struct heartbeat_call call = {
        .call.arena = &walk->arena,
        .in = &in,
        .out = message_new(consumer_group_heartbeat_api.response, &walk->arena),
        .member_id = bytes_of(walker->id),
    };
    const enum kafka_error error = consumer_group_heartbeat(walk->group, &call, walk->now);
    if (walker->epoch < 0) {
        walker->epoch = 0;
    } else if (error != KAFKA_NONE) {
        ck_abort_msg("%s was answered with %s", walker->id, kafka_error_name(error));
    } else {
        walker->answer = call.out;
    }
}

static struct draft take_draft(struct walk *walk)
{
    struct draft draft = {0};
    MAP_EACH (entry, &walk->discards) {
        draft_delete(&draft, entry->key);
    }
    map_deinit(&walk->discards);
    consumer_group_draft(walk->group, 0, &draft);
    return draft;
}

static void append(struct walk *walk, const struct draft *draft, size_t count)
{
    struct cursor cursor = cursor_over(buffer_bytes(&draft->bytes));
    for (size_t i = 0; i < count; i++) {
        const struct bytes key = cursor_take(&cursor, draft->items[i].key_size);
        const struct bytes value = cursor_take(&cursor, draft->items[i].value_size);
        map_remove(&walk->log, key);
        if (value.size > 0) {
            struct string *kept = ARENA_NEW(&walk->arena, struct string);
            kept->data = memcpy(arena_alloc(&walk->arena, value.size, 1), value.data, value.size);
            kept->size = value.size;
            map_put(&walk->log, key, kept);
        }
    }
}

/* Gives the number of partitions that the members own. */
static size_t check_disjoint(const struct walk *walk)
{
    struct holdings all = {0};
    for (size_t i = 0; i < MEMBER_COUNT; i++) {
        EACH (topic, walk->walkers[i].owned) {
            EACH (partition, topic->partitions) {
                ARRAY_PUSH(all, (struct holding){topic->topic_id, *partition, 0});
            }
        }
    }
    const size_t claims = all.count;
    holdings_sort(&all);
    if (all.count != claims) {
        ck_abort_msg("a partition has two owners");
    }
    ARRAY_DEINIT(all);
    return claims;
}

static void store(struct walk *walk)
{
    struct draft draft = take_draft(walk);
    append(walk, &draft, draft.count);
    draft_deinit(&draft);
    for (struct walker *walker = walk->walkers; walker < walk->walkers + MEMBER_COUNT; walker++) {
        if (walker->answer != NULL && below(walk, 10) > 0) {
            walker->epoch = walker->answer->member_epoch;
            walker->owned = walker->answer->assignment.topic_partitions;
        }
        walker->answer = NULL;
    }
    check_disjoint(walk);
}

static void fail_over(struct walk *walk)
{
    struct draft draft = take_draft(walk);
    append(walk, &draft, below(walk, draft.count + 1));
    draft_deinit(&draft);
    consumer_group_close(&walk->group);
    walk->group = load_group(walk);
    for (size_t i = 0; i < MEMBER_COUNT; i++) {
        walk->walkers[i].answer = NULL;
    }
}

static void check_loads_as_it_is(struct walk *walk)
{
    struct consumer_group *groups[] = {walk->group, load_group(walk)};
    struct draft drafts[2] = {0};
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        consumer_group_change_all(groups[i]);
        consumer_group_draft(groups[i], 0, &drafts[i]);
    }
    ck_assert(bytes_equal(buffer_bytes(&drafts[0].bytes), buffer_bytes(&drafts[1].bytes)));
    ck_assert_uint_ge(drafts[0].count, walk->log.count); /* No record of a former member is left. */
    ck_assert_uint_eq(groups[0]->reconciled_count, groups[1]->reconciled_count);
    draft_deinit(&drafts[0]);
    draft_deinit(&drafts[1]);
    consumer_group_close(&groups[1]);
}

static void step(struct walk *walk)
{
    struct walker *walker = &walk->walkers[below(walk, MEMBER_COUNT)];
    const uint32_t choice = below(walk, 100);
    walk->now = instant_after(walk->now, 1);
    if (choice < 25 || walker->answer != NULL) {
        store(walk);
    } else if (choice < 30) {
        fail_over(walk);
    } else if (choice < 32) {
        grow_topic(walk, below(walk, TOPIC_COUNT));
    } else if (choice < 36) {
        store(walk);
        check_loads_as_it_is(walk);
    } else {
        if (choice < 42) {
            walker->topics = below(walk, 1 << TOPIC_COUNT);
        } else if (choice < 48) {
            walker->epoch = walker == walk->walkers ? EPOCH_AWAY : EPOCH_LEAVING;
            walker->owned = (struct topic_partitions_array){0};
        }
        beat(walk, walker);
    }
}

static void settle(struct walk *walk)
{
    size_t partition_count = 0;
    for (uint32_t i = 0; i < TOPIC_COUNT; i++) {
        grow_topic(walk, i);
        partition_count += (size_t)image_topic_by_name(&walk->image, bytes_of(topic_names[i]))
                               ->record.partition_count;
    }
    walk->walkers[1].topics = (1 << TOPIC_COUNT) - 1;
    for (int round = 0; round < 12; round++) {
        store(walk);
        walk->now = instant_after(walk->now, 10);
        for (size_t i = 0; i < MEMBER_COUNT; i++) {
            beat(walk, &walk->walkers[i]);
        }
    }
    ck_assert(consumer_group_is_stable(walk->group));
    ck_assert_uint_eq(check_disjoint(walk), partition_count);
}

START_TEST(no_partition_has_two_owners_and_each_ends_with_one)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct walk walk = {.random = seed, .budget.limit = SIZE_MAX};
        walk.settings.consumer_session_timeout_ms = INT32_MAX / 2;
        walk.settings.group_assignors = seed % 3 == 0 ? OFFER_RANGE : OFFER_UNIFORM;
        walk.limits = (struct group_limits){0, SIZE_MAX, SIZE_MAX, SIZE_MAX, &walk.budget};
        walk.group = open_group(&walk);
        for (size_t i = 0; i < MEMBER_COUNT; i++) {
            walk.walkers[i] = (struct walker){.id = {(char)('a' + i)}, .topics = 1};
        }
        grow_topic(&walk, 0);
        store(&walk);
        for (int i = 0; i < STEP_COUNT; i++) {
            step(&walk);
        }
        settle(&walk);

        consumer_group_close(&walk.group);
        map_deinit(&walk.discards);
        map_deinit(&walk.log);
        image_deinit(&walk.image);
        arena_deinit(&walk.arena);
    }
}
END_TEST

SUITE(consumer_walk, no_partition_has_two_owners_and_each_ends_with_one)
