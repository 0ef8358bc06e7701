/* What the files behind net/tls/context.h and net/tls/session.h share. */
#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "common/buffer.h"
#include "net/tls/principal.h"
#include "net/tls/session.h"
#include "platform/job.h"

enum {
    TLS_HANDSHAKE_LANES_MAX = 8
};

/* The files that the settings name. One that is not named is empty. */
struct tls_files {
    struct buffer keystore;
    struct buffer truststore;
};

/* Looks for new certificates. See reload.c. */
struct tls_reload {
    struct timer timer;
    struct lane *lane;
    struct job job;
    struct string complaint; /* The last one, which is not repeated. */
    struct instant next_reminder;

    /* The job's. */
    struct tls_files loaded;
    int64_t wall_ms;
    bool has_failed;
    struct error failure;
    SSL_CTX *fresh;
};

/* The handshakes under way. See handshake.c. */
struct tls_handshakes {
    struct lane *lanes[TLS_HANDSHAKE_LANES_MAX];
    size_t lane_count;
    size_t next_lane;
    size_t begun_count;
    struct list queued; /* Not begun, for want of a place. */
    struct list silent; /* Begun, and waiting for the peer: the longest first. */
    struct timer review;
};

struct tls_context {
    /* These never change, so any thread may read them. */
    struct loop *loop;
    enum tls_end end;
    enum tls_purpose purpose;
    const struct tls_settings *settings;
    struct string name;
    struct principal_rules *rules;
    BIO_METHOD *wire;

    SSL_CTX *current;
    struct tls_reload reload;
    struct tls_handshakes handshakes;
};

/* What one handshake by the cluster's secret needs. See preshared.c. */
struct tls_preshared {
    struct cluster_key key;
    uint8_t identity[sizeof(struct uuid) + sizeof(int32_t)]; /* The cluster, and which secret. */
};

struct tls_session {
    enum tls_purpose purpose;
    SSL *ssl;
    struct socket *socket;
    struct handshake *handshake; /* NULL once it has ended. */

    struct bytes ahead;      /* Read from the socket, and not yet by OpenSSL. */
    struct buffer kept;      /* Where `ahead` lies between reads. */
    struct buffer unsent;    /* Written by OpenSSL, and not yet to the socket. */
    struct intake *intake;   /* During a read. */
    struct outflow *outflow; /* During a write. */

    bool has_ended; /* Nothing more can be read. */
    bool was_refused;
    bool met_another_cluster;
    struct string failure;
    struct string user;
};

/* context.c */

/* Any thread. What handshakes are made from. */
SSL_CTX *tls_configure(const struct tls_context *context, const struct tls_files *files,
                       int64_t wall_ms, struct error *err);

/* reload.c */

/* Loads the first certificates. Call tls_reload_deinit even if it fails. */
bool tls_reload_init(struct tls_context *context, struct error *err);
void tls_reload_deinit(struct tls_context *context);

/* handshake.c */

void tls_handshakes_init(struct tls_context *context);
void tls_handshakes_deinit(struct tls_context *context);

/* preshared.c */

bool tls_preshared_configure(SSL_CTX *made, enum tls_end end, struct error *err);

/* For a listener with certificates: it then names the cause when a node offers a key. */
void tls_preshared_refuse(SSL_CTX *made);

/* `shared` has its key, and is borrowed until the handshake ends. */
void tls_preshared_attach(struct tls_preshared *shared, SSL *ssl);

/* records.c */

/* How OpenSSL reaches a session's bytes. A BIO's data is the session. */
BIO_METHOD *tls_wire_open(void);

/* For SSL_CTX_set_msg_callback. */
void tls_note_message(int is_ours, int version, int kind, const void *data, size_t size, SSL *ssl,
                      void *unused);

/* SOCKET_OK if nothing is left unsent. */
enum socket_status tls_session_flush(struct tls_session *session);

/* Copies `bytes`, to be read before what the socket has. */
void tls_session_keep(struct tls_session *session, struct bytes bytes);

/* Tells the peer that nothing follows, if that takes no waiting. */
void tls_session_part(struct tls_session *session);

void tls_session_free(struct tls_session *session);

/* failure.c. The first reason that a session is given stays. */

void tls_session_fail(struct tls_session *session, const char *format, ...) PRINTF_LIKE(2);

/* With the reason that OpenSSL has just given this thread. */
void tls_session_explain(struct tls_session *session);

/* For SSL_CTX_set_verify. It changes no verdict, and explains a refusal. */
int tls_note_verdict(int is_accepted, X509_STORE_CTX *verification);

/* Takes this thread's errors from OpenSSL, and returns the cause. */
const char *tls_library_reason(void);
