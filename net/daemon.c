#include "net/daemon.h"

#include "common/settings/manual.h"
#include "net/console.h"
#include "net/keyring.h"
#include "net/named_file.h"
#include "net/vetting.h"
#include "platform/process.h"
#include "storage/identity.h"

struct run {
    const struct daemon *daemon;
    struct loop *loop;
    void *node;
    bool is_stopping;
    struct keyring keyring; /* The vetting's. The node makes its own. */
    struct vetting *vetting;
    struct task on_verdict;
};

static enum exit_status print_help(const struct daemon *daemon)
{
    struct buffer help = {0};
    buffer_format(
        &help,
        "Usage: %s SETTINGS_FILE\n"
        "       %s --help | --version\n\n"
        "%s\n"
        "Prepare its data folder first, with `ballast format`. Diagnostics go to standard "
        "error,\nand SIGTERM stops it cleanly.\n\n"
        "Example:\n  %s etc/%s.properties\n\n"
        "Settings, one NAME=VALUE to a line:\n",
        daemon->name, daemon->name, daemon->summary, daemon->name, node_role_name(daemon->role));
    settings_write_help(daemon->role, &help);
    const enum exit_status status = console_print(daemon->name, buffer_bytes(&help));
    buffer_deinit(&help);
    return status;
}

static void on_terminate(void *context)
{
    struct run *run = context;
    const bool stops_now =
        run->is_stopping || run->node == NULL || run->daemon->begin_shutdown == NULL;
    run->is_stopping = true;
    diag_info(loop_diag(run->loop), "%s", stops_now ? "stopping" : "preparing to stop");
    if (stops_now) {
        loop_stop(run->loop, EXIT_OK);
    } else {
        run->daemon->begin_shutdown(run->node);
    }
}

static int fail(const struct daemon *daemon, const struct error *err)
{
    console_complain(daemon->name, err->message);
    return EXIT_FAILED;
}

static void on_verdict(void *context)
{
    struct run *run = context;
    struct error unused;
    const enum verdict verdict = vetting_verdict(run->vetting, &unused);
    if (verdict == VERDICT_OURS) {
        keyring_deinit(&run->keyring);
    }
    if (run->node == NULL || verdict == VERDICT_FOREIGN) {
        loop_stop(run->loop, EXIT_OK);
    }
}

/* Comes before the node is opened, since recovery writes to the folder. */
static bool vet_folder(struct run *run, const struct settings *settings, struct error *err)
{
    struct identity identity;
    struct dir *folder = identity_claim_folder(run->loop, settings, &identity, err);
    if (folder == NULL) {
        return false;
    }
    dir_close(&folder);
    if (!identity_read_latest(run->loop, settings, &identity, err) ||
        !keyring_init(&run->keyring, run->loop, &identity.key, &settings->node_links, err)) {
        return false;
    }
    task_init(&run->on_verdict, run->loop, on_verdict, run);
    run->vetting = vetting_open(run->loop, settings, &run->keyring, &run->on_verdict);
    if (vetting_verdict(run->vetting, err) == VERDICT_PENDING) {
        loop_run(run->loop);
    }
    return vetting_verdict(run->vetting, err) != VERDICT_FOREIGN;
}

static bool check_role(const struct daemon *daemon, const struct settings *settings,
                       struct error *err)
{
    const char *role = node_role_name(settings->role);
    return settings->role == daemon->role ||
           error_set(err, "%s has process.roles=%s, so it is for %sd", settings->file_name.data,
                     role, role);
}

static void settle_budget(struct settings *settings, struct diag *diag)
{
    const size_t memory_bytes = process_memory_limit();
    if (settings->memory_budget_bytes < 0) {
        budget_divide(settings, memory_bytes);
    }
    budget_report(settings, memory_bytes, diag);
}

static int serve(struct run *run, struct settings *settings)
{
    const struct daemon *daemon = run->daemon;
    struct error err;
    if (!check_role(daemon, settings, &err) || !vet_folder(run, settings, &err)) {
        return fail(daemon, &err);
    }
    if (run->is_stopping) {
        return EXIT_OK;
    }
    settings_report(settings, loop_diag(run->loop));
    if (settings->role == ROLE_BROKER) {
        settle_budget(settings, loop_diag(run->loop));
    }
    run->node = daemon->open(run->loop, settings, &err);
    if (run->node == NULL) {
        return fail(daemon, &err);
    }
    int status = loop_run(run->loop);
    if (status == EXIT_OK && daemon->finish_shutdown != NULL &&
        !daemon->finish_shutdown(run->node, &err)) {
        status = fail(daemon, &err);
    }
    if (vetting_verdict(run->vetting, &err) == VERDICT_FOREIGN) {
        status = fail(daemon, &err);
    }
    daemon->close(run->node);
    return status;
}

static int run_from_file(const struct daemon *daemon, const char *path)
{
    struct run run = {.daemon = daemon, .loop = loop_open()};

    /* From the start, so that a signal during recovery is acted on once that is over. */
    struct task terminate;
    task_init(&terminate, run.loop, on_terminate, &run);
    loop_on_terminate(run.loop, &terminate);

    struct settings settings;
    struct error err;
    const int status = named_file_load_settings(run.loop, path, daemon->role, &settings, &err)
                           ? serve(&run, &settings)
                           : fail(daemon, &err);
    vetting_close(&run.vetting);
    keyring_deinit(&run.keyring);
    task_cancel(&run.on_verdict);
    settings_deinit(&settings);
    task_cancel(&terminate);
    loop_close(&run.loop);
    return status;
}

int daemon_main(const struct daemon *daemon, int argc, char **argv)
{
    const char *argument = argc == 2 ? argv[1] : "-";
    if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
        return (int)print_help(daemon);
    }
    if (strcmp(argument, "--version") == 0) {
        return (int)console_print_version(daemon->name);
    }
    if (argument[0] == '-') {
        console_complain(daemon->name, "give one settings file as the only argument; see --help");
        return EXIT_MISUSED;
    }
    return run_from_file(daemon, argument);
}
