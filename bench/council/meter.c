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
    if (bytes_start_with(bytes_of(sim_node_name(node)), BYTES(CONTROLLER_PREFIX))) {
        meter.longest_turn_ms = MAX(meter.longest_turn_ms, turn_ms);
    } else {
        meter.brokers_ms += turn_ms;
    }
}

void meter_reset(void)
{
    meter.began_ms = cpu_ms();
    meter.brokers_ms = meter.longest_turn_ms = 0;
}

struct reading meter_read(void)
{
    return (struct reading){cpu_ms() - meter.began_ms - meter.brokers_ms, meter.longest_turn_ms};
}

size_t meter_heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}
