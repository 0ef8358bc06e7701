/* Signed JSON Web Tokens (RFC 7515, RFC 7519). A function of its arguments, for any thread. */
#pragma once

#include "common/settings/sasl_settings.h"
#include "net/sasl/key_set.h"

enum token_status {
    TOKEN_VALID,
    TOKEN_INVALID,
    TOKEN_OF_UNKNOWN_KEY, /* A newer key set might accept it. */
};

struct token_grant {
    struct string subject; /* The caller's to free. It may also be set if the token is refused. */
    int64_t lifetime_ms;   /* Positive. */
};

/* The error never quotes the token. `keys` may be NULL. */
enum token_status token_verify(struct bytes token, const struct key_set *keys,
                               const struct token_rules *rules, int64_t now_wall_ms,
                               struct token_grant *grant, struct error *err);
