#include "cli/router.h"

#include "cli/topics.h"

enum {
    PAUSE_FIRST_MS = 10,
    PAUSE_LAST_MS = 250,
};

enum exit_status router_run(struct invocation *invocation, bool (*action)(struct router *router))
{
    struct router router = {.invocation = invocation, .status = EXIT_MISUSED};
    const bool ok = client_init(&router.client, invocation, &router.failure) && action(&router);
    client_deinit(&router.client);
    if (ok) {
        return EXIT_OK;
    }
    return router.failure.message[0] == '\0'
               ? router.status
               : command_fail(invocation, router.status, &router.failure);
}

bool router_fail(struct router *router, enum exit_status status)
{
    router->status = status;
    return false;
}

bool router_fail_explained(struct router *router, enum exit_status status)
{
    router->failure = (struct error){0};
    return router_fail(router, status);
}

bool router_unanswered(struct router *router, const struct peer *peer)
{
    error_set(&router->failure, "no answer from broker %d at %s (%s)", peer->node_id,
              address_format(&peer->address).text, peer->failure.message);
    if (peer->failure.code == ERROR_DENIED) {
        router->failure = peer->failure;
    }
    return router_fail(router, EXIT_UNANSWERED);
}

bool router_error_passes(enum kafka_error code)
{
    static const enum kafka_error passing[] = {
        KAFKA_LEADER_NOT_AVAILABLE,
        KAFKA_NOT_LEADER_OR_FOLLOWER,
        KAFKA_REQUEST_TIMED_OUT,
        KAFKA_REPLICA_NOT_AVAILABLE,
        KAFKA_COORDINATOR_LOAD_IN_PROGRESS,
        KAFKA_COORDINATOR_NOT_AVAILABLE,
        KAFKA_NOT_COORDINATOR,
        KAFKA_NOT_ENOUGH_REPLICAS,
        KAFKA_NOT_ENOUGH_REPLICAS_AFTER_APPEND,
        KAFKA_STORAGE_ERROR,
        KAFKA_FENCED_LEADER_EPOCH,
        KAFKA_UNKNOWN_LEADER_EPOCH,
        KAFKA_OFFSET_NOT_AVAILABLE,
        KAFKA_CONCURRENT_TRANSACTIONS,
    };
    for (size_t i = 0; i < COUNT_OF(passing); i++) {
        if (code == passing[i]) {
            return true;
        }
    }
    return false;
}

bool router_refused(struct router *router, enum kafka_error code, struct bytes subject,
                    struct bytes message)
{
    command_word_refusal(&router->failure, code, message);
    error_wrap(&router->failure, "%.*s", BYTES_ARG(subject));
    return router_fail(router, router_error_passes(code) ? EXIT_UNANSWERED : EXIT_FAILED);
}

bool router_accepts(struct router *router, int32_t node_id, enum kafka_error code)
{
    return code == KAFKA_NONE ||
           router_refused(router, code,
                          arena_format(&router->invocation->arena, "broker %d", node_id),
                          BYTES_NULL);
}

bool router_persist(struct router *router, bool (*attempt)(void *context), void *context)
{
    /*
     * The loop's clock and connections have stood still while the command was reading or printing.
     */
    client_sleep(&router->client, 0);

    const struct instant began = loop_now(router->client.loop);
    for (int64_t pause_ms = PAUSE_FIRST_MS; !attempt(context);
         pause_ms = MIN(2 * pause_ms, PAUSE_LAST_MS)) {
        const int64_t spent_ms = instant_ms_between(began, loop_now(router->client.loop));
        if (router->status != EXIT_UNANSWERED || router->failure.code == ERROR_DENIED ||
            !router->has_reached_cluster || spent_ms + pause_ms > router->client.timeout_ms) {
            return false;
        }
        client_sleep(&router->client, pause_ms);
    }
    return true;
}

const void *router_ask_any(struct router *router, const struct api *api, const void *request,
                           struct arena *arena)
{
    const void *response = client_ask_one(&router->client, api, request, arena, &router->failure);
    router->status = EXIT_UNANSWERED;
    router->has_reached_cluster |= response != NULL;
    return response;
}

const struct metadata_response *router_ask_metadata(struct router *router,
                                                    const struct metadata_request *request,
                                                    struct arena *arena)
{
    const struct metadata_response *response =
        router_ask_any(router, &metadata_api, request, arena);
    if (response == NULL || !topics_check_joined(&router->client, response, &router->failure)) {
        router->client.chosen = NULL;
        return NULL;
    }
    EACH (broker, response->brokers) {
        router_learn(router, broker->node_id, broker->host, broker->port);
    }
    return response;
}

bool router_ask_every_broker(struct router *router, const struct api *api, const void *request,
                             struct broker_answers *answers)
{
    struct arena *arena = &router->invocation->arena;
    const struct metadata_response *cluster =
        router_ask_metadata(router, &(struct metadata_request){0}, arena);
    if (cluster == NULL) {
        return false;
    }
    EACH (broker, cluster->brokers) {
        struct peer *peer = router_peer(router, broker->node_id);
        if (peer != NULL) {
            peer->request = request;
        }
    }
    client_ask_each(&router->client, api, arena);
    *answers = (struct broker_answers){
        arena_alloc(arena, cluster->brokers.count, sizeof *answers->items), 0};
    EACH (broker, cluster->brokers) {
        const struct peer *peer = router_peer(router, broker->node_id);
        if (peer == NULL) {
            continue;
        }
        if (peer->response == NULL) {
            return router_unanswered(router, peer);
        }
        answers->items[answers->count++] = (struct broker_answer){peer->node_id, peer->response};
    }
    return true;
}

const void *router_ask_peer(struct router *router, struct peer *peer, const struct api *api,
                            const void *request, struct arena *arena)
{
    peer->request = request;
    client_ask_each(&router->client, api, arena);
    if (peer->response == NULL) {
        router_unanswered(router, peer);
    }
    return peer->response;
}

void router_learn(struct router *router, int32_t node_id, struct bytes host, int32_t port)
{
    struct address address;
    struct error err;
    if (!address_make(&address, host, (uint16_t)port, &err)) {
        return;
    }
    bool is_known = false;
    EACH (peer, router->client) {
        if (!is_known && address_equal(&peer->address, &address)) {
            peer->node_id = node_id;
            is_known = true;
        } else if (peer->node_id == node_id) {
            peer->node_id = -1;
        }
    }
    if (!is_known) {
        client_add_peer(&router->client, &address);
        ARRAY_LAST(router->client).node_id = node_id;
    }
}

struct peer *router_peer(const struct router *router, int32_t node_id)
{
    EACH (peer, router->client) {
        if (node_id >= 0 && peer->node_id == node_id) {
            return peer;
        }
    }
    return NULL;
}
