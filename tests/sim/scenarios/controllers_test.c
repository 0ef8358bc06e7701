/* Controllers are replaced under a running cluster, and brokers keep finding them. */
#include "broker/cluster/directory.h"
#include "tests/sim/drill/private.h"
#include "tests/unit/harness.h"

/* Controller 2, on a machine that no other node's settings name. */
static struct drill_node *start_newcomer(struct drill *drill)
{
    struct drill_node *node = ARENA_NEW(drill_arena(drill), struct drill_node);
    *node = (struct drill_node){.drill = drill,
                                .role = ROLE_CONTROLLER,
                                .id = 2,
                                .folder_count = 1,
                                .machine = sim_add_node(drill_sim(drill), "controller-2")};
    const struct bytes text =
        arena_format(drill_arena(drill),
                     "process.roles=controller\nnode.id=2\nlog.dirs=%s\n"
                     "controller.quorum.voters=1@controller-1:%d,2@%s:%d\n"
                     "internal.security=plaintext\n", /* Or the name would be called over TLS. */
                     drill_data_path(node), DRILL_CONTROLLER_PORT,
                     sim_address(node->machine, 1).host, DRILL_CONTROLLER_PORT);
    struct error err;
    ck_assert_msg(settings_parse(&node->settings, "settings", text, &err), "%s", err.message);
    drill_wipe(node);
    drill_restart(node);
    return node;
}

struct handover {
    struct drill_node *from;
    struct drill_node *to;
};

static bool is_added(void *context)
{
    const struct handover *handover = context;
    return members_try_alter(handover->from, handover->to->id, false) == KAFKA_NONE;
}

static bool is_removed(void *context)
{
    const struct handover *handover = context;
    members_try_alter(handover->from, handover->from->id, true);
    return members_try_alter(handover->to, handover->from->id, true) == KAFKA_NONE;
}

START_TEST(brokers_find_a_controller_that_their_settings_do_not_name)
{
    struct drill *drill = drill_open((struct drill_shape){.seed = (uint64_t)_i});
    struct drill_topic *orders = drill_topic(drill, "orders", "replicas=3");
    drill_produce(orders, ACKS_ALL, 10);

    /* This one knows only the old controller, and learns of the new one when it is a standby. */
    drill_stop(drill_broker(drill, 3));
    struct handover handover = {drill_controller(drill, 1), start_newcomer(drill)};
    drill_await(drill, "the newcomer to be added", is_added, &handover, DRILL_PATIENCE_MS);
    drill_await(drill, "the founder to be removed", is_removed, &handover, DRILL_PATIENCE_MS);
    drill_restart(drill_broker(drill, 3));
    drill_await_isr_size(orders, 3);

    drill_kill(handover.from);
    sim_run_for(drill_sim(drill), 100);
    EACH (broker, drill->brokers) {
        drill_power_cut(broker);
        drill_restart(broker);
    }
    drill_produce(orders, ACKS_ALL, 10);
    drill_await_isr_size(orders, 3);
    ck_assert_int_eq(drill_consume_all(orders), 20);

    drill_kill(handover.to);
    settings_deinit(&handover.to->settings);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_damaged_list_of_controllers_is_learned_again)
{
    struct drill *drill = drill_open((struct drill_shape){.seed = (uint64_t)_i});
    struct drill_node *broker = drill_broker(drill, 1);
    struct error err;
    drill_stop(broker);
    struct dir *data = node_open_data(broker);
    ck_assert(file_replace(data, DIRECTORY_FILE, bytes_at("nonsense", (size_t)_i * 2), 0, &err));
    node_close_data(broker, &data);

    for (int start = 0; start < 2; start++) {
        drill_restart(broker);
        survey_await_health(drill, DRILL_PATIENCE_MS);
        drill_stop(broker);
    }
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "controllers cannot be read"), 1);
    drill_close(&drill);
}
END_TEST

LOOP_SUITE(controllers, 3, brokers_find_a_controller_that_their_settings_do_not_name,
           a_damaged_list_of_controllers_is_learned_again)
