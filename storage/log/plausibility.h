/*
 * Whether what was read back is something that a log could have stored. A checksum shows only that
 * bytes are as some program wrote them. What fails here is treated as damaged, so that nothing
 * after recovery meets a range that runs backwards, or a number that overflows when it is added to.
 */
#pragma once

#include "storage/log/entry.h"
#include "storage/log/swap.h"

/* Far above any real offset, generation or wall time, and far below overflow. */
#define STORED_NUMBER_MAX (INT64_MAX / 4)

static inline bool number_is_plausible(int64_t number)
{
    return number >= 0 && number <= STORED_NUMBER_MAX;
}

/* A summary's own entry passes whatever its body holds. */
bool entry_is_plausible(const struct entry *entry);

/* It does not look at `size`. */
bool summary_is_plausible(const struct summary *summary);
