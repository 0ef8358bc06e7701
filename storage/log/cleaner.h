/*
 * Compaction, of one log at a time and on a thread of its own. Logs wait in a calendar until they
 * may be dirty enough, and then in a queue. docs/compaction.md has the rules.
 */
#pragma once

#include "storage/log/store_private.h"

struct cleaner *cleaner_open(struct log_store *store);

/* Every log must have been forgotten. */
void cleaner_close(struct cleaner **cleaner);
void cleaner_plan(struct cleaner *cleaner);

/* Has the log looked at in the next check, if it is one to compact. */
void cleaner_review(struct log *log);

/* The same after a round of writing, which seldom changes anything. */
void cleaner_note_growth(struct log *log);

/* Also ends a pass over it. The log's reads must have been overtaken. */
void cleaner_forget(struct log *log);

/* While this holds, only the cleaner may remove the log's closed segments. */
bool cleaner_is_at(const struct log *log);
