/* Loading records in orders that no live group here would write them in, and nonsense. */
#include "broker/group/replay.h"

#include "tests/sim/sim.h"
#include "tests/unit/harness.h"

static struct sim *sim;
static void *state;
static struct group_budget budget;
static int64_t producer_id; /* Whose transaction the records belong to, or 0. */

static void begin_with_seed(uint64_t seed)
{
    static const struct settings settings = {.offsets_retention_check_interval_ms = 1000};
    sim = sim_open(seed);
    struct group_table blank = {
        .loop = sim_node_loop(sim_add_node(sim, "broker")),
        .settings = &settings,
        .limits = {.max_size = 2, .budget = &budget},
    };
    state = replay_machine.open(&blank, NULL);
}

static void begin(void)
{
    begin_with_seed(1);
}

static void end(void)
{
    replay_machine.close(state);
    sim_close(&sim);
}

static bool apply(struct bytes key, struct bytes value)
{
    struct error err;
    const struct record record = {.key = key, .value = value};
    return producer_id > 0 ? replay_machine.apply_pending(state, producer_id, &record, &err)
                           : replay_machine.apply(state, &record, &err);
}

static void apply_stored(const struct stored_type *key_type, const void *key,
                         const struct stored_type *value_type, const void *value)
{
    struct buffer key_bytes = {0};
    struct buffer value_bytes = {0};
    stored_encode(key_type, key, &key_bytes);
    if (value != NULL) {
        stored_encode(value_type, value, &value_bytes);
    }
    ck_assert(
        apply(buffer_bytes(&key_bytes), value != NULL ? buffer_bytes(&value_bytes) : BYTES_NULL));
    buffer_deinit(&key_bytes);
    buffer_deinit(&value_bytes);
}

static void apply_offset(const char *group_id, const struct offset_value *value)
{
    const struct offset_key key = {bytes_of(group_id), BYTES("orders"), 0};
    apply_stored(&offset_key_stored, &key, &offset_value_stored, value);
}

/* Each letter of `member_ids` is a member; NULL deletes the membership. "a" leads. */
static void apply_members(const char *group_id, const char *member_ids)
{
    struct arena arena = {0};
    struct membership_value value = {.generation = 7, .protocol = BYTES("p"), .leader = BYTES("a")};
    for (const char *id = member_ids; id != NULL && *id != '\0'; id++) {
        membership_value_member_array_push(&value.members, &arena)->member_id = bytes_at(id, 1);
    }
    const struct membership_key key = {bytes_of(group_id)};
    apply_stored(&membership_key_stored, &key, &membership_value_stored,
                 member_ids != NULL ? &value : NULL);
    arena_deinit(&arena);
}

static const struct group *find(const char *group_id)
{
    return map_get(&replay_table(state)->groups, bytes_of(group_id));
}

START_TEST(the_last_record_of_each_key_wins)
{
    begin();
    apply_members("grown", "a");
    apply_members("grown", "ab");
    apply_members("deleted", "a");
    apply_offset("deleted", &(struct offset_value){.offset = 5, .topic_id = {{1}}});
    apply_members("deleted", NULL);
    apply_offset("deleted", NULL);
    replay_machine.activate(state);

    ck_assert_int_eq(find("grown")->membership.state, GROUP_STABLE);
    ck_assert_int_eq(find("grown")->membership.generation, 7);
    ck_assert_uint_eq(find("grown")->membership.roster.members.count, 2);
    ck_assert_ptr_null(find("deleted"));
    end();
}
END_TEST

START_TEST(a_group_over_a_lowered_limit_rebalances)
{
    begin();
    apply_members("large", "abc");
    replay_machine.activate(state);
    ck_assert_int_eq(find("large")->membership.state, GROUP_PREPARING);
    end();
}
END_TEST

START_TEST(a_membership_that_makes_no_sense_costs_no_offsets)
{
    static const char *const nonsense[] = {"aa", "bc"};
    begin();
    for (size_t i = 0; i < COUNT_OF(nonsense); i++) {
        apply_offset(nonsense[i], &(struct offset_value){.offset = 5, .topic_id = {{1}}});
        apply_members(nonsense[i], nonsense[i]);
    }
    replay_machine.activate(state);
    for (size_t i = 0; i < COUNT_OF(nonsense); i++) {
        ck_assert_uint_eq(find(nonsense[i])->membership.roster.members.count, 0);
        ck_assert_uint_eq(find(nonsense[i])->offsets.topics.count, 1);
    }
    end();
}
END_TEST

START_TEST(an_unknown_kind_is_skipped_but_an_unreadable_offset_stops_the_load)
{
    const struct bytes offset_key = BYTES("\0\1\0\1g\0\1t\0\0\0\0");
    begin();
    ck_assert(apply(BYTES("\0\x63"), BYTES("of a later version")));
    ck_assert(apply(offset_key, BYTES_NULL));
    ck_assert(!apply(offset_key, BYTES("\0\x63")));
    ck_assert(!apply(bytes_range(offset_key, 0, 6), BYTES_NULL));
    end();
}
END_TEST

/* One partition's records, with the plain rule that compaction goes by. */
struct history {
    struct {
        int64_t producer_id; /* 0 once it is in no open transaction. */
        bool is_aborted;
        bool is_tombstone;
    } records[64]; /* The index is the offset that it commits. */
    int64_t count;
};

static void extend(struct history *history, uint64_t choice)
{
    const int64_t producer = (int64_t)(choice % 4);
    const bool is_marker = producer > 0 && choice / 4 % 2 == 0;
    const bool undoes = choice / 8 % 3 == 0;
    if (is_marker) {
        replay_machine.resolve(state, producer, !undoes);
        for (int64_t i = 0; i < history->count; i++) {
            if (history->records[i].producer_id == producer) {
                history->records[i].producer_id = 0;
                history->records[i].is_aborted = undoes;
            }
        }
        return;
    }
    const struct offset_value value = {
        .offset = history->count, .metadata = BYTES("note"), .topic_id = {{1}}};
    const bool is_tombstone = producer == 0 && undoes;
    producer_id = producer;
    apply_offset("billing", is_tombstone ? NULL : &value);
    producer_id = 0;
    history->records[history->count].producer_id = producer;
    history->records[history->count++].is_tombstone = is_tombstone;
}

static void check_against(const struct history *history)
{
    bool is_unstable = false;
    int64_t last = history->count - 1;
    for (; last >= 0; last--) {
        if (history->records[last].producer_id == 0 && !history->records[last].is_aborted) {
            break;
        }
        is_unstable |= history->records[last].producer_id > 0;
    }
    const bool has_offset = last >= 0 && !history->records[last].is_tombstone;
    const struct group *group = find("billing");
    ck_assert_int_eq(group != NULL, has_offset || is_unstable);
    if (group == NULL) {
        return;
    }
    const struct image_topic orders = {.record = {.topic_id = {{1}}, .name = BYTES("orders")}};
    const struct committed_offset *offset = offsets_find(&group->offsets, &orders, 0);
    ck_assert_int_eq(offset != NULL ? offset->offset : -1, has_offset ? last : -1);
    offset = offsets_entry(&group->offsets, orders.record.name, 0);
    ck_assert_int_eq(offset_is_unstable(offset, &orders), is_unstable);
    ck_assert_int_eq(group->offsets.pending_count > 0, is_unstable);
}

START_TEST(the_last_record_that_is_not_aborted_wins_however_transactions_overlap)
{
    for (int round = 0; round < 100; round++) {
        begin_with_seed((uint64_t)round);
        if (round % 2 == 0) {
            replay_machine.activate(state);
        }
        struct history history = {0};
        for (size_t step = 0; step < COUNT_OF(history.records); step++) {
            extend(&history, sim_random_below(sim, 24));
            check_against(&history);
        }
        end();
        ck_assert_uint_eq(budget.used, 0);
    }
}
END_TEST

START_TEST(a_transaction_that_repeats_a_commit_holds_it_once_and_gives_its_memory_back)
{
    const struct offset_value value = {.offset = 5, .topic_id = {{1}}};
    begin();
    replay_machine.activate(state);
    apply_offset("billing", &value);
    const size_t at_rest = budget.used;
    producer_id = 7;
    apply_offset("billing", &value);
    const size_t with_one = budget.used;
    ck_assert_uint_gt(with_one, at_rest);
    apply_offset("billing", &value);
    ck_assert_uint_eq(budget.used, with_one);
    producer_id = 0;
    replay_machine.resolve(state, 7, true);
    ck_assert_uint_eq(budget.used, at_rest);
    end();
}
END_TEST

SUITE(group_replay, the_last_record_of_each_key_wins, a_group_over_a_lowered_limit_rebalances,
      a_membership_that_makes_no_sense_costs_no_offsets,
      an_unknown_kind_is_skipped_but_an_unreadable_offset_stops_the_load,
      the_last_record_that_is_not_aborted_wins_however_transactions_overlap,
      a_transaction_that_repeats_a_commit_holds_it_once_and_gives_its_memory_back)
