/*
 * Logging in, on the connections of a SASL listener. Private to net/.
 *
 * A login takes SaslHandshake and what follows it from the input itself, and answers them itself,
 * so only requests of a client that has logged in, and ApiVersions, ever reach a route. A
 * connection whose session has no end keeps no `struct login`, and costs what a plain one does.
 */
#pragma once

#include "net/server_private.h"

/* These two are for any connection. */
void login_begin(struct connection *connection);
void login_end(struct connection *connection);

/* Whether its client has yet to show who it is, for the first time or again. */
bool login_is_pending(const struct connection *connection);

/* Of a connection that has a login. False if the next frame is a request like any other. */
bool login_intercepts(struct connection *connection, enum progress *progress, struct error *err);

/* After its input has changed. It may end this connection or others that have not logged in. */
void login_note_memory(struct connection *connection);
