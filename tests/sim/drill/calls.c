/* Requests that a test sends itself, and waits for. */
#include "tests/sim/clients/channel.h"
#include "tests/sim/drill/private.h"

struct drill_connection {
    struct drill *drill;
    struct list_node node;
    struct channel *channel; /* NULL once the test has disconnected. */
    const char *client_id;
};

struct drill_call {
    struct drill *drill;
    const struct api *api;
    bool is_over;
    const void *response;
};

void drill_use_port(struct drill *drill, uint16_t port)
{
    EACH (broker, drill->brokers) {
        drill->site.brokers[broker->id].port = port;
    }
}

struct drill_connection *drill_connect(struct drill_node *broker)
{
    ASSERT(broker->role == ROLE_BROKER);
    struct drill *drill = broker->drill;
    struct drill_connection *connection = ARENA_NEW(&drill->arena, struct drill_connection);
    connection->drill = drill;
    connection->channel = channel_open(&drill->site, broker->id);
    list_append(&drill->connections, &connection->node);
    return connection;
}

void drill_disconnect(struct drill_connection *connection)
{
    list_remove(&connection->node);
    channel_close(&connection->channel);
}

void drill_set_client_id(struct drill_connection *connection, const char *client_id)
{
    connection->client_id = client_id;
}

void calls_deinit(struct drill *drill)
{
    LIST_EACH (connection, &drill->connections, struct drill_connection, node) {
        drill_disconnect(connection);
    }
}

static bool is_open(const struct drill_connection *connection)
{
    return connection->channel != NULL && !channel_has_ended(connection->channel);
}

static void on_response(void *context, const void *response)
{
    struct drill_call *call = context;
    call->is_over = true;
    call->response = response;
}

struct drill_call *drill_send(struct drill_connection *connection, const struct api *api,
                              int16_t version, const void *request)
{
    struct drill *drill = connection->drill;
    struct drill_call *call = ARENA_NEW(&drill->arena, struct drill_call);
    *call = (struct drill_call){.drill = drill, .api = api, .is_over = !is_open(connection)};
    if (!call->is_over) {
        channel_send(connection->channel, (struct exchange){.api = api,
                                                            .version = version,
                                                            .request = request,
                                                            .client_id = connection->client_id,
                                                            .timeout_ms = INT32_MAX,
                                                            .done = on_response,
                                                            .context = call,
                                                            .keep = &drill->arena});
    }
    return call;
}

void drill_post(struct drill_connection *connection, const struct api *api, int16_t version,
                const void *request)
{
    if (is_open(connection)) {
        channel_send(connection->channel, (struct exchange){.api = api,
                                                            .version = version,
                                                            .request = request,
                                                            .client_id = connection->client_id});
    }
}

bool drill_call_is_over(const struct drill_call *call)
{
    return call->is_over;
}

const void *drill_receive(struct drill_call *call)
{
    if (!sim_run_until(call->drill->sim, sim_flag_is_set, &call->is_over, DRILL_PATIENCE_MS)) {
        sim_fail(call->drill->sim, "waited %d ms for a %s response", DRILL_PATIENCE_MS,
                 call->api->name);
    }
    return call->response;
}

const void *drill_request(struct drill_node *broker, const struct api *api, int16_t version,
                          const void *request)
{
    struct drill_connection *connection = drill_connect(broker);
    const void *response = drill_receive(drill_send(connection, api, version, request));
    drill_disconnect(connection);
    return response;
}

const void *call_within(struct drill_node *broker, const struct api *api, const void *request,
                        int64_t limit_ms)
{
    struct drill_connection *connection = drill_connect(broker);
    struct drill_call *call = drill_send(connection, api, api->max_version, request);
    sim_run_until(broker->drill->sim, sim_flag_is_set, &call->is_over, limit_ms);
    drill_disconnect(connection);
    return call->response;
}
