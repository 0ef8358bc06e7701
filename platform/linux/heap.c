/*
 * glibc returns only the top of a heap by itself, so a process would keep its peak for good. Pages
 * that are returned must be faulted in again, so a busy process keeps them.
 */
#include <malloc.h>
#include <time.h>

#include "platform/linux/loop.h"

enum {
    LOOK_MS = 2000,
    QUIET_PERCENT = 2
};

static void look(void *context)
{
    struct heap_keeper *keeper = context;
    const int64_t cpu_ms = clock() / (CLOCKS_PER_SEC / 1000);
    if (cpu_ms - keeper->cpu_ms < LOOK_MS * QUIET_PERCENT / 100) {
        malloc_trim(0);
    }
    keeper->cpu_ms = cpu_ms;
    timer_start(&keeper->timer, LOOK_MS);
}

void heap_keeper_init(struct heap_keeper *keeper, struct loop *loop)
{
    *keeper = (struct heap_keeper){0};
    timer_init(&keeper->timer, loop, look, keeper);
    timer_start(&keeper->timer, LOOK_MS);
}

void heap_keeper_deinit(struct heap_keeper *keeper)
{
    timer_stop(&keeper->timer);
}
