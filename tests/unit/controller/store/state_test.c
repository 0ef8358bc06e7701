#include "controller/store/state.h"
#include "tests/unit/harness.h"

static void claim(struct store_state *state)
{
    const struct store_command command = {.kind = COMMAND_CLAIM};
    ck_assert_int_eq(store_state_apply(state, &command), COMMAND_APPLIED);
}

/* Goes through the stored form, and empties `op`. */
static enum command_result apply(struct store_state *state, int32_t epoch, struct multi_op *op)
{
    struct store_command command = {
        .kind = COMMAND_MULTI_OP, .epoch = epoch, .steps = buffer_bytes(&op->encoded)};
    struct buffer entry = {0};
    struct error err;
    store_command_encode(&command, &entry);
    ck_assert(store_command_decode(buffer_bytes(&entry), &command, &err));
    const enum command_result result = store_state_apply(state, &command);
    buffer_deinit(&entry);
    multi_op_deinit(op);
    return result;
}

/* In epoch 1 at revision 2, with "a" and "b" at that version. */
static struct store_state sample(void)
{
    struct store_state state = {0};
    struct multi_op op = {0};
    claim(&state);
    multi_op_put(&op, BYTES("b"), BYTES(""));
    multi_op_put(&op, BYTES("a"), BYTES("x"));
    ck_assert_int_eq(apply(&state, 1, &op), COMMAND_APPLIED);
    return state;
}

#define SAMPLE_SNAPSHOT                                                                            \
    "\0\1"                                                                                         \
    "\0\0\0\0\0\0\0\2"                                                                             \
    "\0\0\0\1"                                                                                     \
    "\0\0\0\0\0\0\0\2"                                                                             \
    "\0\0\0\1a\0\0\0\0\0\0\0\2\0\0\0\1x"                                                           \
    "\0\0\0\1b\0\0\0\0\0\0\0\2\0\0\0\0"

static void assert_is_sample(const struct store_state *state)
{
    struct buffer snapshot = {0};
    store_state_snapshot(state, &snapshot);
    ck_assert_bytes_eq(buffer_bytes(&snapshot), BYTES(SAMPLE_SNAPSHOT));
    buffer_deinit(&snapshot);
}

START_TEST(a_write_of_an_old_epoch_fails_whole)
{
    struct store_state state = sample();
    claim(&state);

    struct multi_op op = {0};
    multi_op_check(&op, BYTES("a"), 2);
    multi_op_delete(&op, BYTES("a"));
    multi_op_put(&op, BYTES("c"), BYTES("late"));
    ck_assert_int_eq(apply(&state, 1, &op), COMMAND_FENCED);

    ck_assert_int_eq(state.revision, 3);
    ck_assert_ptr_nonnull(map_get(&state.entries, BYTES("a")));
    ck_assert_ptr_null(map_get(&state.entries, BYTES("c")));
    store_state_deinit(&state);
}
END_TEST

START_TEST(one_failed_check_stops_the_steps_before_it_too)
{
    const struct {
        const char *key;
        int64_t version;
    } wrong[] = {{"a", 1}, {"a", 3}, {"a", STORE_ABSENT}, {"c", 2}};

    struct store_state state = sample();
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        struct multi_op op = {0};
        multi_op_check(&op, BYTES("b"), 2);
        multi_op_delete(&op, BYTES("b"));
        multi_op_put(&op, BYTES("a"), BYTES("y"));
        multi_op_check(&op, bytes_of(wrong[i].key), wrong[i].version);
        ck_assert_int_eq(apply(&state, 1, &op), COMMAND_STALE);
        assert_is_sample(&state);
    }
    store_state_deinit(&state);
}
END_TEST

START_TEST(a_key_that_is_made_again_has_a_new_version)
{
    struct store_state state = sample();
    struct multi_op op = {0};
    multi_op_delete(&op, BYTES("a"));
    ck_assert_int_eq(apply(&state, 1, &op), COMMAND_APPLIED);
    multi_op_check(&op, BYTES("a"), STORE_ABSENT);
    multi_op_put(&op, BYTES("a"), BYTES("x"));
    ck_assert_int_eq(apply(&state, 1, &op), COMMAND_APPLIED);

    multi_op_check(&op, BYTES("a"), 2);
    ck_assert_int_eq(apply(&state, 1, &op), COMMAND_STALE);
    multi_op_check(&op, BYTES("a"), 4);
    ck_assert_int_eq(apply(&state, 1, &op), COMMAND_APPLIED);
    store_state_deinit(&state);
}
END_TEST

START_TEST(a_snapshot_replaces_the_whole_state)
{
    struct store_state state = sample();
    struct multi_op op = {0};
    struct error err;
    claim(&state);
    multi_op_put(&op, BYTES("c"), BYTES("z"));
    ck_assert_int_eq(apply(&state, 2, &op), COMMAND_APPLIED);

    ck_assert(store_state_restore(&state, BYTES(SAMPLE_SNAPSHOT), &err));
    assert_is_sample(&state);
    store_state_deinit(&state);
}
END_TEST

START_TEST(a_malformed_snapshot_changes_nothing)
{
    struct store_state state = sample();
    struct error err;
    uint8_t bytes[] = SAMPLE_SNAPSHOT;
    const size_t size = sizeof bytes - 1;
    for (size_t cut = 0; cut < size; cut++) {
        ck_assert(!store_state_restore(&state, bytes_at(bytes, cut), &err));
    }
    ck_assert(!store_state_restore(&state, bytes_at(bytes, size + 1), &err));

    *(uint8_t *)memchr(bytes, 'b', size) = 'a';
    ck_assert(!store_state_restore(&state, bytes_at(bytes, size), &err));

    bytes[1] = 2;
    ck_assert(!store_state_restore(&state, bytes_at(bytes, size), &err));
    ck_assert_str_eq(err.message, "it has format 2, and this program reads only format 1");
    assert_is_sample(&state);
    store_state_deinit(&state);
}
END_TEST

#define COMMAND_HEAD "\0\1\2\0\0\0\0\0\0\0\7\0\0\0\3"

START_TEST(a_command_is_stored_in_format_1)
{
    struct multi_op op = {0};
    multi_op_check(&op, BYTES("k"), 5);
    multi_op_put(&op, BYTES("k"), BYTES("v"));
    multi_op_delete(&op, BYTES("j"));
    struct buffer entry = {0};
    store_command_encode(&(struct store_command){COMMAND_MULTI_OP, 7, 3, buffer_bytes(&op.encoded)},
                         &entry);
    ck_assert_bytes_eq(buffer_bytes(&entry), BYTES(COMMAND_HEAD "\1\0\0\0\1k\0\0\0\0\0\0\0\5"
                                                                "\2\0\0\0\1k\0\0\0\1v"
                                                                "\3\0\0\0\1j"));
    buffer_deinit(&entry);
    multi_op_deinit(&op);
}
END_TEST

START_TEST(a_malformed_command_is_refused)
{
    const struct bytes entries[] = {
        BYTES(""),
        BYTES("\0\1\2"),
        BYTES("\0\1\3\0\0\0\0\0\0\0\7\0\0\0\3"),
        BYTES("\0\2\2\0\0\0\0\0\0\0\7\0\0\0\3"),
        BYTES(COMMAND_HEAD "\4\0\0\0\1k"),
        BYTES(COMMAND_HEAD "\3\377\377\377\377k"),
        BYTES(COMMAND_HEAD "\2\0\0\0\1k\0\0\0\2v"),
    };
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        struct store_command command;
        struct error err;
        ck_assert_msg(!store_command_decode(entries[i], &command, &err), "took entry %zu", i);
    }
}
END_TEST

SUITE(store_state, a_write_of_an_old_epoch_fails_whole,
      one_failed_check_stops_the_steps_before_it_too, a_key_that_is_made_again_has_a_new_version,
      a_snapshot_replaces_the_whole_state, a_malformed_snapshot_changes_nothing,
      a_command_is_stored_in_format_1, a_malformed_command_is_refused)
