/* A thread that repeats a step until it is stopped. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "common/assert.h"

struct worker {
    pthread_t thread;
    atomic_bool must_stop;
    void (*step)(void *context);
    void *context;
};

static inline void *worker_run(void *argument)
{
    struct worker *worker = argument;
    while (!worker->must_stop) {
        worker->step(worker->context);
    }
    return NULL;
}

static inline void worker_start(struct worker *worker, void (*step)(void *context), void *context)
{
    *worker = (struct worker){.step = step, .context = context};
    ASSERT(pthread_create(&worker->thread, NULL, worker_run, worker) == 0);
}

/* Waits for the step under way. */
static inline void worker_stop(struct worker *worker)
{
    worker->must_stop = true;
    ASSERT(pthread_join(worker->thread, NULL) == 0);
}
