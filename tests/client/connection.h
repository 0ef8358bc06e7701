/* A blocking connection to a broker's client port. One thread at a time. Zeroed is closed. */
#pragma once

#include "common/address.h"
#include "protocol/frame.h"

struct connection {
    bool is_open;
    int socket;
    struct sealing *tls; /* NULL without it. */
    struct buffer input;
    size_t taken; /* How much of `input` has been handed out as frames. */
};

/* An API, and the version of it to speak. */
struct dialect {
    const struct api *api;
    int16_t version;
};

/* Any step that blocks for longer than `timeout_ms` fails. The host must be a numeric IPv4 one. */
bool connection_init(struct connection *connection, const struct address *address,
                     int32_t timeout_ms, struct error *err);

/* Goes on over TLS, with any certificate. Closes the connection if that fails. */
bool connection_secure(struct connection *connection, struct error *err);

/* Safe to repeat. */
void connection_deinit(struct connection *connection);

/* Sends one request and waits for its response, which lives in `arena`. */
bool connection_call(struct connection *connection, struct dialect dialect, const void *request,
                     struct arena *arena, void *response, struct error *err);

/* Its two halves. */
bool connection_send(struct connection *connection, struct dialect dialect, const void *request,
                     struct error *err);
bool connection_await(struct connection *connection, struct dialect dialect, struct arena *arena,
                      void *response, struct error *err);

/* The rest is for callers that keep several requests in flight. */

/* Adds a whole frame to `out`. */
void request_encode(struct dialect dialect, const void *request, struct buffer *out);
void request_set_correlation_id(struct buffer *frame, int32_t correlation_id);

/* What to send for `frame`. It is void after the next call, or a change to `frame`. */
struct bytes connection_wire_form(struct connection *connection, struct bytes frame);

/* Reads once, and voids the frames taken so far. Fails at the end of the stream. */
bool connection_receive(struct connection *connection, struct error *err);

/* False until a whole frame has been received. */
bool connection_take_frame(struct connection *connection, struct bytes *frame);
