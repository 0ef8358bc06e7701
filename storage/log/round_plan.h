/*
 * What one round does for each of its logs: small amounts go to the journal together, and reach
 * their segments later; large ones go straight there. Loop thread only.
 */
#pragma once

#include "storage/log/pace.h"
#include "storage/log/round.h"
#include "storage/log/store_private.h"

struct promise;

/* Zeroed is empty. It is used for one round after the other. */
struct round_plan {
    struct round round;
    struct instant began; /* Set before the first log is added. */
    struct {
        ARRAY_OF(struct promise);
    } promises;
    int64_t fresh_size; /* About how much of it no round has taken before. */
    int64_t paced_size; /* What it writes directly only because the pace allows it. */
    struct pace pace;
};

/* How many segments a round that takes all of the log has to close. */
int64_t round_plan_count_rolls(const struct log *log);

/* Takes all that the log has. */
void round_plan_add(struct round_plan *plan, struct log *log);

/* Takes the log through only the first of its rolls. All that was asked of it stays asked. */
void round_plan_add_rolls(struct round_plan *plan, struct log *log, int64_t rolls);

/* Once the round has run. Moves the logs' ends, and empties the plan. */
void round_plan_keep(struct round_plan *plan, struct instant now);
void round_plan_deinit(struct round_plan *plan);
