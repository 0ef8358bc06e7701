#include "common/settings/jaas.h"
#include "tests/unit/common/settings/parsing.h"

#define SASL BROKER "listeners=SASL_PLAINTEXT://localhost:1\n"
#define TOKENS SASL "sasl.enabled.mechanisms=OAUTHBEARER\n"
#define KEYS TOKENS "sasl.oauthbearer.jwks.endpoint.url=https://idp/keys@1\n"
#define ABOUT "file: the listener SASL_PLAINTEXT: sasl."
#define PLAIN_MODULE "org.apache.kafka.common.security.plain.PlainLoginModule"

START_TEST(a_listener_that_would_check_less_than_it_is_asked_to_is_refused)
{
    assert_refused(SASL "sasl.enabled.mechanisms=PLAIN,GSSAPI",
                   "file:6: sasl.enabled.mechanisms must be a list of PLAIN");
    assert_refused(TOKENS, ABOUT "oauthbearer.jwks.endpoint.url must be");
    assert_refused(TOKENS "sasl.oauthbearer.jwks.endpoint.url=https://a:b@idp/",
                   ABOUT "oauthbearer.jwks.endpoint.url has a user's name");
    assert_refused(KEYS "sasl.oauthbearer.expected.audience=a",
                   ABOUT "oauthbearer.expected.issuer is required");
    assert_refused(KEYS "sasl.oauthbearer.expected.issuer=i",
                   ABOUT "oauthbearer.expected.audience is required");
    assert_refused(SASL "sasl.server.callback.handler.class=my.Ldap",
                   ABOUT "server.callback.handler.class names my.Ldap");
    assert_refused(SASL "sasl.jaas.config=my.Ldap required;", ABOUT "jaas.config names a module");
    assert_refused(SASL "sasl.jaas.config=" PLAIN_MODULE " required user_ann=\"pw\";",
                   ABOUT "jaas.config lists users' passwords");

    struct settings settings = parse(KEYS "sasl.oauthbearer.expected.issuer=i\n"
                                          "sasl.oauthbearer.allow.unverified.audience=true\n"
                                          "sasl.jaas.config=" PLAIN_MODULE " required;");
    const struct sasl_settings *sasl = settings.listeners.items[0].security.sasl;
    ck_assert(sasl_is_enabled(sasl, SASL_OAUTHBEARER) && !sasl_is_enabled(sasl, SASL_PLAIN));
    settings_deinit(&settings);
}
END_TEST

START_TEST(a_jaas_line_gives_its_options)
{
    struct jaas jaas;
    struct error err;
    ck_assert(jaas_parse(&jaas, BYTES(" M  Required a=b c = \"x;\\\"\\\\ y\"\td='' ; "), &err));
    ck_assert_bytes_eq(jaas.module, BYTES("M"));
    ck_assert_bytes_eq(jaas_option(&jaas, "a"), BYTES("b"));
    ck_assert_bytes_eq(jaas_option(&jaas, "c"), BYTES("x;\"\\ y"));
    ck_assert(!bytes_is_null(jaas_option(&jaas, "d")) && bytes_is_null(jaas_option(&jaas, "e")));
    jaas_deinit(&jaas);

    const char *const malformed[] = {"",
                                     "M;",
                                     "M required",
                                     "M required a;",
                                     "M required a=\"b;",
                                     "M required a=\"\\",
                                     "M required; N required;"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        ck_assert_msg(!jaas_parse(&jaas, bytes_of(malformed[i]), &err), "%s", malformed[i]);
        jaas_deinit(&jaas);
    }
}
END_TEST

SUITE(sasl_settings, a_listener_that_would_check_less_than_it_is_asked_to_is_refused,
      a_jaas_line_gives_its_options)
