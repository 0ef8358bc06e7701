/*
 * One connection of a simulated client to a broker. It fails the run if a response is malformed or
 * out of order. A wire that has ended stays so.
 */
#pragma once

#include "protocol/message.h"
#include "tests/sim/clients/site.h"

struct wire;

struct exchange {
    const struct api *api;
    int16_t version;
    const void *request;
    int64_t timeout_ms; /* Past it the wire ends, as a client drops its connection. */

    /* NULL if no response is expected. `response` is NULL if the wire ended first. It must not
     * close the wire. */
    void (*done)(void *context, const void *response);
    void *context;
    struct arena *keep; /* Optional. Holds the response, which otherwise is only borrowed. */
};

struct wire *wire_open(struct site *site, int32_t broker);

/* Ends it first. Accepts NULL. */
void wire_close(struct wire **wire);

/* Drops the connection, and calls each outstanding `done`. Safe to repeat. */
void wire_end(struct wire *wire);
bool wire_has_ended(const struct wire *wire);

/* The wire must not have ended. */
void wire_send(struct wire *wire, struct exchange exchange);

/* Makes `*wire` one that leads to `broker` and has not ended, and returns it. */
struct wire *wire_renew(struct wire **wire, struct site *site, int32_t broker);
