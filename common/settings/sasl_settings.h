/* How a listener's clients log in. See security.h. */
#pragma once

#include "common/error.h"
#include "common/scram.h"

enum sasl_mechanism {
    SASL_PLAIN,
    SASL_SCRAM_SHA_256,
    SASL_SCRAM_SHA_512,
    SASL_OAUTHBEARER,
    SASL_MECHANISM_COUNT,
};

/* In the order of the enum. */
#define SASL_MECHANISM_NAMES "PLAIN|SCRAM-SHA-256|SCRAM-SHA-512|OAUTHBEARER"

struct bytes sasl_mechanism_name(enum sasl_mechanism mechanism);

/* In any case. */
bool sasl_mechanism_parse(struct bytes name, enum sasl_mechanism *mechanism);

/* Whether a JAAS entry's module is Kafka's own for one of these. */
bool sasl_module_is_known(struct bytes name);

/* Of one of the two SCRAM mechanisms. */
static inline enum scram_mechanism sasl_scram_kind(enum sasl_mechanism mechanism)
{
    return mechanism == SASL_SCRAM_SHA_256 ? SCRAM_SHA_256 : SCRAM_SHA_512;
}

struct key_source_settings {
    struct string url;
    int64_t refresh_ms;
    int64_t backoff_ms;
    int64_t backoff_max_ms;
};

/* An empty issuer or list of audiences is not checked. */
struct token_rules {
    struct string issuer;
    struct string audiences; /* With commas between. */
    struct string subject_claim;
    int32_t clock_skew_seconds;
};

struct sasl_settings {
    int32_t mechanisms; /* A bit for each. */
    int64_t max_reauth_ms;
    int32_t failure_delay_ms;
    int32_t receive_max_bytes;

    struct key_source_settings keys;
    struct token_rules tokens;
    bool allows_any_issuer;
    bool allows_any_audience;

    /* These are only checked, for whether they ask for something that is not built. */
    struct string jaas;
    struct string handler_class;
    struct string validator_class;
};

static inline bool sasl_is_enabled(const struct sasl_settings all[SASL_MECHANISM_COUNT],
                                   enum sasl_mechanism mechanism)
{
    const struct sasl_settings *settings = &all[mechanism];
    return ((unsigned)settings->mechanisms & 1U << mechanism) != 0;
}

/* Whether a listener with these settings would do what they ask. */
bool sasl_settings_check(const struct sasl_settings all[SASL_MECHANISM_COUNT], struct error *err);
