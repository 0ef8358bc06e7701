#include "common/settings/client_settings.h"
#include "tests/unit/common/settings/parsing.h"

#define SECRET "hush"
#define MODULE "sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required "
#define LOGIN "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"

static struct client_settings read_client(const char *text)
{
    struct client_settings settings;
    struct error err;
    ck_assert_msg(client_settings_parse(&settings, "file", bytes_of(text), &err), "%s",
                  err.message);
    return settings;
}

START_TEST(both_families_of_names_give_the_same_client)
{
    const char *const files[] = {
        "bootstrap.servers=a:1\nclient.id=me\nrequest.timeout.ms=7\ndefault.api.timeout.ms=9\n"
        "security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512\nacks=all\n" MODULE
        "\\\n  username=\"ann\" \\\n  password=\"" SECRET "\";\n"
        "ssl.truststore.type=PEM\nssl.truststore.location=ca\nssl.keystore.key=k\n"
        "ssl.keystore.certificate.chain=c\nssl.endpoint.identification.algorithm=\n",

        "\xef\xbb\xbfmetadata.broker.list = a:1 \r\n\r\nclient.id=me\r\nsocket.timeout.ms=7\r\n"
        "security.protocol=sasl_ssl\r\nsasl.mechanisms=SCRAM-SHA-512\r\nsasl.username=ann\r\n"
        "sasl.password=" SECRET
        "\r\nssl.ca.location=ca\r\nssl.key.pem=k\r\nssl.certificate.pem=c\r\n"
        "ssl.endpoint.identification.algorithm=none\r\nenable.ssl.certificate.verification=true",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct client_settings settings = read_client(files[i]);
        const struct tls_settings *tls = &settings.security.tls;
        ck_assert_str_eq(settings.bootstrap_servers.data, "a:1");
        ck_assert_str_eq(settings.client_id.data, "me");
        ck_assert_int_eq(settings.timeout_ms, 7);
        ck_assert_int_eq(settings.security.protocol, SECURITY_SASL_SSL);
        ck_assert_int_eq(settings.mechanism, SASL_SCRAM_SHA_512);
        ck_assert_str_eq(settings.user.data, "ann");
        ck_assert_str_eq(settings.password.data, SECRET);
        ck_assert_str_eq(tls->truststore_path.data, "ca");
        ck_assert_str_eq(tls->key.data, "k");
        ck_assert_str_eq(tls->certificate_chain.data, "c");
        ck_assert_uint_eq(tls->host_check.size, 0);
        client_settings_deinit(&settings);
    }
}
END_TEST

START_TEST(in_a_file_for_both_the_names_of_java_count)
{
    struct client_settings settings = read_client(
        "security.protocol=SASL_SSL\nsasl.mechanisms=PLAIN\nsasl.mechanism=SCRAM-SHA-256\n"
        "sasl.username=bob\nsasl.password=x\n" MODULE "username=ann password=y;\n"
        "ssl.ca.pem=text\nssl.truststore.location=java\nssl.ca.location=other\n"
        "ssl.keystore.location=own\nssl.key.location=k\nssl.certificate.pem=c\n");
    const struct tls_settings *tls = &settings.security.tls;
    ck_assert_int_eq(settings.mechanism, SASL_SCRAM_SHA_256);
    ck_assert_str_eq(settings.user.data, "ann");
    ck_assert_str_eq(tls->truststore_path.data, "java");
    ck_assert(tls->trusted_certificates.data == NULL && tls->certificate_chain.data == NULL);
    ck_assert_ptr_null(settings.key_path.data);
    ck_assert_str_eq(tls->host_check.data, "https");
    client_settings_deinit(&settings);
}
END_TEST

START_TEST(a_file_that_cannot_be_followed_is_refused_without_its_secrets)
{
    const char *const cases[][2] = {
        {"security.protocol=TLS", "file:1: security.protocol must be PLAINTEXT, SSL"},
        {"request.timeout.ms=0", "file:1: request.timeout.ms must be"},
        {"security.protocol=SASL_SSL", "sasl.mechanism is missing"},
        {"security.protocol=SASL_SSL\nsasl.mechanism=GSSAPI", "file:2: sasl.mechanism must be"},
        {"security.protocol=SSL\nssl.crl.location=x", "file:2: ssl.crl.location is not supported"},
        {"security.protocol=SSL\nenable.ssl.certificate.verification=false", "can only be true"},
        {LOGIN "sasl.password=" SECRET, "a login needs"},
        {LOGIN MODULE "password=" SECRET ";", "needs both username"},
        {LOGIN MODULE "username=ann password=" SECRET, "file:3: sasl.jaas.config is not of the"},
        {LOGIN MODULE "\nusername=ann\npassword=" SECRET ";", "with a backslash"},
        {LOGIN MODULE "username=a password=" SECRET " tokenauth=true;", "delegation token"},
        {LOGIN "sasl.jaas.config=" SECRET " required;", "names a module other than"},
        {LOGIN "config.providers=env\nsasl.password=${env:" SECRET "}", "file:4: sasl.password"},
        {"security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n"
         "sasl.oauthbearer.token.endpoint.url=https://idp/?key=" SECRET,
         "put a token from your provider in a file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct client_settings settings;
        struct error err;
        ck_assert(!client_settings_parse(&settings, "file", bytes_of(cases[i][0]), &err));
        ck_assert_msg(strstr(err.message, cases[i][1]) != NULL, "%s", err.message);
        ck_assert_ptr_null(strstr(err.message, SECRET));
        client_settings_deinit(&settings);
    }
}
END_TEST

SUITE(client_settings, both_families_of_names_give_the_same_client,
      in_a_file_for_both_the_names_of_java_count,
      a_file_that_cannot_be_followed_is_refused_without_its_secrets)
