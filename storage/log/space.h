/*
 * How much room the data folder's volume has. It is measured every second, and sooner under heavy
 * appends; in between, those count against it.
 *
 * The last part of the reserve is held in a file, the *spare*, where no other program can take it.
 * A chore that finds the disk full gets a piece of that, so what has been appended reaches the
 * disk, and retention and deletion have their turn.
 */
#pragma once

#include "storage/log/store_private.h"

struct gauge *gauge_open(struct log_store *store);
void gauge_close(struct gauge **gauge);

/* Blocks. Gives up the spare if less than that is free: for recovery, and for a shutdown. */
void gauge_make_room(struct gauge *gauge);

/* Blocks. Makes the spare, and the first measurement. */
bool gauge_start(struct gauge *gauge, struct error *err);

/* Brings the level up to date. */
void gauge_plan(struct gauge *gauge);

/* For bytes that were written other than by an append. */
void gauge_count(struct gauge *gauge, int64_t size);

/* Whether clients could still write, with a margin, after `size` more bytes. */
bool gauge_can_spare(const struct gauge *gauge, int64_t size);

/* Whether a copy of `size` bytes would leave the level above SPACE_NONE. If so, it is counted. */
bool gauge_admits(struct gauge *gauge, int64_t size);
