/* The daemons' lives, as their main() and an operator would run them, and faults of whole nodes. */
#include "broker/broker.h"
#include "controller/controller.h"
#include "net/link.h"
#include "protocol/internal/admin.h"
#include "storage/identity.h"
#include "tests/sim/drill/private.h"

enum {
    CLIENT_PORT = 9092,
    INTERNAL_PORT = 9112,
    CONTROLLER_PORT = 9142,
    STATUS_TIMEOUT_MS = 200,
};

static const char *role_name(enum node_role role)
{
    return role == ROLE_BROKER ? "broker" : "controller";
}

static struct address_text address_of(const struct drill_node *node, uint16_t port)
{
    const struct address address = sim_address(node->machine, port);
    return address_format(&address);
}

static void configure(struct drill_node *node, const char *overrides)
{
    struct buffer text = {0};
    buffer_format(&text, "process.roles=%s\nnode.id=%d\nlog.dirs=%s\ncontroller.quorum.voters=",
                  role_name(node->role), node->id, DRILL_DATA_PATH);
    EACH (voter, node->drill->controllers) {
        buffer_format(&text, "%s%d@%s", voter->id > 1 ? "," : "", voter->id,
                      address_of(voter, CONTROLLER_PORT).text);
    }
    buffer_format(&text, "\nlisteners=PLAINTEXT://%s\ninternal.listener=%s\n",
                  address_of(node, CLIENT_PORT).text, address_of(node, INTERNAL_PORT).text);
    if (overrides == NULL || strstr(overrides, "offsets.topic.num.partitions") == NULL) {
        buffer_format(&text, "offsets.topic.num.partitions=3\n");
    }
    for (struct bytes rest = bytes_of(overrides); !bytes_is_null(rest);) {
        buffer_put(&text, bytes_split(&rest, ' '));
        buffer_put(&text, BYTES("\n"));
    }
    struct error err;
    if (!settings_parse(&node->settings, "settings", buffer_bytes(&text), &err)) {
        sim_fail(node->drill->sim, "%s", err.message);
    }
    buffer_deinit(&text);
}

static void format_disk(struct drill_node *node)
{
    struct loop *loop = sim_node_loop(node->machine);
    const struct identity identity = {
        .key = node->drill->key,
        .broker_count = node->drill->site.broker_count,
        .role = node->role,
        .node_id = node->id,
        .disk_id = loop_random_uuid(loop),
    };
    struct error err;
    if (!identity_format(loop, DRILL_DATA_PATH, &identity, &err)) {
        sim_fail(node->drill->sim, "%s", err.message);
    }
}

/* A step that fails because a fault has killed the process in the middle of it is no failure. */
static void fail_unless_dead(const struct drill_node *node, const char *step,
                             const struct error *err)
{
    if (sim_is_running(node->machine) && !node->has_faulty_disk) {
        sim_fail(node->drill->sim, "%s could not %s: %s", sim_node_name(node->machine), step,
                 err->message);
    }
}

static void on_exit_of(void *context)
{
    struct drill_node *node = context;
    const int status = sim_exit_status(node->machine);
    if ((status > 0 && !node->has_faulty_disk) || (status == 0 && !node->is_stopping)) {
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
    sim_note(node->drill->sim, "start %s", sim_node_name(node->machine));
    sim_restart(node->machine);
}

void node_run(struct drill_node *node)
{
    struct loop *loop = sim_node_loop(node->machine);
    struct error err;
    if (node->role == ROLE_BROKER) {
        node->broker = broker_open(loop, &node->settings, &err);
    } else {
        node->controller = controller_open(loop, &node->settings, &err);
    }
    if (node->broker == NULL && node->controller == NULL) {
        fail_unless_dead(node, "start", &err);
    }
    if (sim_is_running(node->machine)) {
        sim_on_exit(node->machine, on_exit_of, node);
    } else {
        on_exit_of(node);
    }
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

    for (size_t i = 0; i < count; i++) {
        struct drill_node *node = &nodes[i];
        node->drill = drill;
        node->role = i < controller_count ? ROLE_CONTROLLER : ROLE_BROKER;
        node->id = (int32_t)(i < controller_count ? i : i - controller_count) + 1;
        const struct bytes name =
            arena_format(&drill->arena, "%s-%d", role_name(node->role), node->id);
        node->machine = sim_add_node(drill->sim, (const char *)name.data);
        if (node->role == ROLE_BROKER) {
            drill->site.brokers[node->id] = sim_address(node->machine, CLIENT_PORT);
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

static struct drill_node *node_by_id(struct drill_nodes nodes, int32_t id)
{
    ASSERT(id >= 1 && (size_t)id <= nodes.count);
    return &nodes.items[id - 1];
}

struct drill_node *drill_broker(struct drill *drill, int32_t id)
{
    return node_by_id(drill->brokers, id);
}

struct drill_node *drill_controller(struct drill *drill, int32_t id)
{
    return node_by_id(drill->controllers, id);
}

int32_t drill_node_id(const struct drill_node *node)
{
    return node->id;
}

struct sim_node *drill_machine(struct drill_node *node)
{
    return node->machine;
}

bool node_is_awake(const struct drill_node *node)
{
    return sim_is_running(node->machine) && !node->is_paused;
}

struct election_poll {
    struct drill *drill;
    struct drill_node *asked;
    bool is_answered;
    struct drill_node *active;
    int32_t epoch;
};

static void on_status(void *context, const void *response)
{
    struct election_poll *poll = context;
    const struct cluster_status_response *status = response;
    poll->is_answered = true;
    if (status != NULL && status->error_code == KAFKA_NONE &&
        status->active_controller == poll->asked->id && status->controller_epoch >= poll->epoch) {
        poll->active = poll->asked;
        poll->epoch = status->controller_epoch;
    }
}

static bool find_active_controller(void *context)
{
    struct election_poll *poll = context;
    struct drill *drill = poll->drill;
    EACH (controller, drill->controllers) {
        if (!node_is_awake(controller)) {
            continue;
        }
        struct link *link = link_open(
            drill->site.loop,
            &(struct link_options){.address = sim_address(controller->machine, CONTROLLER_PORT),
                                   .key = &drill->key});
        struct call call;
        poll->asked = controller;
        poll->is_answered = false;
        call_init(&call, on_status, poll);
        link_call(link, &call, &cluster_status_api,
                  message_new(cluster_status_api.request, &drill->arena), STATUS_TIMEOUT_MS);
        sim_run_until(drill->sim, sim_flag_is_set, &poll->is_answered, DRILL_PATIENCE_MS);
        link_close(&link);
    }
    return poll->active != NULL;
}

struct drill_node *drill_active_controller(struct drill *drill)
{
    struct election_poll poll = {.drill = drill};
    drill_await(drill, "an active controller", find_active_controller, &poll, DRILL_PATIENCE_MS);
    return poll.active;
}

static void announce(const struct drill_node *node, const char *verb)
{
    sim_note(node->drill->sim, "%s %s", verb, sim_node_name(node->machine));
}

void drill_kill(struct drill_node *node)
{
    announce(node, "kill");
    sim_crash(node->machine);
}

void drill_power_cut(struct drill_node *node)
{
    announce(node, "cut the power of");
    sim_power_cut(node->machine);
}

void node_begin_stop(struct drill_node *node)
{
    if (!node_is_awake(node) || node->is_stopping) {
        return;
    }
    announce(node, "stop");
    node->is_stopping = true;
    if (node->role == ROLE_BROKER) {
        broker_begin_shutdown(node->broker);
    } else {
        loop_stop(sim_node_loop(node->machine), 0);
    }
}

static bool has_ended(void *context)
{
    const struct drill_node *node = context;
    return !sim_is_running(node->machine);
}

void node_await_end(struct drill_node *node)
{
    if (!sim_run_until(node->drill->sim, has_ended, node, DRILL_PATIENCE_MS)) {
        sim_fail(node->drill->sim, "%s does not stop", sim_node_name(node->machine));
    }
}

void drill_stop(struct drill_node *node)
{
    node_begin_stop(node);
    node_await_end(node);
}

void drill_wipe(struct drill_node *node)
{
    ASSERT(node->role == ROLE_BROKER);
    announce(node, "replace the disk of");
    sim_crash(node->machine);
    sim_wipe_disk(node->machine);
    sim_restart(node->machine);
    format_disk(node);
    sim_crash(node->machine);
}

void drill_restart(struct drill_node *node)
{
    node_prepare(node);
    node_run(node);
}

void drill_pause(struct drill_node *node)
{
    announce(node, "pause");
    node->is_paused = sim_is_running(node->machine);
    sim_pause(node->machine);
}

void drill_resume(struct drill_node *node)
{
    if (node->is_paused) {
        announce(node, "resume");
        node->is_paused = false;
        sim_resume(node->machine);
    }
}

static void cut_from(struct drill_node *node, struct drill_nodes others)
{
    EACH (other, others) {
        if (other != node) {
            sim_cut(node->machine, other->machine);
        }
    }
}

void drill_isolate_from_peers(struct drill_node *node)
{
    announce(node, "cut all nodes off from");
    cut_from(node, node->drill->nodes);
}

void drill_isolate_from_controllers(struct drill_node *node)
{
    announce(node, "cut the controllers off from");
    cut_from(node, node->drill->controllers);
}

void node_heal_disk(struct drill_node *node)
{
    sim_release_lanes(node->machine);
    sim_slow_disk(node->machine, 0);
    sim_crash_at(node->machine, 0);
}

void drill_heal(struct drill *drill)
{
    sim_note(drill->sim, "heal");
    sim_heal_all(drill->sim);
    EACH (node, drill->nodes) {
        drill_resume(node);
        node_heal_disk(node);
    }
}
