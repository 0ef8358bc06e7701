#include "bench/scale/pool.h"

#include "tests/client/clock.h"

static struct connection *connection_of(struct pool *pool, struct lane lane)
{
    return &pool->lanes[lane.broker - 1][lane.number];
}

bool pool_connect(const struct pool *pool, int32_t broker, struct connection *connection,
                  struct error *err)
{
    const struct address address =
        topic_broker_address(&(struct topic){.first_port = pool->first_port}, broker);
    return connection_init(connection, &address, PATIENCE_MS, err);
}

bool pool_send(struct pool *pool, struct lane lane, struct dialect dialect, const void *request,
               struct error *err)
{
    struct connection *connection = connection_of(pool, lane);
    const bool is_sent =
        (connection->is_open || pool_connect(pool, lane.broker, connection, err)) &&
        connection_send(connection, dialect, request, err);
    if (!is_sent) {
        connection_deinit(connection);
    }
    return is_sent;
}

const void *pool_await(struct pool *pool, struct lane lane, struct dialect dialect,
                       struct arena *arena, struct error *err)
{
    void *response = message_new(dialect.api->response, arena);
    if (!connection_await(connection_of(pool, lane), dialect, arena, response, err)) {
        connection_deinit(connection_of(pool, lane));
        return NULL;
    }
    return response;
}

const void *pool_ask(struct pool *pool, int32_t broker, struct dialect dialect, const void *request,
                     struct arena *arena, struct error *err)
{
    const struct lane lane = {.broker = broker};
    return pool_send(pool, lane, dialect, request, err)
               ? pool_await(pool, lane, dialect, arena, err)
               : NULL;
}

const void *pool_ask_any(struct pool *pool, struct dialect dialect, const void *request,
                         struct arena *arena, struct error *err)
{
    const void *response = NULL;
    for (int32_t broker = 1; response == NULL && broker <= BROKER_COUNT; broker++) {
        response = pool_ask(pool, broker, dialect, request, arena, err);
    }
    return response;
}

void pool_deinit(struct pool *pool)
{
    for (size_t broker = 0; broker < BROKER_COUNT; broker++) {
        for (size_t lane = 0; lane < POOL_LANES; lane++) {
            connection_deinit(&pool->lanes[broker][lane]);
        }
    }
}

bool persist(enum attempt (*attempt)(void *context, struct arena *arena, struct error *err),
             void *context, struct error *err)
{
    const struct instant began = clock_now();
    enum attempt outcome;
    do {
        struct arena arena = {0};
        outcome = attempt(context, &arena, err);
        arena_deinit(&arena);
    } while (outcome == ATTEMPT_AGAIN &&
             clock_pause_before(instant_after(began, PATIENCE_MS),
                                1 + instant_ms_between(began, clock_now()) / 50));
    return outcome == ATTEMPT_DONE;
}

bool accepts(enum kafka_error code, const char *what, struct error *err)
{
    return code == KAFKA_NONE || error_set(err, "%s: %s", what, kafka_error_name(code));
}
