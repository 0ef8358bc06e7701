/* SCRAM. The client does the stretching, so all of this is cheap enough for the loop. */
#include "common/base64.h"
#include "net/sasl/exchange.h"

static enum scram_mechanism kind_of(const struct exchange *exchange)
{
    return sasl_scram_kind(exchange->options.mechanism);
}

static void take_first(struct exchange *exchange)
{
    struct scram_state *state = &exchange->scram;
    struct arena *arena = &exchange->arena;
    if (!scram_parse_client_first(arena_copy(arena, string_bytes(exchange->message)), arena,
                                  &state->first)) {
        exchange_refuse(exchange, BYTES_NULL, "its first message is malformed");
        return;
    }
    exchange->verdict.user = state->first.user;
    if (state->first.is_delegated) {
        exchange_refuse(exchange, BYTES("Authentication failed: there are no delegation tokens"),
                        "it has a delegation token, and those are not built");
        return;
    }
    if (!exchange_acts_as_itself(exchange, state->first.acts_as)) {
        return;
    }
    struct scram_credential credential;
    exchange_find_credential(exchange, kind_of(exchange), &credential);
    uint8_t random[SCRAM_NONCE_RANDOM_SIZE];
    loop_random(exchange->options.verifier->loop, random, sizeof random);

    struct buffer text = {0};
    buffer_format(&text, "r=%.*s", BYTES_ARG(state->first.nonce));
    scram_put_nonce(&text, random);
    const size_t nonce_end = text.size;
    buffer_put(&text, BYTES(",s="));
    base64_encode(&text, credential.salt, BASE64_PADDED);
    buffer_format(&text, ",i=%d", credential.iterations);
    state->challenge = arena_copy(arena, buffer_bytes(&text));
    state->nonce = bytes_range(state->challenge, strlen("r="), nonce_end);
    buffer_deinit(&text);
    exchange_challenge(exchange, state->challenge);
}

/* librdkafka before 2.6.1 puts its own nonce in front of the whole one a second time. */
static bool is_our_nonce(const struct scram_state *state, struct bytes nonce)
{
    const struct bytes own = state->first.nonce;
    return bytes_equal(nonce, state->nonce) ||
           (bytes_start_with(nonce, own) &&
            bytes_equal(bytes_range(nonce, own.size, nonce.size), state->nonce));
}

/* Some clients repeat the plain header even after one that named them, which means the same. */
static bool is_our_header(const struct scram_state *state, struct bytes header)
{
    return bytes_equal(header, state->first.header) || bytes_equal(header, BYTES(GS2_PLAIN_HEADER));
}

static void take_final(struct exchange *exchange)
{
    const struct scram_state *state = &exchange->scram;
    struct arena *arena = &exchange->arena;
    struct scram_client_final final;
    if (!scram_parse_client_final(string_bytes(exchange->message), arena, &final)) {
        exchange_refuse(exchange, BYTES_NULL, "its final message is malformed");
        return;
    }
    if (!is_our_nonce(state, final.nonce) || !is_our_header(state, final.header)) {
        exchange_refuse(exchange, BYTES_NULL, "its final message belongs to another exchange");
        return;
    }
    const enum scram_mechanism kind = kind_of(exchange);
    const struct bytes transcript =
        scram_transcript(arena, state->first.bare, state->challenge, final.proven);
    struct scram_credential credential;
    const bool exists = exchange_find_credential(exchange, kind, &credential);
    if (!scram_proof_is_valid(kind, credential.stored_key, transcript, final.proof) || !exists) {
        exchange_refuse(exchange, BYTES_NULL,
                        exists ? "the password is wrong"
                               : "there is no such user, or it has no password for this mechanism");
        return;
    }
    const struct scram_digest signature = scram_hmac(kind, credential.server_key, transcript);
    struct buffer text = {0};
    buffer_put(&text, BYTES("v="));
    base64_encode(&text, scram_digest_bytes(&signature), BASE64_PADDED);
    exchange_accept(exchange, arena_copy(arena, buffer_bytes(&text)), 0);
    buffer_deinit(&text);
}

void scram_take(struct exchange *exchange)
{
    if (bytes_is_null(exchange->scram.challenge)) {
        take_first(exchange);
    } else {
        take_final(exchange);
    }
}
