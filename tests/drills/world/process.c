/*
 * The daemons' lives as real processes. The link takes this in place of tests/sim/drill/process.c.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#include "tests/drills/world/system.h"
#include "tests/drills/world/world.h"
#include "tests/sim/drill/private.h"

const char *drill_data_path(const struct drill_node *node)
{
    return node->machine->disk.data_path.data;
}

static void on_exit_of(void *context)
{
    struct drill_node *node = context;
    const int status = sim_exit_status(node->machine);
    const bool has_disk_trouble = node->has_faulty_disk || node->has_met_full_disk;
    const bool had_cause = status == -1 || (status == EXIT_SUCCESS && node->is_stopping) ||
                           (status == EXIT_FAILURE && has_disk_trouble);
    if (!had_cause) {
        sim_fail(node->drill->sim, "%s exited unasked, with status %d",
                 sim_node_name(node->machine), status);
    }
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

/* DRILL_SETTINGS holds the lines of the user's --set. */
static void write_settings(const struct drill_node *node, const char *path)
{
    const char *extra = getenv("DRILL_SETTINGS");
    FILE *file = fopen(path, "we");
    system_require(file != NULL, path);
    fprintf(file, "%.*s%s", BYTES_ARG(node->settings_text), extra != NULL ? extra : "");
    system_require(fclose(file) == 0, path);
}

void node_run(struct drill_node *node)
{
    struct string settings = string_format("%s/server.properties", node->machine->folder.data);
    struct string program =
        string_format("%s/%sd", system_folder("BALLAST_BUILD"), node_role_name(node->role));
    write_settings(node, settings.data);
    machine_execute(node->machine, (const char *[]){program.data, settings.data, NULL});
    sim_on_exit(node->machine, on_exit_of, node);
    string_deinit(&program);
    string_deinit(&settings);
}

void node_terminate(struct drill_node *node)
{
    machine_signal(node->machine, SIGTERM);
}

void node_fail_disk(struct drill_node *node)
{
    node->has_faulty_disk = true;
    disk_cut_power(&node->machine->disk);
}

void node_heal_disk(struct drill_node *node)
{
    sim_release_lanes(node->machine);
    sim_limit_disk(node->machine, -1);
    node->has_full_disk = false;
}

void drill_time(struct drill *drill, const char *what, int64_t took_us, int64_t target_us)
{
    sim_note(drill->sim, "%s took %.1f ms; target %" PRId64 " ms: %s", what, (double)took_us / 1000,
             target_us / 1000, took_us <= target_us ? "met" : "MISSED");
}
