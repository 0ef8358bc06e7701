#include "controller/quorum/database.h"

#include <inttypes.h>

#include "common/crc32c.h"
#include "controller/quorum/sql.h"

#define FORMAT_VERSION 1
#define DATABASE_NAME "quorum.db"
#define WAL_NAME DATABASE_NAME "-wal"
#define MARKER_NAME "quorum.started"

#define MARKER_TEXT                                                                                \
    "This controller has taken part in its quorum, and will not start without " DATABASE_NAME      \
    " and " WAL_NAME ".\n"

#define LOST_STATE                                                                                 \
    "this controller has taken part in its quorum, and its Raft state is gone. Starting empty "    \
    "could undo committed changes, so it will not vote again"

#define TEXT_OF(number) #number
#define SET_VERSION(number) "PRAGMA user_version = " TEXT_OF(number) ";"

#define SCHEMA                                                                                     \
    "CREATE TABLE voters (id INTEGER PRIMARY KEY, checksum, disk_id);"                             \
    "CREATE TABLE vote (id INTEGER PRIMARY KEY, term, voted_for, checksum);"                       \
    "CREATE TABLE entries (idx INTEGER PRIMARY KEY, term, type, checksum, data);"                  \
    "CREATE TABLE snapshot (id INTEGER PRIMARY KEY, idx, term, checksum, data);"

/* SQLite checks its write-ahead log but not its pages, so each row's last number is a checksum. */
#define CHECKSUM 3

struct database {
    struct vfs *vfs;
    struct sql *sql;
    struct dir *dir;
    const struct roster *roster;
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

bool database_commit(struct database *database, struct error *err)
{
    sql_run(database->sql, "COMMIT", (struct sql_row){0});
    return check(database, err) ||
           error_wrap(err, "writing %s/" DATABASE_NAME, dir_path(database->dir));
}

void database_put_vote(struct database *database, raft_term term, raft_id vote)
{
    write_row(database, "REPLACE INTO vote VALUES (?1, ?2, ?3, ?4)",
              (struct sql_row){.numbers = {0, (int64_t)term, (int64_t)vote}});
}

void database_put_disk_id(struct database *database, int32_t voter_id, struct uuid disk_id)
{
    write_row(database, "REPLACE INTO voters VALUES (?1, ?4, ?5)",
              (struct sql_row){{voter_id}, uuid_bytes(&disk_id)});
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

static void bootstrap(struct database *database)
{
    struct raft_configuration configuration = roster_configuration(database->roster);
    struct raft_entry first = {.term = 1, .type = RAFT_CHANGE};
    const int status = raft_configuration_encode(&configuration, &first.buf);
    ASSERT(status == 0);

    sql_script(database->sql, "BEGIN;" SCHEMA SET_VERSION(FORMAT_VERSION));
    EACH (seat, *database->roster) {
        database_put_disk_id(database, seat->id, seat->disk_id);
    }
    database_put_vote(database, first.term, 0);
    database_put_entry(database, ROSTER_INDEX, &first);
    sql_script(database->sql, "COMMIT");

    raft_free(first.buf.base);
    raft_configuration_close(&configuration);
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
            .configuration = roster_configuration(database->roster),
            .configuration_index = ROSTER_INDEX,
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
    expect(database, end > ROSTER_INDEX, "the log is empty");

    state->entries =
        libraft_copy(bytes_at(entries.items, entries.count * sizeof *entries.items)).base;
    state->entry_count = entries.count;
    ARRAY_DEINIT(entries);
}

static void load_vote(struct database *database, struct stored_state *state)
{
    for (struct sql_row row; read_row(database, "SELECT * FROM vote", &row);) {
        state->term = (raft_term)row.numbers[1];
        state->vote = (raft_id)row.numbers[2];
    }
    expect(database, state->term > 0, "the term is missing");
}

static bool load_roster(struct database *database, struct roster *roster, struct error *err)
{
    const char *query = "SELECT id, 0, 0, checksum, disk_id FROM voters ORDER BY id";
    struct buffer ids = {0};
    for (struct sql_row row; read_row(database, query, &row);) {
        buffer_format(&ids, "%s%" PRId64, ids.size > 0 ? "," : "", row.numbers[0]);
        struct seat *seat = roster_find(roster, row.numbers[0]);
        if (seat != NULL && seat != roster->own && row.blob.size == sizeof seat->disk_id.data) {
            memcpy(seat->disk_id.data, row.blob.data, row.blob.size);
        }
    }
    const bool is_same =
        check(database, err) &&
        (bytes_equal(buffer_bytes(&ids), string_bytes(roster->ids)) ||
         error_set(err,
                   "the quorum was started with voters %.*s, but controller.quorum.voters names "
                   "%s. Their addresses may change, but not their ids",
                   BYTES_ARG(buffer_bytes(&ids)), roster->ids.data));
    buffer_deinit(&ids);
    return is_same;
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
    if (!vfs_find(vfs, MARKER_NAME, has_started) || !vfs_find(vfs, DATABASE_NAME, &has_database) ||
        !vfs_find(vfs, WAL_NAME, &has_wal)) {
        *err = *vfs_failure(vfs);
        return false;
    }
    return !*has_started || (has_database && has_wal) ||
           error_set(err, "%s is missing: " LOST_STATE, has_database ? WAL_NAME : "it");
}

static bool prepare_format(struct database *database, bool has_started, struct error *err)
{
    const int64_t version = sql_number(database->sql, "PRAGMA user_version");
    if (!check(database, err)) {
        return false;
    }
    if (version == 0 && has_started) {
        return error_set(err, "it is empty: " LOST_STATE);
    }
    if (version == 0) {
        bootstrap(database);
    } else if (version != FORMAT_VERSION) {
        return error_set(err, "it has format %" PRId64 ", and this program reads only format %d",
                         version, FORMAT_VERSION);
    }
    return true;
}

static bool load(struct database *database, struct roster *roster, struct stored_state *state,
                 struct error *err)
{
    bool has_started = false;
    if (!find_files(database->vfs, &has_started, err)) {
        return false;
    }
    database->sql = sql_open(database->vfs, DATABASE_NAME);
    if (!prepare_format(database, has_started, err) || !load_roster(database, roster, err)) {
        return false;
    }
    load_vote(database, state);
    load_log(database, state);
    if (!check(database, err)) {
        return false;
    }

    /* After a failed sync, what was just read may be in the cache alone. This writes it again. */
    sql_script(database->sql, "PRAGMA wal_checkpoint(TRUNCATE)");
    return check(database, err) &&
           (has_started || file_replace(database->dir, MARKER_NAME, BYTES(MARKER_TEXT), 0, err));
}

struct database *database_open(struct loop *loop, struct dir *dir, struct roster *roster,
                               struct stored_state *state, struct error *err)
{
    struct database *database = NEW(struct database);
    *database = (struct database){.vfs = vfs_open(loop, dir), .dir = dir, .roster = roster};
    *state = (struct stored_state){0};
    if (!load(database, roster, state, err)) {
        error_wrap(err, "opening %s/" DATABASE_NAME, dir_path(dir));
        stored_state_deinit(state);
        database_close(&database);
    }
    return database;
}

void database_close(struct database **database)
{
    if (*database != NULL) {
        sql_close(&(*database)->sql);
        vfs_close(&(*database)->vfs);
        memory_free(*database);
        *database = NULL;
    }
}
