/* `ballast status`: whom to ask, and how long to wait. cli/health.c reads the answer. */
#include "cli/controllers.h"
#include "cli/health.h"
#include "platform/process.h"
#include "protocol/messages/metadata.h"

enum {
    POLL_INTERVAL_MS = 4,
    LAST_TIMEOUT_MS = 500, /* A question at the very end of a wait still gets this long. */
};

struct inquiry {
    struct client brokers;
    struct controllers controllers;
    struct arena arena; /* Holds the answers of one round. */
    const struct cluster_status_response *status;
    const struct client *source;
};

static bool is_from_active_controller(const void *response)
{
    return ((const struct cluster_status_response *)response)->error_code == KAFKA_NONE;
}

/* Brokers first. One that has lost the controllers still tells what it last knew. */
static bool fetch_status(struct inquiry *inquiry, struct error *err)
{
    const struct cluster_status_request request = {0};
    const struct question question = {&cluster_status_api, &request, &inquiry->arena,
                                      is_from_active_controller};
    struct client *const clients[] = {&inquiry->brokers, &inquiry->controllers.client};
    inquiry->status = NULL;
    error_set(err, "%s", "");
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        if (clients[i]->count == 0) {
            continue;
        }
        struct error failure;
        const struct cluster_status_response *answer = NULL;
        do {
            answer = client_ask_all(clients[i], &question, &failure);
        } while (clients[i] != &inquiry->brokers && answer != NULL &&
                 !is_from_active_controller(answer) &&
                 controllers_learn(&inquiry->controllers, &answer->quorum));
        if (answer != NULL && answer->error_code == KAFKA_CLUSTER_AUTHORIZATION_FAILED) {
            command_word_refusal(err, answer->error_code, BYTES_NULL);
            return error_wrap(err, "cannot describe the cluster");
        }
        if (answer == NULL && failure.code == ERROR_DENIED) {
            *err = failure;
            return false;
        }
        if (answer == NULL) {
            error_set(err, "%s%s%s", err->message, err->message[0] ? "; " : "", failure.message);
        } else if (inquiry->status == NULL || is_from_active_controller(answer)) {
            inquiry->status = answer;
            inquiry->source = clients[i];
        }
        if (answer != NULL && is_from_active_controller(answer)) {
            break;
        }
    }
    return inquiry->status != NULL;
}

/*
 * The controller's word is not enough: a client that calls next must find each broker up to date.
 */
static bool check_broker(const struct peer *peer, const struct cluster_status_response *status,
                         struct error *err)
{
    const struct metadata_response *metadata = peer->response;
    const char *problem = NULL;
    if (metadata == NULL && peer->failure.code == ERROR_DENIED) {
        *err = peer->failure;
        return false;
    }
    if (metadata == NULL) {
        problem = peer->failure.message;
    } else if (metadata->brokers.count != health_live_brokers(status)) {
        problem = "it has not caught up with the controller";
    }
    EACH (broker, status->brokers) {
        if (problem == NULL && broker->is_fenced &&
            broker->client_endpoint.port == peer->address.port &&
            bytes_equal(broker->client_endpoint.host, bytes_of(peer->address.host))) {
            problem = "it is fenced";
        }
    }
    return problem == NULL || error_set(err, "the broker at %s does not serve: %s",
                                        address_format(&peer->address).text, problem);
}

static bool check_each_broker(struct inquiry *inquiry, struct error *err)
{
    const struct metadata_request request = {0};
    const struct question question = {&metadata_api, &request, &inquiry->arena, NULL};
    if (inquiry->brokers.count > 0 && client_ask_all(&inquiry->brokers, &question, err) == NULL) {
        return false;
    }
    EACH (peer, inquiry->brokers) {
        if (!check_broker(peer, inquiry->status, err)) {
            return false;
        }
    }
    return true;
}

static enum exit_status look(struct inquiry *inquiry, struct error *err)
{
    arena_deinit(&inquiry->arena);
    if (!fetch_status(inquiry, err)) {
        return EXIT_UNANSWERED;
    }
    return health_check_serving(inquiry->status, err) ? EXIT_OK : EXIT_NOT_SERVING;
}

static enum exit_status await_serving(struct inquiry *inquiry, int64_t wait_ms, struct error *err)
{
    struct loop *loop = inquiry->brokers.loop;
    const struct instant deadline = instant_after(loop_now(loop), wait_ms);
    for (;;) {
        const int64_t left_ms = instant_ms_between(loop_now(loop), deadline);
        inquiry->brokers.timeout_ms =
            MIN(inquiry->brokers.timeout_ms, MAX(left_ms, LAST_TIMEOUT_MS));
        inquiry->controllers.client.timeout_ms = inquiry->brokers.timeout_ms;

        enum exit_status status = look(inquiry, err);
        if (status == EXIT_OK && !check_each_broker(inquiry, err)) {
            status = EXIT_NOT_SERVING;
        }
        if (status == EXIT_OK || err->code == ERROR_DENIED ||
            !instant_before(loop_now(loop), deadline)) {
            return status;
        }
        client_sleep(&inquiry->brokers, POLL_INTERVAL_MS);
    }
}

static enum exit_status inquire(struct invocation *invocation, struct inquiry *inquiry,
                                struct error *err)
{
    const struct arguments *arguments = &invocation->arguments;
    int64_t wait_ms = 0;
    if (!client_init(&inquiry->brokers, invocation, err) ||
        !arguments_span_ms(arguments, OPTION_WAIT, &wait_ms, err)) {
        return EXIT_MISUSED;
    }
    const bool asks_controllers = arguments_have(arguments, OPTION_CONTROLLER_SETTINGS);
    if (asks_controllers && controllers_init(&inquiry->controllers, invocation, err) != EXIT_OK) {
        return EXIT_FAILED;
    }
    if (asks_controllers && !client_is_given_brokers(invocation)) {
        inquiry->brokers.count = 0; /* Whoever is at the default address may be another cluster. */
    }
    return wait_ms > 0 ? await_serving(inquiry, wait_ms, err) : look(inquiry, err);
}

static enum exit_status run(struct invocation *invocation)
{
    struct inquiry inquiry = {0};
    struct error err;
    const enum exit_status status = inquire(invocation, &inquiry, &err);
    if (inquiry.status != NULL) {
        health_report(invocation, inquiry.status);
        if (inquiry.source == &inquiry.controllers.client && inquiry.brokers.count > 0) {
            command_say(invocation, "%s", "");
            command_say(invocation,
                        "This is from a controller: none of the brokers given could tell.");
        }
    }
    controllers_deinit(&inquiry.controllers);
    client_deinit(&inquiry.brokers);
    arena_deinit(&inquiry.arena);
    return status == EXIT_OK ? EXIT_OK : command_fail(invocation, status, &err);
}

const struct command status_command = {
    .name = "status",
    .synopsis = " [--wait SECONDS] [OPTION]...",
    .summary = "show the controllers, the brokers and the partitions' health",
    .help =
        "Shows the cluster as its active controller sees it. The exit status is 0 if it serves:\n"
        "it has an active controller and a live broker, and every partition takes writes.\n"
        "It is 4 if not, and 3 if nobody answers.\n\n"
        "With --controller-settings, the controllers are asked when no broker can tell. That\n"
        "takes the cluster's secret, from the data folder that the file names.\n\n"
        "Examples:\n"
        "  ballast status --bootstrap-server 127.0.0.1:9092,127.0.0.1:9093 --wait 30\n"
        "  ballast status --controller-settings controller.properties\n",
    .options = OPTION_BIT(WAIT) | CONNECTION_OPTIONS,
    .run = run,
};
