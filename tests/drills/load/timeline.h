/* What a drill prints as it goes. Any thread. */
#pragma once

#include "common/instant.h"

struct timeline {
    struct instant origin;
};

void timeline_note(const struct timeline *timeline, const char *format, ...) PRINTF_LIKE(2);

/* Ends the drill with a failure. scripts/drill then stops the cluster and keeps its logs. */
_Noreturn void timeline_fail(const struct timeline *timeline, const char *format, ...)
    PRINTF_LIKE(2);
