#include "common/assert.h"
#include "controller/state/batch.h"
#include "controller/state/news.h"
#include "tests/unit/controller/decide/scene.h"

/* A store of the simplest kind, and the state that follows it. */
struct copy {
    struct map entries;
    struct state state;
};

static const struct uuid topic_id = {{7}};

static void commit(struct copy *copy, struct batch *batch)
{
    const int64_t revision = copy->state.revision + 1;
    struct cursor cursor = cursor_over(buffer_bytes(&batch_finish(batch)->encoded));
    for (struct multi_op_step step; multi_op_next(&cursor, &step);) {
        struct store_entry *entry = NULL;
        if (step.verb == MULTI_OP_CHECK) {
            continue;
        }
        map_remove(&copy->entries, step.key);
        if (step.verb == MULTI_OP_PUT) {
            entry = ARENA_NEW(scene_arena(), struct store_entry);
            *entry = (struct store_entry){arena_copy(scene_arena(), step.value), revision};
            map_put(&copy->entries, step.key, entry);
        }
        struct key key;
        struct error err;
        const bool is_applied = state_apply(&copy->state, step.key, entry, revision, &key, &err);
        ASSERT(is_applied);
    }
    batch_deinit(batch);
}

static void create_topic(struct copy *copy, int32_t partition_count)
{
    struct site site = {.broker_id = 1, .is_live = true};
    const struct forward_create_topics_request_topic wish = {
        .topic_id = topic_id, .name = BYTES("t"), .min_isr = -1};
    struct batch batch;
    batch_init(&batch, &copy->state, &copy->entries);
    const struct new_topic topic = decide_new_topic(&wish, (struct topic_shape){partition_count, 1},
                                                    (struct sites){&site, 1}, &batch.arena);
    batch_create_topic(&batch, &topic);
    commit(copy, &batch);
}

static void plan_bump(struct copy *copy, struct batch *batch)
{
    struct partition_change change = {
        .next = *state_partition(&copy->state, partition_key(topic_id, 0))};
    change.next.partition_epoch++;
    batch_init(batch, &copy->state, &copy->entries);
    batch_change_partition(batch, &change);
}

static void bump(struct copy *copy)
{
    struct batch batch;
    plan_bump(copy, &batch);
    commit(copy, &batch);
}

static struct news news_for(const struct copy *copy, int32_t broker_id, int64_t known_version)
{
    return news_since(&copy->state, known_version, broker_id, (struct push_header){0},
                      scene_arena());
}

static void discard(struct copy *copy)
{
    map_deinit(&copy->entries);
    state_deinit(&copy->state);
}

static void assert_unreadable(const struct copy *copy, const char *expected)
{
    struct state state = {0};
    struct error err;
    ck_assert(!state_load(&state, &copy->entries, copy->state.revision, &err));
    ck_assert_msg(strstr(err.message, expected) != NULL, "%s", err.message);
    state_deinit(&state);
}

START_TEST(the_names_of_keys_stay_as_they_are_stored)
{
    const struct {
        struct key key;
        const char *name;
    } cases[] = {
        {broker_key(12), "broker/12"},
        {{.kind = KEY_PRODUCER_IDS}, "producer-ids"},
        {removal_key(3, topic_id, WHOLE_TOPIC), "removal/3/BwAAAAAAAAAAAAAAAAAAAA"},
        {removal_key(3, topic_id, 0), "removal/3/BwAAAAAAAAAAAAAAAAAAAA/0"},
        {topic_key(topic_id), "topic/BwAAAAAAAAAAAAAAAAAAAA"},
        {partition_key(topic_id, 40), "topic/BwAAAAAAAAAAAAAAAAAAAA/40"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct key parsed;
        ck_assert_bytes_eq(key_format(cases[i].key, scene_arena()), bytes_of(cases[i].name));
        ck_assert(key_parse(bytes_of(cases[i].name), &parsed));
        ck_assert_bytes_eq(key_format(parsed, scene_arena()), bytes_of(cases[i].name));
    }
}
END_TEST

START_TEST(a_store_that_is_not_wholly_understood_is_not_loaded)
{
    struct copy copy = {0};
    create_topic(&copy, 2);
    struct store_entry newer = {.value = BYTES("\x00\x63")};
    const struct bytes second = key_format(partition_key(topic_id, 1), scene_arena());
    map_put(&copy.entries, second, &newer);
    assert_unreadable(&copy, "has version 99");
    map_remove(&copy.entries, second);
    assert_unreadable(&copy, "1 partitions have no record");
    map_put(&copy.entries, BYTES("broker/1/x"), &newer);
    assert_unreadable(&copy, "the key broker/1/x is unknown");
    discard(&copy);
}
END_TEST

START_TEST(a_write_checks_the_version_that_the_state_saw)
{
    struct copy copy = {0};
    create_topic(&copy, 1);
    struct store_entry *entry =
        map_get(&copy.entries, key_format(partition_key(topic_id, 0), scene_arena()));
    const int64_t seen_version = entry->version++;

    struct batch batch;
    plan_bump(&copy, &batch);
    struct cursor cursor = cursor_over(buffer_bytes(&batch_finish(&batch)->encoded));
    struct multi_op_step step;
    ck_assert(multi_op_next(&cursor, &step));
    ck_assert_int_eq(step.verb, MULTI_OP_CHECK);
    ck_assert_int_eq(step.version, seen_version);
    batch_deinit(&batch);
    discard(&copy);
}
END_TEST

START_TEST(news_carries_a_partition_once_and_its_role_only_to_replicas)
{
    struct copy copy = {0};
    create_topic(&copy, 5);
    const int64_t known_version = copy.state.metadata_version;
    bump(&copy);
    bump(&copy);
    const struct news news = news_for(&copy, 1, known_version);
    ck_assert(!news.metadata.is_full);
    ck_assert_uint_eq(news.metadata.partitions.count, 1);
    ck_assert_int_eq(news.roles.partitions.items[0].partition_epoch, 2);
    ck_assert_uint_eq(news_for(&copy, 2, known_version).roles.partitions.count, 0);
    discard(&copy);
}
END_TEST

START_TEST(a_broker_that_is_too_far_behind_is_told_everything)
{
    struct copy copy = {0};
    create_topic(&copy, CHANGES_MAX_COUNT - 2);
    ck_assert(!news_for(&copy, 2, 0).metadata.is_full);
    bump(&copy);
    ck_assert_uint_lt(copy.state.changes.count, CHANGES_MAX_COUNT);
    ck_assert(news_for(&copy, 2, 0).metadata.is_full);
    ck_assert_uint_eq(news_for(&copy, 2, 1).metadata.partitions.count, 1);
    discard(&copy);
}
END_TEST

START_TEST(a_deleted_topic_leaves_only_its_removals)
{
    struct copy copy = {0};
    create_topic(&copy, 3);
    struct batch batch;
    batch_init(&batch, &copy.state, &copy.entries);
    batch_delete_topic(&batch, image_topic_by_id(&copy.state.image, topic_id));
    commit(&copy, &batch);
    ck_assert_uint_eq(copy.entries.count, 1);
    ck_assert_uint_eq(copy.state.folded_names.count, 0);
    ck_assert_int_eq(state_broker_load(&copy.state, 1).replica_count, 0);
    ck_assert_uint_eq(news_for(&copy, 1, NOTHING_KNOWN).stops.replicas.count, 3);
    ck_assert_uint_eq(news_for(&copy, 2, NOTHING_KNOWN).stops.replicas.count, 0);
    discard(&copy);
}
END_TEST

SUITE(state, the_names_of_keys_stay_as_they_are_stored,
      a_store_that_is_not_wholly_understood_is_not_loaded,
      a_write_checks_the_version_that_the_state_saw,
      news_carries_a_partition_once_and_its_role_only_to_replicas,
      a_broker_that_is_too_far_behind_is_told_everything, a_deleted_topic_leaves_only_its_removals)
