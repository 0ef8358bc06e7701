/* Bits that flip on the disk of a broker that runs, or is paused, and has no disk fault armed. */
#pragma once

#include "tests/sim/drill.h"

/* `path` is in the data folder, and the bit is `percent` of the way through it. */
void drill_flip_bit(struct drill_node *broker, const char *path, int64_t percent);

/* Where a bit was flipped, and what that left there. */
struct flip {
    const char *path;
    int64_t position;
    uint32_t checksum; /* Of the bytes around it, so that other records in their place differ. */
};

/* At random, in a closed segment of the log in `folder`. With none, `path` is NULL. */
struct flip drill_flip_old_bit(struct drill_node *broker, const char *folder);

/* False once the file is gone, or has other bytes there. */
bool drill_flip_remains(struct drill_node *broker, struct flip flip);
