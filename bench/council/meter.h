/* What the controllers of a simulated cluster cost the real machine. There is one meter. */
#pragma once

#include "tests/sim/sim.h"

struct reading {
    /* Of this whole process, the simulator's disks and network included, but for brokers' turns. */
    double cpu_ms;
    double busiest_ms;      /* The turns of the controller that worked most. */
    double longest_turn_ms; /* Of any controller's loop. */
};

/* The machines that are added first are the controllers'. */
#define CONTROLLER_COUNT 3

void meter_reset(void);
struct reading meter_read(void);

/* All that this process has allocated and not freed. */
size_t meter_heap_bytes(void);
