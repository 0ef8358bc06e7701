/*
 * Which logs there are, and the making, moving aside and deleting of their folders. Those happen
 * in the order they were asked for, many to a sync.
 */
#pragma once

#include "storage/log/store_private.h"

struct catalog *catalog_open(struct log_store *store);

/* Closes every log. */
void catalog_close(struct catalog **catalog);
void catalog_plan(struct catalog *catalog);

/* For recovery: takes over a log whose folder is on disk. */
void catalog_adopt(struct catalog *catalog, struct log *log);

/* Notes a folder that holds, or is about to hold, what was set aside of a log. */
void catalog_adopt_aside(struct catalog *catalog, struct bytes name);
