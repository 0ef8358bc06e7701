/* The settings of TLS and SASL. */
#include "common/settings/describe.h"
#include "tests/unit/common/settings/parsing.h"

#define SECURED BROKER "listeners=SSL://localhost:1,SASL_SSL://localhost:2\n"

START_TEST(the_most_specific_line_decides)
{
    struct settings settings =
        parse(SECURED "listener.name.sasl_ssl.plain.connections.max.reauth.ms=3\n"
                      "listener.name.sasl_ssl.connections.max.reauth.ms=2\n"
                      "connections.max.reauth.ms=1\nssl.client.auth=required\n"
                      "ssl.keystore.location=/all\nssl.key.password=\"a #b\n"
                      "listener.name.ssl.ssl.keystore.location=/own\n"
                      "listener.name.ssl.ssl.key.password=\n");
    const struct security *first = &settings.listeners.items[0].security;
    const struct security *second = &settings.listeners.items[1].security;
    ck_assert_str_eq(first->tls.keystore_path.data, "/own");
    ck_assert_ptr_null(first->tls.key_password.data);
    ck_assert_str_eq(second->tls.keystore_path.data, "/all");
    ck_assert_str_eq(second->tls.key_password.data, "\"a #b");
    ck_assert_int_eq(first->tls.client_auth, CLIENT_AUTH_REQUIRED);
    ck_assert_int_eq(second->tls.client_auth, CLIENT_AUTH_NONE);
    ck_assert_int_eq(second->tls.versions, TLS_VERSION_1_2 | TLS_VERSION_1_3);
    ck_assert_int_eq(second->sasl[SASL_PLAIN].max_reauth_ms, 3);
    ck_assert_int_eq(second->sasl[SASL_OAUTHBEARER].max_reauth_ms, 2);
    settings_deinit(&settings);
}
END_TEST

START_TEST(a_layer_that_no_listener_has_is_not_checked)
{
    struct settings settings = parse(BROKER "ssl.client.auth=maybe\nssl.provider=x\n");
    struct string report = report_of(&settings);
    ck_assert_ptr_nonnull(
        strstr(report.data, "no effect on this broker: ssl.client.auth, ssl.provider"));
    string_deinit(&report);
    settings_deinit(&settings);
}
END_TEST

START_TEST(a_demand_for_certificates_that_no_listener_heeds_is_named)
{
    struct settings settings = parse(BROKER "listeners=SASL_SSL://localhost:1\n"
                                            "ssl.client.auth=required\n");
    struct string report = report_of(&settings);
    ck_assert_str_eq(report.data,
                     "these settings in file have no effect on this broker: ssl.client.auth");
    string_deinit(&report);
    settings_deinit(&settings);
}
END_TEST

START_TEST(what_would_not_be_honoured_is_refused)
{
    assert_refused(SECURED "ssl.client.auth=maybe", "file:6: ssl.client.auth must be none or");
    assert_refused(SECURED "ssl.client.auht=required", "file:6: ssl.client.auht is not supported");
    assert_refused(SECURED "principal.builder.class=Mine", "file:6: principal.builder.class can");
    assert_refused(SECURED "listener.name.sll.ssl.client.auth=required",
                   "file:6: listener.name.sll.ssl.client.auth is for sll, which is not a listener");
    assert_refused(SECURED "listener.name.ssl.num.partitions=1",
                   "file:6: listener.name.ssl.num.partitions is not supported");
}
END_TEST

START_TEST(a_secret_is_neither_described_nor_quoted)
{
    assert_refused(SECURED "ssl.keystore.key=-----BEGIN PRIVATE KEY-----\nMIIEvQ\n",
                   "file:7: this line is no setting");

    struct arena arena = {0};
    struct settings settings =
        parse(SECURED "ssl.key.password=hush\nlistener.name.ssl.ssl.key.password=hush");
    const struct setting_descriptions all = settings_describe_broker(&settings, &arena);
    size_t given_secrets = 0;
    EACH (setting, all) {
        ck_assert(!bytes_equal(setting->value, BYTES("hush")));
        given_secrets += setting->type == CONFIG_PASSWORD && setting->is_from_file;
    }
    ck_assert_uint_eq(given_secrets, 1);
    settings_deinit(&settings);
    arena_deinit(&arena);
}
END_TEST

SUITE(security_settings, the_most_specific_line_decides,
      a_layer_that_no_listener_has_is_not_checked,
      a_demand_for_certificates_that_no_listener_heeds_is_named,
      what_would_not_be_honoured_is_refused, a_secret_is_neither_described_nor_quoted)
