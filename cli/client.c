#include "cli/client.h"

#include "cli/mismatch.h"
#include "common/assert.h"
#include "platform/process.h"
#include "protocol/frame.h"
#include "protocol/messages/api_versions.h"

#define DEFAULT_BROKER "127.0.0.1:9092"

void client_add_peer(struct client *client, const struct address *address)
{
    ARRAY_PUSH(*client, (struct peer){.client = client, .address = *address, .node_id = -1});
    client->chosen = NULL;
}

static const char *given_brokers(const struct invocation *invocation)
{
    const char *given = arguments_text(&invocation->arguments, OPTION_BOOTSTRAP_SERVER);
    return given != NULL ? given : invocation->profile.settings.bootstrap_servers.data;
}

bool client_is_given_brokers(const struct invocation *invocation)
{
    return given_brokers(invocation) != NULL;
}

/* As in Kafka's clients, an address may follow the name of a protocol, which has no effect. */
static bool add_broker(struct client *client, struct bytes text, struct error *err)
{
    const uint8_t *mark = memmem(text.data, text.size, "://", 3);
    const size_t start = mark != NULL ? (size_t)(mark - text.data) + 3 : 0;
    struct address address;
    if (!address_parse(&address, bytes_range(text, start, text.size), err)) {
        return false;
    }
    client_add_peer(client, &address);
    return address.host[0] != '\0' || error_set(err, "each port needs a host before it");
}

bool client_init(struct client *client, struct invocation *invocation, struct error *err)
{
    struct profile *profile = &invocation->profile;
    const int64_t timeout_ms = profile->settings.timeout_ms;
    *client = (struct client){
        .loop = invocation->loop,
        .kind = "broker",
        .profile = profile,
        .timeout_ms = timeout_ms > 0 ? timeout_ms : CLIENT_DEFAULT_TIMEOUT_MS,
    };
    const char *given = given_brokers(invocation);
    for (struct bytes list = bytes_of(given != NULL ? given : DEFAULT_BROKER);
         !bytes_is_null(list);) {
        const struct bytes text = bytes_trim(bytes_split(&list, ','));
        if ((text.size > 0 || client->count == 0) && !add_broker(client, text, err)) {
            return arguments_have(&invocation->arguments, OPTION_BOOTSTRAP_SERVER)
                       ? error_wrap(err, "--bootstrap-server")
                       : error_wrap(err, "%s: bootstrap.servers", profile->path);
        }
    }
    return arguments_span_ms(&invocation->arguments, OPTION_TIMEOUT, &client->timeout_ms, err);
}

struct client client_like(const struct client *model)
{
    return (struct client){.loop = model->loop,
                           .kind = model->kind,
                           .profile = model->profile,
                           .keyring = model->keyring,
                           .timeout_ms = model->timeout_ms};
}

enum exit_status client_run(struct invocation *invocation, client_action *action)
{
    struct client client;
    struct error err;
    const enum exit_status status = client_init(&client, invocation, &err)
                                        ? action(invocation, &client)
                                        : command_fail(invocation, EXIT_MISUSED, &err);
    client_deinit(&client);
    return status;
}

/* A link only lends its response. */
static const void *keep(const struct api *api, const void *response, struct arena *arena)
{
    void *copy = message_new(api->response, arena);
    return frame_copy_response(api, response, arena, copy) ? copy : NULL;
}

static void stop_waiting(struct client *client)
{
    EACH (peer, *client) {
        call_cancel(&peer->call);
    }
    loop_stop(client->loop, 0);
}

/* Makes its failure final. */
static void deny(struct peer *peer)
{
    error_wrap(&peer->failure, "the broker at %s", address_format(&peer->address).text);
    peer->failure.code = ERROR_DENIED;
}

static void on_answer(void *context, const void *response)
{
    struct peer *peer = context;
    struct client *client = peer->client;
    const struct question *question = client->question;
    peer->response = response != NULL ? keep(question->api, response, question->arena) : NULL;
    if (peer->response != NULL) {
        client->chosen = peer;
        client->knows_protocol |= question->api != &api_versions_api;
    } else {
        error_set(&peer->failure, "%s",
                  link_is_up(peer->link) ? "it did not answer in time" : link_failure(peer->link));
        if (!link_is_up(peer->link) && link_was_denied(peer->link) && client->profile != NULL) {
            deny(peer);
        } else {
            peer->was_hung_up_on = !link_is_up(peer->link) && link_had_connected(peer->link);
        }
        /* The next question then connects at once, whatever the link's back-off. */
        link_close(&peer->link);
    }
    if (--client->awaited == 0 ||
        (peer->response != NULL && question->settles != NULL && question->settles(response))) {
        stop_waiting(client);
    }
}

static void send_question(struct peer *peer)
{
    struct client *client = peer->client;
    if (peer->link == NULL) {
        const struct link_options options =
            client->profile != NULL
                ? profile_link_options(client->profile, &peer->address)
                : (struct link_options){.address = peer->address, .keyring = client->keyring};
        peer->link = link_open(client->loop, &options);
        peer->token_number = client->profile != NULL ? client->profile->token_number : 0;
    }
    call_init(&peer->call, on_answer, peer);
    link_call(peer->link, &peer->call, client->question->api, peer->request, client->timeout_ms);
    peer->request = NULL;
    client->awaited++;
}

/* A token that has expired may have been replaced in its file, and then it is worth another try. */
static void reconsider_denials(struct client *client)
{
    EACH (peer, *client) {
        if (peer->failure.code == ERROR_DENIED) {
            profile_renew_token(client->profile, client->loop);
            peer->failure.code =
                peer->token_number == client->profile->token_number ? ERROR_DENIED : 0;
        }
    }
}

static void send_and_wait(struct client *client, const struct question *question)
{
    client->question = question;
    client->awaited = 0;
    client->chosen = NULL;
    EACH (peer, *client) {
        peer->response = NULL;
        peer->failure.code = 0;
        peer->was_hung_up_on = false;
        if (peer->request != NULL) {
            send_question(peer);
        }
    }
    if (client->awaited > 0) {
        loop_run(client->loop);
    }
    client->question = NULL;
    reconsider_denials(client);
}

void client_ask_each(struct client *client, const struct api *api, struct arena *arena)
{
    send_and_wait(client, &(struct question){.api = api, .arena = arena});
}

/* Of the first that has hung up. Not in the midst of a question, since it runs the loop. */
static void explain_hang_up(struct client *client, struct peer *peers, size_t count)
{
    struct peer *peer = peers;
    while (peer < peers + count && !peer->was_hung_up_on) {
        peer++;
    }
    if (peer == peers + count || client->profile == NULL || client->knows_protocol) {
        return;
    }
    const enum mismatch found =
        mismatch_find(client->loop, client->profile, &peer->address, &peer->failure);
    client->knows_protocol = found == MISMATCH_NONE;
    if (found == MISMATCH_FOUND) {
        deny(peer);
    }
}

static const void *ask(struct client *client, struct peer *peers, size_t count,
                       const struct question *question, struct error *err)
{
    ASSERT(count > 0);
    for (size_t i = 0; i < count; i++) {
        peers[i].request = question->request;
    }
    send_and_wait(client, question);
    if (client->chosen != NULL) {
        return client->chosen->response;
    }

    explain_hang_up(client, peers, count);
    for (size_t i = 0; i < count; i++) {
        if (peers[i].failure.code == ERROR_DENIED) {
            *err = peers[i].failure;
            return NULL;
        }
    }
    error_set(err, "no answer from a %s", client->kind);
    for (size_t i = 0; i < count; i++) {
        error_set(err, "%s%s at %s (%s)", err->message, i > 0 ? " or" : "",
                  address_format(&peers[i].address).text, peers[i].failure.message);
    }
    return NULL;
}

const void *client_ask_all(struct client *client, const struct question *question,
                           struct error *err)
{
    return ask(client, client->items, client->count, question, err);
}

static bool any_response(const void *response)
{
    (void)response;
    return true;
}

const void *client_ask_one(struct client *client, const struct api *api, const void *request,
                           struct arena *arena, struct error *err)
{
    const struct api_versions_request greeting = {.node_id = -1};
    const struct question probe = {&api_versions_api, &greeting, arena, any_response};
    if (client->chosen == NULL && client_ask_all(client, &probe, err) == NULL) {
        return NULL;
    }
    return ask(client, client->chosen, 1, &(struct question){api, request, arena, NULL}, err);
}

static void wake(void *loop)
{
    loop_stop(loop, 0);
}

void client_sleep(const struct client *client, int64_t span_ms)
{
    struct timer timer;
    timer_init(&timer, client->loop, wake, client->loop);
    timer_start(&timer, span_ms);
    loop_run(client->loop);
}

void client_deinit(struct client *client)
{
    EACH (peer, *client) {
        link_close(&peer->link);
    }
    memory_free(client->items);
}
