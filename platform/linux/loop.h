/*
 * What the parts of the Linux side share.
 *
 * A turn costs one epoll_wait. Beyond that, the kernel hears only of changes: of a socket's
 * interest, of the time to wake at, and of a result that finds the loop asleep.
 */
#pragma once

#include <event2/event.h>
#include <event2/event_struct.h>
#include <pthread.h>
#include <stdatomic.h>

#include "platform/agenda.h"

/* A descriptor that the loop polls. Embedded in its owner. */
struct watch {
    struct loop *loop;
    int fd;
    void (*run)(struct watch *watch, short events);
    short wanted;     /* EV_READ and EV_WRITE. */
    short registered; /* What the kernel has been told. */
    short fired;
    struct list_node changed;
    struct list_node ready;
    struct event reading; /* Apart, so that a change of one is one system call. */
    struct event writing;
};

/* Where lanes leave their results for the loop. */
struct mailbox {
    pthread_mutex_t mutex;
    struct list finished_lanes; /* Under the mutex. */
    atomic_bool loop_sleeps;
    int bell_fd;
    struct list delivering_lanes; /* The loop's own. */
};

/* Gives free memory back to the system whenever the process is quiet. */
struct heap_keeper {
    struct timer timer;
    int64_t cpu_ms; /* The process's, at the last look. */
};

struct loop {
    struct agenda agenda;
    struct diag diag;
    bool stopping;
    int status;
    struct instant turn_began;

    struct event_base *base;
    struct list changed_watches;
    struct list ready_watches;
    size_t polled; /* Events of the current poll. */
    size_t most_polled;

    struct mailbox mailbox;
    struct event bell;

    int alarm_fd;
    struct instant alarm_due;
    struct event alarm;

    struct task *on_terminate;
    struct event signals[2];

    struct heap_keeper heap_keeper;
};

/* watch.c */
void watch_init(struct watch *watch, struct loop *loop, int fd,
                void (*run)(struct watch *watch, short events));

/* Takes effect at the next poll, so that changes which cancel out cost nothing. */
void watch_want(struct watch *watch, short events);

/* Closes the descriptor, unless it is -1. The watch may be initialised again. */
void watch_close(struct watch *watch);

void watches_register(struct loop *loop);
void watches_dispatch(struct loop *loop);

/* lane.c */

/* False if results are waiting. Otherwise the next one rings the bell. */
bool mailbox_allow_sleep(struct mailbox *mailbox);
void mailbox_note_awake(struct mailbox *mailbox);

/* Calls `done` for the jobs that have finished by now. */
void mailbox_deliver(struct mailbox *mailbox);

/* Starts a thread that takes no signals. Returns 0 or an errno. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context);

/* heap.c */
void heap_keeper_init(struct heap_keeper *keeper, struct loop *loop);
void heap_keeper_deinit(struct heap_keeper *keeper);

/* loop.c */

int64_t clock_read_us(clockid_t clock);

/* Ends the process with a message, for what it cannot work without. */
_Noreturn void fail_fatally(int code, const char *doing);
