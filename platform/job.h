/*
 * The door to threads. Whatever can block is a job: `work` runs off the loop, and `done` installs
 * the result on it. Between job_submit and `done`, the loop must not touch what `work` uses.
 */
#pragma once

#include "platform/loop.h"

/* One worker. Its jobs run one at a time, and finish, in the order they were submitted. */
struct lane;

struct job {
    void (*work)(void *context);
    void (*done)(void *context); /* May free the job or submit it again. */

    /* Optional. Called in place of `done` if the lane closes first, to free what the job owns. */
    void (*discard)(void *context);
    void *context;

    struct list_node node;
};

struct lane *lane_open(struct loop *loop, const char *name);

/* For a lane that one can do without: NULL if the system has no thread to spare. */
struct lane *lane_try_open(struct loop *loop, const char *name);

/* Borrows `job` until its `done` or `discard` is called. */
void lane_submit(struct lane *lane, struct job *job);

/* How long the job being worked on has taken so far; 0 if there is none. */
int64_t lane_busy_ms(const struct lane *lane);

/* The CPU time that a lane's thread, or the loop's, has used. Each costs a system call. */
int64_t lane_cpu_us(const struct lane *lane);
int64_t loop_cpu_us(const struct loop *loop);

/* How many cores the process may run on. */
size_t loop_core_count(const struct loop *loop);

/* Waits for the job being worked on, starts no other, and discards all. Accepts NULL. */
void lane_close(struct lane **lane);
