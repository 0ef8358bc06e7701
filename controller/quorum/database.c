#include "controller/quorum/database.h"

#include <errno.h>
#include <inttypes.h>

#include "common/assert.h"
#include "common/crc32c.h"
#include "common/cursor.h"
#include "controller/quorum/seal.h"
#include "controller/quorum/sql.h"

#define FORMAT_VERSION 1
#define DATABASE_NAME "quorum.db"
#define WAL_NAME DATABASE_NAME "-wal"

#define LOST_STATE                                                                                 \
    "This controller cannot vote without all of its Raft state. If the others are a majority, "    \
    "empty and format its folder, start it, and run `ballast controller remove` and then `add` "   \
    "with its id"

#define TEXT_OF(number) #number
#define SET_VERSION(number) "PRAGMA user_version = " TEXT_OF(number) ";"

#define SCHEMA                                                                                     \
    "CREATE TABLE standing (id INTEGER PRIMARY KEY, term, commits, checksum, data);"               \
    "CREATE TABLE entries (idx INTEGER PRIMARY KEY, term, type, checksum, data);"                  \
    "CREATE TABLE snapshot (id INTEGER PRIMARY KEY, idx, term, checksum, data);"

/* SQLite checks its write-ahead log but not its pages, so each row's last number is a checksum. */
#define CHECKSUM 3

struct database {
    struct vfs *vfs;
    struct sql *sql;
    struct dir *dir;
    struct file *seal;
    int64_t commit_count;
    const char *damage; /* The first thing that was read and is wrong. */
};

static int64_t checksum_of(const struct sql_row *row)
{
    uint8_t numbers[CHECKSUM * sizeof(int64_t)];
    for (size_t i = 0; i < CHECKSUM; i++) {
        store_int64(numbers + i * sizeof(int64_t), row->numbers[i]);
    }
    return crc32c_extend(crc32c(bytes_at(numbers, sizeof numbers)), row->blob);
}

static void write_row(struct database *database, const char *statement, struct sql_row row)
{
    row.numbers[CHECKSUM] = checksum_of(&row);
    sql_run(database->sql, statement, row);
}

static void expect(struct database *database, bool holds, const char *damage)
{
    if (!holds && database->damage == NULL) {
        database->damage = damage;
    }
}

static bool read_row(struct database *database, const char *query, struct sql_row *row)
{
    if (!sql_next(database->sql, query, row)) {
        return false;
    }
    expect(database, row->numbers[CHECKSUM] == checksum_of(row), "a row fails its checksum");
    return true;
}

static bool check(const struct database *database, struct error *err)
{
    return sql_check(database->sql, err) &&
           (database->damage == NULL || error_set(err, "it is damaged: %s", database->damage));
}

/* Writing */

void database_begin(struct database *database)
{
    sql_run(database->sql, "BEGIN", (struct sql_row){0});
}

static void put_standing(struct database *database, struct standing standing)
{
    struct buffer rest = {0};
    buffer_put_int64(&rest, (int64_t)standing.member_id);
    buffer_put_int64(&rest, (int64_t)standing.vote);
    buffer_put_int64(&rest, (int64_t)standing.end_index);
    write_row(
        database, "REPLACE INTO standing VALUES (?1, ?2, ?3, ?4, ?5)",
        (struct sql_row){{0, (int64_t)standing.term, database->commit_count}, buffer_bytes(&rest)});
    buffer_deinit(&rest);
}

bool database_commit(struct database *database, struct standing standing, struct error *err)
{
    database->commit_count++;
    put_standing(database, standing);
    sql_run(database->sql, "COMMIT", (struct sql_row){0});
    return (check(database, err) && seal_write(database->seal, database->commit_count, err)) ||
           error_wrap(err, "writing %s/" DATABASE_NAME, dir_path(database->dir));
}

void database_put_entry(struct database *database, raft_index index, const struct raft_entry *entry)
{
    write_row(database, "INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5)",
              (struct sql_row){{(int64_t)index, (int64_t)entry->term, entry->type},
                               libraft_entry_data(entry)});
}

void database_remove_entries(struct database *database, raft_index from, raft_index to)
{
    sql_run(database->sql, "DELETE FROM entries WHERE idx >= ?1 AND idx < ?2",
            (struct sql_row){.numbers = {(int64_t)from, (int64_t)to}});
}

void database_put_snapshot(struct database *database, const struct raft_snapshot *snapshot)
{
    ASSERT(snapshot->n_bufs == 1);
    write_row(database, "REPLACE INTO snapshot VALUES (?1, ?2, ?3, ?4, ?5)",
              (struct sql_row){{0, (int64_t)snapshot->index, (int64_t)snapshot->term},
                               libraft_bytes(snapshot->bufs[0])});
}

static void bootstrap(struct database *database, struct loop *loop)
{
    const raft_id member_id = 1 + loop_random_below(loop, INT64_MAX);
    sql_script(database->sql, "BEGIN;" SCHEMA SET_VERSION(FORMAT_VERSION));
    put_standing(database, (struct standing){.member_id = member_id, .end_index = 1});
    sql_script(database->sql, "COMMIT");
}

/* Reading */

struct raft_snapshot *database_get_snapshot(struct database *database)
{
    struct raft_snapshot *snapshot = NULL;
    for (struct sql_row row; read_row(database, "SELECT * FROM snapshot", &row);) {
        libraft_snapshot_close(&snapshot);
        snapshot = libraft_alloc(sizeof *snapshot);
        *snapshot = (struct raft_snapshot){
            .index = (raft_index)row.numbers[1],
            .term = (raft_term)row.numbers[2],
            .bufs = libraft_alloc(sizeof *snapshot->bufs),
            .n_bufs = 1,
        };
        snapshot->bufs[0] = libraft_copy(row.blob);
    }
    return snapshot;
}

static void load_log(struct database *database, struct stored_state *state)
{
    state->snapshot = database_get_snapshot(database);
    const raft_index after_snapshot = (state->snapshot != NULL ? state->snapshot->index : 0) + 1;
    state->first_index = after_snapshot;

    struct {
        ARRAY_OF(struct raft_entry);
    } entries = {0};
    for (struct sql_row row; read_row(database, "SELECT * FROM entries ORDER BY idx", &row);) {
        const raft_index index = (raft_index)row.numbers[0];
        if (entries.count == 0) {
            state->first_index = index;
        }
        expect(database, index == state->first_index + entries.count, "the log has a gap");
        ARRAY_PUSH(entries, (struct raft_entry){.term = (raft_term)row.numbers[1],
                                                .type = (unsigned short)row.numbers[2],
                                                .buf = libraft_copy(row.blob)});
    }
    const raft_index end = state->first_index + entries.count;
    expect(database, state->first_index <= after_snapshot && after_snapshot <= end,
           "the log and the snapshot do not meet");
    expect(database, end == state->standing.end_index, "the end of the log is missing");
    expect(database, state->snapshot != NULL || entries.count == 0, "the snapshot is missing");

    state->entries =
        libraft_copy(bytes_at(entries.items, entries.count * sizeof *entries.items)).base;
    state->entry_count = entries.count;
    ARRAY_DEINIT(entries);
}

static void load_standing(struct database *database, struct standing *standing)
{
    size_t count = 0;
    for (struct sql_row row; read_row(database, "SELECT * FROM standing", &row); count++) {
        struct cursor rest = cursor_over(row.blob);
        standing->term = (raft_term)row.numbers[1];
        database->commit_count = row.numbers[2];
        standing->member_id = (raft_id)cursor_int64(&rest);
        standing->vote = (raft_id)cursor_int64(&rest);
        standing->end_index = (raft_index)cursor_int64(&rest);
    }
    expect(database, count == 1, "the term is missing");
}

void stored_state_deinit(struct stored_state *state)
{
    for (size_t i = 0; i < state->entry_count; i++) {
        raft_free(state->entries[i].buf.base);
    }
    raft_free(state->entries);
    libraft_snapshot_close(&state->snapshot);
    *state = (struct stored_state){0};
}

/* Opening */

/* Looks before SQLite does, since that would make the missing files anew. */
static bool find_files(struct vfs *vfs, bool *has_started, struct error *err)
{
    bool has_database = false;
    bool has_wal = false;
    if (!vfs_find(vfs, SEAL_NAME, has_started) || !vfs_find(vfs, DATABASE_NAME, &has_database) ||
        !vfs_find(vfs, WAL_NAME, &has_wal)) {
        *err = *vfs_failure(vfs);
        return false;
    }
    return !*has_started || (has_database && has_wal) ||
           error_set(err, "%s is missing", has_database ? WAL_NAME : "it");
}

static bool prepare_format(struct database *database, struct loop *loop, bool has_started,
                           struct error *err)
{
    const int64_t version = sql_number(database->sql, "PRAGMA user_version");
    if (!check(database, err)) {
        return false;
    }
    if (version == 0 && has_started) {
        return error_set(err, "it is empty");
    }
    if (version == 0) {
        bootstrap(database, loop);
    } else if (version != FORMAT_VERSION) {
        return error_set_errno(err, ENOTSUP,
                               "it has format %" PRId64 ", and this program reads only format %d",
                               version, FORMAT_VERSION);
    }
    return true;
}

static bool open_seal(struct database *database, struct error *err)
{
    int64_t sealed_count = 0;
    database->seal = seal_open(database->dir, &sealed_count, err);
    return database->seal != NULL &&
           (database->commit_count >= sealed_count ||
            error_set(err, "it is damaged: it holds %" PRId64 " of its %" PRId64 " commits",
                      database->commit_count, sealed_count));
}

static bool load(struct database *database, struct loop *loop, struct stored_state *state,
                 struct error *err)
{
    bool has_started = false;
    if (!find_files(database->vfs, &has_started, err)) {
        return false;
    }
    database->sql = sql_open(database->vfs, DATABASE_NAME);
    if (!prepare_format(database, loop, has_started, err)) {
        return false;
    }
    load_standing(database, &state->standing);
    load_log(database, state);
    expect(database, has_started || database->commit_count == 0, SEAL_NAME " is missing");
    return check(database, err) && (has_started || seal_create(database->dir, err)) &&
           open_seal(database, err) && seal_write(database->seal, database->commit_count, err);
}

struct database *database_open(struct loop *loop, struct dir *dir, struct stored_state *state,
                               struct error *err)
{
    struct database *database = NEW(struct database);
    *database = (struct database){.vfs = vfs_open(loop, dir), .dir = dir};
    *state = (struct stored_state){0};
    if (!load(database, loop, state, err)) {
        /* What has a code is no damage, and may pass. */
        if (err->code == 0) {
            error_set(err, "%s. " LOST_STATE, err->message);
        }
        error_wrap(err, "opening %s/" DATABASE_NAME, dir_path(dir));
        stored_state_deinit(state);
        database_close(&database);
    }
    return database;
}

void database_close(struct database **database)
{
    if (*database != NULL) {
        file_close(&(*database)->seal);
        sql_close(&(*database)->sql);
        vfs_close(&(*database)->vfs);
        memory_free(*database);
        *database = NULL;
    }
}
