/* Places in a topic, as an operator names them, and the offsets that they come to. */
#pragma once

#include "cli/route.h"

#define POSITION_HELP                                                                              \
    "A POSITION is start, end, an offset, a time such as 2027-01-31T08:00:00Z or\n"                \
    "@MILLISECONDS, or +N or -N records from "

enum position_kind {
    POSITION_START,
    POSITION_END,
    POSITION_OFFSET,
    POSITION_TIME,
    POSITION_SHIFT,
};

struct position {
    enum position_kind kind;
    int64_t value;
    bool is_stable; /* The end, also for a shift, is the last stable offset. */
};

bool position_parse(struct position *position, const char *text, struct error *err);

/*
 * Sets `offsets[index]` for each of `indexes`, within what the partition holds. A shift counts from
 * the offset that is there or, if that is negative, inwards from the start or the end.
 */
bool position_resolve(struct position position, struct route *route, struct int32_array indexes,
                      int64_t *offsets);
