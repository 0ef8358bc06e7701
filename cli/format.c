/* `ballast format`. Everything is checked before anything is written. */
#include <errno.h>
#include <inttypes.h>

#include "cli/cluster_file.h"
#include "cli/command.h"
#include "cli/founder.h"
#include "cli/password.h"
#include "net/named_file.h"
#include "storage/identity.h"

struct folder {
    struct string path;
    bool is_formatted;
};

struct node {
    struct settings settings;
    ARRAY_OF(struct folder);
};

struct plan {
    struct loop *loop;
    ARRAY_OF(struct node);
    const char *cluster_path;
    struct cluster_file cluster;
    bool is_new_cluster;
};

static bool have_same_voters(const struct voters *a, const struct voters *b)
{
    size_t shared = 0;
    EACH (mine, *a) {
        EACH (theirs, *b) {
            shared += voters_match(mine, theirs);
        }
    }
    return shared == a->count && shared == b->count;
}

static bool share_a_folder(const struct node *a, const struct node *b)
{
    EACH (mine, *a) {
        EACH (theirs, *b) {
            if (strcmp(mine->path.data, theirs->path.data) == 0) {
                return true;
            }
        }
    }
    return false;
}

static bool check_pair(const struct node *first, const struct node *second, struct error *err)
{
    const struct settings *a = &first->settings;
    const struct settings *b = &second->settings;
    const char *problem = NULL;
    if (a->role == b->role && a->node_id == b->node_id) {
        problem = "have the same role and node.id";
    } else if (share_a_folder(first, second)) {
        problem = "have the same log.dirs";
    } else if (!have_same_voters(&a->voters, &b->voters)) {
        problem = "differ in controller.quorum.voters";
    }
    return problem == NULL ||
           error_set(err, "%s and %s %s", a->file_name.data, b->file_name.data, problem);
}

static bool load_node(struct plan *plan, const char *path, enum node_role role, struct error *err)
{
    ARRAY_PUSH(*plan, (struct node){0});
    struct node *node = &ARRAY_LAST(*plan);
    if (!named_file_load_settings(plan->loop, path, role, &node->settings, err)) {
        return false;
    }
    for (struct bytes rest = string_bytes(node->settings.data_path); !bytes_is_null(rest);) {
        ARRAY_PUSH(*node, (struct folder){.path = string_copy(bytes_split(&rest, ','))});
    }
    for (const struct node *earlier = plan->items; earlier < node; earlier++) {
        if (!check_pair(earlier, node, err)) {
            return false;
        }
    }
    return true;
}

/* Of a file's two nodes the broker comes first, since the other's folder may lie within its own. */
static bool load_nodes(struct plan *plan, const struct words *paths, struct error *err)
{
    EACH (path, *paths) {
        if (!load_node(plan, *path, ROLE_BROKER, err) ||
            (ARRAY_LAST(*plan).settings.has_both_roles &&
             !load_node(plan, *path, ROLE_CONTROLLER, err))) {
            return false;
        }
    }
    return true;
}

/* `broker_count` is 0 if it was not given. */
static bool invent_cluster(struct plan *plan, int32_t broker_count, struct error *err)
{
    int32_t named = 0;
    EACH (node, *plan) {
        named += node->settings.role == ROLE_BROKER;
    }
    struct cluster_file *cluster = &plan->cluster;
    cluster->broker_count = broker_count > 0 ? broker_count : named;
    cluster->key.cluster_id = loop_random_uuid(plan->loop);
    cluster->key.decoy_seed = loop_random_uuid(plan->loop);
    cluster->key.number = 1;
    loop_random(plan->loop, cluster->key.secret, sizeof cluster->key.secret);
    plan->is_new_cluster = true;
    return cluster->broker_count > 0 ||
           error_set(err, "%s does not exist, and a new cluster needs --brokers or a broker's file",
                     plan->cluster_path);
}

static bool choose_cluster(struct plan *plan, int32_t broker_count, struct error *err)
{
    if (!cluster_file_load(plan->loop, plan->cluster_path, &plan->cluster, err)) {
        return err->code == ENOENT && invent_cluster(plan, broker_count, err);
    }
    return broker_count == 0 || broker_count == plan->cluster.broker_count ||
           error_set(err, "%s was made with --brokers %" PRId32 ", which cannot change",
                     plan->cluster_path, plan->cluster.broker_count);
}

static bool inspect_folder(const struct plan *plan, const struct node *node, struct folder *folder,
                           struct error *err)
{
    const char *path = folder->path.data;
    struct identity identity;
    struct dir *dir = identity_claim_path(plan->loop, &node->settings, path, &identity, err);
    if (dir == NULL) {
        return err->code == ENOENT && identity_check_blank(plan->loop, path, err);
    }
    dir_close(&dir);
    folder->is_formatted = true;
    if (cluster_keys_agree(&identity.key, &plan->cluster.key)) {
        return true;
    }
    return error_set(err, "the data folder %s belongs to cluster %s, and the cluster file %s %s",
                     path, uuid_format(identity.key.cluster_id).text, plan->cluster_path,
                     plan->is_new_cluster ? "does not exist" : "is another cluster's");
}

static bool inspect_folders(struct plan *plan, struct error *err)
{
    EACH (node, *plan) {
        EACH (folder, *node) {
            if (!inspect_folder(plan, node, folder, err)) {
                return false;
            }
        }
    }
    return true;
}

/* Last of the checks, so that nobody types a password in vain. */
static bool settle_first_user(struct invocation *invocation, struct plan *plan, struct error *err)
{
    struct first_user *user = &plan->cluster.first_user;
    if (plan->is_new_cluster) {
        return founder_make(invocation, user, err);
    }
    return founder_confirm(invocation, user, err) ||
           error_wrap(err, "%s exists already", plan->cluster_path);
}

static bool format_folders(struct invocation *invocation, const struct plan *plan,
                           const struct node *node, struct error *err)
{
    const struct settings *settings = &node->settings;
    EACH (folder, *node) {
        const struct identity identity = {
            .key = plan->cluster.key,
            .broker_count = plan->cluster.broker_count,
            .role = settings->role,
            .node_id = settings->node_id,
            .disk_id = loop_random_uuid(plan->loop),
            .first_user = settings->role == ROLE_CONTROLLER ? plan->cluster.first_user
                                                            : (struct first_user){0},
        };
        if (!folder->is_formatted &&
            !identity_format(plan->loop, folder->path.data, &identity, err)) {
            return false;
        }
        command_say(invocation, "%s %s for %s %" PRId32,
                    folder->is_formatted ? "Had already formatted" : "Formatted", folder->path.data,
                    node_role_name(settings->role), settings->node_id);
    }
    return true;
}

static bool carry_out(struct invocation *invocation, const struct plan *plan, struct error *err)
{
    const struct cluster_file *cluster = &plan->cluster;
    if (plan->is_new_cluster) {
        if (!cluster_file_save(plan->loop, plan->cluster_path, cluster, err)) {
            return false;
        }
        command_say(invocation, "Created cluster %s, of %" PRId32 " broker%s. Its secret is in %s",
                    uuid_format(cluster->key.cluster_id).text, cluster->broker_count,
                    cluster->broker_count == 1 ? "" : "s", plan->cluster_path);
        if (cluster->first_user.size > 0) {
            command_say(invocation, "ACLs are on, and %s is the super user",
                        arguments_text(&invocation->arguments, OPTION_USER));
        }
    }
    EACH (node, *plan) {
        if (!format_folders(invocation, plan, node, err)) {
            return false;
        }
    }
    return true;
}

static enum exit_status run(struct invocation *invocation)
{
    const struct arguments *arguments = &invocation->arguments;
    struct plan plan = {.loop = invocation->loop};
    struct error err;
    int64_t broker_count = 0;
    if (!cluster_file_find(arguments, &plan.cluster_path, &err) ||
        !arguments_count(arguments, OPTION_BROKERS, INT32_MAX, &broker_count, &err) ||
        !founder_check_options(arguments, &err)) {
        return command_fail(invocation, EXIT_MISUSED, &err);
    }

    const bool ok = load_nodes(&plan, &arguments->operands, &err) &&
                    choose_cluster(&plan, (int32_t)broker_count, &err) &&
                    inspect_folders(&plan, &err) && settle_first_user(invocation, &plan, &err) &&
                    carry_out(invocation, &plan, &err);
    EACH (node, plan) {
        EACH (folder, *node) {
            string_deinit(&folder->path);
        }
        memory_free(node->items);
        settings_deinit(&node->settings);
    }
    memory_free(plan.items);
    return ok ? EXIT_OK : command_fail(invocation, EXIT_FAILED, &err);
}

const struct command format_command = {
    .name = "format",
    .synopsis = " --cluster-file PATH [--brokers N] [--user NAME] SETTINGS_FILE...",
    .summary = "prepare nodes' data folders",
    .help =
        "Prepares the data folders that each settings file names. If the cluster file does not\n"
        "exist, this makes a new cluster and keeps its id and secret there. Give the same file\n"
        "to add a node or to add or replace a disk; a controller then needs `ballast controller "
        "add`.\n"
        "Nothing is written if any folder is in use, is another cluster's or another node's, or\n"
        "holds other files.\n\n"
        "With --user, a new cluster has that user as a super user, and denies others whatever no\n"
        "ACL allows. Users log in on a listener of SASL_SSL or SASL_PLAINTEXT.\n" PASSWORD_HELP "\n"
        "Examples:\n"
        "  ballast format --cluster-file my.cluster controller.properties broker.properties\n"
        "  ballast format --cluster-file my.cluster broker-2.properties\n"
        "  ballast format --cluster-file my.cluster --user admin node.properties\n",
    .options = OPTION_BIT(CLUSTER_FILE) | OPTION_BIT(BROKERS) | OPTION_BIT(USER) |
               OPTION_BIT(PASSWORD_FILE),
    .wording = {[OPTION_USER] = "the first user of a new cluster"},
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};
