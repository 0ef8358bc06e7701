/* Connections to a cluster whose brokers come and go. They open on first use, and again if lost. */
#pragma once

#include "tests/client/topics.h"

/* To each broker. A connection takes one request at a time. */
#define POOL_LANES 32

#define PATIENCE_MS 180000

/* Set the port, and zero the rest. */
struct pool {
    uint16_t first_port;
    struct connection lanes[BROKER_COUNT][POOL_LANES];
};

struct lane {
    int32_t broker; /* From 1 to BROKER_COUNT. */
    size_t number;
};

bool pool_connect(const struct pool *pool, int32_t broker, struct connection *connection,
                  struct error *err);
bool pool_send(struct pool *pool, struct lane lane, struct dialect dialect, const void *request,
               struct error *err);

/* These return the response, which lives in `arena`, or NULL. */
const void *pool_await(struct pool *pool, struct lane lane, struct dialect dialect,
                       struct arena *arena, struct error *err);
const void *pool_ask(struct pool *pool, int32_t broker, struct dialect dialect, const void *request,
                     struct arena *arena, struct error *err);
const void *pool_ask_any(struct pool *pool, struct dialect dialect, const void *request,
                         struct arena *arena, struct error *err);

void pool_deinit(struct pool *pool);

enum attempt {
    ATTEMPT_DONE,
    ATTEMPT_AGAIN, /* Its error says what is still missing. */
    ATTEMPT_FAILED,
};

/* Repeats `attempt` for up to PATIENCE_MS, with pauses of a fiftieth of the time so far. */
bool persist(enum attempt (*attempt)(void *context, struct arena *arena, struct error *err),
             void *context, struct error *err);

/* True if `code` is no error. */
bool accepts(enum kafka_error code, const char *what, struct error *err);
