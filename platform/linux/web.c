#include "platform/web.h"

#include <openssl/err.h>
#include <openssl/http.h>
#include <openssl/ssl.h>
#include <time.h>

enum {
    HEADER_LINE_MAX_SIZE = 16384,
    NAP_MS = 20,
};

/*
 * OpenSSL's HTTP client leaves it to its caller to put TLS on a connection. It is not taken off
 * again, since the client "disconnects" before the body has been read.
 */
static BIO *update_connection(BIO *connection, void *context, int is_connecting, int wants_tls)
{
    if (!is_connecting || !wants_tls) {
        return connection;
    }
    SSL *session = NULL;
    BIO *layer = BIO_new_ssl(context, 1);
    const char *host = BIO_get_conn_hostname(connection);
    if (layer == NULL || BIO_get_ssl(layer, &session) != 1 || SSL_set1_host(session, host) != 1 ||
        SSL_set_tlsext_host_name(session, host) != 1) {
        BIO_free(layer);
        return NULL;
    }
    return BIO_push(layer, connection);
}

static bool explain(struct error *err)
{
    const char *detail = "";
    const unsigned long code = ERR_peek_error_data(&detail, NULL);
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return error_set(err, "%s%s%s", reason != NULL ? reason : "the request failed",
                     detail[0] != '\0' ? ": " : "", detail);
}

static bool read_body(BIO *body, size_t size_limit, time_t deadline, struct buffer *content,
                      struct error *err)
{
    for (size_t size = 0; size <= size_limit;) {
        uint8_t piece[16 * KIB];
        const int got = BIO_read(body, piece, sizeof piece);
        if (got > 0) {
            buffer_put(content, bytes_at(piece, (size_t)got));
            size += (size_t)got;
        } else if (!BIO_should_retry(body)) {
            return got == 0 || explain(err);
        }
        if (time(NULL) > deadline || (got <= 0 && BIO_wait(body, deadline, NAP_MS) <= 0)) {
            return error_set(err, "the answer did not end in time");
        }
    }
    return error_set(err, "the answer is longer than %zu bytes", size_limit);
}

bool web_get(struct loop *loop, const char *url, size_t size_limit, int timeout_seconds,
             struct buffer *content, struct error *err)
{
    (void)loop;
    const time_t deadline = time(NULL) + timeout_seconds;
    SSL_CTX *tls = SSL_CTX_new(TLS_client_method());
    ASSERT(tls != NULL);
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, NULL);
    if (bytes_equal_in_any_case(bytes_at(url, strcspn(url, ":")), BYTES("https"))) {
        (void)SSL_CTX_set_default_verify_paths(tls); /* With none, no server is believed. */
    }
    ERR_clear_error();

    BIO *body = OSSL_HTTP_get(url, "", NULL, NULL, NULL, update_connection, tls,
                              HEADER_LINE_MAX_SIZE, NULL, NULL, 0, size_limit, timeout_seconds);
    const bool ok =
        body != NULL ? read_body(body, size_limit, deadline, content, err) : explain(err);
    BIO_free_all(body);
    SSL_CTX_free(tls);
    ERR_clear_error();
    return ok;
}
