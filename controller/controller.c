/* Wires a controller together, and opens and closes its office as the store says. */
#include "controller/controller.h"

#include "controller/api/apis.h"
#include "controller/office/founding.h"
#include "controller/state/load.h"
#include "net/keyring.h"
#include "net/rotation.h"

/* Room for a few of the largest requests at once. */
#define QUEUED_MAX_BYTES (4 * STORE_REQUEST_MAX_BYTES)

struct controller {
    struct loop *loop;
    struct dir *dir;
    struct identity identity;
    struct keyring keyring;
    struct server *server;
    struct rotation *rotation;
    struct desk desk;

    /* From the claim of an epoch until the office opens. */
    int32_t claimed_epoch;
    struct state_load load;
    struct timer next_step;
};

ROUTE_ADAPTER(allocate_producer_ids)
ROUTE_ADAPTER(alter_isr)
ROUTE_ADAPTER(alter_quorum)
ROUTE_ADAPTER(broker_heartbeat)
ROUTE_ADAPTER(broker_registration)
ROUTE_ADAPTER_TO(cluster_status, api_controller_status)
ROUTE_ADAPTER_TO(describe_quorum, api_controller_quorum)
ROUTE_ADAPTER(dump_metadata)
ROUTE_ADAPTER(forward_alter_configs)
ROUTE_ADAPTER(forward_alter_entitlements)
ROUTE_ADAPTER_TO(explain_partition, api_controller_explain)
ROUTE_ADAPTER_TO(recover_partition, api_controller_recover)
ROUTE_ADAPTER(forward_create_partitions)
ROUTE_ADAPTER(forward_create_topics)
ROUTE_ADAPTER(forward_delete_topics)
ROUTE_ADAPTER(forward_orders)

static void add_routes(struct server *server, struct desk *desk)
{
    server_add_route(server, ROUTE(allocate_producer_ids, 0), desk);
    server_add_route(server, ROUTE(alter_isr, 0), desk);
    server_add_route(server, ROUTE(alter_quorum, 0), desk);
    server_add_route(server, ROUTE(broker_heartbeat, 0), desk);
    server_add_route(server, ROUTE(broker_registration, 0), desk);
    server_add_route(server, ROUTE(cluster_status, 0), desk);
    server_add_route(server, ROUTE(describe_quorum, 0), desk);
    server_add_route(server, ROUTE(dump_metadata, 0), desk);
    server_add_route(server, ROUTE(forward_alter_configs, 0), desk);
    server_add_route(server, ROUTE(forward_alter_entitlements, 0), desk);
    server_add_route(server, ROUTE(explain_partition, 0), desk);
    server_add_route(server, ROUTE(recover_partition, 0), desk);
    server_add_route(server, ROUTE(forward_create_partitions, 0), desk);
    server_add_route(server, ROUTE(forward_create_topics, 0), desk);
    server_add_route(server, ROUTE(forward_delete_topics, 0), desk);
    server_add_route(server, ROUTE(forward_orders, 0), desk);
}

static void abandon_load(struct controller *controller)
{
    timer_stop(&controller->next_step);
    state_deinit(&controller->load.state);
    controller->load = (struct state_load){0};
}

static void leave_office(void *context)
{
    struct controller *controller = context;
    abandon_load(controller);
    if (controller->desk.office != NULL) {
        diag_info(loop_diag(controller->loop), "left office, which had controller epoch %d",
                  controller->desk.office->term.controller_epoch);
        office_close(&controller->desk.office);
    }
}

/* Deciding from a part of the state could undo the rest. Another controller may read all of it. */
static void stop_serving(struct controller *controller, const struct error *err)
{
    diag_error(loop_diag(controller->loop), "stopping, since the stored state cannot be read: %s",
               err->message);
    leave_office(controller);
    loop_stop(controller->loop, 1);
}

static void open_office(struct controller *controller)
{
    struct desk *desk = &controller->desk;
    const struct term term = {.loop = controller->loop,
                              .settings = desk->settings,
                              .identity = desk->identity,
                              .keyring = &controller->keyring,
                              .controller_epoch = controller->claimed_epoch};
    desk->office = office_open(desk->store, term, &controller->load.state);
    const struct state *state = &desk->office->state;
    diag_info(loop_diag(controller->loop),
              "took office with controller epoch %d: %zu brokers, %zu topics, %d partitions",
              term.controller_epoch, state->image.brokers.count, state->image.topics_by_id.count,
              state->partition_count);
}

static void load_state(void *context)
{
    struct controller *controller = context;
    struct error err;
    switch (state_load_step(&controller->load, &err)) {
    case LOAD_UNFINISHED:
        timer_start(&controller->next_step, 0);
        break;
    case LOAD_DONE:
        open_office(controller);
        break;
    case LOAD_FAILED:
        stop_serving(controller, &err);
        break;
    }
}

/* The entries stay as they are meanwhile: only this controller may change them until it leaves. */
static void take_office(void *context, int32_t controller_epoch)
{
    struct controller *controller = context;
    const struct store *store = controller->desk.store;
    controller->claimed_epoch = controller_epoch;
    state_load_init(&controller->load, store_entries(store), store_revision(store));
    load_state(controller);
}

static void apply_change(void *context, struct bytes key, const struct store_entry *entry)
{
    struct controller *controller = context;
    struct error err;
    if (controller->desk.office != NULL &&
        !office_apply(controller->desk.office, key, entry, &err)) {
        stop_serving(controller, &err);
    }
}

static void finish_commit(void *context, enum store_outcome outcome)
{
    struct controller *controller = context;
    if (controller->desk.office == NULL) {
        return;
    }
    if (outcome == STORE_COMMITTED) {
        office_finish_commit(controller->desk.office);
        return;
    }
    /* The same write would fail for ever. Taking office anew reads everything again. */
    diag_warn(loop_diag(controller->loop), "a write was computed from a stale version of its key");
    leave_office(controller);
    store_resign(controller->desk.store);
}

static void lose_connection(void *context, uint64_t connection_id)
{
    const struct controller *controller = context;
    if (controller->desk.office != NULL) {
        members_lose_connection(&controller->desk.office->members, connection_id);
    }
}

static struct server *open_server(struct controller *controller, struct error *err)
{
    const struct server_options options = {
        .address = controller->desk.settings->node_links.address,
        .keyring = &controller->keyring,
        .request_max_bytes = STORE_REQUEST_MAX_BYTES,
        .queued_max_bytes = QUEUED_MAX_BYTES,
        .connection_lost = lose_connection,
        .context = controller,
    };
    return server_open(controller->loop, &options, err);
}

struct controller *controller_open(struct loop *loop, const struct settings *settings,
                                   struct error *err)
{
    struct controller *controller = NEW(struct controller);
    controller->loop = loop;
    timer_init(&controller->next_step, loop, load_state, controller);
    controller->desk = (struct desk){.settings = settings, .identity = &controller->identity};
    controller->dir = identity_claim_folder(loop, settings, &controller->identity, err);
    if (controller->dir == NULL || !founding_check(&controller->identity, err) ||
        !keyring_init(&controller->keyring, loop, &controller->identity.key, &settings->node_links,
                      err)) {
        goto close;
    }
    controller->server = open_server(controller, err);
    if (controller->server == NULL) {
        goto close;
    }
    const struct store_listener listener = {take_office, leave_office, apply_change, finish_commit,
                                            controller};
    controller->desk.store =
        store_open(loop, controller->dir, settings, controller->server, listener, err);
    if (controller->desk.store == NULL) {
        goto close;
    }
    add_routes(controller->server, &controller->desk);
    controller->rotation = rotation_open(loop, settings, controller->server);
    return controller;

close:
    controller_close(&controller);
    return NULL;
}

void controller_close(struct controller **controller)
{
    struct controller *closing = *controller;
    *controller = NULL;
    if (closing == NULL) {
        return;
    }
    server_close(&closing->server);
    rotation_close(&closing->rotation);
    abandon_load(closing);
    office_close(&closing->desk.office);
    store_close(&closing->desk.store);
    keyring_deinit(&closing->keyring);
    dir_close(&closing->dir);
    memory_free(closing);
}
