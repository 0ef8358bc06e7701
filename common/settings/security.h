/*
 * The settings of TLS and of SASL, of which each listener has its own values. They are read only
 * for a listener that uses them, so elsewhere any value is accepted.
 */
#pragma once

#include "common/settings/properties.h"
#include "common/settings/sasl_settings.h"
#include "common/settings/tls_settings.h"

enum security_layer {
    LAYER_TLS = 1 << 0,
    LAYER_SASL = 1 << 1,
};

enum security_protocol {
    SECURITY_PLAINTEXT = 0,
    SECURITY_SSL = LAYER_TLS,
    SECURITY_SASL_PLAINTEXT = LAYER_SASL,
    SECURITY_SASL_SSL = LAYER_TLS | LAYER_SASL,
};

const char *security_protocol_name(enum security_protocol protocol);

/* From Kafka's name for it, in any case. */
bool security_protocol_parse(struct bytes name, enum security_protocol *protocol);

/* Zeroed is PLAINTEXT. The settings of a layer that the protocol lacks are zeroed. */
struct security {
    enum security_protocol protocol;
    struct tls_settings tls;
    struct sasl_settings sasl[SASL_MECHANISM_COUNT]; /* As they hold for each mechanism. */
};

static inline bool security_has(const struct security *security, enum security_layer layer)
{
    return ((unsigned)security->protocol & (unsigned)layer) != 0;
}

/* Whether every client must prove who it is. */
static inline bool security_authenticates(const struct security *security)
{
    return security_has(security, LAYER_SASL) || security->tls.client_auth == CLIENT_AUTH_REQUIRED;
}

/* A node's file, or a client's. */
struct security_source {
    const struct properties *file;
    const char *file_name;
    const char *listener_name; /* Optional. */
};

/*
 * Fills in the settings that `security->protocol` uses. The value of X is the first that exists of
 * listener.name.NAME.MECHANISM.X, listener.name.NAME.X, X and the default. Fails on one that asks
 * for what is not built.
 */
bool security_read(struct security *security, const struct security_source *source,
                   struct error *err);

/* Also after a failed read. */
void security_deinit(struct security *security);
