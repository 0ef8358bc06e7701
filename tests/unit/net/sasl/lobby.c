#include "tests/unit/net/sasl/lobby.h"

#include "platform/file.h"

#define COMMON_SETTINGS                                                                            \
    "process.roles=broker\nnode.id=1\nlog.dirs=/d\ncontroller.quorum.voters=9@localhost:1\n"       \
    "listeners=SASL_PLAINTEXT://localhost:9092\n"                                                  \
    "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER\n"                      \
    "sasl.oauthbearer.jwks.endpoint.url=https://keys\n"                                            \
    "sasl.oauthbearer.expected.issuer=idp\nsasl.oauthbearer.expected.audience=kafka\n"

static struct user_credential make_credential(struct lobby *lobby, enum scram_mechanism mechanism,
                                              int32_t iterations)
{
    const struct bytes salt = BYTES("0123456789abcdefghijklmno");
    const struct scram_keys keys =
        scram_keys_of_password(mechanism, BYTES(PASSWORD), salt, iterations);
    return user_credential_make(mechanism, iterations, salt, &keys, &lobby->arena);
}

static void put_user(struct lobby *lobby, const char *name, struct user_credential *credentials,
                     size_t count)
{
    const struct user_record user = {.name = bytes_of(name),
                                     .credentials = {.items = credentials, .count = count}};
    struct buffer value = {0};
    struct error err;
    ck_assert_msg(entitlement_encode(ENTITLEMENT_USER, &user, &value, &err) &&
                      entitlement_put(&lobby->image, entitlement_key_of(ENTITLEMENT_USER, &user),
                                      buffer_bytes(&value), &err),
                  "%s", err.message);
    buffer_deinit(&value);
}

void lobby_add_user(struct lobby *lobby, const char *name, enum scram_mechanism mechanism,
                    int32_t iterations)
{
    struct user_credential credential = make_credential(lobby, mechanism, iterations);
    put_user(lobby, name, &credential, 1);
}

void lobby_publish(struct lobby *lobby, struct bytes key_set)
{
    struct error err;
    struct dir *web = dir_open(sim_node_loop(lobby->rig->server_node), "/web", true, &err);
    ck_assert_msg(web != NULL && file_replace(web, "keys", key_set, 0600, &err), "%s", err.message);
    dir_close(&web);
}

void lobby_init(struct lobby *lobby, int seed, const char *settings)
{
    *lobby = (struct lobby){.rig = rig_open(seed)};
    struct error err;
    const struct bytes file = arena_format(&lobby->arena, COMMON_SETTINGS "%s", settings);
    ck_assert_msg(settings_parse(&lobby->settings, "file", file, &err), "%s", err.message);

    issuer_init(&lobby->issuer, "ES256", 256, "first");
    lobby_publish(lobby, issuer_key_set(&lobby->issuer, ""));
    struct user_credential both[] = {make_credential(lobby, SCRAM_SHA_256, SCRAM_ITERATIONS_MIN),
                                     make_credential(lobby, SCRAM_SHA_512, SCRAM_ITERATIONS_MIN)};
    put_user(lobby, "ann", both, COUNT_OF(both));
    image_put_broker(&lobby->image, &(struct broker_record){0});

    struct server_options *options = &lobby->rig->options;
    options->listener = &lobby->settings.listeners.items[0];
    options->image = &lobby->image;
    options->decoy_secret = BYTES("secret");
    rig_listen(lobby->rig);
}

void lobby_deinit(struct lobby *lobby)
{
    ck_assert_uint_eq(lobby_count_lines(lobby, "hush"), 0);
    ck_assert_uint_eq(lobby_count_lines(lobby, "eyJ"), 0);
    sim_crash(lobby->rig->client_node);
    sim_restart(lobby->rig->client_node);
    rig_close(&lobby->rig);
    issuer_deinit(&lobby->issuer);
    image_deinit(&lobby->image);
    settings_deinit(&lobby->settings);
    arena_deinit(&lobby->arena);
}

struct bytes lobby_token(struct lobby *lobby, struct issuer *issuer, const char *user,
                         int64_t lifetime_seconds)
{
    const int64_t now_seconds = loop_wall_ms(sim_node_loop(lobby->rig->server_node)) / 1000;
    const struct bytes claims =
        arena_format(&lobby->arena, "{'sub':'%s','iss':'idp','aud':'kafka','exp':%jd}", user,
                     (intmax_t)(now_seconds + lifetime_seconds));
    return issuer_sign(issuer, NULL, (const char *)claims.data);
}

size_t lobby_count_lines(const struct lobby *lobby, const char *text)
{
    return sim_count_diagnostics(lobby->rig->sim, text);
}
