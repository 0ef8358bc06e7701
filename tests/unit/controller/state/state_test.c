#include "common/assert.h"
#include "controller/state/batch.h"
#include "controller/state/load.h"
#include "controller/state/news.h"
#include "metadata/partition_pack.h"
#include "tests/unit/controller/decide/scene.h"

/* A store's contents, and the state that follows it. */
struct copy {
    struct store_state store;
    struct state state;
    struct newsroom newsroom;
};

static const struct uuid topic_id = {{7}};

static void commit(struct copy *copy, struct batch *batch)
{
    const struct bytes steps = buffer_bytes(&batch_finish(batch)->encoded);
    const struct store_command command = {.kind = COMMAND_MULTI_OP, .steps = steps};
    ASSERT(store_state_apply(&copy->store, &command) == COMMAND_APPLIED);
    const int64_t revision = copy->store.revision;
    struct cursor cursor = cursor_over(steps);
    for (struct multi_op_step step; multi_op_next(&cursor, &step);) {
        if (step.verb == MULTI_OP_CHECK) {
            continue;
        }
        const struct store_entry *entry = store_state_get(&copy->store, step.key);
        struct key key;
        struct error err;
        const bool is_applied = state_apply(&copy->state, step.key, entry, revision, &key, &err);
        ASSERT(is_applied);
    }
    batch_deinit(batch);
    newsroom_clear(&copy->newsroom);
}

static void create_topic(struct copy *copy, int32_t partition_count)
{
    struct site site = {.broker_id = 1, .is_live = true};
    const struct forward_create_topics_request_topic wish = {
        .topic_id = topic_id, .name = BYTES("t"), .min_isr = -1};
    struct batch batch;
    batch_init(&batch, &copy->state, &copy->store);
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
    batch_init(batch, &copy->state, &copy->store);
    batch_change_partition(batch, &change);
}

static void bump(struct copy *copy)
{
    struct batch batch;
    plan_bump(copy, &batch);
    commit(copy, &batch);
}

static struct news news_to(struct copy *copy, int32_t broker_id, int64_t version)
{
    copy->newsroom.state = &copy->state;
    return news_for(&copy->newsroom,
                    (struct recipient){.broker_id = broker_id,
                                       .metadata_version = version,
                                       .duties_version = version},
                    scene_arena());
}

/* An empty image has a place for none of them. */
static size_t count_packed(struct news news)
{
    const struct chain *packed = news.metadata.partitions.shared;
    return packed->count > 0 ? partition_pack_unload(packed->items[0].bytes, &(struct image){0})
                             : 0;
}

/* As the next controller does, after its claim. Returns the count of steps, or 0 if it fails. */
static size_t load(const struct copy *copy, struct state *state, struct error *err)
{
    struct state_load load;
    state_load_init(&load, &copy->store.entries, copy->state.revision + 1);
    size_t step_count = 1;
    enum load_status status;
    while ((status = state_load_step(&load, err)) == LOAD_UNFINISHED) {
        step_count++;
    }
    *state = load.state;
    return status == LOAD_DONE ? step_count : 0;
}

static size_t reload(struct copy *copy)
{
    struct state state;
    struct error err;
    const size_t step_count = load(copy, &state, &err);
    ck_assert_uint_gt(step_count, 0);
    newsroom_clear(&copy->newsroom);
    state_deinit(&copy->state);
    copy->state = state;
    copy->store.revision = state.revision;
    return step_count;
}

static void delete_topic(struct copy *copy)
{
    struct batch batch;
    batch_init(&batch, &copy->state, &copy->store);
    batch_delete_topic(&batch, image_topic_by_id(&copy->state.image, topic_id));
    commit(copy, &batch);
}

static void discard(struct copy *copy)
{
    newsroom_clear(&copy->newsroom);
    store_state_deinit(&copy->store);
    state_deinit(&copy->state);
}

static void assert_unreadable(const struct copy *copy, const char *expected)
{
    struct state state = {0};
    struct error err;
    ck_assert_uint_eq(load(copy, &state, &err), 0);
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
        {{.kind = KEY_LAST_DELETION}, "last-deletion"},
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
    void *sound = map_put(&copy.store.entries, second, &newer);
    assert_unreadable(&copy, "has version 99");
    map_remove(&copy.store.entries, second);
    assert_unreadable(&copy, "1 partitions have no record");
    map_put(&copy.store.entries, BYTES("broker/1/x"), &newer);
    assert_unreadable(&copy, "the key broker/1/x is unknown");
    map_remove(&copy.store.entries, BYTES("broker/1/x"));
    map_put(&copy.store.entries, second, sound);
    discard(&copy);
}
END_TEST

START_TEST(a_write_checks_the_version_that_the_state_saw)
{
    struct copy copy = {0};
    create_topic(&copy, 1);
    struct store_entry *entry =
        map_get(&copy.store.entries, key_format(partition_key(topic_id, 0), scene_arena()));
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
    const struct news news = news_to(&copy, 1, known_version);
    ck_assert(!news.metadata.is_full);
    ck_assert_uint_eq(count_packed(news), 1);
    ck_assert_int_eq(news.roles.partitions.items[0].partition_epoch, 2);
    ck_assert_uint_eq(news_to(&copy, 2, known_version).roles.partitions.count, 0);
    discard(&copy);
}
END_TEST

START_TEST(a_broker_that_is_too_far_behind_is_told_everything)
{
    struct copy copy = {0};
    create_topic(&copy, CHANGES_MAX_COUNT - 2);
    ck_assert(!news_to(&copy, 2, 0).metadata.is_full);
    bump(&copy);
    ck_assert_uint_lt(copy.state.changes.count, CHANGES_MAX_COUNT);
    ck_assert(news_to(&copy, 2, 0).metadata.is_full);
    ck_assert_uint_eq(count_packed(news_to(&copy, 2, 1)), 1);
    discard(&copy);
}
END_TEST

START_TEST(a_deleted_topic_leaves_only_its_removals_and_a_mark)
{
    struct copy copy = {0};
    create_topic(&copy, 3);
    delete_topic(&copy);
    ck_assert_uint_eq(copy.store.entries.count, 2);
    ck_assert_uint_eq(copy.state.folded_names.count, 0);
    ck_assert_int_eq(holdings_load(&copy.state.holdings, 1).replica_count, 0);
    ck_assert_uint_eq(news_to(&copy, 1, NOTHING_KNOWN).stops.replicas.count, 3);
    ck_assert_uint_eq(news_to(&copy, 2, NOTHING_KNOWN).stops.replicas.count, 0);
    discard(&copy);
}
END_TEST

START_TEST(brokers_at_one_version_share_one_encoding)
{
    struct copy copy = {0};
    create_topic(&copy, 500);
    const struct chain *first = news_to(&copy, 1, 0).metadata.partitions.shared;
    ck_assert_ptr_eq(news_to(&copy, 2, 0).metadata.partitions.shared, first);
    ck_assert_uint_eq(first->count, 1);
    discard(&copy);
}
END_TEST

START_TEST(a_large_store_is_loaded_in_steps)
{
    struct copy copy = {0};
    create_topic(&copy, 10000);
    ck_assert_uint_gt(reload(&copy), 2);
    ck_assert_uint_eq(news_to(&copy, 1, NOTHING_KNOWN).roles.partitions.count, 10000);
    discard(&copy);
}
END_TEST

START_TEST(a_broker_holds_what_it_was_given_last_however_often_that_came_and_went)
{
    struct copy copy = {0};
    create_topic(&copy, 2);
    for (int32_t move = 0; move < 999; move++) {
        int32_t holder = 2 - move % 2;
        struct partition_change change = {
            .next = *state_partition(&copy.state, partition_key(topic_id, 0))};
        change.next.replicas.items = &holder;
        struct batch batch;
        batch_init(&batch, &copy.state, &copy.store);
        batch_change_partition(&batch, &change);
        commit(&copy, &batch);

        for (int32_t id = 1; id <= 2; id++) {
            const struct partition_record_array roles =
                news_to(&copy, id, NOTHING_KNOWN).roles.partitions;
            size_t counts[2] = {0};
            EACH (role, roles) {
                counts[role->index]++;
            }
            ck_assert_int_eq(counts[0] > 0, id == holder);
            ck_assert_uint_eq(counts[1], id == 1);
            ck_assert_uint_lt(roles.count, 100);
        }
    }
    ck_assert_int_eq(holdings_load(&copy.state.holdings, 2).preferred_count, 1);
    ck_assert_int_eq(holdings_load(&copy.state.holdings, 1).replica_count, 1);
    discard(&copy);
}
END_TEST

START_TEST(a_loaded_state_knows_what_changed_last)
{
    struct copy copy = {0};
    create_topic(&copy, 5);
    const int64_t created = copy.state.metadata_version;
    bump(&copy);
    reload(&copy);
    ck_assert(!news_to(&copy, 1, created).metadata.is_full);
    ck_assert_uint_eq(count_packed(news_to(&copy, 1, created)), 1);
    ck_assert_uint_eq(count_packed(news_to(&copy, 1, created + 1)), 0);
    ck_assert(news_to(&copy, 1, copy.state.metadata_version + 1).metadata.is_full);

    for (int i = 0; i < 100; i++) {
        bump(&copy);
    }
    reload(&copy);
    ck_assert(news_to(&copy, 1, created).metadata.is_full);
    discard(&copy);
}
END_TEST

START_TEST(after_a_load_a_broker_that_missed_a_deletion_is_told_everything)
{
    struct copy copy = {0};
    create_topic(&copy, 3);
    struct group_overrides group = {.id = {{9}}, .group_id = BYTES("g")};
    if (_i == 0) {
        delete_topic(&copy);
    } else {
        struct batch batch;
        batch_init(&batch, &copy.state, &copy.store);
        batch_put_group_overrides(&batch, &group);
        commit(&copy, &batch);
    }
    const int64_t deleted = copy.state.metadata_version;
    reload(&copy);
    ck_assert(news_to(&copy, 2, deleted - 1).metadata.is_full);
    ck_assert(!news_to(&copy, 2, deleted).metadata.is_full);
    discard(&copy);
}
END_TEST

LOOP_SUITE(deletion_mark, 2, after_a_load_a_broker_that_missed_a_deletion_is_told_everything)

SUITE(state, a_large_store_is_loaded_in_steps,
      a_broker_holds_what_it_was_given_last_however_often_that_came_and_went,
      brokers_at_one_version_share_one_encoding, a_loaded_state_knows_what_changed_last,
      the_names_of_keys_stay_as_they_are_stored,
      a_store_that_is_not_wholly_understood_is_not_loaded,
      a_write_checks_the_version_that_the_state_saw,
      news_carries_a_partition_once_and_its_role_only_to_replicas,
      a_broker_that_is_too_far_behind_is_told_everything,
      a_deleted_topic_leaves_only_its_removals_and_a_mark)
