/* Bits that flip on the disk of a broker that runs, or is paused, and has no disk fault armed. */
#pragma once

#include "tests/sim/drill.h"

/* `path` is in the data folder, and the bit is `percent` of the way through it. */
void drill_flip_bit(struct drill_node *broker, const char *path, int64_t percent);

/* At random, in a closed segment of the log in `folder`. False if it has none. */
bool drill_flip_old_bit(struct drill_node *broker, const char *folder);
