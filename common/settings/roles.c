/* What a node is, where it keeps its data, and how it finds the controllers. */
#include "common/settings/joint.h"

bool settle_role(struct settings *settings, enum node_role preferred, struct error *err)
{
    /* The file of a Kafka broker that uses ZooKeeper has no roles. */
    const struct property *given = settings_given(settings, "process.roles");
    struct bytes rest = given != NULL ? given->value : BYTES("broker");
    bool is_broker = false;
    bool is_controller = false;
    bool is_valid = true;
    for (struct bytes role; settings_take_item(&rest, &role);) {
        if (bytes_equal(role, BYTES("broker"))) {
            is_broker = true;
        } else if (bytes_equal(role, BYTES("controller"))) {
            is_controller = true;
        } else {
            is_valid = false;
        }
    }
    if (!is_valid || (!is_broker && !is_controller)) {
        return settings_refuse(settings, given, err,
                               "must be broker, controller or broker,controller");
    }
    settings->has_both_roles = is_broker && is_controller;
    settings->role = is_broker ? ROLE_BROKER : ROLE_CONTROLLER;
    if (settings->has_both_roles) {
        settings->role = preferred;
    }
    return true;
}

bool settle_folder(struct settings *settings, struct error *err)
{
    if (settings->data_path.size == 0) {
        return error_set(err, "%s: log.dirs is required. It names the node's data folder",
                         settings->file_name.data);
    }
    struct bytes rest = string_bytes(settings->data_path);
    const struct bytes first = bytes_split(&rest, ',');
    if (settings->role == ROLE_CONTROLLER && settings->has_both_roles &&
        settings_given(settings, "metadata.log.dir") == NULL) {
        struct string inside = string_format("%.*s/" CONTROLLER_SUBFOLDER, BYTES_ARG(first));
        string_deinit(&settings->data_path);
        settings->data_path = inside;
    } else if (settings->role == ROLE_CONTROLLER && !bytes_is_null(rest)) {
        return error_set(err, "%s: a controller has one data folder. Name it in metadata.log.dir",
                         settings->file_name.data);
    }
    return true;
}

bool voters_match(const struct voter *a, const struct voter *b)
{
    return (a->id == b->id || a->id == UNKNOWN_VOTER_ID || b->id == UNKNOWN_VOTER_ID) &&
           address_equal(&a->address, &b->address);
}

/* A broker learns the ids from the controllers, but those must know each other's from the start. */
static bool take_bootstrap_servers(struct settings *settings, const struct property *given,
                                   struct error *err)
{
    const bool is_controller = settings->role == ROLE_CONTROLLER || settings->has_both_roles;
    struct bytes rest = given->value;
    for (struct bytes item; settings_take_item(&rest, &item);) {
        struct voter voter = {.id = is_controller ? settings->node_id : UNKNOWN_VOTER_ID};
        if (!address_parse(&voter.address, item, err) || voter.address.host[0] == '\0' ||
            settings->voters.count == VOTERS_MAX) {
            settings->voters.count = 0;
            break;
        }
        ARRAY_PUSH(settings->voters, voter);
    }
    if (settings->voters.count == 0) {
        return settings_refuse(settings, given, err,
                               "must list from 1 to %d controllers, as HOST:PORT,...", VOTERS_MAX);
    }
    return !is_controller || settings->voters.count == 1 ||
           settings_refuse(settings, given, err,
                           "does not give the ids that several controllers need; list them as "
                           "controller.quorum.voters=ID@HOST:PORT,...");
}

bool settle_voters(struct settings *settings, struct error *err)
{
    if (settings->voters.count > 0) {
        return true;
    }
    const struct property *servers =
        settings_given(settings, "controller.quorum.bootstrap.servers");
    if (servers != NULL) {
        return take_bootstrap_servers(settings, servers, err);
    }
    const struct property *zookeeper = settings_given(settings, "zookeeper.connect");
    if (zookeeper != NULL) {
        return settings_refuse(settings, zookeeper, err,
                               "names ZooKeeper, in whose place Ballast has controllerd; add "
                               "controller.quorum.voters=ID@HOST:PORT,... and run one at each");
    }
    return error_set(err,
                     "%s: controller.quorum.voters is required. It lists the controllers, as "
                     "ID@HOST:PORT,...",
                     settings->file_name.data);
}
