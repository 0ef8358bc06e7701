/*
 * Memory for the reads of those who are behind, used again and again. Fresh pages would cost more
 * than the read does. Loop thread only.
 */
#pragma once

#include "common/array.h"
#include "common/blob.h"
#include "platform/loop.h"

struct windows {
    ARRAY_OF(struct blob *); /* Each is free while nobody else has a reference. */
    size_t size;
    bool is_in_use;
    struct timer timer; /* Frees them when they have not been used for a while. */
};

void windows_init(struct windows *windows, struct loop *loop);
void windows_deinit(struct windows *windows);

/*
 * At least `size` bytes, fit for direct reads. NULL if too many are out, or if it is not worth it.
 */
struct blob *windows_take(struct windows *windows, size_t size);
