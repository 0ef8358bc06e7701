/* A provider of tokens, with keys that are made as the test runs. */
#pragma once

#include <openssl/evp.h>

#include "common/arena.h"

struct issuer {
    const char *algorithm; /* RS, PS or ES, with 256, 384 or 512. */
    const char *key_id;
    EVP_PKEY *key;
    struct arena arena; /* All that it returns. */
};

/* `bits` is the size of an RSA key, or of a curve. */
void issuer_init(struct issuer *issuer, const char *algorithm, unsigned bits, const char *key_id);
void issuer_deinit(struct issuer *issuer);

/* Its key set. `more` is put among the key's members, and ends in a comma. */
struct bytes issuer_key_set(struct issuer *issuer, const char *more);

/* Both texts are JSON, with ' for ". A NULL header is the usual one. */
struct bytes issuer_sign(struct issuer *issuer, const char *header, const char *claims);
