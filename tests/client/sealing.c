#include "tests/client/sealing.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "common/assert.h"
#include "common/buffer.h"
#include "common/memory.h"

struct sealing {
    SSL *ssl;
    BIO_METHOD *collector; /* OpenSSL's own BIO for memory would clear each byte twice. */
    struct buffer records;
};

static int collect(BIO *sink, const char *data, int size)
{
    buffer_put(BIO_get_data(sink), bytes_at(data, (size_t)size));
    return size;
}

static void collect_records(struct sealing *sealing)
{
    sealing->collector = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "records");
    ASSERT(sealing->collector != NULL);
    BIO_meth_set_write(sealing->collector, collect);
    BIO *sink = BIO_new(sealing->collector);
    ASSERT(sink != NULL);
    BIO_set_data(sink, &sealing->records);
    SSL_set0_wbio(sealing->ssl, sink);
}

struct sealing *sealing_open(int socket, struct error *err)
{
    struct sealing *sealing = NEW(struct sealing);
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    sealing->ssl = SSL_new(context);
    SSL_CTX_free(context);
    ASSERT(sealing->ssl != NULL && SSL_set_fd(sealing->ssl, socket) == 1);
    SSL_set_read_ahead(sealing->ssl, 1);
    if (SSL_connect(sealing->ssl) == 1) {
        collect_records(sealing);
    } else {
        const char *reason = ERR_reason_error_string(ERR_get_error());
        error_set(err, "the TLS handshake failed: %s", reason != NULL ? reason : "no answer");
        sealing_close(&sealing);
    }
    return sealing;
}

void sealing_close(struct sealing **sealing)
{
    struct sealing *closing = *sealing;
    *sealing = NULL;
    if (closing != NULL) {
        SSL_free(closing->ssl);
        BIO_meth_free(closing->collector);
        buffer_deinit(&closing->records);
        memory_free(closing);
    }
}

struct bytes sealing_seal(struct sealing *sealing, struct bytes plain)
{
    size_t taken = 0;
    sealing->records.size = 0;
    ASSERT(SSL_write_ex(sealing->ssl, plain.data, plain.size, &taken) == 1);
    return buffer_bytes(&sealing->records);
}

ssize_t sealing_receive(struct sealing *sealing, uint8_t *out, size_t size)
{
    size_t got = 0;
    if (SSL_read_ex(sealing->ssl, out, size, &got) == 1) {
        return (ssize_t)got;
    }
    const int outcome = SSL_get_error(sealing->ssl, 0);
    errno = outcome == SSL_ERROR_SSL ? EPROTO : errno;
    return outcome == SSL_ERROR_ZERO_RETURN ? 0 : -1;
}

bool sealing_has_input(const struct sealing *sealing)
{
    return SSL_has_pending(sealing->ssl) == 1;
}
