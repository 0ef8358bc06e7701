/*
 * The bytes between OpenSSL and the socket. Any thread.
 *
 * OpenSSL reads and writes a record at a time, and its own read-ahead moves all that it holds once
 * for each record. So records pass through a batch on the stack, which takes one system call and
 * stays in the cache. Only what a call leaves over goes to the heap: an idle session has no buffer.
 */
#include "net/tls/private.h"

#define BATCH_SIZE (128 * KIB)
#define RECORD_SIZE ((size_t)SSL3_RT_MAX_PLAIN_LENGTH)
#define SEALED_RECORD_SIZE ((size_t)SSL3_RT_MAX_PACKET_SIZE)

/* Only a peer that provokes answers from OpenSSL, and reads none, gets this far. */
#define UNSENT_MAX_SIZE (2 * BATCH_SIZE)

/* New keys and tickets, in one read. They are tiny and costly, so a flood would stall the loop. */
#define MESSAGES_MAX 32

struct intake {
    uint8_t *batch;
    size_t room;   /* For what is decrypted. */
    size_t budget; /* Of bytes from the socket, since records can be empty. */
    int message_count;
    bool is_closed;
};

struct outflow {
    uint8_t *batch;
    size_t size;
};

/* Reads little more than there is room to decrypt, so that little is left over. */
static void refill(struct tls_session *session, size_t needed)
{
    struct intake *intake = session->intake;
    const size_t wanted =
        MIN(MAX(intake->room, needed + SSL3_RT_HEADER_LENGTH), MIN(intake->budget, BATCH_SIZE));
    size_t got = 0;
    const enum socket_status status = socket_read(session->socket, intake->batch, wanted, &got);
    intake->is_closed = status != SOCKET_OK && status != SOCKET_AGAIN;
    intake->budget = got < wanted ? 0 : intake->budget - got;
    session->ahead = bytes_at(intake->batch, got);
}

static int read_wire(BIO *wire, char *out, size_t size, size_t *got)
{
    struct tls_session *session = BIO_get_data(wire);
    if (session->ahead.size == 0 && session->intake != NULL && session->intake->budget > 0) {
        refill(session, size);
    }
    BIO_clear_retry_flags(wire);
    *got = session->has_ended ? 0 : MIN(size, session->ahead.size);
    if (*got == 0) {
        BIO_set_retry_read(wire);
        return 0;
    }
    memcpy(out, session->ahead.data, *got);
    session->ahead = bytes_range(session->ahead, *got, session->ahead.size);
    return 1;
}

static int write_wire(BIO *wire, const char *data, size_t size, size_t *taken)
{
    struct tls_session *session = BIO_get_data(wire);
    struct outflow *outflow = session->outflow;
    if (outflow != NULL && session->unsent.size == 0 && size <= BATCH_SIZE - outflow->size) {
        memcpy(outflow->batch + outflow->size, data, size);
        outflow->size += size;
    } else if (session->unsent.size + size <= UNSENT_MAX_SIZE) {
        buffer_put(&session->unsent, bytes_at(data, size));
    } else {
        tls_session_fail(session, "it leaves the messages of TLS unread");
        return 0;
    }
    *taken = size;
    return 1;
}

static long control_wire(BIO *wire, int command, long number, void *pointer)
{
    (void)wire;
    (void)number;
    (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

BIO_METHOD *tls_wire_open(void)
{
    BIO_METHOD *wire = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "session");
    ASSERT(wire != NULL);
    BIO_meth_set_read_ex(wire, read_wire);
    BIO_meth_set_write_ex(wire, write_wire);
    BIO_meth_set_ctrl(wire, control_wire);
    return wire;
}

void tls_note_message(int is_ours, int version, int kind, const void *data, size_t size, SSL *ssl,
                      void *unused)
{
    (void)version;
    (void)data;
    (void)size;
    (void)unused;
    struct tls_session *session = BIO_get_data(SSL_get_rbio(ssl));
    if (kind == SSL3_RT_HANDSHAKE && is_ours == 0 && session->intake != NULL &&
        ++session->intake->message_count > MESSAGES_MAX) {
        tls_session_fail(session, "it floods this side with messages of TLS");
    }
}

void tls_session_keep(struct tls_session *session, struct bytes bytes)
{
    struct buffer old = session->kept;
    session->kept = (struct buffer){0};
    buffer_put(&session->kept, bytes);
    session->ahead = buffer_bytes(&session->kept);
    buffer_deinit(&old);
}

enum socket_status tls_session_read(struct tls_session *session, uint8_t *out, size_t size,
                                    size_t *got)
{
    uint8_t batch[BATCH_SIZE];
    struct intake intake = {.batch = batch, .room = size, .budget = 2 * size + SEALED_RECORD_SIZE};
    session->intake = &intake;
    ERR_clear_error();
    while (intake.room > 0 && !session->has_ended) {
        size_t opened = 0;
        if (SSL_read_ex(session->ssl, out + size - intake.room, intake.room, &opened) == 1) {
            intake.room -= opened;
            continue;
        }
        const int outcome = SSL_get_error(session->ssl, 0);
        if (outcome != SSL_ERROR_WANT_READ && outcome != SSL_ERROR_ZERO_RETURN) {
            tls_session_explain(session);
        }
        session->has_ended |= intake.is_closed || outcome == SSL_ERROR_ZERO_RETURN;
        break;
    }
    session->intake = NULL;
    tls_session_keep(session, session->ahead);
    *got = size - intake.room;
    if (*got > 0) {
        return SOCKET_OK;
    }
    return session->has_ended ? SOCKET_CLOSED : SOCKET_AGAIN;
}

bool tls_session_has_input(const struct tls_session *session)
{
    return session->has_ended || session->ahead.size > 0 || SSL_pending(session->ssl) > 0;
}

/* Sends `first` and then what is unsent, and keeps what the socket does not take. */
static enum socket_status send_after(struct tls_session *session, struct bytes first)
{
    struct buffer old = session->unsent;
    const struct bytes parts[] = {first, buffer_bytes(&old)};
    if (first.size + old.size == 0) {
        return SOCKET_OK;
    }
    size_t sent = 0;
    const enum socket_status status = socket_write(session->socket, parts, COUNT_OF(parts), &sent);
    session->unsent = (struct buffer){0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const size_t gone = MIN(sent, parts[i].size);
        buffer_put(&session->unsent, bytes_range(parts[i], gone, parts[i].size));
        sent -= gone;
    }
    buffer_deinit(&old);
    return status == SOCKET_OK && session->unsent.size > 0 ? SOCKET_AGAIN : status;
}

enum socket_status tls_session_flush(struct tls_session *session)
{
    return send_after(session, BYTES(""));
}

struct cursor {
    const struct chain *chain;
    size_t next; /* The slice after `rest`. */
    struct bytes rest;
    size_t left; /* In all. */
};

static struct bytes take_up_to(struct cursor *cursor, size_t size)
{
    while (cursor->rest.size == 0) {
        cursor->rest = cursor->chain->items[cursor->next++].bytes;
    }
    const struct bytes taken = bytes_range(cursor->rest, 0, MIN(size, cursor->rest.size));
    cursor->rest = bytes_range(cursor->rest, taken.size, cursor->rest.size);
    cursor->left -= taken.size;
    return taken;
}

/* A full record, or the last. It is copied to `gathered` only if it lies in several slices. */
static struct bytes next_record(struct cursor *cursor, uint8_t *gathered)
{
    const size_t size = MIN(cursor->left, RECORD_SIZE);
    for (size_t filled = 0; filled < size;) {
        const struct bytes piece = take_up_to(cursor, size - filled);
        if (piece.size == size) {
            return piece;
        }
        memcpy(gathered + filled, piece.data, piece.size);
        filled += piece.size;
    }
    return bytes_at(gathered, size);
}

static enum socket_status write_batch(struct tls_session *session, struct cursor *cursor)
{
    uint8_t batch[BATCH_SIZE];
    uint8_t gathered[RECORD_SIZE];
    struct outflow outflow = {.batch = batch};
    bool ok = true;
    session->outflow = &outflow;
    while (ok && cursor->left > 0 && session->unsent.size == 0 &&
           BATCH_SIZE - outflow.size >= SEALED_RECORD_SIZE) {
        const struct bytes record = next_record(cursor, gathered);
        size_t sealed = 0;
        ok = SSL_write_ex(session->ssl, record.data, record.size, &sealed) == 1;
    }
    session->outflow = NULL;
    if (!ok) {
        tls_session_explain(session);
        return SOCKET_CLOSED;
    }
    return send_after(session, bytes_at(batch, outflow.size));
}

enum socket_status tls_session_write(struct tls_session *session, const struct chain *output,
                                     size_t *taken)
{
    struct cursor cursor = {.chain = output, .left = output->size};
    enum socket_status status = tls_session_flush(session);
    if (session->failure.data != NULL) {
        status = SOCKET_CLOSED;
    }
    while (status == SOCKET_OK && cursor.left > 0) {
        status = write_batch(session, &cursor);
    }
    *taken = output->size - cursor.left;
    return status;
}

size_t tls_session_backlog(const struct tls_session *session)
{
    return session->unsent.size;
}

void tls_session_part(struct tls_session *session)
{
    if (session->failure.data == NULL && session->ssl != NULL &&
        SSL_is_init_finished(session->ssl) == 1) {
        (void)SSL_shutdown(session->ssl);
        ERR_clear_error();
    }
    (void)tls_session_flush(session);
}

void tls_session_free(struct tls_session *session)
{
    SSL_free(session->ssl);
    buffer_deinit(&session->kept);
    buffer_deinit(&session->unsent);
    string_deinit(&session->failure);
    string_deinit(&session->user);
    memory_free(session);
}

bool tls_is_spoken_in(struct bytes input)
{
    return input.size >= 2 && input.data[1] == SSL3_VERSION_MAJOR &&
           (input.data[0] == SSL3_RT_HANDSHAKE || input.data[0] == SSL3_RT_ALERT);
}
