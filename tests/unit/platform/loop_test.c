#include "platform/job.h"
#include "tests/unit/platform/rig.h"

/* Each step writes its letter when it is called, and then does what it was set up to do. */
struct step {
    char letter;
    struct buffer *calls;
    struct timer timer;
    struct task task;
    struct job job;
    bool worked;

    struct task *schedules;
    struct timer *starts;
    struct lane **closes;
    struct rig *finishes;
};

static void take_step(void *context)
{
    struct step *step = context;
    buffer_put_int8(step->calls, (int8_t)step->letter);
    if (step->starts != NULL) {
        timer_start(step->starts, 0);
    }
    if (step->schedules != NULL) {
        task_schedule(step->schedules);
    }
    if (step->closes != NULL) {
        lane_close(step->closes);
    }
    if (step->finishes != NULL) {
        rig_finish(step->finishes);
    }
}

static void work(void *context)
{
    ((struct step *)context)->worked = true;
}

static void discard(void *context)
{
    buffer_put(((struct step *)context)->calls, BYTES("-"));
}

struct script {
    struct rig *rig;
    struct buffer calls;
    struct step a, b, c, d;
};

static void script_init(struct script *script)
{
    *script = (struct script){.rig = rig_open()};
    struct step *steps[] = {&script->a, &script->b, &script->c, &script->d};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        struct step *step = steps[i];
        *step = (struct step){.letter = (char)('a' + i), .calls = &script->calls};
        step->job =
            (struct job){.work = work, .done = take_step, .discard = discard, .context = step};
        timer_init(&step->timer, script->rig->loop, take_step, step);
        task_init(&step->task, script->rig->loop, take_step, step);
    }
}

static void script_expect(struct script *script, struct step *last, const char *calls)
{
    last->finishes = script->rig;
    ck_assert_uint_eq(script->calls.size, 0);
    rig_run(script->rig);
    ck_assert_bytes_eq(buffer_bytes(&script->calls), bytes_of(calls));
    buffer_deinit(&script->calls);
    rig_close(&script->rig);
}

START_TEST(a_task_runs_once_however_often_it_is_scheduled_and_not_if_cancelled)
{
    struct script script;
    script_init(&script);
    task_schedule(&script.b.task);
    task_schedule(&script.c.task);
    task_schedule(&script.a.task);
    task_schedule(&script.b.task);
    task_cancel(&script.c.task);
    task_cancel(&script.c.task);
    script_expect(&script, &script.a, "ba");
}
END_TEST

START_TEST(a_turn_fires_timers_then_all_tasks_and_leaves_new_timers_to_the_next)
{
    struct script script;
    script_init(&script);
    script.a.starts = &script.d.timer;
    script.b.schedules = &script.c.task;
    task_schedule(&script.b.task);
    timer_start(&script.a.timer, 0);
    script_expect(&script, &script.d, "abcd");
}
END_TEST

START_TEST(starting_a_timer_again_replaces_its_deadline)
{
    struct script script;
    script_init(&script);
    const struct instant start = loop_now(script.rig->loop);
    timer_start(&script.a.timer, INT64_MAX);
    timer_start_at(&script.b.timer, instant_after(start, 1));
    timer_start_at(&script.c.timer, instant_after(start, 3));
    timer_start_at(&script.b.timer, instant_after(start, 4));
    timer_start_at(&script.a.timer, instant_after(start, 2));
    script_expect(&script, &script.b, "acb");
    ck_assert(!timer_is_running(&script.a.timer));
}
END_TEST

struct race {
    struct rig *rig;
    size_t left;
    const struct timer *last;
};

struct runner {
    struct timer timer;
    struct race *race;
};

static void cross_the_line(void *context)
{
    struct runner *runner = context;
    const struct timer *last = runner->race->last;
    ck_assert(!instant_before(loop_now(runner->timer.loop), runner->timer.due));
    ck_assert(last == NULL || instant_before(last->due, runner->timer.due) ||
              (last->due.us == runner->timer.due.us && last < &runner->timer));
    runner->race->last = &runner->timer;
    if (--runner->race->left == 0) {
        rig_finish(runner->race->rig);
    }
}

START_TEST(timers_fire_by_deadline_then_in_the_order_started_and_never_early)
{
    struct runner runners[600];
    struct race race = {.rig = rig_open(), .left = COUNT_OF(runners) / 2};
    struct loop *loop = race.rig->loop;
    const struct instant start = loop_now(loop);
    for (size_t i = 0; i < COUNT_OF(runners); i++) {
        runners[i].race = &race;
        timer_init(&runners[i].timer, loop, cross_the_line, &runners[i]);
        timer_start_at(&runners[i].timer,
                       instant_after(start, (int64_t)loop_random_below(loop, 20)));
    }
    for (size_t i = 0; i < COUNT_OF(runners); i += 2) {
        timer_stop(&runners[i].timer);
    }
    rig_run(race.rig);
    for (size_t i = 0; i < COUNT_OF(runners); i++) {
        ck_assert(!timer_is_running(&runners[i].timer));
    }
    rig_close(&race.rig);
}
END_TEST

START_TEST(a_lane_finishes_jobs_in_order_and_closing_discards_the_rest)
{
    struct script script;
    script_init(&script);
    struct lane *lane = lane_open(script.rig->loop, "a lane with a long name");
    ck_assert_int_eq(lane_busy_ms(lane), 0);
    script.a.closes = &lane;
    lane_submit(lane, &script.c.job);
    lane_submit(lane, &script.a.job);
    lane_submit(lane, &script.b.job);
    lane_submit(lane, &script.d.job);
    script_expect(&script, &script.a, "ca--");
    ck_assert(script.c.worked && script.a.worked);
    ck_assert_ptr_null(lane);
}
END_TEST

struct relay {
    struct rig *rig;
    struct lane *lanes[3];
    struct job job;
    size_t worked;
    size_t done;
};

static void carry(void *context)
{
    ((struct relay *)context)->worked++;
}

static void hand_on(void *context)
{
    struct relay *relay = context;
    ck_assert_uint_eq(++relay->done, relay->worked);
    if (relay->done < 3000) {
        lane_submit(relay->lanes[relay->done % COUNT_OF(relay->lanes)], &relay->job);
    } else {
        rig_finish(relay->rig);
    }
}

START_TEST(no_result_is_missed_by_a_loop_that_is_falling_asleep)
{
    struct relay relay = {.rig = rig_open(), .job = {carry, hand_on, .context = &relay}};
    for (size_t i = 0; i < COUNT_OF(relay.lanes); i++) {
        relay.lanes[i] = lane_open(relay.rig->loop, "relay");
    }
    lane_submit(relay.lanes[0], &relay.job);
    rig_run(relay.rig);
    for (size_t i = 0; i < COUNT_OF(relay.lanes); i++) {
        lane_close(&relay.lanes[i]);
    }
    rig_close(&relay.rig);
}
END_TEST

START_TEST(random_ids_differ_and_never_look_like_an_option)
{
    struct rig *rig = rig_open();
    struct uuid previous = {0};
    for (int i = 0; i < 1000; i++) {
        const struct uuid id = loop_random_uuid(rig->loop);
        ck_assert(!uuid_equal(id, previous) && uuid_format(id).text[0] != '-');
        ck_assert_uint_lt(loop_random_below(rig->loop, 3), 3);
        previous = id;
    }
    rig_close(&rig);
}
END_TEST

SUITE(loop, a_task_runs_once_however_often_it_is_scheduled_and_not_if_cancelled,
      a_turn_fires_timers_then_all_tasks_and_leaves_new_timers_to_the_next,
      starting_a_timer_again_replaces_its_deadline,
      timers_fire_by_deadline_then_in_the_order_started_and_never_early,
      a_lane_finishes_jobs_in_order_and_closing_discards_the_rest,
      no_result_is_missed_by_a_loop_that_is_falling_asleep,
      random_ids_differ_and_never_look_like_an_option)
