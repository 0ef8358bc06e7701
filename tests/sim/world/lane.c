/* Lanes without threads: a job's `work` is one step of the world, and its `done` a later one. */
#include "platform/job.h"
#include "tests/sim/world/world.h"

enum {
    CORE_COUNT = 3
};

/* Each fill of a socket's buffer is such a job, so at a disk's pace no large reply is in time. */
#define NETWORK_JOB_DELAY_MAX_US 500

struct lane {
    struct sim_node *node;
    struct string name;
    struct list_node in_process;
    struct list_node with_results;

    struct list queued; /* The first is being worked on. */
    struct list worked; /* In order. The loop has been told of the first `announced`. */
    size_t announced;
    struct instant busy_since;
    struct timer work;
    struct timer announce;
};

static bool feels_the_disk(const struct lane *lane)
{
    return !bytes_start_with(string_bytes(lane->name), BYTES("network"));
}

static bool is_stalled(const struct lane *lane)
{
    const struct sim_process *process = &lane->node->process;
    const struct bytes prefix = string_bytes(process->hung_prefix);
    const bool is_named =
        prefix.size > 0 ? bytes_start_with(string_bytes(lane->name), prefix) : feels_the_disk(lane);
    return process->state != PROCESS_RUNNING || (process->hung_prefix.data != NULL && is_named);
}

static void start_unless_running(struct lane *lane, struct timer *timer)
{
    struct sim *sim = lane->node->sim;
    const int64_t disk_delay_us = timer == &lane->work ? lane->node->disk_delay_us : 0;
    const int64_t delay_us = feels_the_disk(lane)
                                 ? sim->conditions.job_delay_us + disk_delay_us
                                 : MIN(sim->conditions.job_delay_us, NETWORK_JOB_DELAY_MAX_US);
    if (!timer_is_running(timer)) {
        world_delay(sim, timer, delay_us);
    }
}

static void take_up_next_job(struct lane *lane)
{
    lane->busy_since = loop_now(&lane->node->loop);
    start_unless_running(lane, &lane->work);
}

static void work(void *context)
{
    struct lane *lane = context;
    if (is_stalled(lane)) {
        return;
    }
    struct job *job = LIST_POP(&lane->queued, struct job, node);
    lane->node->sim->activity = SIM_IN_JOB;
    job->work(job->context);
    lane->node->sim->activity = SIM_IDLE;

    list_append(&lane->worked, &job->node);
    start_unless_running(lane, &lane->announce);
    if (!list_is_empty(&lane->queued)) {
        take_up_next_job(lane);
    }
}

static void announce(void *context)
{
    struct lane *lane = context;
    lane->announced = lane->worked.count;
    list_include(&lane->node->process.lanes_with_results, &lane->with_results);
}

bool lanes_deliver_result(struct sim_node *node)
{
    struct lane *lane = LIST_FRONT(&node->process.lanes_with_results, struct lane, with_results);
    if (lane == NULL) {
        return false;
    }
    if (--lane->announced == 0) {
        list_remove(&lane->with_results);
    }
    struct job *job = LIST_POP(&lane->worked, struct job, node);
    job->done(job->context);
    return true;
}

void lanes_continue(struct sim_node *node)
{
    LIST_EACH (lane, &node->process.lanes, struct lane, in_process) {
        if (!list_is_empty(&lane->queued)) {
            start_unless_running(lane, &lane->work);
        }
    }
}

void sim_slow_disk(struct sim_node *node, int64_t delay_us)
{
    node->disk_delay_us = delay_us;
}

void sim_hang_lanes(struct sim_node *node, const char *prefix)
{
    string_set(&node->process.hung_prefix, bytes_of(prefix));
    lanes_continue(node);
}

void sim_release_lanes(struct sim_node *node)
{
    string_deinit(&node->process.hung_prefix);
    lanes_continue(node);
}

struct lane *lane_open(struct loop *loop, const char *name)
{
    struct lane *lane = NEW(struct lane);
    lane->node = loop->node;
    lane->name = string_copy(bytes_of(name));
    timer_init(&lane->work, &loop->sim->kernel, work, lane);
    timer_init(&lane->announce, &loop->sim->kernel, announce, lane);
    list_append(&loop->node->process.lanes, &lane->in_process);
    return lane;
}

struct lane *lane_try_open(struct loop *loop, const char *name)
{
    return loop->sim->conditions.lacks_threads ? NULL : lane_open(loop, name);
}

void lane_submit(struct lane *lane, struct job *job)
{
    ASSERT(lane->node->sim->activity != SIM_IN_JOB);
    list_append(&lane->queued, &job->node);
    if (lane->queued.count == 1) {
        take_up_next_job(lane);
    }
}

int64_t lane_busy_ms(const struct lane *lane)
{
    return list_is_empty(&lane->queued)
               ? 0
               : instant_ms_between(lane->busy_since, loop_now(&lane->node->loop));
}

int64_t lane_cpu_us(const struct lane *lane)
{
    (void)lane;
    return 0;
}

int64_t loop_cpu_us(const struct loop *loop)
{
    return loop->node->process.cpu_us;
}

size_t loop_core_count(const struct loop *loop)
{
    (void)loop;
    return CORE_COUNT;
}

void lane_close(struct lane **lane)
{
    struct lane *closing = *lane;
    if (closing == NULL) {
        return;
    }
    *lane = NULL;
    timer_stop(&closing->work);
    timer_stop(&closing->announce);
    list_remove(&closing->in_process);
    list_remove(&closing->with_results);
    jobs_discard(&closing->worked);
    jobs_discard(&closing->queued);
    string_deinit(&closing->name);
    memory_free(closing);
}
