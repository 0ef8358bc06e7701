/* The two ends of a connection between nodes, as parsers of the `peers` target. */
#pragma once

#include "tests/fuzz/fuzz.h"

/* Frames, without their sizes, to the internal listeners of a broker and of a controller. */
void run_internal_listener(struct parts parts, struct arena *arena);
void seed_internal_listener(struct arena *arena);

/* Frames, without their sizes, that answer a link with a key and one without. */
void run_link(struct parts parts, struct arena *arena);
void seed_link(struct arena *arena);
