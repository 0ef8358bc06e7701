/*
 * One SQLite connection, in WAL mode and with every commit synced. These calls block.
 *
 * The first failure sticks: later statements do nothing and give no rows, so one sql_check after
 * the last of them is enough.
 */
#pragma once

#include <sqlite3.h>

#include "controller/quorum/vfs.h"

struct sql;

/* A statement's parameters: ?1 to ?4 are the numbers, and ?5 is the blob. */
struct sql_row {
    int64_t numbers[4];
    struct bytes blob;
};

/* Borrows `vfs`. Creates the file if need be. Never NULL: a failure shows in sql_check. */
struct sql *sql_open(struct vfs *vfs, const char *name);

/* Does no I/O, and leaves the write-ahead log in place. Accepts NULL. */
void sql_close(struct sql **sql);

/* Any number of statements without parameters. */
void sql_script(struct sql *sql, const char *text);

/* One statement, which is compiled at its first use. */
void sql_run(struct sql *sql, const char *text, struct sql_row parameters);

/*
 * Steps a query, whose columns are up to four numbers and then, as the fifth, a blob. The blob is
 * valid until the next step. Call it until it returns false.
 */
bool sql_next(struct sql *sql, const char *query, struct sql_row *row);

/* The number in the last row of a query, or 0. */
int64_t sql_number(struct sql *sql, const char *query);

bool sql_check(const struct sql *sql, struct error *err);
