/* The daemons' lives in the simulator, as their main() would run them. */
#include <errno.h>

#include "broker/broker.h"
#include "controller/controller.h"
#include "tests/sim/drill/private.h"

const char *drill_data_path(const struct drill_node *node)
{
    (void)node;
    return "/data";
}

static bool has_disk_trouble(const struct drill_node *node)
{
    return node->has_faulty_disk || node->has_met_full_disk;
}

/* A step that fails because a fault has killed the process in the middle of it is no failure. */
static void fail_unless_dead(const struct drill_node *node, const char *step,
                             const struct error *err)
{
    if (!sim_is_running(node->machine)) {
        return;
    }
    sim_note(node->drill->sim, "%s could not %s: %s", sim_node_name(node->machine), step,
             err->message);
    if (!has_disk_trouble(node)) {
        sim_fail(node->drill->sim, "%s has no trouble with its disk to excuse that",
                 sim_node_name(node->machine));
    }
}

static void on_exit_of(void *context)
{
    struct drill_node *node = context;
    const int status = sim_exit_status(node->machine);
    if ((status > 0 && !has_disk_trouble(node)) || (status == 0 && !node->is_stopping)) {
        sim_fail(node->drill->sim, "%s exited unasked, with status %d",
                 sim_node_name(node->machine), status);
    }
    struct error err;
    if (status == 0 && node->broker != NULL && !broker_finish_shutdown(node->broker, &err)) {
        fail_unless_dead(node, "shut down", &err);
    }
    broker_close(&node->broker);
    controller_close(&node->controller);
    node->is_paused = false;
    node->is_stopping = false;
}

void node_prepare(struct drill_node *node)
{
    if (node->has_faulty_disk) {
        drill_power_cut(node);
        node->has_faulty_disk = false;
    }
    node->has_met_full_disk = node->has_full_disk;
    sim_note(node->drill->sim, "start %s", sim_node_name(node->machine));
    sim_restart(node->machine);
}

static size_t count_offline_folders(const struct drill_node *node)
{
    return node->folder_count > 1 ? sim_count_diagnostics(node->drill->sim, " is offline: ") : 0;
}

void node_run(struct drill_node *node)
{
    struct loop *loop = sim_node_loop(node->machine);
    struct error err;
    if (node->role == ROLE_BROKER) {
        const size_t offline = count_offline_folders(node);
        node->broker = broker_open(loop, &node->settings, &err);
        if (count_offline_folders(node) > offline && node->has_met_full_disk) {
            sim_crash(node->machine); /* Such a folder is back only after a restart. */
        }
    } else {
        node->controller = controller_open(loop, &node->settings, &err);
    }
    if (node->broker == NULL && node->controller == NULL) {
        fail_unless_dead(node, "start", &err);
        sim_crash(node->machine);
    }
    if (sim_is_running(node->machine)) {
        sim_on_exit(node->machine, on_exit_of, node);
    } else {
        on_exit_of(node);
    }
}

void node_terminate(struct drill_node *node)
{
    if (node->role == ROLE_BROKER) {
        broker_begin_shutdown(node->broker);
    } else {
        loop_stop(sim_node_loop(node->machine), 0);
    }
}

void node_fail_disk(struct drill_node *node)
{
    node->has_faulty_disk = true;
    sim_fail_at(node->machine, 1, EIO);
}

void node_heal_disk(struct drill_node *node)
{
    sim_release_lanes(node->machine);
    sim_slow_disk(node->machine, 0);
    sim_crash_at(node->machine, 0);
    sim_limit_disk(node->machine, -1);
    node->has_full_disk = false;
}

void drill_time(struct drill *drill, const char *what, int64_t took_us, int64_t target_us)
{
    if (took_us > target_us) {
        sim_fail(drill->sim, "%s took %ld us, and may take %ld", what, took_us, target_us);
    }
}
