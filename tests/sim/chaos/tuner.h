/* An operator who changes settings and adds partitions in a random run, within the promise. */
#pragma once

#include "tests/sim/chaos/plan.h"

enum durability_habit {
    DURABILITY_KEPT,
    DURABILITY_FLIPPED,  /* Either way, again and again. */
    DURABILITY_HARDENED, /* To `sync`, for good. A late request can then undo nothing. */
};

/* A plain value. */
struct tuner {
    struct plan *plan;
    int32_t percent; /* Of its turns, those in which it changes something. */
    enum durability_habit habit;
    size_t hardened_count; /* Of the drill's topics, from the first. */
    bool has_throttled;
};

/* Borrows `plan`. */
struct tuner tuner_draw(struct plan *plan);

/*
 * May ask once for a change. Time may pass. True if that has made the last relaxed topic durable,
 * so that a power cut must lose nothing from this very moment.
 */
bool tuner_tune(struct tuner *tuner);

/* In a healed cluster, waits until no throttle binds. */
void tuner_lift_throttles(struct tuner *tuner);
