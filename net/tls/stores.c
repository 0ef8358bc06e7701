#include "net/tls/stores.h"

#include <ctype.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/x509v3.h>

#include "net/tls/certificate.h"
#include "net/tls/private.h"

#define PEM_BEGIN BYTES("-----BEGIN ")
#define PEM_END BYTES("-----END ")
#define PEM_DASHES BYTES("-----")

enum {
    PEM_LINE_SIZE = 64
};

struct password {
    const char *setting;
    const char *text; /* NULL if it is not set. */
};

/* A file or a setting's text. */
struct source {
    const char *name;
    struct bytes content;
    bool gives_key; /* Otherwise a key in it is passed over. */
    struct password of_pem;
    struct password of_pkcs12;
};

static bool refuse_password(const struct source *source, struct password password,
                            struct error *err)
{
    return password.text == NULL
               ? error_set(err, "%s needs a password: set %s", source->name, password.setting)
               : error_set(err, "%s is not the password of %s", password.setting, source->name);
}

/* Takes what precedes `mark`, and `mark`, off `*rest`. Null if there is no such mark. */
static struct bytes take_until(struct bytes *rest, struct bytes mark)
{
    const uint8_t *found = memmem(rest->data, rest->size, mark.data, mark.size);
    if (found == NULL) {
        return BYTES_NULL;
    }
    const struct bytes taken = bytes_range(*rest, 0, (size_t)(found - rest->data));
    *rest = bytes_range(*rest, taken.size + mark.size, rest->size);
    return taken;
}

/* Lines that were continued in a properties file have lost their breaks, which OpenSSL needs. */
static BIO *rewrap(struct bytes label, struct bytes body)
{
    struct buffer text = {0};
    buffer_format(&text, "-----BEGIN %.*s-----\n", BYTES_ARG(label));
    if (memchr(body.data, ':', body.size) != NULL) {
        buffer_put(&text, bytes_trim(body)); /* The headers of an old encrypted key. */
    } else {
        for (size_t i = 0, count = 0; i < body.size; i++) {
            if (!isspace(body.data[i])) {
                buffer_put(&text,
                           count > 0 && count % PEM_LINE_SIZE == 0 ? BYTES("\n") : BYTES(""));
                buffer_put(&text, bytes_range(body, i, i + 1));
                count++;
            }
        }
    }
    buffer_format(&text, "\n-----END %.*s-----\n", BYTES_ARG(label));
    BIO *block = BIO_new(BIO_s_mem());
    ASSERT(block != NULL);
    (void)BIO_write(block, text.data, (int)text.size);
    OPENSSL_cleanse(text.data, text.size);
    buffer_deinit(&text);
    return block;
}

struct prompt {
    const char *password;
    bool was_asked;
};

/* Without this, OpenSSL would ask at the terminal. */
static int answer_prompt(char *out, int room, int is_writing, void *context)
{
    (void)is_writing;
    struct prompt *prompt = context;
    const struct bytes password = bytes_of(prompt->password);
    prompt->was_asked = true;
    if (bytes_is_null(password) || password.size > (size_t)room) {
        return -1;
    }
    memcpy(out, password.data, password.size);
    return (int)password.size;
}

static bool label_has(struct bytes label, struct bytes words)
{
    return !bytes_is_null(take_until(&label, words));
}

static bool read_block(struct tls_store *store, const struct source *source, struct bytes label,
                       BIO *block, struct error *err)
{
    struct prompt prompt = {source->of_pem.text, false};
    if (label_has(label, BYTES("PRIVATE KEY")) && source->gives_key) {
        if (store->key != NULL) {
            return error_set(err, "%s has more than one key", source->name);
        }
        store->key = PEM_read_bio_PrivateKey(block, NULL, answer_prompt, &prompt);
        if (store->key == NULL) {
            return prompt.was_asked ? refuse_password(source, source->of_pem, err)
                                    : error_set(err, "%s has a damaged key", source->name);
        }
    } else if (label_has(label, BYTES("CERTIFICATE")) && !label_has(label, BYTES("REQUEST"))) {
        X509 *certificate = PEM_read_bio_X509_AUX(block, NULL, answer_prompt, &prompt);
        if (certificate == NULL) {
            return error_set(err, "%s has a damaged certificate", source->name);
        }
        sk_X509_push(store->certificates, certificate);
    }
    return true;
}

static bool read_pem(struct tls_store *store, const struct source *source, struct error *err)
{
    bool ok = true;
    struct bytes rest = source->content;
    while (ok && !bytes_is_null(take_until(&rest, PEM_BEGIN))) {
        const struct bytes label = take_until(&rest, PEM_DASHES);
        const struct bytes body = take_until(&rest, PEM_END);
        if (bytes_is_null(label) || bytes_is_null(body)) {
            return error_set(err, "%s is cut short: a BEGIN line has no END line", source->name);
        }
        BIO *block = rewrap(label, body);
        ok = read_block(store, source, label, block, err);
        BIO_free(block);
    }
    return ok;
}

/* NULL if it is its own issuer, or none of `others` is. */
static X509 *take_issuer(STACK_OF(X509) * others, X509 *certificate)
{
    const bool is_root = X509_check_issued(certificate, certificate) == X509_V_OK;
    for (int i = 0; !is_root && i < sk_X509_num(others); i++) {
        if (X509_check_issued(sk_X509_value(others, i), certificate) == X509_V_OK) {
            return sk_X509_delete(others, i);
        }
    }
    return NULL;
}

/* A keystore has its certificates in any order, and often some that are not of the key's chain. */
static void take_bundle(struct tls_store *store, bool wants_chain, X509 *own,
                        STACK_OF(X509) * others)
{
    for (X509 *next = own != NULL ? own : sk_X509_shift(others); next != NULL;) {
        sk_X509_push(store->certificates, next);
        next = wants_chain ? take_issuer(others, next) : sk_X509_shift(others);
    }
    sk_X509_pop_free(others, X509_free);
}

static bool explain_pkcs12(const struct source *source, const PKCS12 *bundle, struct error *err)
{
    const unsigned long cause = ERR_peek_error();
    if (ERR_GET_REASON(ERR_peek_last_error()) == PKCS12_R_MAC_VERIFY_FAILURE ||
        PKCS12_mac_present(bundle) == 0) {
        return refuse_password(source, source->of_pkcs12, err);
    }
    if (ERR_GET_REASON(cause) == ERR_R_UNSUPPORTED) {
        return error_set(err,
                         "%s is encrypted with a retired cipher; convert it with: openssl pkcs12 "
                         "-legacy -in %s -out store.pem",
                         source->name, source->name);
    }
    return error_set(err, "%s is damaged, or its key has a password of its own: %s", source->name,
                     tls_library_reason());
}

static bool read_pkcs12(struct tls_store *store, const struct source *source, struct error *err)
{
    const uint8_t *start = source->content.data;
    PKCS12 *bundle = d2i_PKCS12(NULL, &start, (long)source->content.size);
    if (bundle == NULL) {
        return error_set(err, "%s is %s", source->name,
                         source->content.size == 0 ? "empty" : "neither PEM nor PKCS#12");
    }
    X509 *own = NULL;
    STACK_OF(X509) *others = NULL;
    ERR_clear_error();
    const bool ok = PKCS12_parse(bundle, source->of_pkcs12.text, &store->key, &own, &others) == 1 ||
                    explain_pkcs12(source, bundle, err);
    take_bundle(store, source->gives_key, own, others);
    PKCS12_free(bundle);
    return ok;
}

static bool read_source(struct tls_store *store, const struct source *source, struct error *err)
{
    if (store->certificates == NULL) {
        store->certificates = sk_X509_new_null();
        ASSERT(store->certificates != NULL);
    }
    if (bytes_start_with(source->content, BYTES("\xfe\xed\xfe\xed")) ||
        bytes_start_with(source->content, BYTES("\xce\xce\xce\xce"))) {
        return error_set(err,
                         "%s is in Java's own format, JKS; convert it with: keytool "
                         "-importkeystore -srckeystore %s -destkeystore store.p12 -deststoretype "
                         "PKCS12",
                         source->name, source->name);
    }
    return label_has(source->content, PEM_BEGIN) ? read_pem(store, source, err)
                                                 : read_pkcs12(store, source, err);
}

static bool has_certificate(const struct tls_store *store, const char *name, struct error *err)
{
    return sk_X509_num(store->certificates) > 0 || error_set(err, "%s has no certificate", name);
}

static bool check_own(const struct tls_store *store, const char *key_source,
                      const char *chain_source, int64_t wall_ms, struct error *err)
{
    if (store->key == NULL) {
        return error_set(err, "%s has no private key", key_source);
    }
    if (!has_certificate(store, chain_source, err)) {
        return false;
    }
    const X509 *first = sk_X509_value(store->certificates, 0);
    struct string subject = certificate_name(X509_get_subject_name(first));
    struct string untimeliness = certificate_untimeliness(first, wall_ms);
    bool ok = true;
    if (X509_check_private_key(first, store->key) != 1) {
        ok = error_set(err, "the key in %s does not match the first certificate, which is of %s",
                       key_source, subject.data);
    } else if (untimeliness.data != NULL) {
        ok = error_set(err, "the certificate of %s in %s %s", subject.data, chain_source,
                       untimeliness.data);
    }
    string_deinit(&subject);
    string_deinit(&untimeliness);
    return ok;
}

static struct password first_set(struct password first, struct password second)
{
    return first.text != NULL || second.text == NULL ? first : second;
}

bool tls_store_read_own(struct tls_store *store, const struct tls_settings *settings,
                        struct bytes file, int64_t wall_ms, struct error *err)
{
    const struct password of_key = {"ssl.key.password", settings->key_password.data};
    const struct password of_store = {"ssl.keystore.password", settings->keystore_password.data};
    const char *path = settings->keystore_path.data;
    const bool has_text = settings->key.data != NULL || settings->certificate_chain.data != NULL;
    if (!has_text) {
        const struct source both = {path, file, true, first_set(of_key, of_store),
                                    first_set(of_store, of_key)};
        return path == NULL ||
               (read_source(store, &both, err) && check_own(store, path, path, wall_ms, err));
    }
    if (path != NULL || settings->key.data == NULL || settings->certificate_chain.data == NULL) {
        return error_set(err, "set either ssl.keystore.location, or both ssl.keystore.key and "
                              "ssl.keystore.certificate.chain");
    }
    const struct source chain = {.name = "ssl.keystore.certificate.chain",
                                 .content = string_bytes(settings->certificate_chain)};
    const struct source key = {"ssl.keystore.key", string_bytes(settings->key), true, of_key,
                               of_key};
    return read_source(store, &chain, err) && read_source(store, &key, err) &&
           check_own(store, key.name, chain.name, wall_ms, err);
}

bool tls_store_read_trusted(struct tls_store *store, const struct tls_settings *settings,
                            struct bytes file, struct error *err)
{
    const char *path = settings->truststore_path.data;
    const struct bytes text = string_bytes(settings->trusted_certificates);
    if (path != NULL && !bytes_is_null(text)) {
        return error_set(err, "set only one of ssl.truststore.location and "
                              "ssl.truststore.certificates");
    }
    const struct source source = {
        .name = path != NULL ? path : "ssl.truststore.certificates",
        .content = path != NULL ? file : text,
        .of_pkcs12 = {"ssl.truststore.password", settings->truststore_password.data},
    };
    return bytes_is_null(source.content) ||
           (read_source(store, &source, err) && has_certificate(store, source.name, err));
}

void tls_store_deinit(struct tls_store *store)
{
    EVP_PKEY_free(store->key);
    sk_X509_pop_free(store->certificates, X509_free);
    *store = (struct tls_store){0};
}
