/*
 * TLS between nodes without certificates: version 1.3, with a key that both derive from the
 * cluster's secret. An exchange of ECDHE always goes with it, so a secret that leaks later opens no
 * recording. The callbacks run in the handshake's job.
 */
#include "net/proof.h"
#include "net/tls/private.h"

#define SUITES "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256"

static struct tls_session *session_of(const SSL *ssl)
{
    return BIO_get_data(SSL_get_rbio(ssl));
}

static SSL_SESSION *derive(SSL *ssl, const uint8_t *secret, struct bytes identity)
{
    static const uint8_t aes_128_gcm_sha256[] = {0x13, 0x01}; /* Only its hash counts. */
    struct proof key = proof_derive(secret, "TLS key", identity);
    SSL_SESSION *made = SSL_SESSION_new();
    const bool ok = made != NULL && SSL_SESSION_set1_master_key(made, key.data, sizeof key.data) &&
                    SSL_SESSION_set_cipher(made, SSL_CIPHER_find(ssl, aes_128_gcm_sha256)) &&
                    SSL_SESSION_set_protocol_version(made, TLS1_3_VERSION);
    ASSERT(ok);
    OPENSSL_cleanse(&key, sizeof key);
    return made;
}

static int offer_key(SSL *ssl, const EVP_MD *hash, const unsigned char **identity, size_t *size,
                     SSL_SESSION **offered)
{
    (void)hash;
    const struct tls_preshared *shared = SSL_get_app_data(ssl);
    *identity = shared->identity;
    *size = sizeof shared->identity;
    *offered = derive(ssl, shared->key.secret, bytes_at(*identity, *size));
    return 1;
}

/* With no key found, the handshake goes on to fail, since there is no certificate either. */
static int find_key(SSL *ssl, const unsigned char *identity, size_t size, SSL_SESSION **found)
{
    const struct tls_preshared *shared = SSL_get_app_data(ssl);
    struct tls_session *session = session_of(ssl);
    *found = NULL;
    if (size != sizeof shared->identity) {
        return 1;
    }
    struct uuid cluster_id;
    memcpy(cluster_id.data, identity, sizeof cluster_id.data);
    const int32_t number = load_int32(identity + sizeof cluster_id.data);
    struct error err;
    if (proof_check_cluster(&shared->key, cluster_id, &err) &&
        proof_check_number(&shared->key, number, &err)) {
        *found = derive(ssl, cluster_key_secret(&shared->key, number), bytes_at(identity, size));
    } else {
        tls_session_fail(session, "%s", err.message);
    }
    return 1;
}

/* The cluster's id is the application protocol, so that another cluster has an alert of its own. */
static int match_cluster(SSL *ssl, const unsigned char **chosen, unsigned char *chosen_size,
                         const unsigned char *offers, unsigned size, void *unused)
{
    (void)unused;
    const struct tls_preshared *shared = SSL_get_app_data(ssl);
    const struct bytes own = uuid_bytes(&shared->key.cluster_id);
    if (size != 1 + own.size || !bytes_equal(bytes_at(offers + 1, own.size), own)) {
        return SSL_TLSEXT_ERR_ALERT_FATAL;
    }
    *chosen = own.data;
    *chosen_size = (unsigned char)own.size;
    return SSL_TLSEXT_ERR_OK;
}

static int note_unwanted_key(SSL *ssl, const unsigned char *identity, size_t size,
                             SSL_SESSION **found)
{
    (void)identity;
    (void)size;
    *found = NULL;
    tls_session_fail(session_of(ssl), "it has TLS from the cluster's secret, and this side from "
                                      "certificates (internal.security)");
    return 1;
}

bool tls_preshared_configure(SSL_CTX *made, enum tls_end end, struct error *err)
{
    if (end == TLS_LISTENER) {
        SSL_CTX_set_psk_find_session_callback(made, find_key);
        SSL_CTX_set_alpn_select_cb(made, match_cluster, NULL);
    } else {
        /* Nobody is trusted, so a listener cannot show a certificate in place of the key. */
        SSL_CTX_set_verify(made, SSL_VERIFY_PEER, NULL);
        SSL_CTX_set_psk_use_session_callback(made, offer_key);
    }
    SSL_CTX_clear_options(made, SSL_OP_ALLOW_NO_DHE_KEX);
    return (SSL_CTX_set_min_proto_version(made, TLS1_3_VERSION) == 1 &&
            SSL_CTX_set_ciphersuites(made, SUITES) == 1) ||
           error_set(err, "OpenSSL does not speak TLS 1.3: %s", tls_library_reason());
}

void tls_preshared_refuse(SSL_CTX *made)
{
    SSL_CTX_set_psk_find_session_callback(made, note_unwanted_key);
}

void tls_preshared_attach(struct tls_preshared *shared, SSL *ssl)
{
    const struct bytes id = uuid_bytes(&shared->key.cluster_id);
    memcpy(shared->identity, id.data, id.size);
    store_int32(shared->identity + id.size, shared->key.number);

    uint8_t offers[1 + sizeof shared->key.cluster_id.data] = {(uint8_t)id.size};
    memcpy(offers + 1, id.data, id.size);
    const bool ok =
        SSL_set_app_data(ssl, shared) == 1 && SSL_set_alpn_protos(ssl, offers, sizeof offers) == 0;
    ASSERT(ok);
}
