/* The public keys of a JSON Web Key Set (RFC 7517), and the signatures that they can check. */
#pragma once

#include "common/bytes.h"
#include "common/error.h"

#define KEY_SET_MAX_SIZE (1 * MIB)
#define KEY_SET_KEYS_MAX 256

/* It never changes, so any thread may use it. One thread at a time retains and releases. */
struct key_set;

/* Leaves out keys that are not for signatures, of other kinds, or RSA of under 2,048 bits. */
struct key_set *key_set_parse(struct bytes text, struct error *err);

struct key_set *key_set_retain(struct key_set *keys);
void key_set_release(struct key_set **keys); /* Accepts NULL. */

size_t key_set_count(const struct key_set *keys);

struct signed_text {
    struct bytes algorithm; /* By its name in RFC 7518. */
    struct bytes key_id;    /* Null: any key. */
    struct bytes text;
    struct bytes signature;
};

enum signature_status {
    SIGNATURE_VALID,
    SIGNATURE_WRONG,
    SIGNATURE_BY_UNKNOWN_KEY,
    SIGNATURE_OF_UNKNOWN_KIND, /* Any but RS, PS and ES with 256, 384 or 512. */
};

/* NULL stands for an empty set. */
enum signature_status key_set_verify(const struct key_set *keys, const struct signed_text *claim);
