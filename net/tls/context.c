/* From Kafka's settings to OpenSSL's. */
#include "net/tls/private.h"
#include "net/tls/stores.h"

/* AES-128 first: it is the fastest where the processor has instructions for it. */
#define DEFAULT_SUITES                                                                             \
    "TLS_AES_128_GCM_SHA256,TLS_AES_256_GCM_SHA384,TLS_CHACHA20_POLY1305_SHA256,"                  \
    "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,"               \
    "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,"               \
    "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256"

enum {
    SECURITY_LEVEL = 2, /* 112 bits: RSA from 2,048 bits, and no signature with SHA-1. */
    CHAIN_MAX_BYTES = 32768,
};

/* In OpenSSL's words, each as a C string. */
struct suites {
    struct buffer of_1_2;
    struct buffer of_1_3;
};

static bool add_suite(struct suites *suites, struct bytes standard_name, struct error *err)
{
    struct string wanted = string_copy(standard_name);
    const char *name = OPENSSL_cipher_name(wanted.data);
    const bool is_of_1_3 = strstr(wanted.data, "_WITH_") == NULL;
    string_deinit(&wanted);
    if (strcmp(name, "(NONE)") == 0) {
        return error_set(err,
                         "ssl.cipher.suites has %.*s, which is not the standard name of a suite, "
                         "such as TLS_AES_128_GCM_SHA256",
                         BYTES_ARG(standard_name));
    }
    struct buffer *list = is_of_1_3 ? &suites->of_1_3 : &suites->of_1_2;
    buffer_format(list, "%s%s", list->size > 0 ? ":" : "", name);
    return true;
}

static const char *terminated(struct buffer *text)
{
    buffer_put_int8(text, 0);
    return (const char *)text->data;
}

/* As in Java, a version for which no suite is listed is not spoken. */
static bool apply_suites(SSL_CTX *made, int32_t versions, struct suites *suites, struct error *err)
{
    const bool has_1_2 = (versions & TLS_VERSION_1_2) != 0 && suites->of_1_2.size > 0;
    const bool has_1_3 = (versions & TLS_VERSION_1_3) != 0 && suites->of_1_3.size > 0;
    if (!has_1_2 && !has_1_3) {
        return error_set(err, "ssl.enabled.protocols and ssl.cipher.suites leave neither TLSv1.2 "
                              "nor TLSv1.3 to be spoken");
    }
    SSL_CTX_set_min_proto_version(made, has_1_2 ? TLS1_2_VERSION : TLS1_3_VERSION);
    SSL_CTX_set_max_proto_version(made, has_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION);
    return ((!has_1_3 || SSL_CTX_set_ciphersuites(made, terminated(&suites->of_1_3)) == 1) &&
            (!has_1_2 || SSL_CTX_set_cipher_list(made, terminated(&suites->of_1_2)) == 1)) ||
           error_set(err, "ssl.cipher.suites cannot be used: %s", tls_library_reason());
}

static bool choose_suites(SSL_CTX *made, const struct tls_settings *settings, struct error *err)
{
    struct suites suites = {0};
    struct bytes rest = settings->cipher_suites.data != NULL ? string_bytes(settings->cipher_suites)
                                                             : BYTES(DEFAULT_SUITES);
    bool ok = true;
    while (ok && !bytes_is_null(rest)) {
        const struct bytes name = bytes_trim(bytes_split(&rest, ','));
        ok = name.size == 0 || add_suite(&suites, name, err);
    }
    ok = ok && apply_suites(made, settings->versions, &suites, err);
    buffer_deinit(&suites.of_1_2);
    buffer_deinit(&suites.of_1_3);
    return ok;
}

static bool take_identity(SSL_CTX *made, const struct tls_context *context, struct bytes file,
                          int64_t wall_ms, struct error *err)
{
    struct tls_store own = {0};
    bool ok = tls_store_read_own(&own, context->settings, file, wall_ms, err);
    if (ok && own.key == NULL) {
        ok = context->end == TLS_CALLER ||
             error_set(err, "it has no key: set ssl.keystore.location, or ssl.keystore.key and "
                            "ssl.keystore.certificate.chain");
    } else if (ok) {
        X509 *first = sk_X509_shift(own.certificates);
        ok = SSL_CTX_use_cert_and_key(made, first, own.key, own.certificates, 1) == 1 ||
             error_set(err, "its key and certificates cannot be used: %s", tls_library_reason());
        X509_free(first);
    }
    tls_store_deinit(&own);
    return ok;
}

static bool take_trust(SSL_CTX *made, const struct tls_context *context, struct bytes file,
                       struct error *err)
{
    struct tls_store trusted = {0};
    bool ok = tls_store_read_trusted(&trusted, context->settings, file, err);
    const int count = sk_X509_num(trusted.certificates);
    if (ok && count <= 0) {
        /* A listener that trusted the public authorities would let in whoever owns a domain. */
        ok = context->end == TLS_CALLER
                 ? SSL_CTX_set_default_verify_paths(made) == 1 ||
                       error_set(err, "the system's authorities: %s", tls_library_reason())
                 : error_set(err, "ssl.client.auth asks for certificates, but nobody is trusted: "
                                  "set ssl.truststore.location or ssl.truststore.certificates");
    }
    for (int i = 0; ok && i < count; i++) {
        X509 *certificate = sk_X509_value(trusted.certificates, i);
        ok = (X509_STORE_add_cert(SSL_CTX_get_cert_store(made), certificate) == 1 &&
              (context->end == TLS_CALLER || SSL_CTX_add_client_CA(made, certificate) == 1)) ||
             error_set(err, "a trusted certificate cannot be used: %s", tls_library_reason());
    }
    tls_store_deinit(&trusted);

    /* As in Java, whatever is in the store is trusted, be it a root or not. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(made), X509_V_FLAG_PARTIAL_CHAIN);
    const bool insists = context->settings->client_auth == CLIENT_AUTH_REQUIRED;
    SSL_CTX_set_verify(made, SSL_VERIFY_PEER | (insists ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0),
                       tls_note_verdict);
    return ok;
}

static bool take_certificates(SSL_CTX *made, const struct tls_context *context,
                              const struct tls_files *files, int64_t wall_ms, struct error *err)
{
    if (context->purpose == TLS_FOR_NODES_BY_CERTIFICATE) {
        tls_preshared_refuse(made);
    }
    const bool verifies =
        context->end == TLS_CALLER || context->settings->client_auth != CLIENT_AUTH_NONE;
    return choose_suites(made, context->settings, err) &&
           take_identity(made, context, buffer_bytes(&files->keystore), wall_ms, err) &&
           (!verifies || take_trust(made, context, buffer_bytes(&files->truststore), err));
}

SSL_CTX *tls_configure(const struct tls_context *context, const struct tls_files *files,
                       int64_t wall_ms, struct error *err)
{
    const bool calls = context->end == TLS_CALLER;
    ERR_clear_error();
    SSL_CTX *made = SSL_CTX_new(calls ? TLS_client_method() : TLS_server_method());
    if (made == NULL) {
        error_set(err, "OpenSSL does not start: %s", tls_library_reason());
        return NULL;
    }
    SSL_CTX_set_security_level(made, MAX(SSL_CTX_get_security_level(made), SECURITY_LEVEL));
    SSL_CTX_set_mode(made, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_max_cert_list(made, CHAIN_MAX_BYTES);
    SSL_CTX_set_dh_auto(made, 1);
    SSL_CTX_set_msg_callback(made, tls_note_message);

    /* Nothing is resumed, so each connection is judged by what is trusted now. */
    SSL_CTX_set_options(made, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION |
                                  SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
    SSL_CTX_set_session_cache_mode(made, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(made, 0);

    if (context->purpose == TLS_FOR_NODES_BY_SECRET
            ? !tls_preshared_configure(made, context->end, err)
            : !take_certificates(made, context, files, wall_ms, err)) {
        SSL_CTX_free(made);
        made = NULL;
    }
    ERR_clear_error();
    return made;
}

static bool read_policy(struct tls_context *context, struct error *err)
{
    const struct tls_settings *settings = context->settings;
    if (context->end == TLS_LISTENER && context->purpose == TLS_FOR_CLIENTS) {
        context->rules = principal_rules_open(string_bytes(settings->principal_rules), err);
        return context->rules != NULL || error_wrap(err, "ssl.principal.mapping.rules");
    }
    return settings->host_check.size == 0 ||
           bytes_equal_in_any_case(string_bytes(settings->host_check), BYTES("https")) ||
           error_set(err, "ssl.endpoint.identification.algorithm must be https or empty");
}

static bool load(struct tls_context *context, struct error *err)
{
    if (context->purpose == TLS_FOR_NODES_BY_SECRET) {
        context->current = tls_configure(context, &(struct tls_files){0}, 0, err);
        return context->current != NULL;
    }
    return read_policy(context, err) && tls_reload_init(context, err);
}

struct tls_context *tls_context_open(struct loop *loop, const struct tls_options *options,
                                     struct error *err)
{
    struct tls_context *context = NEW(struct tls_context);
    context->loop = loop;
    context->end = options->end;
    context->purpose = options->purpose;
    context->settings = options->settings;
    context->name = string_copy(bytes_of(options->name));
    context->wire = tls_wire_open();
    tls_handshakes_init(context);
    if (!load(context, err)) {
        error_wrap(err, "TLS for %s", options->name);
        tls_context_close(&context);
    }
    return context;
}

void tls_context_close(struct tls_context **context)
{
    struct tls_context *closing = *context;
    *context = NULL;
    if (closing == NULL) {
        return;
    }
    tls_handshakes_deinit(closing);
    tls_reload_deinit(closing);
    SSL_CTX_free(closing->current);
    BIO_meth_free(closing->wire);
    principal_rules_close(&closing->rules);
    string_deinit(&closing->name);
    memory_free(closing);
}
