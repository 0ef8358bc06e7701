/* A machine, the life of its process, and the turns of its loop. */
#include "tests/sim/world/network.h"

enum {
    NODE_LIMIT = 64, /* The bits of `cut_towards`. */
    TURN_COST_LIMIT_US = 40,
    WALL_SKEW_LIMIT_MS = 50,
};

static void boot(struct sim_node *node)
{
    const uint64_t uptime_limit_us = (uint64_t)1 << 40;
    node->powered = true;
    node->loop.clock_us = (int64_t)sim_random_below(node->sim, uptime_limit_us);
    node->loop.clock_set_at_us = node->sim->now_us;
    network_retransmit(node->sim);
}

static void start_process(struct sim_node *node)
{
    string_deinit(&node->process.hung_prefix);
    node->process = (struct sim_process){.exit_status = -1, .last_turn_us = -1};
    node->fault = (struct disk_fault){0};
}

struct sim_node *sim_add_node(struct sim *sim, const char *name)
{
    ASSERT(sim->nodes.count < NODE_LIMIT);
    struct sim_node *node = NEW(struct sim_node);
    node->sim = sim;
    node->name = string_copy(bytes_of(name));
    node->index = sim->nodes.count;
    node->loop = (struct loop){
        .sim = sim,
        .node = node,
        .diag = {diagnostics_write},
        .clock_rate = SIM_TRUE_RATE,
        .wall_offset_ms = (int64_t)sim_random_below(sim, WALL_SKEW_LIMIT_MS),
    };
    disk_init(&node->disk);
    ARRAY_PUSH(sim->nodes, node);
    boot(node);
    start_process(node);
    return node;
}

void node_free(struct sim_node *node)
{
    disk_deinit(&node->disk);
    agenda_deinit(&node->loop.agenda);
    string_deinit(&node->process.hung_prefix);
    string_deinit(&node->name);
    memory_free(node);
}

const char *sim_node_name(const struct sim_node *node)
{
    return node->name.data;
}

struct loop *sim_node_loop(struct sim_node *node)
{
    return &node->loop;
}

void sim_shift_wall_clock(struct sim_node *node, int64_t span_ms)
{
    node->loop.wall_offset_ms += span_ms;
}

void sim_set_clock_rate(struct sim_node *node, int32_t rate)
{
    ASSERT(rate > 0);
    node->loop.clock_us = loop_now(&node->loop).us;
    node->loop.clock_set_at_us = node->sim->now_us;
    node->loop.clock_rate = rate;
}

bool sim_is_running(const struct sim_node *node)
{
    return node->process.state != PROCESS_ENDED;
}

int sim_exit_status(const struct sim_node *node)
{
    return node->process.exit_status;
}

void sim_on_exit(struct sim_node *node, void (*close)(void *context), void *context)
{
    node->process.close = close;
    node->process.context = context;
}

static void close_process(struct sim_node *node)
{
    void (*close)(void *context) = node->process.close;
    node->process.close = NULL;
    if (close != NULL) {
        close(node->process.context);
    }
}

void node_reap(struct sim_node *node)
{
    if (node->process.close != NULL && !sim_is_running(node) && node->sim->activity == SIM_IDLE) {
        close_process(node);
    }
}

void sim_crash(struct sim_node *node)
{
    if (sim_is_running(node)) {
        node->process.state = PROCESS_ENDED;
        sockets_end_process(node);
    }
    node_reap(node);
}

void sim_power_cut(struct sim_node *node)
{
    node->powered = false;
    network_forget_node(node);
    disk_cut_power(&node->disk, node->sim);
    sim_crash(node);
}

void sim_restart(struct sim_node *node)
{
    ASSERT(!sim_is_running(node) && node->sim->activity == SIM_IDLE);
    node_reap(node);
    ASSERT(node->loop.agenda.timers.count == 0);
    ASSERT(list_is_empty(&node->loop.agenda.tasks));
    ASSERT(list_is_empty(&node->process.lanes));
    ASSERT(list_is_empty(&node->process.acceptors));
    ASSERT(node->process.open_sockets == 0);
    ASSERT(node->process.open_dirs == 0);
    ASSERT(node->counts.open_files == 0);
    if (!node->powered) {
        boot(node);
    }
    start_process(node);
}

void sim_pause(struct sim_node *node)
{
    if (node->process.state == PROCESS_RUNNING) {
        node->process.state = PROCESS_PAUSED;
    }
}

void sim_resume(struct sim_node *node)
{
    if (node->process.state == PROCESS_PAUSED) {
        node->process.state = PROCESS_RUNNING;
        lanes_continue(node);
    }
}

void loop_stop(struct loop *loop, int status)
{
    ASSERT(status >= 0);
    if (sim_is_running(loop->node)) {
        loop->node->process.exit_status = status;
    }
}

int64_t node_next_turn_us(const struct sim_node *node)
{
    const struct sim_process *process = &node->process;
    if (process->state != PROCESS_RUNNING) {
        return INT64_MAX;
    }
    const int64_t timer_us = world_time_of(&node->loop, agenda_next_due(&node->loop.agenda));

    /* Turns take time, so that a busy loop cannot stop the clock, but timers are still exact. */
    if (timer_us <= process->last_turn_us) {
        return process->busy_until_us;
    }
    const bool has_work = process->exit_status >= 0 || !list_is_empty(&node->loop.agenda.tasks) ||
                          !list_is_empty(&process->lanes_with_results) || sockets_have_events(node);
    return has_work ? MIN(process->busy_until_us, timer_us) : timer_us;
}

void node_take_turn(struct sim_node *node)
{
    struct sim *sim = node->sim;
    struct agenda *agenda = &node->loop.agenda;
    const struct horizon horizon = agenda_horizon(agenda, loop_now(&node->loop));
    world_trace(sim, (uint64_t)sim->now_us * NODE_LIMIT + node->index);
    node->process.last_turn_us = sim->now_us;
    node->process.busy_until_us =
        sim->now_us + 1 + (int64_t)sim_random_below(sim, TURN_COST_LIMIT_US);
    node->process.cpu_us += node->process.busy_until_us - sim->now_us;

    node->loop.is_turn_long = world_chance(sim, sim->conditions.long_turn_percent);

    sim->activity = SIM_IN_TURN;
    sockets_dispatch(node);
    while (sim_is_running(node) && lanes_deliver_result(node)) {
    }
    while (sim_is_running(node) && agenda_fire_timer(agenda, horizon)) {
    }
    while (sim_is_running(node) && agenda_run_task(agenda)) {
    }
    sim->activity = SIM_IDLE;

    if (node->process.exit_status >= 0) {
        close_process(node);
        sim_crash(node);
    }
}
