/* What a voter keeps on its disk: snapshots, the log behind them, and what it refuses to load. */
#include <errno.h>

#include "controller/quorum/sql.h"
#include "tests/unit/controller/quorum/council.h"

static struct dir *open_folder(const struct member *member)
{
    struct error err;
    struct dir *dir = dir_open(sim_node_loop(member->node), "/data", false, &err);
    ck_assert_ptr_nonnull(dir);
    return dir;
}

/* Leaves an empty process, in which the test can use the files. */
static void stop(const struct member *member)
{
    sim_crash(member->node);
    sim_restart(member->node);
}

/* Of a stopped member's database. */
static int64_t run_sql(const struct member *member, const char *statement)
{
    struct error err;
    struct dir *dir = open_folder(member);
    struct vfs *vfs = vfs_open(sim_node_loop(member->node), dir);
    struct sql *sql = sql_open(vfs, "quorum.db");
    const int64_t number = sql_number(sql, statement);
    ck_assert_msg(sql_check(sql, &err), "%s", err.message);
    sql_close(&sql);
    vfs_close(&vfs);
    dir_close(&dir);
    return number;
}

static struct member *open_with_writes(size_t voters, int32_t snapshot_interval, size_t writes)
{
    struct council *council = council_open(0, voters);
    council_set_snapshot_interval(council, snapshot_interval);
    council_start(council);
    struct member *active = council_await_agreement(council);
    member_write(active, writes);
    return council_await_agreement(council);
}

static void put_large(struct member *active, const char *key, size_t size)
{
    struct buffer value = {0};
    memset(buffer_extend(&value, size), key[0], size);
    struct multi_op op = {0};
    multi_op_put(&op, bytes_of(key), buffer_bytes(&value));
    ck_assert_int_eq(member_commit(active, &op), STORE_COMMITTED);
    buffer_deinit(&value);
}

static void assert_refused(struct member *member, const char *reason)
{
    ck_assert(!member_start(member));
    ck_assert_msg(strstr(member->failure.message, reason) != NULL, "%s", member->failure.message);
}

START_TEST(snapshots_bound_the_log)
{
    struct member *lone = open_with_writes(1, 10, 100);
    struct council *council = lone->council;
    stop(lone);
    ck_assert_int_eq(run_sql(lone, "SELECT idx FROM snapshot"), 101);
    ck_assert_int_eq(run_sql(lone, "SELECT min(idx) FROM entries"), 92);

    council_start(council);
    council_await_agreement(council);
    ck_assert_uint_eq(member_value(lone, "ledger").size, 100 * sizeof(int32_t));
    council_close(&council);
}
END_TEST

START_TEST(large_entries_bring_a_snapshot_forward)
{
    struct member *lone = open_with_writes(1, 1000, 0);
    struct council *council = lone->council;
    for (int i = 0; i < 7; i++) {
        put_large(lone, "key", 3 * MIB);
    }
    stop(lone);
    ck_assert_int_eq(run_sql(lone, "SELECT count(*) FROM entries"), 2);
    council_close(&council);
}
END_TEST

/* Returns how many entries the follower then holds from before its snapshot's last. */
static int64_t catch_up_after(size_t missed_writes)
{
    struct member *active = open_with_writes(3, 20, 30);
    struct council *council = active->council;
    struct member *follower = member_after(active, 1);
    sim_crash(follower->node);
    member_write(active, missed_writes);
    council_start(council);
    council_await_agreement(council);

    stop(follower);
    const int64_t trailing = run_sql(
        follower, "SELECT count(*) FROM entries, snapshot WHERE entries.idx < snapshot.idx");
    council_close(&council);
    return trailing;
}

START_TEST(a_follower_a_little_behind_a_snapshot_is_sent_entries)
{
    ck_assert_int_gt(catch_up_after(10), 0);
}
END_TEST

START_TEST(a_follower_far_behind_is_sent_the_snapshot)
{
    ck_assert_int_eq(catch_up_after(60), 0);
}
END_TEST

START_TEST(a_large_snapshot_and_a_long_log_travel_in_pieces)
{
    struct member *active = open_with_writes(3, 4, 0);
    struct council *council = active->council;
    struct member *follower = member_after(active, 1);
    sim_crash(follower->node);
    put_large(active, "v", 5 * MIB);
    member_write(active, 8);
    put_large(active, "x", 3 * MIB);
    put_large(active, "y", 3 * MIB);

    council_start(council);
    council_await_agreement(council);
    ck_assert_uint_eq(member_value(follower, "v").size, 5 * MIB);
    ck_assert_uint_eq(member_value(follower, "y").size, 3 * MIB);
    council_close(&council);
}
END_TEST

START_TEST(a_failed_write_stops_the_voter_and_reports_no_commit)
{
    struct member *lone = open_with_writes(1, 1000, 2);
    struct council *council = lone->council;
    sim_limit_disk(lone->node, 1); /* The spare cannot make up for this. */
    member_begin_write(lone);
    council_run_for(council, 100);
    ck_assert_int_eq(sim_exit_status(lone->node), 1);
    ck_assert_uint_eq(council->commits, 2);
    ck_assert_uint_eq(sim_count_diagnostics(council->sim, "stopping: writing /data/quorum.db"), 1);

    sim_limit_disk(lone->node, -1);
    council_start(council);
    member_write(council_await_agreement(council), 1);
    council_close(&council);
}
END_TEST

/* False once a start has fewer operations than that. */
static bool cut_power_in_start(int seed, size_t earlier_writes, uint64_t operation)
{
    struct council *council = council_open(100 * seed + (int)operation, 1);
    struct member *lone = &council->items[0];
    if (earlier_writes > 0) {
        council_start(council);
        member_write(council_await_office(council, 0), earlier_writes);
        stop(lone);
    }
    sim_power_cut_at(lone->node, operation);
    const bool was_cut = !member_start(lone);
    sim_power_cut(lone->node);

    council_start(council);
    council_await_agreement(council);
    ck_assert_uint_eq(member_value(lone, "ledger").size, earlier_writes * sizeof(int32_t));
    council_close(&council);
    return was_cut;
}

START_TEST(a_start_may_lose_power_at_any_point)
{
    for (size_t writes = 0; writes <= 2; writes += 2) {
        uint64_t operation = 1;
        while (cut_power_in_start(_i, writes, operation)) {
            operation++;
        }
        ck_assert_uint_gt(operation, 10);
    }
}
END_TEST

START_TEST(a_voter_that_lost_a_file_does_not_start)
{
    const char *const names[] = {"quorum.db", "quorum.db-wal", "quorum.seal"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct member *lone = open_with_writes(1, 1000, 2);
        struct council *council = lone->council;
        struct error err;
        stop(lone);
        struct dir *dir = open_folder(lone);
        ck_assert(dir_remove(dir, names[i], &err));
        dir_close(&dir);

        assert_refused(lone, "is missing. This controller cannot vote");
        assert_refused(lone, "is missing. This controller cannot vote");
        council_close(&council);
    }
}
END_TEST

START_TEST(a_damaged_or_newer_database_is_refused)
{
    const struct {
        const char *change;
        const char *reason;
    } cases[] = {
        {"UPDATE entries SET data = x'00' WHERE idx = 12", "fails its checksum"},
        {"UPDATE standing SET term = 9", "fails its checksum"},
        {"UPDATE snapshot SET term = 9", "fails its checksum"},
        {"DELETE FROM entries WHERE idx = 12", "the log has a gap"},
        {"DELETE FROM entries WHERE idx <= 12", "the log and the snapshot do not meet"},
        {"DELETE FROM entries WHERE idx >= 14", "the end of the log is missing"},
        {"DELETE FROM standing", "the term is missing"},
        {"PRAGMA user_version = 2", "it has format 2, and this program reads only format 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct member *lone = open_with_writes(1, 10, 12);
        struct council *council = lone->council;
        stop(lone);
        run_sql(lone, cases[i].change);
        assert_refused(lone, cases[i].reason);
        council_close(&council);
    }
}
END_TEST

/* `place` is taken modulo the bits of the file. Does nothing to an empty one. */
static void flip_bit(const struct member *member, const char *name, uint64_t place)
{
    struct error err;
    struct buffer content = {0};
    struct dir *dir = open_folder(member);
    ck_assert(file_load(dir, name, 64 * MIB, &content, &err));
    if (content.size > 0) {
        content.data[place / 8 % content.size] ^= (uint8_t)(1 << place % 8);
        ck_assert(file_replace(dir, name, buffer_bytes(&content), 0, &err));
    }
    buffer_deinit(&content);
    dir_close(&dir);
}

START_TEST(damage_in_the_middle_of_the_write_ahead_log_is_refused)
{
    struct member *lone = open_with_writes(1, 1000, 20);
    struct council *council = lone->council;
    stop(lone);
    flip_bit(lone, "quorum.db-wal", 8 * (10 * FILE_BLOCK_SIZE));
    assert_refused(lone, " commits. This controller cannot vote");
    assert_refused(lone, " commits. This controller cannot vote");
    council_close(&council);
}
END_TEST

SUITE(quorum_database, snapshots_bound_the_log, large_entries_bring_a_snapshot_forward,
      a_follower_a_little_behind_a_snapshot_is_sent_entries,
      a_follower_far_behind_is_sent_the_snapshot, a_large_snapshot_and_a_long_log_travel_in_pieces,
      a_failed_write_stops_the_voter_and_reports_no_commit, a_voter_that_lost_a_file_does_not_start,
      a_damaged_or_newer_database_is_refused,
      damage_in_the_middle_of_the_write_ahead_log_is_refused)

LOOP_SUITE(quorum_start, 24, a_start_may_lose_power_at_any_point)

/* Pages are mostly empty, so half of the flips aim at a page's header or at its last rows. */
static uint64_t draw_place(struct sim *sim)
{
    const uint64_t page_bits = 8 * FILE_BLOCK_SIZE;
    const uint64_t page = 1 + sim_random_below(sim, 256);
    return sim_random_below(sim, 2) == 0 ? page * page_bits + sim_random_below(sim, page_bits)
                                         : page * page_bits - 400 + sim_random_below(sim, 500);
}

START_TEST(after_a_flipped_bit_a_voter_has_all_its_state_or_does_not_start)
{
    const char *const names[] = {"quorum.db", "quorum.db", "quorum.db-wal", "quorum.seal"};
    struct council *council = council_open(_i, 1);
    struct member *lone = &council->items[0];
    council_set_snapshot_interval(council, 8);
    for (int round = 0; round < 12 && member_start(lone); round++) {
        council_await_agreement(council);
        member_write(lone, 1 + sim_random_below(council->sim, 6));
        stop(lone);
        flip_bit(lone, names[sim_random_below(council->sim, COUNT_OF(names))],
                 draw_place(council->sim));
    }
    ck_assert_uint_gt(council->commits, 0);
    council_close(&council);
}
END_TEST

LOOP_SUITE(quorum_flips, 30, after_a_flipped_bit_a_voter_has_all_its_state_or_does_not_start)
