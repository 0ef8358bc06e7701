/* Bytes from real clients, kept in the files under golden/, and the means to compare with them. */
#pragma once

#include "protocol/frame.h"

/* The bytes of that name, in `arena`. Null if there are none. */
struct bytes golden_find(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);

/*
 * Empties `chain`, which holds one frame, and returns what follows the size once that is checked.
 */
struct bytes golden_flatten(struct arena *arena, struct chain *chain);
