#include "net/sasl/client.h"

#include <openssl/crypto.h>

#include "common/base64.h"
#include "net/sasl/messages.h"
#include "protocol/messages/sasl.h"

enum client_state {
    AWAITS_HANDSHAKE,
    AWAITS_SCRAM_FIRST,
    AWAITS_SCRAM_FINAL,
    AWAITS_OUTCOME,
};

struct sasl_client {
    struct loop *loop;
    enum sasl_mechanism mechanism;
    struct string user;
    struct string secret;

    enum client_state state;
    struct sasl_handshake_request handshake;
    struct sasl_authenticate_request authenticate;
    struct buffer message; /* The last one sent. */
    struct instant sent_at;
    struct instant renew_at;

    struct scram_digest salted_password;
    struct string salt; /* It was stretched with this and `iterations`. */
    int32_t iterations;
    struct scram_digest server_signature;
};

struct sasl_client *sasl_client_open(struct loop *loop, const struct sasl_login *login)
{
    struct sasl_client *client = NEW(struct sasl_client);
    client->loop = loop;
    client->mechanism = login->mechanism;
    client->user = string_copy(login->user);
    client->secret = string_copy(login->secret);
    return client;
}

static void forget_message(struct sasl_client *client)
{
    OPENSSL_cleanse(client->message.data, client->message.size);
    buffer_deinit(&client->message);
}

void sasl_client_close(struct sasl_client **client)
{
    struct sasl_client *closing = *client;
    *client = NULL;
    if (closing == NULL) {
        return;
    }
    forget_message(closing);
    OPENSSL_cleanse(closing->secret.data, closing->secret.size);
    string_deinit(&closing->secret);
    string_deinit(&closing->user);
    string_deinit(&closing->salt);
    OPENSSL_cleanse(closing, sizeof *closing);
    memory_free(closing);
}

struct sasl_step sasl_client_begin(struct sasl_client *client)
{
    forget_message(client);
    client->state = AWAITS_HANDSHAKE;
    client->handshake.mechanism = sasl_mechanism_name(client->mechanism);
    return (struct sasl_step){&sasl_handshake_api, &client->handshake};
}

static bool check_handshake(const struct sasl_client *client,
                            const struct sasl_handshake_response *response, struct error *err)
{
    if (response->error_code == KAFKA_ILLEGAL_SASL_STATE) {
        return error_set(err,
                         "that port takes no login; set security.protocol to SSL or PLAINTEXT");
    }
    if (response->error_code == KAFKA_NONE) {
        return true;
    }
    struct buffer offered = {0};
    EACH (name, response->mechanisms) {
        buffer_put(&offered, offered.size > 0 ? BYTES(", ") : BYTES(""));
        buffer_put(&offered, *name);
    }
    error_set(err, "it does not offer the mechanism %.*s, only: %.*s (sasl.mechanism)",
              BYTES_ARG(client->handshake.mechanism), BYTES_ARG(buffer_bytes(&offered)));
    buffer_deinit(&offered);
    return false;
}

static void write_first_message(struct sasl_client *client)
{
    struct buffer *out = &client->message;
    client->state = AWAITS_OUTCOME;
    if (client->mechanism == SASL_PLAIN) {
        buffer_put_int8(out, 0);
        buffer_put(out, string_bytes(client->user));
        buffer_put_int8(out, 0);
        buffer_put(out, string_bytes(client->secret));
    } else if (client->mechanism == SASL_OAUTHBEARER) {
        buffer_put(out, BYTES(GS2_PLAIN_HEADER BEARER_SEPARATOR "auth=Bearer "));
        buffer_put(out, string_bytes(client->secret));
        buffer_put(out, BYTES(BEARER_SEPARATOR BEARER_SEPARATOR));
    } else {
        uint8_t random[SCRAM_NONCE_RANDOM_SIZE];
        loop_random(client->loop, random, sizeof random);
        buffer_put(out, BYTES(GS2_PLAIN_HEADER "n="));
        scram_put_name(out, string_bytes(client->user));
        buffer_put(out, BYTES(",r="));
        scram_put_nonce(out, random);
        client->state = AWAITS_SCRAM_FIRST;
    }
}

static struct bytes salted_password_for(struct sasl_client *client,
                                        const struct scram_server_first *challenge)
{
    if (client->iterations != challenge->iterations ||
        !bytes_equal(string_bytes(client->salt), challenge->salt)) {
        client->iterations = challenge->iterations;
        string_set(&client->salt, challenge->salt);
        client->salted_password =
            scram_salt_password(sasl_scram_kind(client->mechanism), string_bytes(client->secret),
                                challenge->salt, challenge->iterations);
    }
    return scram_digest_bytes(&client->salted_password);
}

static bool write_proof(struct sasl_client *client, struct bytes answer, struct arena *arena,
                        struct error *err)
{
    struct scram_client_first first;
    struct scram_server_first challenge;
    if (!scram_parse_client_first(arena_copy(arena, buffer_bytes(&client->message)), arena,
                                  &first) ||
        !scram_parse_server_first(answer, arena, &challenge) ||
        !bytes_start_with(challenge.nonce, first.nonce) ||
        challenge.nonce.size == first.nonce.size) {
        return error_set(err, "its SCRAM challenge is malformed, or is not for this login");
    }
    /* With fewer, an impostor would get a proof from which the password is cheap to guess. */
    if (challenge.iterations < SCRAM_ITERATIONS_MIN ||
        challenge.iterations > SCRAM_ITERATIONS_MAX) {
        return error_set(err, "it asks for %d SCRAM iterations, and not %d to %d",
                         challenge.iterations, SCRAM_ITERATIONS_MIN, SCRAM_ITERATIONS_MAX);
    }
    struct buffer *out = &client->message;
    out->size = 0;
    buffer_put(out, BYTES("c="));
    base64_encode(out, first.header, BASE64_PADDED);
    buffer_format(out, ",r=%.*s", BYTES_ARG(challenge.nonce));

    const enum scram_mechanism kind = sasl_scram_kind(client->mechanism);
    const struct bytes transcript = scram_transcript(arena, first.bare, answer, buffer_bytes(out));
    const struct bytes salted = salted_password_for(client, &challenge);
    const struct scram_digest proof = scram_prove(kind, salted, transcript);
    buffer_put(out, BYTES(",p="));
    base64_encode(out, scram_digest_bytes(&proof), BASE64_PADDED);

    struct scram_keys keys = scram_keys_of_salted(kind, salted);
    client->server_signature = scram_hmac(kind, scram_digest_bytes(&keys.server_key), transcript);
    OPENSSL_cleanse(&keys, sizeof keys);
    client->state = AWAITS_SCRAM_FINAL;
    return true;
}

static bool explain_refusal(const struct sasl_client *client, struct bytes reason,
                            struct error *err)
{
    return client->mechanism == SASL_OAUTHBEARER
               ? error_set(err, "it refused the token: %.*s; its log says why", BYTES_ARG(reason))
               : error_set(
                     err, "it refused the login of \"%.*s\": %.*s; check the name and the password",
                     BYTES_ARG(string_bytes(client->user)), BYTES_ARG(reason));
}

static bool take_answer(struct sasl_client *client,
                        const struct sasl_authenticate_response *response, struct arena *arena,
                        struct error *err)
{
    const struct bytes answer = response->auth_bytes;
    if (response->error_code != KAFKA_NONE) {
        return explain_refusal(client, response->error_message, err);
    }
    if (client->state == AWAITS_SCRAM_FIRST) {
        return write_proof(client, answer, arena, err);
    }
    if (client->state == AWAITS_OUTCOME && answer.size > 0) {
        return explain_refusal(client, answer, err); /* RFC 7628's error comes as a challenge. */
    }
    struct bytes signature;
    if (client->state == AWAITS_SCRAM_FINAL &&
        (!scram_parse_server_final(answer, arena, &signature) ||
         !scram_digest_matches(&client->server_signature, signature))) {
        return error_set(err, "it accepted the login, but cannot show that it knows the user");
    }
    /* The other half is for the requests that are sent just before, and must wait their turn. */
    const int64_t lifetime_ms = response->session_lifetime_ms;
    client->renew_at =
        instant_after(client->sent_at, lifetime_ms > 0 ? lifetime_ms / 2 : INT64_MAX);
    forget_message(client);
    return true;
}

bool sasl_client_continue(struct sasl_client *client, const void *response, struct sasl_step *next,
                          struct error *err)
{
    bool ok = false;
    if (client->state == AWAITS_HANDSHAKE) {
        ok = check_handshake(client, response, err);
        write_first_message(client);
    } else {
        struct arena arena = {0};
        ok = take_answer(client, response, &arena, err);
        arena_deinit(&arena);
    }
    client->sent_at = loop_now(client->loop);
    client->authenticate.auth_bytes = buffer_bytes(&client->message);
    *next = (struct sasl_step){client->message.size > 0 ? &sasl_authenticate_api : NULL,
                               &client->authenticate};
    return ok;
}

bool sasl_client_is_due(const struct sasl_client *client)
{
    return !instant_before(loop_now(client->loop), client->renew_at);
}
