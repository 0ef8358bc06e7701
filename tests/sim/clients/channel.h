/*
 * One connection of a simulated client to a broker. It fails the run if a response is malformed or
 * out of order. A channel that has ended stays so.
 */
#pragma once

#include "protocol/message.h"
#include "tests/sim/clients/site.h"

struct channel;

struct exchange {
    const struct api *api;
    int16_t version;
    const void *request;
    int64_t timeout_ms; /* Past it the channel ends, as a client drops its connection. */

    /* NULL if no response is expected. `response` is NULL if the channel ended first. It must not
     * close the channel. */
    void (*done)(void *context, const void *response);
    void *context;
    struct arena *keep; /* Optional. Holds the response, which otherwise is only borrowed. */

    const char *client_id; /* NULL means "drill". */
};

struct channel *channel_open(struct site *site, int32_t broker);

/* Ends it first. Accepts NULL. */
void channel_close(struct channel **channel);

/* Drops the connection, and calls each outstanding `done`. Safe to repeat. */
void channel_end(struct channel *channel);
bool channel_has_ended(const struct channel *channel);

/* Nothing that is sent leaves before that time has passed. */
void channel_delay(struct channel *channel, int64_t span_ms);

/* The channel must not have ended. */
void channel_send(struct channel *channel, struct exchange exchange);

/* Makes `*channel` one that leads to `broker` and has not ended, and returns it. */
struct channel *channel_renew(struct channel **channel, struct site *site, int32_t broker);
