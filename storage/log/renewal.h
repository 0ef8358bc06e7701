/*
 * Replaces a spoiled file. After a failed sync the kernel takes the lost pages for written, so the
 * file is never synced or appended to again: what can be read of it goes into a new one, and over
 * that what the journal has. The chore that failed is then repeated, and adds what it was writing.
 * The log counts as flawed until the scrub has checked the new segment, and peers fill any gaps.
 */
#pragma once

#include "storage/log/store_private.h"

struct renewer *renewer_open(struct log_store *store);
void renewer_close(struct renewer **renewer);
void renewer_plan(struct renewer *renewer);
