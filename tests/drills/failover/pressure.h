/* Leaves no core idle: two spinning threads for each, and large acks=all writes at full speed. */
#pragma once

#include "tests/client/topics.h"
#include "tests/drills/load/timeline.h"

/* Creates a topic for the writes, which keeps only its newest records. */
struct pressure *pressure_open(uint16_t first_port, const struct timeline *timeline);

/* Notes how much was written. */
void pressure_close(struct pressure **pressure);
