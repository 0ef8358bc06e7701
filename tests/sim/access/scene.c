#include "tests/sim/access/scene.h"

#include "common/scram.h"
#include "protocol/messages/acls.h"
#include "protocol/messages/sasl.h"
#include "protocol/messages/user_scram_credentials.h"
#include "tests/sim/api/config_asks.h"

#define LOGIN_PORT 9093

static void add_users(struct drill *drill)
{
    const struct bytes salt = BYTES("the same for both users");
    const struct scram_digest salted =
        scram_salt_password(SCRAM_SHA_256, BYTES("secret"), salt, SCRAM_ITERATIONS_MIN);
    const struct alter_user_scram_credentials_request request = {
        .upsertions = ITEMS(
            struct alter_user_scram_credentials_request_upsertion,
            {BYTES("ann"), SCRAM_SHA_256, SCRAM_ITERATIONS_MIN, salt, scram_digest_bytes(&salted)},
            {BYTES("bob"), SCRAM_SHA_256, SCRAM_ITERATIONS_MIN, salt,
             scram_digest_bytes(&salted)})};
    const struct alter_user_scram_credentials_response *response =
        drill_request(drill_broker(drill, 1), &alter_user_scram_credentials_api, 0, &request);
    EACH (result, response->results) {
        ck_assert_error(result->error_code, NONE);
    }
}

struct drill *scene_open(int32_t brokers, const char *settings)
{
    struct string all =
        string_format("listeners=PLAINTEXT://%%host%%:%d,SASL_PLAINTEXT://%%host%%:%d "
                      "sasl.enabled.mechanisms=PLAIN group.initial.rebalance.delay.ms=0 %s",
                      DRILL_CLIENT_PORT, LOGIN_PORT, settings);
    struct drill *drill =
        drill_open((struct drill_shape){.brokers = brokers, .settings = all.data});
    string_deinit(&all);
    add_users(drill);
    return drill;
}

struct drill_connection *scene_connect(struct drill_node *broker, struct drill *drill,
                                       const char *user)
{
    drill_use_port(drill, LOGIN_PORT);
    struct drill_connection *connection = drill_connect(broker);
    drill_use_port(drill, DRILL_CLIENT_PORT);
    if (user != NULL) {
        const struct sasl_handshake_request handshake = {BYTES("PLAIN")};
        const struct sasl_handshake_response *offer = CALL(connection, sasl_handshake, &handshake);
        ck_assert_error(offer->error_code, NONE);
        const struct sasl_authenticate_request login = {
            arena_format(drill_arena(drill), "%c%s%csecret", 0, user, 0)};
        const enum kafka_error error = CALL(connection, sasl_authenticate, &login)->error_code;
        ck_assert_error(error, NONE);
    }
    return connection;
}

#define ALLOWING(type_, drill, user, right)                                                        \
    ((struct type_){.resource_type = (int8_t)(right).type,                                         \
                    .resource_name = bytes_of((right).name),                                       \
                    .pattern_type = ACL_LITERAL,                                                   \
                    .principal = arena_format(drill_arena(drill), "User:%s", user),                \
                    .host = ACL_WILDCARD,                                                          \
                    .operation = (int8_t)(right).operation,                                        \
                    .permission_type = ACL_ALLOW})

void scene_grant(struct drill *drill, const char *user, struct right right)
{
    const struct create_acls_request request = {
        ITEMS(struct create_acls_request_creation,
              ALLOWING(create_acls_request_creation, drill, user, right))};
    const struct create_acls_response *response =
        drill_request(drill_broker(drill, 1), &create_acls_api, 3, &request);
    ck_assert_error(response->results.items[0].error_code, NONE);
}

void scene_revoke(struct drill *drill, const char *user, struct right right)
{
    const struct delete_acls_request request = {
        ITEMS(struct acl_filter, ALLOWING(acl_filter, drill, user, right))};
    const struct delete_acls_response *response =
        drill_request(drill_broker(drill, 1), &delete_acls_api, 3, &request);
    ck_assert_uint_eq(response->filter_results.items[0].matching_acls.count, 1);
}

struct belongings scene_furnish(struct drill *drill)
{
    struct belongings all = {.orders = ask_new_topic(drill, "orders", "")};
    append_records(all.orders, 3);
    const struct group_client idle = group_client_of(drill, "idle");
    ck_assert_error(group_commit(&idle, 1), NONE);

    all.reader = group_client_of(drill, "readers");
    group_form(&all.reader, 1);
    ck_assert_error(group_commit(&all.reader, 2), NONE);
    const struct group_client outsider = group_client_of(drill, "modern");
    all.modern = consumer_client_of(&outsider, "member");
    consumers_settle(&all.modern, 1);

    all.payments = txn_client_of(drill, "payments", TXN_V1);
    txn_write(&all.payments, all.orders, 1);
    ck_assert_error(txn_add_offsets(&all.payments, "idle"), NONE);
    alter_group_settings(all.orders, "modern", "consumer.session.timeout.ms=50000");
    GRANT(drill, "bob", ON_TOPIC(READ, "orders"));
    return all;
}
