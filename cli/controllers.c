#include "cli/controllers.h"

#include "net/named_file.h"
#include "protocol/internal/admin.h"

enum {
    PAUSE_MS = 10,
    SEARCH_ROUND_MS = 500, /* A controller that hangs holds a round up for this long. */
};

static bool read_settings(struct controllers *controllers, const char *path, struct error *err)
{
    struct loop *loop = controllers->client.loop;
    struct settings *settings = &controllers->settings;
    if (!named_file_load_settings(loop, path, ROLE_CONTROLLER, settings, err)) {
        return false;
    }
    if (!identity_read_latest(loop, settings, &controllers->identity, err)) {
        return error_wrap(err, "cannot get the cluster's secret by way of %s", path);
    }
    EACH (voter, settings->voters) {
        client_add_peer(&controllers->client, &voter->address);
    }
    return keyring_init(&controllers->keyring, loop, &controllers->identity.key,
                        &settings->node_links, err);
}

enum exit_status controllers_init(struct controllers *controllers,
                                  const struct invocation *invocation, struct error *err)
{
    *controllers = (struct controllers){.client = {.loop = invocation->loop,
                                                   .kind = "controller",
                                                   .keyring = &controllers->keyring,
                                                   .timeout_ms = CLIENT_DEFAULT_TIMEOUT_MS}};
    const struct arguments *arguments = &invocation->arguments;
    const char *path = arguments_text(arguments, OPTION_CONTROLLER_SETTINGS);
    if (path == NULL) {
        error_set(err, "--controller-settings is required");
        return EXIT_MISUSED;
    }
    if (!arguments_span_ms(arguments, OPTION_TIMEOUT, &controllers->client.timeout_ms, err)) {
        return EXIT_MISUSED;
    }
    return read_settings(controllers, path, err) ? EXIT_OK : EXIT_FAILED;
}

void controllers_deinit(struct controllers *controllers)
{
    client_deinit(&controllers->client);
    keyring_deinit(&controllers->keyring);
    settings_deinit(&controllers->settings);
    arena_deinit(&controllers->arena);
}

bool controllers_learn(struct controllers *controllers, const struct quorum_view *view)
{
    struct client *client = &controllers->client;
    const size_t known_count = client->count;
    EACH (voter, view->voters) {
        struct address address;
        struct error unused;
        bool is_new = address_make(&address, voter->endpoint.host, voter->endpoint.port, &unused);
        EACH (peer, *client) {
            is_new = is_new && !address_equal(&peer->address, &address);
        }
        if (is_new) {
            client_add_peer(client, &address);
        }
    }
    return client->count > known_count;
}

void controllers_start_clock(struct controllers *controllers)
{
    const struct client *client = &controllers->client;
    controllers->deadline = instant_after(loop_now(client->loop), client->timeout_ms);
}

bool controllers_pause(struct controllers *controllers)
{
    client_sleep(&controllers->client, PAUSE_MS);
    return instant_before(loop_now(controllers->client.loop), controllers->deadline);
}

static bool is_from_active(const void *response)
{
    return *(const enum kafka_error *)response != KAFKA_NOT_CONTROLLER;
}

/* Leaves the active controller as the client's chosen one, or none. */
static void search(struct controllers *controllers, struct error *err)
{
    struct client *client = &controllers->client;
    const struct cluster_status_request request = {0};
    const struct question question = {&cluster_status_api, &request, &controllers->arena,
                                      is_from_active};
    const int64_t timeout_ms = client->timeout_ms;
    client->timeout_ms = MIN(timeout_ms, SEARCH_ROUND_MS);
    const void *answer = client_ask_all(client, &question, err);
    client->timeout_ms = timeout_ms;
    if (answer == NULL || is_from_active(answer)) {
        return;
    }
    error_set(err, "no controller is active. That takes a majority of the voters");
    for (size_t i = 0; i < client->count; i++) {
        const struct cluster_status_response *status = client->items[i].response;
        if (status != NULL) {
            controllers_learn(controllers, &status->quorum);
        }
    }
    client->chosen = NULL;
}

static bool do_all_deny(const struct client *client)
{
    bool all = true;
    EACH (peer, *client) {
        all = all && peer->response == NULL && peer->failure.code == ERROR_DENIED;
    }
    return all;
}

const void *controllers_ask_active(struct controllers *controllers, const struct api *api,
                                   const void *request, struct error *err)
{
    struct client *client = &controllers->client;
    do {
        arena_deinit(&controllers->arena);
        if (client->chosen == NULL) {
            search(controllers, err);
        }
        if (client->chosen == NULL) {
            if (do_all_deny(client)) {
                return NULL;
            }
            continue;
        }
        const void *answer = client_ask_one(client, api, request, &controllers->arena, err);
        if (answer != NULL && is_from_active(answer)) {
            return answer;
        }
        if (answer != NULL) {
            error_set(err, "the active controller left office");
        }
        client->chosen = NULL;
    } while (controllers_pause(controllers));
    return NULL;
}
