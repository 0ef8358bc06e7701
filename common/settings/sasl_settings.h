/* How a listener's clients log in. See security.h. */
#pragma once

#include "common/bytes.h"

enum sasl_mechanism {
    SASL_PLAIN,
    SASL_SCRAM_SHA_256,
    SASL_SCRAM_SHA_512,
    SASL_OAUTHBEARER,
    SASL_MECHANISM_COUNT,
};

/* In the order of the enum. */
#define SASL_MECHANISM_NAMES "PLAIN|SCRAM-SHA-256|SCRAM-SHA-512|OAUTHBEARER"

struct sasl_settings {
    int64_t max_reauth_ms;
};
