/*
 * Asks a set of nodes, and waits for the answers: each call runs the loop. Nodes are asked side by
 * side, so one that hangs costs nothing while another answers.
 */
#pragma once

#include "cli/command.h"
#include "net/link.h"

#define CLIENT_DEFAULT_TIMEOUT_MS 10000

struct peer {
    struct client *client;
    struct address address;
    int32_t node_id; /* -1 unless it is known. */
    struct link *link;
    int token_number; /* The profile's, when the link was opened. */
    bool was_hung_up_on;
    struct call call;
    const void *request; /* For client_ask_each. */

    /* Of the last question. The response lies in the arena that the question was given. */
    const void *response;
    struct error failure;
};

struct client {
    struct loop *loop;
    const char *kind;        /* "broker" or "controller". */
    struct profile *profile; /* For brokers. */
    struct keyring *keyring; /* For controllers, and other internal listeners. */
    int64_t timeout_ms;
    ARRAY_OF(struct peer);

    const struct question *question;
    size_t awaited;
    bool knows_protocol; /* It is shown that the brokers speak the profile's. */
    struct peer *chosen; /* The one that answered the last question. */
};

struct question {
    const struct api *api;
    const void *request;
    struct arena *arena;

    /* Whether a response makes the others needless. If NULL, all are awaited. */
    bool (*settles)(const void *response);
};

/* For the brokers that the command line or its file names. Call client_deinit even if it fails. */
bool client_init(struct client *client, struct invocation *invocation, struct error *err);

/* Whether either names any. If not, the client has the default address. */
bool client_is_given_brokers(const struct invocation *invocation);

/* One that calls as `model` does, and has no peers yet. */
struct client client_like(const struct client *model);

typedef enum exit_status client_action(struct invocation *invocation, struct client *client);

/* Runs `action` with such a client. */
enum exit_status client_run(struct invocation *invocation, client_action *action);

/* Between questions. It voids `chosen`. */
void client_add_peer(struct client *client, const struct address *address);

/*
 * Returns the response that settles it, or else any. With none, the error names each failure,
 * or only a denial if there is one.
 */
const void *client_ask_all(struct client *client, const struct question *question,
                           struct error *err);

/*
 * Sends `request` once, to the broker that shows signs of life first. NULL if there is no answer.
 */
const void *client_ask_one(struct client *client, const struct api *api, const void *request,
                           struct arena *arena, struct error *err);

/* Sends each peer its own `request`, if it has one, takes that away, and awaits all the answers. */
void client_ask_each(struct client *client, const struct api *api, struct arena *arena);

/* Runs the loop for that long. */
void client_sleep(const struct client *client, int64_t span_ms);

void client_deinit(struct client *client);
