/*
 * The network threads, and the measure of whether the loop needs them. Loop thread only.
 *
 * Each is a lane, started when work first finds the others taken. They hold no state between jobs
 * but scratch space, so a job may go to any of them, and they all end when none has had work.
 */
#pragma once

#include "common/array.h"
#include "common/settings/dynamic_settings.h"
#include "platform/job.h"

struct inflater;

struct network_thread {
    struct lane *lane;
    struct inflater *inflater; /* For its jobs alone. */
    size_t job_count;          /* Whoever submits one counts it, until it is done. */
};

struct network_threads {
    struct loop *loop;
    const struct dynamic_settings *settings;
    size_t inflate_max_bytes;
    size_t default_count;
    ARRAY_OF(struct network_thread *);
    struct timer retirement;
    bool were_used;  /* Since that timer was started. */
    bool is_refused; /* The system has refused a thread since then. */

    struct instant sampled_at;
    int64_t sampled_cpu_us;
    int64_t load_percent; /* Of one core, in the period before the sample. */
};

/* Borrows `settings`. If they are NULL, no work is ever wanted. */
void network_threads_init(struct network_threads *threads, struct loop *loop,
                          const struct dynamic_settings *settings, size_t inflate_max_bytes);

/* Waits for the jobs being worked on, and discards all. */
void network_threads_deinit(struct network_threads *threads);

/* Whether to hand over work that costs as much as copying `effort` bytes. */
bool network_threads_want(struct network_threads *threads, size_t effort);

/* The least busy one, for work that is wanted. NULL if there is none, and none can start. */
struct network_thread *network_threads_choose(struct network_threads *threads);
