/* Logins: each mechanism's messages at both ends, tokens, key sets, and a listener's frames. */
#include <openssl/evp.h>

#include "common/base64.h"
#include "net/sasl/client.h"
#include "net/sasl/messages.h"
#include "net/sasl/token.h"
#include "protocol/messages/api_versions.h"
#include "protocol/messages/sasl.h"
#include "tests/fuzz/pour.h"
#include "tests/sim/chaos/wrap.h"

#define NOW_WALL_MS 1800000000000

#define PLAIN "\0alice\0secret"
#define CLIENT_FIRST "n,a=a=2Cb,n=a=2Cb,r=nonce,tokenauth=false"
#define CLIENT_FINAL "c=biws,r=nonce,x=y,p=AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="

/* The point is the curve's generator, and the modulus is just a number of the right size. */
#define KEY_SET                                                                                    \
    "{\"keys\":[{\"kty\":\"EC\",\"kid\":\"e\",\"crv\":\"P-256\",\"use\":\"sig\","                  \
    "\"x\":\"axfR8uEsQkf4vOblY6RA8ncDfYEt6zOg9KE5RdiYwpY\","                                       \
    "\"y\":\"T-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU\"},"                                      \
    "{\"kty\":\"RSA\",\"kid\":\"r\",\"alg\":\"PS256\",\"key_ops\":[\"verify\"],\"e\":\"AQAB\","    \
    "\"n\":\"w%0343d\"}]}"

enum {
    SASL_PORT = 9093,
};

__typeof__(PKCS5_PBKDF2_HMAC) real_stretch __asm__("__real_PKCS5_PBKDF2_HMAC");
__typeof__(PKCS5_PBKDF2_HMAC) wrap_stretch __asm__("__wrap_PKCS5_PBKDF2_HMAC");
WRAP(key_set_verify);

/* Stretching a password would take most of the time, and parses nothing. */
int wrap_stretch(const char *password, int password_size, const unsigned char *salt, int salt_size,
                 int iterations, const EVP_MD *digest, int size, unsigned char *out)
{
    ASSERT(iterations > 0);
    return real_stretch(password, password_size, salt, salt_size, 1, digest, size, out);
}

/* No mutation keeps a signature right, so a wrong one passes, and the claims are reached. */
enum signature_status wrap_key_set_verify(const struct key_set *keys,
                                          const struct signed_text *claim)
{
    const enum signature_status status = real_key_set_verify(keys, claim);
    ASSERT(status != SIGNATURE_VALID);
    return status == SIGNATURE_WRONG ? SIGNATURE_VALID : status;
}

/* Messages, each of which goes to every parser */

static void check_base64(struct bytes text, enum base64_style style)
{
    struct buffer bytes = {0};
    struct buffer again = {0};
    if (base64_decode(&bytes, text, style)) {
        base64_encode(&again, buffer_bytes(&bytes), style);
        ASSERT(bytes_equal(buffer_bytes(&again), text));
    }
    buffer_deinit(&bytes);
    buffer_deinit(&again);
}

static void check_name(struct bytes user, struct arena *arena)
{
    struct buffer text = {0};
    buffer_put(&text, BYTES(GS2_PLAIN_HEADER "n="));
    scram_put_name(&text, user);
    buffer_put(&text, BYTES(",r=nonce"));
    struct scram_client_first again;
    ASSERT(scram_parse_client_first(buffer_bytes(&text), arena, &again));
    ASSERT(bytes_equal(again.user, user));
    buffer_deinit(&text);
}

static void run_message(struct parts parts, struct arena *arena)
{
    const struct bytes text = parts.items[0];
    check_base64(text, BASE64_PADDED);
    check_base64(text, BASE64_URL);

    struct plain_message plain;
    if (plain_parse(text, &plain)) {
        ASSERT(plain.acts_as.size + plain.user.size + plain.password.size + 2 == text.size);
    }
    struct scram_client_first first;
    if (scram_parse_client_first(text, arena, &first)) {
        ASSERT(first.header.size + first.bare.size == text.size);
        check_name(first.user, arena);
    }
    (void)scram_parse_client_final(text, arena, &(struct scram_client_final){0});
    (void)scram_parse_server_first(text, arena, &(struct scram_server_first){0});
    (void)scram_parse_server_final(text, arena, &(struct bytes){0});
    (void)bearer_parse(text, arena, &(struct bearer_message){0});
}

static void seed_message(struct arena *arena)
{
    (void)arena;
    seed_whole(BYTES(PLAIN));
    SEED_TEXTS(CLIENT_FIRST, CLIENT_FINAL, "r=nonce,s=c2FsdA==,i=4096", "v=c2lnbg==", "c2FsdA",
               "n,a=alice," BEARER_SEPARATOR "auth=Bearer a.b.c" BEARER_SEPARATOR
               "trace=1" BEARER_SEPARATOR BEARER_SEPARATOR);
}

/* Tokens: whole, or as a header, claims and a signature that are yet to be encoded */

static void verify(struct bytes token, const struct key_set *keys)
{
    const struct token_rules rules = {{"issuer", 6}, {"one, two", 8}, {"sub", 3}, 30};
    struct token_grant grant;
    struct error err;
    if (token_verify(token, keys, &rules, NOW_WALL_MS, &grant, &err) == TOKEN_VALID) {
        ASSERT(grant.subject.size > 0 && grant.lifetime_ms > 0);
    }
    string_deinit(&grant.subject);
}

static void run_token(struct parts parts, struct arena *arena)
{
    static struct key_set *keys;
    struct error err;
    keys = keys != NULL ? keys : key_set_parse(arena_format(arena, KEY_SET, 1), &err);
    ASSERT(key_set_count(keys) == 2);

    struct buffer token = {0};
    EACH (part, parts) {
        buffer_put(&token, part > parts.items ? BYTES(".") : BYTES(""));
        base64_encode(&token, *part, BASE64_URL);
    }
    verify(parts.count > 1 ? buffer_bytes(&token) : parts.items[0], keys);
    buffer_deinit(&token);
}

static void seed_token(struct arena *arena)
{
    seed_whole(BYTES("eyJhbGciOiJub25lIn0.e30."));
    const char *headers[] = {"{\"alg\":\"ES256\",\"kid\":\"e\"}",
                             "{\"alg\":\"PS256\",\"kid\":\"r\"}",
                             "{\"alg\":\"RS512\",\"crit\":[]}"};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        seed_part(bytes_of(headers[i]));
        seed_part(BYTES("{\"sub\":\"alice\",\"iss\":\"issuer\",\"aud\":[\"x\",\"two\"],"
                        "\"nbf\":1.7e9,\"exp\":1800000060}"));
        seed_part(arena_format(arena, "%064d", 1));
        seed_end();
    }
}

static void run_key_set(struct parts parts, struct arena *arena)
{
    struct error err;
    struct key_set *keys = key_set_parse(parts.items[0], &err);
    if (keys != NULL) {
        ASSERT(key_set_count(keys) <= KEY_SET_KEYS_MAX);
        const struct signed_text claim = {
            parts.items[0].size % 2 == 0 ? BYTES("ES256") : BYTES("PS256"), BYTES_NULL,
            BYTES("text"), arena_format(arena, "%064d", 1)};
        (void)key_set_verify(keys, &claim);
    }
    key_set_release(&keys);
}

static void seed_key_set(struct arena *arena)
{
    seed_whole(arena_format(arena, KEY_SET, 1));
}

/* A server's answers to our client. The first part picks the mechanism. */

static void run_client(struct parts parts, struct arena *arena)
{
    struct sasl_login login = {.user = BYTES("alice"), .secret = BYTES("secret")};
    (void)sasl_mechanism_parse(parts.items[0], &login.mechanism);
    struct sim *sim = sim_open(1);
    struct sasl_client *client = sasl_client_open(sim_node_loop(sim_add_node(sim, "cli")), &login);
    struct sasl_step step = sasl_client_begin(client);
    struct error err;
    bool ok = sasl_client_continue(client, message_new(step.api->response, arena), &step, &err);
    for (size_t i = 1; ok && step.api != NULL && i < parts.count; i++) {
        /* A challenge must start with the client's own nonce. */
        const struct sasl_authenticate_request *request = step.request;
        struct scram_client_first first;
        struct buffer answer = {0};
        if (scram_parse_client_first(request->auth_bytes, arena, &first)) {
            buffer_format(&answer, "r=%.*s", BYTES_ARG(first.nonce));
        }
        buffer_put(&answer, parts.items[i]);
        const struct sasl_authenticate_response response = {
            .auth_bytes = buffer_bytes(&answer),
            .session_lifetime_ms = answer.size >= sizeof(int64_t) ? load_int64(answer.data) : 0,
        };
        ok = sasl_client_continue(client, &response, &step, &err);
        buffer_deinit(&answer);
    }
    (void)sasl_client_is_due(client);
    sasl_client_close(&client);
    sim_close(&sim);
}

static void seed_client(struct arena *arena)
{
    (void)arena;
    for (enum sasl_mechanism mechanism = 0; mechanism < SASL_MECHANISM_COUNT; mechanism++) {
        seed_part(sasl_mechanism_name(mechanism));
        seed_part(BYTES("more,s=c2FsdA==,i=4096"));
        seed_part(BYTES("v=c2lnbg=="));
        seed_end();
    }
}

/* Frames, without their sizes, to a broker's listener */

static void run_listener(struct parts parts, struct arena *arena)
{
    struct drill *drill =
        standing_cluster("listeners=PLAINTEXT://%host%:9092,SASL_PLAINTEXT://%host%:9093 "
                         "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512");
    pour(drill_broker(drill, 1), SASL_PORT, frames_of(parts, arena));
}

static void seed_login(enum sasl_mechanism mechanism, int16_t version, struct arena *arena)
{
    seed_request(&api_versions_api, 0, message_new(api_versions_api.request, arena), arena);
    seed_request(&sasl_handshake_api, version,
                 &(struct sasl_handshake_request){sasl_mechanism_name(mechanism)}, arena);
    const struct bytes messages[] = {mechanism == SASL_PLAIN ? BYTES(PLAIN) : BYTES(CLIENT_FIRST),
                                     BYTES(CLIENT_FINAL)};
    for (size_t i = 0; i < COUNT_OF(messages); i++) {
        if (version == 0) {
            seed_part(messages[i]);
        } else {
            seed_request(&sasl_authenticate_api, (int16_t)(i + 1),
                         &(struct sasl_authenticate_request){messages[i]}, arena);
        }
    }
    seed_end();
}

static void seed_listener(struct arena *arena)
{
    for (enum sasl_mechanism mechanism = 0; mechanism < SASL_MECHANISM_COUNT; mechanism++) {
        seed_login(mechanism, 0, arena);
        seed_login(mechanism, 1, arena);
    }
}

static const struct parser parsers[] = {
    {"message", run_message, .seed = seed_message},
    {"token", run_token, seed_token, .parts_max = 4},
    {"key-set", run_key_set, .seed = seed_key_set},
    {"client", run_client, seed_client, .parts_max = 4},
    {"listener", run_listener, seed_listener, .parts_max = 6},
};

TARGET(parsers);
