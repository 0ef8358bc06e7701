/* Keys, certificates and settings that a listener starts with, or says what is wrong with. */
#include "common/buffer.h"
#include "net/tls/context.h"
#include "tests/unit/harness.h"
#include "tests/unit/net/tls/papers.h"

#define FILE_IS "ssl.keystore.location=/tls/"
#define GOOD FILE_IS "broker.pem\n"
#define CHAIN "ssl.keystore.certificate.chain=<broker.crt>\n"
#define ASKING GOOD "ssl.client.auth=required\n"

/* The settings, and part of the error. */
static const char *const cases[][2] = {
    {GOOD, NULL},
    {FILE_IS "broker.p12\nssl.keystore.password=" PAPERS_PASSWORD, NULL},
    {FILE_IS "windows", NULL},
    {CHAIN "ssl.keystore.key=<broker.key>", NULL},
    {CHAIN "ssl.keystore.key=<encrypted.key>\nssl.key.password=" PAPERS_PASSWORD, NULL},
    {ASKING "ssl.truststore.certificates=<ca.crt> <other-ca.crt>", NULL},
    {ASKING "ssl.truststore.location=/tls/ca.p12\nssl.truststore.password=" PAPERS_PASSWORD, NULL},
    {GOOD "ssl.truststore.location=/unused", NULL},

    {"", "TLS for the listener: it has no key: set ssl.keystore.location"},
    {FILE_IS "missing", "ssl.keystore.location: cannot read /tls/missing: No such file"},
    {FILE_IS "empty", "/tls/empty is empty"},
    {FILE_IS "noise", "/tls/noise is neither PEM nor PKCS#12"},
    {FILE_IS "half", "/tls/half is cut short"},
    {FILE_IS "java", "JKS; convert it with: keytool -importkeystore -srckeystore /tls/java "},
    {FILE_IS "broker.crt", "/tls/broker.crt has no private key"},
    {FILE_IS "broker.key", "/tls/broker.key has no certificate"},
    {FILE_IS "broker.p12", "/tls/broker.p12 needs a password: set ssl.keystore.password"},
    {FILE_IS "broker.p12\nssl.keystore.password=hush",
     "ssl.keystore.password is not the password of /tls/broker.p12"},
    {FILE_IS "legacy.p12\nssl.keystore.password=" PAPERS_PASSWORD, "openssl pkcs12 -legacy -in"},
    {FILE_IS "expired.pem", "of CN=expired in /tls/expired.pem expired on 2021-01-01 00:00:00 UTC"},
    {FILE_IS "early.pem", "is not valid before 2098-01-01"},
    {CHAIN, "or both ssl.keystore.key and ssl.keystore.certificate.chain"},
    {GOOD CHAIN "ssl.keystore.key=<broker.key>", "set either ssl.keystore.location, or"},
    {CHAIN "ssl.keystore.key=<encrypted.key>", "needs a password: set ssl.key.password"},
    {CHAIN "ssl.keystore.key=<encrypted.key>\nssl.key.password=hush",
     "ssl.key.password is not the password of ssl.keystore.key"},
    {CHAIN "ssl.keystore.key=<client.key>",
     "the key in ssl.keystore.key does not match the first certificate, which is of CN=broker"},
    {CHAIN "ssl.keystore.key=-----BEGIN PRIVATE KEY----- hush -----END PRIVATE KEY-----",
     "ssl.keystore.key has a damaged key"},
    {ASKING, "nobody is trusted"},
    {ASKING "ssl.truststore.location=/tls/ca.key", "/tls/ca.key has no certificate"},
    {ASKING "ssl.truststore.location=/tls/empty", "/tls/empty is empty"},
    {ASKING "ssl.truststore.location=/tls/ca.p12", "set ssl.truststore.password"},
    {GOOD "ssl.cipher.suites=AES128-SHA", "has AES128-SHA, which is not the standard name"},
    {GOOD "ssl.enabled.protocols=TLSv1.1", "leave neither TLSv1.2 nor TLSv1.3"},
    {GOOD "ssl.enabled.protocols=TLSv1.2\nssl.cipher.suites=TLS_AES_128_GCM_SHA256", "neither"},
    {GOOD "ssl.principal.mapping.rules=RULE:(/x/", "rules: the pattern ( is invalid"},
};

static void put_odd_files(struct sim_node *node)
{
    struct string good = papers_read("broker.pem");
    struct buffer windows = {0};
    buffer_put(&windows, BYTES("\xef\xbb\xbf"));
    for (struct bytes rest = string_bytes(good); !bytes_is_null(rest);) {
        buffer_put(&windows, bytes_split(&rest, '\n'));
        buffer_put(&windows, BYTES(" \r\n"));
    }
    papers_put(node, "windows", buffer_bytes(&windows));
    papers_put(node, "half", bytes_at(good.data, good.size / 2));
    papers_put(node, "empty", BYTES(""));
    papers_put(node, "noise", BYTES("0\x82hush"));
    papers_put(node, "java", BYTES("\xfe\xed\xfe\xed\0\0\0\2"));
    buffer_deinit(&windows);
    string_deinit(&good);
}

START_TEST(a_listener_starts_or_names_the_cause)
{
    struct sim *sim = sim_open(0);
    struct sim_node *node = sim_add_node(sim, "server");
    put_odd_files(node);
    struct security security = papers_settings(node, cases[_i][0]);
    struct error err = {0};
    struct tls_context *context = tls_context_open(
        sim_node_loop(node),
        &(struct tls_options){TLS_LISTENER, &security.tls, "the listener", TLS_FOR_CLIENTS}, &err);
    const char *expected = cases[_i][1];
    ck_assert_msg(expected == NULL ? context != NULL
                                   : context == NULL && strstr(err.message, expected) != NULL,
                  "%s", err.message);
    ck_assert_ptr_null(strstr(err.message, "hush"));
    tls_context_close(&context);
    security_deinit(&security);
    sim_close(&sim);
}
END_TEST

LOOP_SUITE(tls_contexts, COUNT_OF(cases), a_listener_starts_or_names_the_cause)
