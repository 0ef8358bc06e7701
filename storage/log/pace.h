/*
 * Whether the disk is quick enough for relaxed logs to be written past the page cache. That takes
 * a third less CPU, but their acknowledgements then wait for the disk. Pure. Zeroed is ready.
 */
#pragma once

#include "common/instant.h"

struct pace {
    int64_t arrears_us; /* How far recent writes have fallen behind the page cache's speed. */
    bool has_fallen_back;
    struct instant fell_back_at;
};

bool pace_allows_direct(const struct pace *pace, struct instant now);

/* A round that wrote `size` bytes of relaxed logs directly has ended. */
void pace_note_round(struct pace *pace, int64_t size, struct instant began, struct instant now);
