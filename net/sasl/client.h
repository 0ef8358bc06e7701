/* The calling side of a login, as the requests that a link is to send. Loop thread only. */
#pragma once

#include "common/settings/sasl_settings.h"
#include "platform/loop.h"
#include "protocol/message.h"

struct sasl_login {
    enum sasl_mechanism mechanism;
    struct bytes user;   /* Not for OAUTHBEARER. */
    struct bytes secret; /* The password, or the token. */
};

struct sasl_client;

/* Copies `login`. */
struct sasl_client *sasl_client_open(struct loop *loop, const struct sasl_login *login);

/* Wipes the secret. Accepts NULL. */
void sasl_client_close(struct sasl_client **client);

/* The request is borrowed until the client's next call. */
struct sasl_step {
    const struct api *api; /* NULL once the login has succeeded. */
    const void *request;
};

/* On a new connection, or to renew a session. */
struct sasl_step sasl_client_begin(struct sasl_client *client);

/*
 * Takes the response to the last step. False if either side refuses the other. The first SCRAM
 * login stretches the password here, which takes milliseconds.
 */
bool sasl_client_continue(struct sasl_client *client, const void *response, struct sasl_step *next,
                          struct error *err);

/* Whether the session is so old that it should be renewed before the next request. */
bool sasl_client_is_due(const struct sasl_client *client);
