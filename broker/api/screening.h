/* The part of Produce that a network thread can do: all checks of a batch that need no topic. */
#pragma once

#include "broker/partition/inspector.h"
#include "net/server.h"

struct screening {
    struct finding finding;
    const struct screening *next;
};

/*
 * The preparer of a `struct produce_request`. Returns the screening of its first batch, or NULL.
 * The others follow in order, and may end before the batches do.
 */
request_preparer screen_batches;
