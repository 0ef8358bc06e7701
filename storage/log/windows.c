#include "storage/log/windows.h"

#include "platform/pages.h"

#define SIZE_STEP (128 * KIB)
#define TOTAL_SIZE_MAX (16 * MIB)

enum {
    IDLE_MS = 500
};

static void release_all(struct windows *windows)
{
    EACH (window, *windows) {
        blob_release(window);
    }
    windows->count = windows->size = 0;
}

static void on_timer(void *context)
{
    struct windows *windows = context;
    if (windows->is_in_use) {
        timer_start(&windows->timer, IDLE_MS);
    } else {
        release_all(windows);
    }
    windows->is_in_use = false;
}

void windows_init(struct windows *windows, struct loop *loop)
{
    *windows = (struct windows){0};
    timer_init(&windows->timer, loop, on_timer, windows);
}

void windows_deinit(struct windows *windows)
{
    timer_stop(&windows->timer);
    release_all(windows);
    memory_free(windows->items);
}

struct blob *windows_take(struct windows *windows, size_t size)
{
    if (size < SIZE_STEP) {
        return NULL;
    }
    size = roundup(size, SIZE_STEP);
    EACH (window, *windows) {
        if ((*window)->references == 1 && (*window)->size >= size && (*window)->size <= 2 * size) {
            windows->is_in_use = true;
            return blob_retain(*window);
        }
    }
    /* This is no use of them, so those of the wrong size, or that stalled readers hold, will go. */
    if (windows->size + size > TOTAL_SIZE_MAX) {
        return NULL;
    }
    if (!timer_is_running(&windows->timer)) {
        timer_start(&windows->timer, IDLE_MS);
    }
    windows->is_in_use = true;
    windows->size += size;
    ARRAY_PUSH(*windows, pages_open(size));
    return blob_retain(ARRAY_LAST(*windows));
}
