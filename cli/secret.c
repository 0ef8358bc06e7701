/* `ballast secret status` and `ballast secret install`. */
#include <inttypes.h>

#include "cli/cluster_file.h"
#include "cli/muster.h"
#include "cli/table.h"
#include "net/named_file.h"

/* Whether every node answered. */
static bool show(struct invocation *invocation, const struct muster *muster)
{
    struct table table = {.columns = 3};
    table_add_words(&table, "NODE ADDRESS USES");
    bool is_whole = true;
    for (size_t i = 0; i < muster->client.count; i++) {
        const struct peer *peer = &muster->client.items[i];
        const struct rotate_secret_response *state = peer->response;
        table_add(&table, muster->names[i]);
        table_add(&table, bytes_of(address_format(&peer->address).text));
        if (state != NULL && cluster_key_may_be_at(state->secret_number, state->stage)) {
            const enum rotation_stage stage = (enum rotation_stage)state->stage;
            table_add(&table, bytes_of(cluster_key_describe(state->secret_number, stage).text));
        } else {
            table_add(&table,
                      arena_format(&invocation->arena, "unknown: %s", peer->failure.message));
            is_whole = false;
        }
    }
    table_finish(&table, &invocation->output);
    return is_whole;
}

static enum exit_status run_status(struct invocation *invocation)
{
    struct controllers controllers;
    struct muster muster = {0};
    struct error err;
    enum exit_status status = controllers_init(&controllers, invocation, &err);
    if (status == EXIT_OK) {
        controllers_start_clock(&controllers);
        status = muster_init(&muster, &controllers, &(struct words){0}, &err);
    }
    if (status == EXIT_OK) {
        muster_ask(&muster, muster.client.count, &(struct rotate_secret_request){0});
        if (!show(invocation, &muster)) {
            error_set(&err, "not every node answered");
            status = EXIT_UNANSWERED;
        }
    }
    muster_deinit(&muster);
    controllers_deinit(&controllers);
    return status == EXIT_OK ? EXIT_OK : command_fail(invocation, status, &err);
}

const struct command secret_status_command = {
    .group = "secret",
    .name = "status",
    .synopsis = " --controller-settings FILE [OPTION]...",
    .summary = "show which of the cluster's secrets each node uses",
    .help =
        "Calls every node as another node would, and shows the number of its secret. No secret\n"
        "is shown.\n\n"
        "Example:\n"
        "  ballast secret status --controller-settings node.properties\n",
    .options = OPTION_BIT(CONTROLLER_SETTINGS) | OPTION_BIT(TIMEOUT),
    .run = run_status,
};

static bool check_fit(const struct cluster_key *of_file, const struct cluster_key *of_node,
                      struct error *err)
{
    if (!uuid_equal(of_file->cluster_id, of_node->cluster_id)) {
        return error_set(err, "it is of cluster %s, and the cluster file of cluster %s",
                         uuid_format(of_node->cluster_id).text,
                         uuid_format(of_file->cluster_id).text);
    }
    return !cluster_key_is_ahead(of_node, of_file) ||
           error_set(err, "it uses %s, so the cluster file is an old copy",
                     cluster_key_describe(of_node->number, of_node->stage).text);
}

static bool install(struct invocation *invocation, const struct settings *settings,
                    const struct cluster_key *key, struct error *err)
{
    struct loop *loop = invocation->loop;
    struct identity identity;
    struct dir *claim = identity_claim_folder(loop, settings, &identity, err);
    bool ok = claim != NULL && identity_read_latest(loop, settings, &identity, err) &&
              check_fit(key, &identity.key, err);
    if (ok) {
        const struct key_saving saving = identity_save_key(loop, settings, key);
        if (saving.saved_count > 0) {
            command_say(invocation, "%s-%" PRId32 " now uses %s", node_role_name(settings->role),
                        settings->node_id, cluster_key_describe(key->number, key->stage).text);
        }
        ok = saving.failed_count == 0 || error_set(err, "%s", saving.failure.message);
    }
    dir_close(&claim);
    return ok || error_wrap(err, "%s-%" PRId32, node_role_name(settings->role), settings->node_id);
}

/* A file with both roles stands for two nodes. */
static bool install_by_file(struct invocation *invocation, const char *path,
                            const struct cluster_key *key, struct error *err)
{
    bool ok = true;
    for (enum node_role role = ROLE_BROKER; ok && role <= ROLE_CONTROLLER; role++) {
        struct settings settings;
        ok = named_file_load_settings(invocation->loop, path, role, &settings, err) &&
             (settings.role != role || install(invocation, &settings, key, err));
        settings_deinit(&settings);
    }
    return ok;
}

static enum exit_status run_install(struct invocation *invocation)
{
    const char *path = NULL;
    struct cluster_file file;
    struct error err;
    if (!cluster_file_find(&invocation->arguments, &path, &err)) {
        return command_fail(invocation, EXIT_MISUSED, &err);
    }
    bool ok = cluster_file_load(invocation->loop, path, &file, &err);
    EACH (settings_path, invocation->arguments.operands) {
        ok = ok && install_by_file(invocation, *settings_path, &file.key, &err);
    }
    return ok ? EXIT_OK : command_fail(invocation, EXIT_FAILED, &err);
}

const struct command secret_install_command = {
    .group = "secret",
    .name = "install",
    .synopsis = " --cluster-file PATH SETTINGS_FILE...",
    .summary = "give the cluster's secret to a node that missed a rotation",
    .help = "Copies the secret from the cluster file to the data folders that each settings file\n"
            "names. The node must be stopped. It is safe to repeat.\n\n"
            "Example:\n"
            "  ballast secret install --cluster-file my.cluster broker-3.properties\n",
    .options = OPTION_BIT(CLUSTER_FILE),
    .wording = {[OPTION_CLUSTER_FILE] = "as `ballast secret rotate` left it"},
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run_install,
};
