/* The heap. Failure aborts, so charge memory that a peer can demand to a limit first. */
#pragma once

#include "common/macros.h"

void *memory_alloc(size_t size) __attribute__((malloc, returns_nonnull));
void *memory_zeroed(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *memory_aligned(size_t alignment, size_t size) __attribute__((malloc, returns_nonnull));
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
void memory_free(void *memory);

/* One zeroed object. */
#define NEW(type) ((type *)memory_zeroed(1, sizeof(type)))
