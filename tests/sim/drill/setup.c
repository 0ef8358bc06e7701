/* The nodes' machines, settings and data folders. */
#include "metadata/users.h"
#include "storage/identity.h"
#include "tests/sim/drill/private.h"

static const char *role_name(enum node_role role)
{
    return role == ROLE_BROKER ? "broker" : "controller";
}

static struct address_text address_of(const struct drill_node *node, uint16_t port)
{
    const struct address address = sim_address(node->machine, port);
    return address_format(&address);
}

static void put_override(const struct drill_node *node, struct bytes override, struct buffer *text)
{
    buffer_put(text, bytes_split(&override, '%'));
    while (!bytes_is_null(override)) {
        if (bytes_equal(bytes_split(&override, '%'), BYTES("id"))) {
            buffer_format(text, "%d", node->id);
        } else {
            buffer_put(text, bytes_of(sim_address(node->machine, 0).host));
        }
        buffer_put(text, bytes_split(&override, '%'));
    }
    buffer_put(text, BYTES("\n"));
}

const char *node_folder_path(const struct drill_node *node, int32_t index)
{
    const char *first = drill_data_path(node);
    return index == 0 ? first
                      : (const char *)arena_format(&node->drill->arena, "%s-%d", first, index).data;
}

static void configure(struct drill_node *node, const char *overrides)
{
    struct buffer text = {0};
    buffer_format(&text, "process.roles=%s\nnode.id=%d\nlog.dirs=", role_name(node->role),
                  node->id);
    for (int32_t i = 0; i < node->folder_count; i++) {
        buffer_format(&text, "%s%s", i > 0 ? "," : "", node_folder_path(node, i));
    }
    buffer_format(&text, "\ncontroller.quorum.voters=");
    EACH (voter, node->drill->controllers) {
        buffer_format(&text, "%s%d@%s", voter->id > 1 ? "," : "", voter->id,
                      address_of(voter, DRILL_CONTROLLER_PORT).text);
    }
    buffer_format(&text, "\ninternal.listener=%s\n", address_of(node, DRILL_INTERNAL_PORT).text);
    if (overrides == NULL || strstr(overrides, "listeners=") == NULL) {
        buffer_format(&text, "listeners=PLAINTEXT://%s\n",
                      address_of(node, DRILL_CLIENT_PORT).text);
    }
    if (overrides == NULL || strstr(overrides, "offsets.topic.num.partitions") == NULL) {
        buffer_format(&text, "offsets.topic.num.partitions=3\n");
    }
    if (overrides == NULL || strstr(overrides, "transaction.state.log.num.partitions") == NULL) {
        buffer_format(&text, "transaction.state.log.num.partitions=3\n");
    }
    for (struct bytes rest = bytes_of(overrides); !bytes_is_null(rest);) {
        put_override(node, bytes_split(&rest, ' '), &text);
    }
    struct error err;
    if (!settings_parse(&node->settings, "settings", buffer_bytes(&text), &err)) {
        sim_fail(node->drill->sim, "%s", err.message);
    }
    node->settings_text = arena_copy(&node->drill->arena, buffer_bytes(&text));
    buffer_deinit(&text);
}

void node_format_folder(struct drill_node *node, int32_t index)
{
    struct loop *loop = sim_node_loop(node->machine);
    const struct identity identity = {
        .key = node->drill->keyring.key,
        .broker_count = node->drill->site.broker_count,
        .role = node->role,
        .node_id = node->id,
        .disk_id = loop_random_uuid(loop),
        .first_user =
            node->role == ROLE_CONTROLLER ? node->drill->first_user : (struct first_user){0},
    };
    struct error err;
    if (!identity_format(loop, node_folder_path(node, index), &identity, &err)) {
        sim_fail(node->drill->sim, "%s", err.message);
    }
}

static void format_disk(struct drill_node *node)
{
    for (int32_t i = 0; i < node->folder_count; i++) {
        node_format_folder(node, i);
    }
}

static void make_first_user(struct drill *drill, const char *name)
{
    const struct scram_keys keys = scram_keys_of_salted(SCRAM_SHA_256, BYTES("salted"));
    struct user_credential credential = user_credential_make(SCRAM_SHA_256, SCRAM_ITERATIONS_MIN,
                                                             BYTES("salt"), &keys, &drill->arena);
    const struct user_record user = {bytes_of(name), {.items = &credential, .count = 1}};
    struct buffer stored = {0};
    stored_encode(&user_record_stored, &user, &stored);
    const bool fits = first_user_set(&drill->first_user, buffer_bytes(&stored));
    ASSERT(fits);
    buffer_deinit(&stored);
}

void nodes_init(struct drill *drill, const struct drill_shape *shape)
{
    const size_t controller_count = (size_t)shape->controllers;
    const size_t count = controller_count + (size_t)shape->brokers;
    struct drill_node *nodes = arena_alloc(&drill->arena, count, sizeof *nodes);
    drill->nodes = (struct drill_nodes){nodes, count};
    drill->controllers = (struct drill_nodes){nodes, controller_count};
    drill->brokers = (struct drill_nodes){nodes + controller_count, count - controller_count};
    drill->site.broker_count = shape->brokers;
    if (shape->first_user != NULL) {
        make_first_user(drill, shape->first_user);
    }

    for (size_t i = 0; i < count; i++) {
        struct drill_node *node = &nodes[i];
        node->drill = drill;
        node->role = i < controller_count ? ROLE_CONTROLLER : ROLE_BROKER;
        node->id = (int32_t)(i < controller_count ? i : i - controller_count) + 1;
        node->folder_count = node->role == ROLE_BROKER ? MAX(shape->folders, 1) : 1;
        const struct bytes name =
            arena_format(&drill->arena, "%s-%d", role_name(node->role), node->id);
        node->machine = sim_add_node(drill->sim, (const char *)name.data);
        if (node->role == ROLE_BROKER) {
            drill->site.brokers[node->id] = sim_address(node->machine, DRILL_CLIENT_PORT);
        }
    }
    EACH (node, drill->nodes) {
        configure(node, shape->settings);
        format_disk(node);
        node_run(node);
    }
}

void nodes_deinit(struct drill *drill)
{
    EACH (node, drill->nodes) {
        sim_crash(node->machine);
        settings_deinit(&node->settings);
    }
}

void node_replace_disk(struct drill_node *node)
{
    sim_wipe_disk(node->machine);
    sim_restart(node->machine);
    format_disk(node);
    sim_crash(node->machine);
}

struct dir *node_open_folder(struct drill_node *node, int32_t index)
{
    struct error err;
    struct dir *data =
        dir_open(sim_node_loop(node->machine), node_folder_path(node, index), false, &err);
    ASSERT(data != NULL);
    return data;
}

struct dir *node_open_home(struct drill_node *node, const char *path)
{
    struct bytes rest = bytes_of(path);
    const char *name = (const char *)arena_copy(&node->drill->arena, bytes_split(&rest, '/')).data;
    for (int32_t i = node->folder_count - 1; i > 0; i--) {
        struct error err;
        struct dir *data = node_open_folder(node, i);
        struct dir *child = dir_open_child(data, name, &err);
        if (child != NULL) {
            dir_close(&child);
            return data;
        }
        dir_close(&data);
    }
    return node_open_folder(node, 0);
}

struct dir *node_open_data(struct drill_node *node)
{
    sim_restart(node->machine);
    return node_open_folder(node, 0);
}

void node_close_data(struct drill_node *node, struct dir **data)
{
    dir_close(data);
    sim_crash(node->machine);
}
