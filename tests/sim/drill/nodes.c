/* What an operator, or bad luck, does to whole nodes. */
#include "net/link.h"
#include "protocol/internal/admin.h"
#include "tests/sim/drill/private.h"

enum {
    STATUS_TIMEOUT_MS = 200
};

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
            drill->site.loop, &(struct link_options){.address = sim_address(controller->machine,
                                                                            DRILL_CONTROLLER_PORT),
                                                     .keyring = &drill->keyring});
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
    node_terminate(node);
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
    announce(node, "replace the disk of");
    sim_crash(node->machine);
    node_replace_disk(node);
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

void node_fill_disk(struct drill_node *node, size_t room)
{
    sim_note(node->drill->sim, "fill the disk of %s but for %zu bytes",
             sim_node_name(node->machine), room);
    sim_fill_disk(node->machine, room);
    node->has_full_disk = node->has_met_full_disk = true;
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
