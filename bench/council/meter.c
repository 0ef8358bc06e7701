#include "bench/council/meter.h"

#include <malloc.h>
#include <time.h>

#include "tests/sim/chaos/wrap.h"
#include "tests/sim/world/world.h"

WRAP(node_take_turn);

/* The wrapped call has no room for a context. */
static struct {
    double began_ms;
    double brokers_ms;
    double controllers_ms[CONTROLLER_COUNT];
    double longest_turn_ms;
} meter;

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

void wrap_node_take_turn(struct sim_node *node)
{
    const double began_ms = cpu_ms();
    real_node_take_turn(node);
    const double turn_ms = cpu_ms() - began_ms;
    if (node->index < CONTROLLER_COUNT) {
        meter.controllers_ms[node->index] += turn_ms;
        meter.longest_turn_ms = MAX(meter.longest_turn_ms, turn_ms);
    } else {
        meter.brokers_ms += turn_ms;
    }
}

void meter_reset(void)
{
    memset(&meter, 0, sizeof meter);
    meter.began_ms = cpu_ms();
}

struct reading meter_read(void)
{
    struct reading reading = {.cpu_ms = cpu_ms() - meter.began_ms - meter.brokers_ms,
                              .longest_turn_ms = meter.longest_turn_ms};
    for (size_t i = 0; i < CONTROLLER_COUNT; i++) {
        reading.busiest_ms = MAX(reading.busiest_ms, meter.controllers_ms[i]);
    }
    return reading;
}

size_t meter_heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}
