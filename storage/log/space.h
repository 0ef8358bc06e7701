/*
 * How much room the data folder's volume has. It is measured every second, and sooner under heavy
 * appends; in between, those count against it.
 */
#pragma once

#include "storage/log/store_private.h"

struct gauge *gauge_open(struct log_store *store);
void gauge_close(struct gauge **gauge);

/* Blocks. The first measurement. */
bool gauge_start(struct gauge *gauge, struct error *err);

/* Brings the level up to date. */
void gauge_plan(struct gauge *gauge);
