/*
 * OAUTHBEARER. As RFC 7628 has it, a bad token is answered with a challenge that holds the error,
 * and the login fails when the client has acknowledged that.
 */
#include "net/sasl/exchange.h"

#define INVALID_TOKEN BYTES("{\"status\":\"invalid_token\"}")

/* On the lane, which has the exchange's state to itself meanwhile. */
static void verify(void *context)
{
    struct exchange *exchange = context;
    struct bearer_state *state = &exchange->bearer;
    struct error err;
    state->status =
        token_verify(state->message.token, state->keys, &exchange->options.settings->tokens,
                     state->now_wall_ms, &state->grant, &err);
    state->fault = state->status != TOKEN_VALID
                       ? arena_copy(&exchange->arena, bytes_of(err.message))
                       : BYTES_NULL;
}

static void conclude(void *context);

static void begin_check(void *context)
{
    struct exchange *exchange = context;
    struct bearer_state *state = &exchange->bearer;
    key_set_release(&state->keys);
    state->keys = key_source_current(exchange->options.keys);
    state->now_wall_ms = loop_wall_ms(exchange->options.verifier->loop);
    exchange_check(exchange, verify, conclude);
}

/* Once: a newer key set may have come while the token waited, or may be had for the asking. */
static bool tries_newer_keys(struct exchange *exchange)
{
    struct bearer_state *state = &exchange->bearer;
    if (state->has_tried_newer_keys) {
        return false;
    }
    state->has_tried_newer_keys = true;
    task_init(&exchange->waiter.wake, exchange->options.verifier->loop, begin_check, exchange);
    return key_source_await_newer(exchange->options.keys, state->keys, &exchange->waiter);
}

static void conclude(void *context)
{
    struct exchange *exchange = context;
    const struct bearer_state *state = &exchange->bearer;
    if (state->status == TOKEN_OF_UNKNOWN_KEY && tries_newer_keys(exchange)) {
        return;
    }
    if (state->status == TOKEN_OF_UNKNOWN_KEY && state->keys == NULL) {
        exchange_drop(exchange, "no key set has been loaded yet");
        return;
    }
    exchange->verdict.user = string_bytes(state->grant.subject);
    if (state->status != TOKEN_VALID) {
        exchange->verdict.fault = state->fault;
        exchange_challenge(exchange, INVALID_TOKEN);
    } else if (exchange_acts_as_itself(exchange, state->message.acts_as)) {
        const int64_t waited_ms =
            MAX(loop_wall_ms(exchange->options.verifier->loop) - state->now_wall_ms, 0);
        exchange_accept(exchange, BYTES(""), MAX(state->grant.lifetime_ms - waited_ms, 1));
    }
}

void bearer_take(struct exchange *exchange)
{
    struct bearer_state *state = &exchange->bearer;
    if (!bytes_is_null(state->fault)) {
        exchange_refuse(exchange, INVALID_TOKEN, NULL);
    } else if (bearer_parse(string_bytes(exchange->message), &exchange->arena, &state->message)) {
        begin_check(exchange);
    } else {
        exchange_refuse(exchange, BYTES_NULL, "its message is malformed");
    }
}
