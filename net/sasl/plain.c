/* PLAIN. No password is stored, so it is stretched and compared with the user's SCRAM keys. */
#include "net/sasl/exchange.h"

/* On the lane. */
static void stretch(void *context)
{
    struct plain_state *state = &((struct exchange *)context)->plain;
    state->keys =
        scram_keys_of_password(state->kind, state->password, state->salt, state->iterations);
}

static void compare(void *context);

static void try_credential(struct exchange *exchange, enum scram_mechanism kind,
                           const struct scram_credential *credential)
{
    struct plain_state *state = &exchange->plain;
    state->kind = kind;
    state->salt = arena_copy(&exchange->arena, credential->salt);
    state->iterations = credential->iterations;
    exchange_check(exchange, stretch, compare);
}

/*
 * The credential is looked up again, since it may have changed while the password waited. A refusal
 * always comes after both kinds, real or not, so it takes as long for a user that does not exist.
 */
static void compare(void *context)
{
    struct exchange *exchange = context;
    struct plain_state *state = &exchange->plain;
    struct scram_credential credential;
    const bool exists = exchange_find_credential(exchange, state->kind, &credential);
    state->user_exists |= exists;
    if (scram_digest_matches(&state->keys.stored_key, credential.stored_key) && exists) {
        exchange_accept(exchange, BYTES(""), 0);
    } else if (!state->is_second_try) {
        const enum scram_mechanism other =
            state->kind == SCRAM_SHA_256 ? SCRAM_SHA_512 : SCRAM_SHA_256;
        state->is_second_try = true;
        exchange_find_credential(exchange, other, &credential);
        try_credential(exchange, other, &credential);
    } else {
        exchange_refuse(exchange, BYTES("Authentication failed: Invalid username or password"),
                        state->user_exists ? "the password is wrong" : "there is no such user");
    }
}

void plain_take(struct exchange *exchange)
{
    struct plain_message message;
    if (!plain_parse(string_bytes(exchange->message), &message)) {
        exchange_refuse(exchange,
                        BYTES("Authentication failed: PLAIN needs a user's name and a password"),
                        "its message is malformed");
        return;
    }
    exchange->verdict.user = message.user;
    exchange->plain.password = message.password;
    if (exchange_acts_as_itself(exchange, message.acts_as)) {
        struct scram_credential credential;
        enum scram_mechanism kind = SCRAM_SHA_256;
        if (!exchange_find_credential(exchange, kind, &credential)) {
            kind = SCRAM_SHA_512;
            exchange_find_credential(exchange, kind, &credential);
        }
        try_credential(exchange, kind, &credential);
    }
}
