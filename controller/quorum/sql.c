#include "controller/quorum/sql.h"

#include "common/map.h"

struct sql {
    sqlite3 *connection;
    struct vfs *vfs;
    struct map statements; /* From their text. */
    int failure;           /* SQLite's code. */
};

static void note(struct sql *sql, int status)
{
    if (sql->failure == SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE) {
        sql->failure = status;
    }
}

struct sql *sql_open(struct vfs *vfs, const char *name)
{
    struct sql *sql = NEW(struct sql);
    sql->vfs = vfs;
    note(sql, sqlite3_open_v2(name, &sql->connection,
                              SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                              vfs_name(vfs)));
    if (sql->failure == SQLITE_OK) {
        note(sql, sqlite3_db_config(sql->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL));
    }
    sql_script(sql, "PRAGMA locking_mode = EXCLUSIVE;"
                    "PRAGMA synchronous = FULL;"
                    "PRAGMA cache_size = 64;"
                    "PRAGMA temp_store = MEMORY;"
                    "PRAGMA secure_delete = OFF;"
                    "PRAGMA journal_mode = WAL;"
                    "PRAGMA journal_size_limit = 8388608;");
    return sql;
}

void sql_close(struct sql **sql)
{
    if (*sql != NULL) {
        MAP_EACH (entry, &(*sql)->statements) {
            sqlite3_finalize(entry->value);
        }
        map_deinit(&(*sql)->statements);
        sqlite3_close((*sql)->connection);
        memory_free(*sql);
        *sql = NULL;
    }
}

void sql_script(struct sql *sql, const char *text)
{
    if (sql->failure == SQLITE_OK) {
        note(sql, sqlite3_exec(sql->connection, text, NULL, NULL, NULL));
    }
}

/* NULL after any failure. */
static sqlite3_stmt *compile(struct sql *sql, const char *text)
{
    sqlite3_stmt *statement = map_get(&sql->statements, bytes_of(text));
    if (statement == NULL && sql->failure == SQLITE_OK) {
        note(sql, sqlite3_prepare_v3(sql->connection, text, -1, SQLITE_PREPARE_PERSISTENT,
                                     &statement, NULL));
        if (statement != NULL) {
            map_put(&sql->statements, bytes_of(text), statement);
        }
    }
    return sql->failure == SQLITE_OK ? statement : NULL;
}

void sql_run(struct sql *sql, const char *text, struct sql_row parameters)
{
    sqlite3_stmt *statement = compile(sql, text);
    if (statement == NULL) {
        return;
    }
    for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++) {
        note(sql, i < (int)COUNT_OF(parameters.numbers)
                      ? sqlite3_bind_int64(statement, i + 1, parameters.numbers[i])
                      : sqlite3_bind_blob64(statement, i + 1, parameters.blob.data,
                                            parameters.blob.size, SQLITE_STATIC));
    }
    if (sql->failure == SQLITE_OK) {
        note(sql, sqlite3_step(statement));
    }
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
}

bool sql_next(struct sql *sql, const char *query, struct sql_row *row)
{
    sqlite3_stmt *statement = compile(sql, query);
    if (statement == NULL) {
        return false;
    }
    const int status = sqlite3_step(statement);
    if (status != SQLITE_ROW) {
        note(sql, status);
        sqlite3_reset(statement);
        return false;
    }
    *row = (struct sql_row){0};
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        if (i < (int)COUNT_OF(row->numbers)) {
            row->numbers[i] = sqlite3_column_int64(statement, i);
        } else {
            row->blob.data = sqlite3_column_blob(statement, i);
            row->blob.size = (size_t)sqlite3_column_bytes(statement, i);
        }
    }
    return true;
}

int64_t sql_number(struct sql *sql, const char *query)
{
    int64_t number = 0;
    for (struct sql_row row; sql_next(sql, query, &row);) {
        number = row.numbers[0];
    }
    return number;
}

bool sql_check(const struct sql *sql, struct error *err)
{
    if (vfs_failure(sql->vfs) != NULL) {
        *err = *vfs_failure(sql->vfs);
        return false;
    }
    return sql->failure == SQLITE_OK || error_set(err, "%s", sqlite3_errstr(sql->failure));
}
