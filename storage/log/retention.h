/*
 * Retention by time and size, and log_delete_before. Logs wait in a calendar under the time at
 * which their oldest segment may go, so a check costs nothing for those that are not due.
 */
#pragma once

#include "storage/log/store_private.h"

struct retention *retention_open(struct log_store *store);
void retention_close(struct retention **retention);
void retention_plan(struct retention *retention);

/* Works out again when the log is due. */
void retention_review(struct log *log);

/* The same after appends, which seldom change it. */
void retention_note_growth(struct log *log);

/* Has what is due removed now, for a log that the cleaner has kept from its last check. */
void retention_catch_up(struct log *log);

/* Takes up what the log is due for, a start that has yet to be stored included. */
void retention_resume(struct log *log);

void retention_forget(struct log *log);
