#include "storage/log/calendar.h"

#include "storage/log/store_private.h"

struct calendar_key {
    uint8_t due[sizeof(int64_t)];
    struct log_key log;
};

static struct calendar_key key_of(const struct appointment *appointment)
{
    struct calendar_key key = {.log = log_key_of(appointment->log->id)};
    store_int64(key.due, appointment->due_wall_ms);
    return key;
}

static void await_next_check(struct calendar *calendar)
{
    timer_start(&calendar->timer, MAX(*calendar->interval_ms, 1));
}

static void cancel(struct calendar *calendar, struct appointment *appointment)
{
    if (appointment->log != NULL) {
        const struct calendar_key key = key_of(appointment);
        map_remove(&calendar->appointments, bytes_at(&key, sizeof key));
        *appointment = (struct appointment){0};
    }
}

void calendar_enter(struct calendar *calendar, struct appointment *appointment, struct log *log,
                    int64_t due_wall_ms)
{
    if (due_wall_ms == DUE_NEVER || !log_is_established(log)) {
        cancel(calendar, appointment);
        return;
    }
    if (appointment->log == NULL || appointment->due_wall_ms != due_wall_ms) {
        cancel(calendar, appointment);
        *appointment = (struct appointment){log, due_wall_ms};
        const struct calendar_key key = key_of(appointment);
        map_put(&calendar->appointments, bytes_at(&key, sizeof key), appointment);
    }
    if (!timer_is_running(&calendar->timer)) {
        await_next_check(calendar);
    }
}

void calendar_check_now(struct calendar *calendar)
{
    calendar->checking_wall_ms = loop_wall_ms(calendar->plan->loop);
    task_schedule(calendar->plan);
}

struct log *calendar_take_due(struct calendar *calendar)
{
    const struct map_entry *first = calendar->appointments.first;
    struct appointment *appointment = first != NULL ? first->value : NULL;
    if (appointment == NULL || appointment->due_wall_ms > calendar->checking_wall_ms) {
        calendar->checking_wall_ms = 0;
        return NULL;
    }
    struct log *log = appointment->log;
    cancel(calendar, appointment);
    return log;
}

void calendar_yield(struct calendar *calendar)
{
    if (calendar->checking_wall_ms != 0) {
        timer_start(&calendar->timer, 0);
    }
}

static void on_timer(void *context)
{
    struct calendar *calendar = context;
    if (calendar->checking_wall_ms == 0) {
        calendar_check_now(calendar);
    }
    if (calendar->appointments.count > 0) {
        await_next_check(calendar);
    }
    task_schedule(calendar->plan);
}

void calendar_init(struct calendar *calendar, struct task *plan, const int64_t *interval_ms)
{
    *calendar = (struct calendar){.plan = plan, .interval_ms = interval_ms};
    timer_init(&calendar->timer, plan->loop, on_timer, calendar);
}

void calendar_deinit(struct calendar *calendar)
{
    timer_stop(&calendar->timer);
    map_deinit(&calendar->appointments);
}
