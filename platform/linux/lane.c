/* A thread for each lane. Neither side makes a system call to wake one that is awake. */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>

#include "platform/job.h"
#include "platform/linux/loop.h"

enum {
    THREAD_NAME_SIZE = 16,
    NOT_BUSY = -1,
};

struct lane {
    struct loop *loop;
    pthread_t thread;
    _Atomic int64_t busy_since_us;

    pthread_mutex_t mutex;
    pthread_cond_t has_work;
    struct list queued;
    bool closing;

    /* Under the mailbox's mutex. */
    struct list finished;
    struct list_node in_finished_lanes;

    /* The loop's own. */
    struct list delivering;
    struct list_node in_delivering_lanes;
};

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int code = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code == 0) {
        char short_name[THREAD_NAME_SIZE];
        (void)snprintf(short_name, sizeof short_name, "%s", name);
        pthread_setname_np(*thread, short_name);
    }
    return code;
}

/* NULL once the lane is closing. */
static struct job *await_job(struct lane *lane)
{
    pthread_mutex_lock(&lane->mutex);
    while (!lane->closing && list_is_empty(&lane->queued)) {
        pthread_cond_wait(&lane->has_work, &lane->mutex);
    }
    struct job *job = lane->closing ? NULL : LIST_POP(&lane->queued, struct job, node);
    pthread_mutex_unlock(&lane->mutex);
    return job;
}

static void post_result(struct lane *lane, struct job *job)
{
    struct mailbox *mailbox = &lane->loop->mailbox;
    pthread_mutex_lock(&mailbox->mutex);
    list_append(&lane->finished, &job->node);
    list_include(&mailbox->finished_lanes, &lane->in_finished_lanes);
    pthread_mutex_unlock(&mailbox->mutex);
    if (atomic_exchange(&mailbox->loop_sleeps, false)) {
        eventfd_write(mailbox->bell_fd, 1);
    }
}

static void *serve(void *context)
{
    struct lane *lane = context;
    for (struct job *job; (job = await_job(lane)) != NULL;) {
        atomic_store_explicit(&lane->busy_since_us, loop_now(lane->loop).us, memory_order_relaxed);
        job->work(job->context);
        atomic_store_explicit(&lane->busy_since_us, NOT_BUSY, memory_order_relaxed);
        post_result(lane, job);
    }
    return NULL;
}

bool mailbox_allow_sleep(struct mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->mutex);
    const bool empty = list_is_empty(&mailbox->finished_lanes);
    atomic_store(&mailbox->loop_sleeps, empty);
    pthread_mutex_unlock(&mailbox->mutex);
    return empty;
}

void mailbox_note_awake(struct mailbox *mailbox)
{
    atomic_store_explicit(&mailbox->loop_sleeps, false, memory_order_relaxed);
}

static void collect(struct mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->mutex);
    while (!list_is_empty(&mailbox->finished_lanes)) {
        struct lane *lane = LIST_POP(&mailbox->finished_lanes, struct lane, in_finished_lanes);
        while (!list_is_empty(&lane->finished)) {
            list_append(&lane->delivering, list_pop(&lane->finished));
        }
        list_append(&mailbox->delivering_lanes, &lane->in_delivering_lanes);
    }
    pthread_mutex_unlock(&mailbox->mutex);
}

void mailbox_deliver(struct mailbox *mailbox)
{
    collect(mailbox);
    while (!list_is_empty(&mailbox->delivering_lanes)) {
        struct lane *lane =
            LIST_FRONT(&mailbox->delivering_lanes, struct lane, in_delivering_lanes);
        struct job *job = LIST_POP(&lane->delivering, struct job, node);
        if (list_is_empty(&lane->delivering)) {
            list_remove(&lane->in_delivering_lanes);
        }
        job->done(job->context); /* It may close this lane or any other. */
    }
}

static void free_lane(struct lane *lane)
{
    pthread_cond_destroy(&lane->has_work);
    pthread_mutex_destroy(&lane->mutex);
    memory_free(lane);
}

struct lane *lane_try_open(struct loop *loop, const char *name)
{
    struct lane *lane = NEW(struct lane);
    lane->loop = loop;
    atomic_init(&lane->busy_since_us, NOT_BUSY);
    pthread_mutex_init(&lane->mutex, NULL);
    pthread_cond_init(&lane->has_work, NULL);
    const int code = thread_start(&lane->thread, name, serve, lane);
    if (code != 0) {
        free_lane(lane);
        errno = code;
        return NULL;
    }
    return lane;
}

struct lane *lane_open(struct loop *loop, const char *name)
{
    struct lane *lane = lane_try_open(loop, name);
    if (lane == NULL) {
        fail_fatally(errno, "starting a thread");
    }
    return lane;
}

void lane_submit(struct lane *lane, struct job *job)
{
    pthread_mutex_lock(&lane->mutex);
    list_append(&lane->queued, &job->node);
    pthread_mutex_unlock(&lane->mutex);
    pthread_cond_signal(&lane->has_work);
}

int64_t lane_busy_ms(const struct lane *lane)
{
    const struct instant since = {atomic_load_explicit(&lane->busy_since_us, memory_order_relaxed)};
    return since.us == NOT_BUSY ? 0 : instant_ms_between(since, loop_now(lane->loop));
}

int64_t lane_cpu_us(const struct lane *lane)
{
    clockid_t clock = 0;
    return pthread_getcpuclockid(lane->thread, &clock) == 0 ? clock_read_us(clock) : 0;
}

int64_t loop_cpu_us(const struct loop *loop)
{
    (void)loop;
    return clock_read_us(CLOCK_THREAD_CPUTIME_ID);
}

size_t loop_core_count(const struct loop *loop)
{
    (void)loop;
    cpu_set_t cores;
    /* It fails only if the machine has more cores than the set can hold. */
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores)
                                                           : CPU_SETSIZE;
}

void lane_close(struct lane **lane)
{
    struct lane *closing = *lane;
    if (closing == NULL) {
        return;
    }
    *lane = NULL;
    pthread_mutex_lock(&closing->mutex);
    closing->closing = true;
    pthread_mutex_unlock(&closing->mutex);
    pthread_cond_signal(&closing->has_work);
    pthread_join(closing->thread, NULL);

    pthread_mutex_lock(&closing->loop->mailbox.mutex);
    list_remove(&closing->in_finished_lanes);
    pthread_mutex_unlock(&closing->loop->mailbox.mutex);
    list_remove(&closing->in_delivering_lanes);

    jobs_discard(&closing->delivering);
    jobs_discard(&closing->finished);
    jobs_discard(&closing->queued);
    free_lane(closing);
}
