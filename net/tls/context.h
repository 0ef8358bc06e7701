/*
 * What the TLS connections of one listener, or of one caller, share: the key, the certificates, and
 * the threads on which handshakes run. Loop thread only.
 *
 * The files that the settings name are read again every few seconds. New handshakes use what has
 * changed. If it cannot be used, the log says why, and what was loaded before stays.
 */
#pragma once

#include "common/error.h"
#include "common/settings/tls_settings.h"
#include "platform/loop.h"

struct tls_context;

enum tls_end {
    TLS_LISTENER,
    TLS_CALLER,
};

enum tls_purpose {
    TLS_FOR_CLIENTS,
    TLS_FOR_NODES_BY_CERTIFICATE,
    TLS_FOR_NODES_BY_SECRET, /* It reads no settings, and each session is given a key. */
};

struct tls_options {
    enum tls_end end;
    const struct tls_settings *settings; /* Borrowed. */
    const char *name;                    /* Copied. Whose it is, for the log: "the listener SSL". */
    enum tls_purpose purpose;
};

/* Reads files, so it is for a loop that is not running yet. */
struct tls_context *tls_context_open(struct loop *loop, const struct tls_options *options,
                                     struct error *err);

/* After every session of it. Accepts NULL. */
void tls_context_close(struct tls_context **context);
