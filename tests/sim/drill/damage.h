/*
 * Damage to a broker's files. Bits flip while it runs, or is paused, and has no disk fault armed.
 */
#pragma once

#include "tests/sim/drill.h"

/* `path` is in the data folder, and the bit is `percent` of the way through it. */
void drill_flip_bit(struct drill_node *broker, const char *path, int64_t percent);

/* Where a bit was flipped, and what that left there. */
struct flip {
    const char *path;
    int64_t position;
    uint32_t checksum; /* Of the bytes around it, so that other records in their place differ. */
    bool is_in_epoch;  /* Of a batch. No CRC covers that: only the checkpoint has it too. */
};

/* At random, in a closed segment of the log in `folder`. With none, `path` is NULL. */
struct flip drill_flip_old_bit(struct drill_node *broker, const char *folder);

/* False once the file is gone, or has other bytes there. */
bool drill_flip_remains(struct drill_node *broker, struct flip flip);

/*
 * For a broker that is down. Each log loses some of its newest segment, and the checkpoint and the
 * journal go too, so that the broker cannot tell.
 */
void drill_lose_tails(struct drill_node *broker);
