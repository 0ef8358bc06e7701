/*
 * The calling side of a connection to one address. Loop thread only.
 *
 * A link connects at once, and again at once when a connection is lost. Attempts that fail start
 * 10 ms to 100 ms apart, and one that hangs is given up after a second. It never resends: when a
 * connection ends, every call on it fails. A callback may close the link.
 *
 * With a login, a link is up once it has logged in, for which it allows 10 s. When half of a
 * session has passed, the next call first renews it. After a refusal the attempts are a second
 * apart.
 *
 * With TLS, its handshake comes first, and may take 5 s. A refusal in it counts as one of a login.
 *
 * With a keyring, that decides about TLS, which has a second. The link proves a new secret without
 * a break, and is lost if the one that it has proved is retired.
 */
#pragma once

#include "common/address.h"
#include "platform/loop.h"
#include "protocol/message.h"

struct keyring;
struct link;
struct sasl_login;
struct tls_context;

enum link_event {
    LINK_UP,      /* Connected, and if there is a keyring, each side has proved its key. */
    LINK_LOST,    /* A connection or an attempt ended. Its calls have failed already. */
    LINK_REFUSED, /* Like LINK_LOST, and the host says that nothing listens there. */
};

struct link_options {
    struct address address;
    struct keyring *keyring;                               /* For an internal listener. Borrowed. */
    void (*changed)(void *context, enum link_event event); /* Optional. */
    void *context;
    const struct sasl_login *login; /* For a listener with SASL. Copied. */
    struct tls_context *tls;        /* For a listener with TLS. Borrowed: links may share one. */
    struct bytes client_id;         /* Borrowed. If null, "ballast". */
};

/* Embedded in its owner, which cancels it before going away. */
struct call {
    /* `response` is NULL if the outcome is unknown, and is borrowed until this returns. */
    void (*done)(void *context, const void *response);
    void *context;

    struct list_node node;
    const struct api *api;
    int16_t version;
    int32_t correlation_id;
    struct chain unsent; /* Its frame, until the link is up. */
    struct timer timer;
};

struct link *link_open(struct loop *loop, const struct link_options *options);

/* Cancels its calls. Waits for nothing. Accepts NULL. */
void link_close(struct link **link);

bool link_is_up(const struct link *link);

/* Why the last connection or attempt ended, for a message. */
const char *link_failure(const struct link *link);

/* Whether it ended because the peer named another cluster. */
bool link_met_another_cluster(const struct link *link);

/* Whether a login or TLS was refused, by either side, which trying again is unlikely to mend. */
bool link_was_denied(const struct link *link);

/* Whether it ended after the peer had taken the connection. */
bool link_had_connected(const struct link *link);

/* Drops the connection, as if it had been lost, and connects again at once. */
void link_reset(struct link *link);

/* Bytes that the socket has not taken yet. */
size_t link_backlog(const struct link *link);

void call_init(struct call *call, void (*done)(void *context, const void *response), void *context);
bool call_is_pending(const struct call *call);

/* `done` will not run. Safe to repeat, and on a zeroed call. */
void call_cancel(struct call *call);

/*
 * Encodes `request` now, at the API's newest version, and sends it with all else of this turn. On a
 * link that is not up, it waits for the current or next attempt, and fails with it. At the timeout
 * only this call fails; the connection stays.
 */
void link_call(struct link *link, struct call *call, const struct api *api, const void *request,
               int64_t timeout_ms);

/* For a request that gets no response. Dropped unless the link is up. */
void link_send(struct link *link, const struct api *api, const void *request);
