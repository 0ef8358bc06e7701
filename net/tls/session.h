/*
 * TLS on one socket. The handshake is driven by the loop and computed on the context's threads.
 * After it, the session goes wherever its socket is lent, and is used by one thread at a time.
 */
#pragma once

#include "common/chain.h"
#include "common/cluster_key.h"
#include "net/tls/context.h"
#include "platform/socket.h"

struct tls_session;

struct tls_handshake_options {
    struct socket *socket; /* Connected. Borrowed until the session closes. */
    const char *host;      /* At the calling end: the name or address that was called. Copied. */
    const struct cluster_key *key; /* For TLS_FOR_NODES_BY_SECRET. Copied. */

    /*
     * Until this is called, the session watches the socket. By then it may have input and a
     * backlog. It may close the session.
     */
    void (*ended)(void *context, bool is_established);
    void *context;
};

struct tls_session *tls_session_open(struct tls_context *context,
                                     const struct tls_handshake_options *options);

/* Loop thread, before the socket closes. Waits for nothing. Accepts NULL. */
void tls_session_close(struct tls_session **session);

/* Why it broke, as a sentence about the peer. NULL if it has not, or if the peer just hung up. */
const char *tls_session_failure(const struct tls_session *session);

/* Whether that was because either side rejected what the other sent. */
bool tls_session_was_refused(const struct tls_session *session);

/* At the calling end: whether it was because the listener is of another cluster. */
bool tls_session_met_another_cluster(const struct tls_session *session);

/* Fills `out` with bytes that both ends of this session have, and no other session. */
void tls_session_identify(const struct tls_session *session, uint8_t *out, size_t size);

/* At the listening end: the user that the peer's certificate maps to. Null if it showed none. */
struct bytes tls_session_user(const struct tls_session *session);

/* As socket_read. */
enum socket_status tls_session_read(struct tls_session *session, uint8_t *out, size_t size,
                                    size_t *got);

/* Whether a read would bring something, or the end, though the socket may not be readable. */
bool tls_session_has_input(const struct tls_session *session);

/* Takes `*taken` bytes from the start of `output`. SOCKET_OK only if nothing is left unsent. */
enum socket_status tls_session_write(struct tls_session *session, const struct chain *output,
                                     size_t *taken);

/* Encrypted bytes that wait for the next write. A read can add some too. */
size_t tls_session_backlog(const struct tls_session *session);

/* Whether the first bytes from a peer are those of TLS. */
bool tls_is_spoken_in(struct bytes input);
