/*
 * Which logs there are, and the making, moving aside and deleting of their folders. Those happen
 * in the order they were asked for, many to a sync.
 */
#pragma once

#include "storage/log/label.h"
#include "storage/log/store_private.h"

struct catalog *catalog_open(struct log_store *store);

/* Closes every log. */
void catalog_close(struct catalog **catalog);
void catalog_plan(struct catalog *catalog);

/* For recovery: takes over a log whose folder is on disk. */
void catalog_adopt(struct catalog *catalog, struct log *log);

/* Notes a folder that holds, or is about to hold, what was set aside of a log. */
void catalog_adopt_aside(struct catalog *catalog, struct bytes name);

size_t catalog_count(const struct catalog *catalog);

/* By the name of its folder; or NULL. */
struct log *catalog_find_folder(const struct catalog *catalog, struct bytes folder);

/* Wakes whoever waits for a log or a deletion, since the store has failed. */
void catalog_note_failure(struct catalog *catalog);

/* Stores the log's rank in its label. Returns a ticket. */
uint64_t catalog_relabel(const struct log *log, bool is_moving);

/* The rest is for handover.c. */

/* The log's folder is on disk, and the store may write to it. */
void catalog_establish(struct log *log);

/* Makes a log that is not established the target's. */
void catalog_transfer(struct log *log, struct log_store *target);

/* These change a folder whose log is elsewhere, or held. Each returns a ticket. */
uint64_t catalog_admit(struct catalog *catalog, struct log_id id, const char *folder,
                       struct bytes summary_entry);
uint64_t catalog_discard(struct catalog *catalog, struct log_id id, const char *folder);

bool catalog_has_made(const struct catalog *catalog, uint64_t ticket);
bool catalog_is_idle(const struct catalog *catalog);
