/*
 * The arithmetic of SCRAM (RFC 5802, RFC 7677). Any thread. As in Kafka, a password is the bytes of
 * its UTF-8, and is not normalised.
 */
#pragma once

#include "common/bytes.h"

/* The numbers are Kafka's. */
enum scram_mechanism {
    SCRAM_SHA_256 = 1,
    SCRAM_SHA_512 = 2,
};

/* Kafka's range. */
#define SCRAM_ITERATIONS_MIN 4096
#define SCRAM_ITERATIONS_MAX 16384

#define SCRAM_DIGEST_MAX_SIZE ((size_t)64)

struct scram_digest {
    uint8_t data[SCRAM_DIGEST_MAX_SIZE];
    size_t size;
};

/* What a server keeps in place of a password. */
struct scram_keys {
    struct scram_digest stored_key;
    struct scram_digest server_key;
};

/* All that a login is checked against. It borrows. */
struct scram_credential {
    struct bytes salt;
    int32_t iterations;
    struct bytes stored_key;
    struct bytes server_key;
};

/* Use as `scram_salt_make(random).text`. */
struct scram_salt {
    char text[26];
};

#define SCRAM_SALT_RANDOM_SIZE (sizeof(struct scram_salt) - 1)

static inline struct bytes scram_digest_bytes(const struct scram_digest *digest)
{
    return bytes_at(digest->data, digest->size);
}

/* Whether a number from outside is an `enum scram_mechanism`. */
bool scram_mechanism_is_known(int number);

/* "SCRAM-SHA-256" or "SCRAM-SHA-512". */
const char *scram_mechanism_name(enum scram_mechanism mechanism);
bool scram_mechanism_parse(struct bytes name, enum scram_mechanism *mechanism);

size_t scram_digest_size(enum scram_mechanism mechanism);
struct scram_digest scram_hmac(enum scram_mechanism mechanism, struct bytes key, struct bytes data);

/* Digits and small letters, like the salts of Kafka's tools, so that none shows its maker. */
struct scram_salt scram_salt_make(const uint8_t random[SCRAM_SALT_RANDOM_SIZE]);

/* Takes milliseconds, so not for a server's loop. `iterations` is positive. Wipe the result. */
struct scram_digest scram_salt_password(enum scram_mechanism mechanism, struct bytes password,
                                        struct bytes salt, int32_t iterations);

/* Cheap. */
struct scram_keys scram_keys_of_salted(enum scram_mechanism mechanism,
                                       struct bytes salted_password);

/* Both steps. */
struct scram_keys scram_keys_of_password(enum scram_mechanism mechanism, struct bytes password,
                                         struct bytes salt, int32_t iterations);

/* `transcript` is the RFC's AuthMessage. The server's answer is its HMAC under the server key. */
struct scram_digest scram_prove(enum scram_mechanism mechanism, struct bytes salted_password,
                                struct bytes transcript);
bool scram_proof_is_valid(enum scram_mechanism mechanism, struct bytes stored_key,
                          struct bytes transcript, struct bytes proof);

/* Takes the same time wherever the two differ. */
bool scram_digest_matches(const struct scram_digest *digest, struct bytes offered);
