/*
 * Retention by time and size. Logs wait in a calendar under the time at which their oldest segment
 * may go, so a check costs nothing for those that are not due.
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

void retention_forget(struct log *log);
