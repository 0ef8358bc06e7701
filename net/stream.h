/*
 * Kafka's frames over one socket, for both ends of a connection. Loop thread only.
 *
 * Input is read into a pool's blobs, and a large frame is handed on where it landed. A stream with
 * no input holds no blob. Output is gathered, and written once the turn's other work is done.
 *
 * The moving of bytes, with their encryption, can be left to another thread: see stream_lend.
 */
#pragma once

#include "common/chain.h"
#include "net/blob_pool.h"
#include "net/tls/session.h"
#include "platform/socket.h"

/* What a stream may always take for its input, however exhausted the pool is. */
#define STREAM_ALLOWANCE (4 * KIB)

enum stream_event {
    STREAM_READY,   /* Call stream_read. Also comes once when an outgoing attempt has ended. */
    STREAM_WROTE,   /* The backlog has shrunk. */
    STREAM_SECURED, /* The handshake of stream_secure has succeeded. */
    STREAM_STOPPED, /* That handshake or a write failed, and nothing more will be sent. */
};

/* May close the stream. */
typedef void stream_handler(void *context, enum stream_event event);

/* Asked before each write. True if it has lent the stream, so that the loan does the writing. */
typedef bool stream_lender(void *context);

struct stream {
    struct socket *socket;
    stream_handler *handler;
    stream_lender *lender;
    void *context;

    struct blob_pool *pool;
    struct slice input;   /* Read and not yet consumed. */
    size_t expected_size; /* A guess at the next frame's size, from the last ones. */
    bool is_reading;
    bool is_frugal;

    struct chain output;
    struct task flush;
    bool is_connecting;
    bool is_congested; /* The socket takes no more for now. */

    struct tls_session *tls; /* NULL for plaintext. */
    bool is_securing;
    size_t sealed_size; /* The session's backlog, unless a loan is writing it. */
    struct timer rest;  /* Stands in for the socket while the session holds input. */

    bool is_lent;
    size_t lent_output_size;
};

struct stream_options {
    struct loop *loop;
    struct blob_pool *pool; /* Outlives the stream, and each frame kept from it. */
    stream_handler *handler;
    void *context;
    stream_lender *lender; /* Optional. */
};

/* Both start out reading. The first takes over `socket`. */
void stream_init(struct stream *stream, struct socket *socket,
                 const struct stream_options *options);
void stream_connect(struct stream *stream, const struct address *address,
                    const struct stream_options *options);

/*
 * Begins TLS on a connected stream that has read and sent nothing. The next event is STREAM_SECURED
 * or STREAM_STOPPED. `host` is what a caller has called, and `key` is for a link between nodes.
 */
void stream_secure(struct stream *stream, struct tls_context *tls, const char *host,
                   const struct cluster_key *key);

/* Once it is secured: as tls_session_identify. Zeros for plaintext. */
void stream_identify_channel(const struct stream *stream, uint8_t *out, size_t size);

/* After the end of its input or output: what was wrong with the peer's TLS, or NULL. */
const char *stream_failure(const struct stream *stream);

/* Not while it is lent. Drops what is unwritten. Safe to repeat, and on a zeroed stream. */
void stream_deinit(struct stream *stream);

/* Whether STREAM_READY is wanted. */
void stream_set_reading(struct stream *stream, bool is_reading);

/* While it is, reads fill the input only up to STREAM_ALLOWANCE. */
static inline void stream_set_frugal(struct stream *stream, bool is_frugal)
{
    stream->is_frugal = is_frugal;
}

/* Whether stream_read would take a blob larger than STREAM_ALLOWANCE. */
bool stream_needs_memory(const struct stream *stream);

/* Reads once. Frames from stream_peek are void afterwards. */
enum socket_status stream_read(struct stream *stream);

enum frame_status {
    FRAME_WHOLE,
    FRAME_UNFINISHED, /* Or not begun. */
    FRAME_OVERSIZED,  /* The error says by how much, or what the peer seems to speak. */
};

/* Borrows the first frame of `input`, without its size prefix. Any thread. */
enum frame_status stream_find_frame(struct bytes input, size_t max_size, struct bytes *frame,
                                    struct error *err);

static inline enum frame_status stream_peek(const struct stream *stream, size_t max_size,
                                            struct bytes *frame, struct error *err)
{
    return stream_find_frame(stream->input.bytes, max_size, frame, err);
}

/* Consumes the frame that stream_peek gave. */
void stream_skip(struct stream *stream, struct bytes frame);

/* The same, for a caller that uses it. The caller releases the slice's blob soon. */
struct slice stream_take(struct stream *stream, struct bytes frame);

/* The same for a frame that may be kept: a small one is copied, so that it pins no large blob. */
struct slice stream_keep(struct stream *stream, struct bytes frame);

/* Call after consuming what can be: lets go of a blob that holds little or nothing. */
void stream_settle(struct stream *stream);

/* Moves whole frames to the output. */
void stream_send(struct stream *stream, struct chain *frames);

/* Bytes that the socket has not taken yet. */
static inline size_t stream_backlog(const struct stream *stream)
{
    return stream->output.size + stream->lent_output_size + stream->sealed_size;
}

/* What came of a loan. A write or read that it did not make has SOCKET_AGAIN, and no bytes. */
struct transfer {
    bool has_written;                /* Or tried to. */
    enum socket_status write_status; /* SOCKET_OK only if all was sent. */
    size_t sent;
    enum socket_status read_status;
    size_t got;
};

static inline bool transfer_has_stopped(struct transfer transfer)
{
    return transfer.write_status != SOCKET_OK && transfer.write_status != SOCKET_AGAIN;
}

/* A stream's socket and bytes, in the hands of one thread. It takes and releases no blob. */
struct loan {
    struct socket *socket;
    struct tls_session *tls;
    bool writes;
    struct chain output;
    struct slice input; /* All of the stream's, and then what is read. */
    size_t wanted;      /* Of the room behind `input`. */
    struct transfer transfer;
};

/*
 * Of an accepted socket. Until stream_reclaim, the stream calls no handler, and its input must be
 * neither read nor consumed. What is sent meanwhile waits.
 */
struct loan stream_lend(struct stream *stream, bool reads);

/* Writes what the socket takes, and reads once if the loan is for that. Any thread. */
void loan_transfer(struct loan *loan);

/* Calls no handler: the caller has `loan->transfer` to act on. */
void stream_reclaim(struct stream *stream, struct loan *loan);
