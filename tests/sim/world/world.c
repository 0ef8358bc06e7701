/* Virtual time, chance, and the choice of what happens next. */
#include "tests/sim/world/world.h"

#include "tests/sim/world/network.h"

static const int64_t START_WALL_MS = 1800000000000;

/* The finalizer of SplitMix64. */
static uint64_t scramble(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

static uint64_t draw(struct sim *sim)
{
    sim->random_state += 0x9e3779b97f4a7c15;
    return scramble(sim->random_state);
}

uint64_t sim_random_below(struct sim *sim, uint64_t bound)
{
    ASSERT(bound > 0);
    return draw(sim) % bound;
}

bool world_chance(struct sim *sim, unsigned percent)
{
    return sim_random_below(sim, 100) < percent;
}

void world_trace(struct sim *sim, uint64_t value)
{
    sim->trace_hash = scramble(sim->trace_hash + value + 1);
}

void world_delay(struct sim *sim, struct timer *timer, int64_t limit_us)
{
    const int64_t delay_us = (int64_t)sim_random_below(sim, (uint64_t)limit_us + 1);
    timer_start_at(timer, (struct instant){sim->now_us + delay_us});
}

struct sim *sim_open(uint64_t seed)
{
    struct sim *sim = NEW(struct sim);
    sim->seed = seed;
    sim->random_state = scramble(seed);
    sim->conditions = (struct sim_conditions){.network_delay_us = 500,
                                              .job_delay_us = 500,
                                              .socket_buffer = 256 * KIB,
                                              .short_percent = 10,
                                              .long_turn_percent = 2};
    sim->kernel = (struct loop){.sim = sim, .clock_rate = SIM_TRUE_RATE};
    diagnostics_init(sim);
    return sim;
}

void sim_close(struct sim **sim)
{
    struct sim *closing = *sim;
    *sim = NULL;
    EACH (node, closing->nodes) {
        sim_crash(*node);
    }
    network_deinit(closing);
    EACH (node, closing->nodes) {
        node_free(*node);
    }
    ARRAY_DEINIT(closing->nodes);
    agenda_deinit(&closing->kernel.agenda);
    diagnostics_deinit(closing);
    memory_free(closing);
}

/* Fires one of the kernel's timers or gives one node a turn, unless that lies past `end_us`. */
static bool step(struct sim *sim, int64_t end_us)
{
    struct agenda *kernel = &sim->kernel.agenda;
    int64_t next_us = agenda_next_due(kernel).us;
    struct sim_node *next_node = NULL;
    EACH (node, sim->nodes) {
        const int64_t turn_us = node_next_turn_us(*node);
        if (turn_us < next_us) {
            next_us = turn_us;
            next_node = *node;
        }
    }
    sim->now_us = MAX(sim->now_us, MIN(next_us, end_us));
    if (next_us > end_us) {
        return false;
    }
    if (next_node != NULL) {
        node_take_turn(next_node);
    } else {
        agenda_fire_timer(kernel, agenda_horizon(kernel, loop_now(&sim->kernel)));
    }
    EACH (node, sim->nodes) {
        node_reap(*node);
    }
    return true;
}

bool sim_run_until(struct sim *sim, bool (*holds)(void *context), void *context, int64_t limit_ms)
{
    ASSERT(sim->activity == SIM_IDLE);
    const struct instant end = instant_after(loop_now(&sim->kernel), limit_ms);
    while (!holds(context)) {
        if (!step(sim, end.us)) {
            return holds(context);
        }
    }
    return true;
}

void sim_run_for(struct sim *sim, int64_t span_ms)
{
    bool never = false;
    sim_run_until(sim, sim_flag_is_set, &never, span_ms);
}

bool sim_flag_is_set(void *flag)
{
    return *(bool *)flag;
}

int64_t sim_elapsed_ms(const struct sim *sim)
{
    return sim->now_us / 1000;
}

int64_t sim_elapsed_us(const struct sim *sim)
{
    return sim->now_us;
}

uint64_t sim_trace_hash(const struct sim *sim)
{
    return sim->trace_hash;
}

struct sim_conditions *sim_conditions(struct sim *sim)
{
    return &sim->conditions;
}

struct agenda *loop_agenda(struct loop *loop)
{
    /* On Linux, a job that touched a task or a timer would race with the loop. */
    ASSERT(loop->node == NULL || loop->sim->activity != SIM_IN_JOB);
    return &loop->agenda;
}

struct instant loop_now(const struct loop *loop)
{
    const int64_t span_us = loop->sim->now_us - loop->clock_set_at_us;
    return (struct instant){loop->clock_us + span_us * loop->clock_rate / SIM_TRUE_RATE};
}

int64_t world_time_of(const struct loop *loop, struct instant due)
{
    const int64_t span_us = due.us - loop->clock_us;
    if (span_us > INT64_MAX / SIM_TRUE_RATE / 2) {
        return INT64_MAX;
    }
    /* This is asked of every node at every step, and most clocks need no division. */
    return loop->clock_set_at_us + (loop->clock_rate == SIM_TRUE_RATE
                                        ? span_us
                                        : howmany(span_us * SIM_TRUE_RATE, loop->clock_rate));
}

bool loop_turn_is_long(const struct loop *loop)
{
    return loop->is_turn_long;
}

size_t loop_descriptor_limit(const struct loop *loop)
{
    (void)loop;
    return SIM_DESCRIPTOR_LIMIT;
}

int64_t loop_wall_ms(const struct loop *loop)
{
    return START_WALL_MS + sim_elapsed_ms(loop->sim) + loop->wall_offset_ms;
}

struct diag *loop_diag(struct loop *loop)
{
    return &loop->diag;
}

void loop_random(struct loop *loop, void *out, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        const uint64_t bits = draw(loop->sim);
        memcpy((uint8_t *)out + done, &bits, MIN(sizeof bits, size - done));
    }
}
