#include "platform/agenda.h"

#include "platform/job.h"

void task_init(struct task *task, struct loop *loop, void (*run)(void *context), void *context)
{
    *task = (struct task){.loop = loop, .run = run, .context = context};
}

void task_schedule(struct task *task)
{
    list_include(&loop_agenda(task->loop)->tasks, &task->node);
}

void task_cancel(struct task *task)
{
    list_remove(&task->node);
}

bool agenda_run_task(struct agenda *agenda)
{
    struct task *task = LIST_POP(&agenda->tasks, struct task, node);
    if (task == NULL) {
        return false;
    }
    task->run(task->context);
    return true;
}

static bool fires_before(const struct timer *a, const struct timer *b)
{
    return a->due.us != b->due.us ? instant_before(a->due, b->due) : a->sequence < b->sequence;
}

static struct timer *timer_in(const struct agenda *agenda, size_t slot)
{
    return agenda->timers.items[slot - 1];
}

static void place(struct agenda *agenda, struct timer *timer, size_t slot)
{
    agenda->timers.items[slot - 1] = timer;
    timer->slot = slot;
}

/* Puts `timer` where it belongs in a heap that has a hole at `slot`. */
static void settle(struct agenda *agenda, struct timer *timer, size_t slot)
{
    while (slot > 1 && fires_before(timer, timer_in(agenda, slot / 2))) {
        place(agenda, timer_in(agenda, slot / 2), slot);
        slot /= 2;
    }
    for (size_t child = 2 * slot; child <= agenda->timers.count; child = 2 * slot) {
        if (child < agenda->timers.count &&
            fires_before(timer_in(agenda, child + 1), timer_in(agenda, child))) {
            child++;
        }
        if (fires_before(timer, timer_in(agenda, child))) {
            break;
        }
        place(agenda, timer_in(agenda, child), slot);
        slot = child;
    }
    place(agenda, timer, slot);
}

void timer_init(struct timer *timer, struct loop *loop, void (*run)(void *context), void *context)
{
    *timer = (struct timer){.loop = loop, .run = run, .context = context};
}

void timer_start(struct timer *timer, int64_t delay_ms)
{
    timer_start_at(timer, instant_after(loop_now(timer->loop), delay_ms));
}

void timer_start_at(struct timer *timer, struct instant due)
{
    struct agenda *agenda = loop_agenda(timer->loop);
    timer->due = due;
    timer->sequence = agenda->timers_started++;
    if (!timer_is_running(timer)) {
        ARRAY_PUSH(agenda->timers, timer);
        timer->slot = agenda->timers.count;
    }
    settle(agenda, timer, timer->slot);
}

void timer_stop(struct timer *timer)
{
    if (!timer_is_running(timer)) {
        return;
    }
    struct agenda *agenda = loop_agenda(timer->loop);
    struct timer *last = agenda->timers.items[--agenda->timers.count];
    if (last != timer) {
        settle(agenda, last, timer->slot);
    }
    timer->slot = 0;
}

bool timer_is_running(const struct timer *timer)
{
    return timer->slot != 0;
}

struct horizon agenda_horizon(const struct agenda *agenda, struct instant now)
{
    return (struct horizon){.now = now, .timers_started = agenda->timers_started};
}

bool agenda_fire_timer(struct agenda *agenda, struct horizon horizon)
{
    if (instant_before(horizon.now, agenda_next_due(agenda))) {
        return false;
    }
    struct timer *timer = timer_in(agenda, 1);
    if (timer->sequence >= horizon.timers_started) {
        return false;
    }
    timer_stop(timer);
    timer->run(timer->context);
    return true;
}

struct instant agenda_next_due(const struct agenda *agenda)
{
    return agenda->timers.count > 0 ? timer_in(agenda, 1)->due : AGENDA_NEVER;
}

void agenda_deinit(struct agenda *agenda)
{
    ARRAY_DEINIT(agenda->timers);
}

void jobs_discard(struct list *jobs)
{
    while (!list_is_empty(jobs)) {
        struct job *job = LIST_POP(jobs, struct job, node);
        if (job->discard != NULL) {
            job->discard(job->context);
        }
    }
}
