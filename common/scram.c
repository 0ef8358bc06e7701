#include "common/scram.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "common/assert.h"

static const EVP_MD *algorithm_of(enum scram_mechanism mechanism)
{
    return mechanism == SCRAM_SHA_256 ? EVP_sha256() : EVP_sha512();
}

bool scram_mechanism_is_known(int number)
{
    return number == SCRAM_SHA_256 || number == SCRAM_SHA_512;
}

const char *scram_mechanism_name(enum scram_mechanism mechanism)
{
    return mechanism == SCRAM_SHA_256 ? "SCRAM-SHA-256" : "SCRAM-SHA-512";
}

bool scram_mechanism_parse(struct bytes name, enum scram_mechanism *mechanism)
{
    for (enum scram_mechanism known = SCRAM_SHA_256; known <= SCRAM_SHA_512; known++) {
        if (bytes_equal(name, bytes_of(scram_mechanism_name(known)))) {
            *mechanism = known;
            return true;
        }
    }
    return false;
}

size_t scram_digest_size(enum scram_mechanism mechanism)
{
    return (size_t)EVP_MD_get_size(algorithm_of(mechanism));
}

struct scram_digest scram_hmac(enum scram_mechanism mechanism, struct bytes key, struct bytes data)
{
    struct scram_digest digest = {.size = scram_digest_size(mechanism)};
    const uint8_t *made = HMAC(algorithm_of(mechanism), key.size > 0 ? key.data : digest.data,
                               (int)key.size, data.data, data.size, digest.data, NULL);
    ASSERT(made != NULL);
    return digest;
}

static struct scram_digest hash(enum scram_mechanism mechanism, const struct scram_digest *input)
{
    struct scram_digest digest = {.size = scram_digest_size(mechanism)};
    const int made =
        EVP_Digest(input->data, input->size, digest.data, NULL, algorithm_of(mechanism), NULL);
    ASSERT(made == 1);
    return digest;
}

struct scram_salt scram_salt_make(const uint8_t random[SCRAM_SALT_RANDOM_SIZE])
{
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyz";
    struct scram_salt salt = {{0}};
    for (size_t i = 0; i < SCRAM_SALT_RANDOM_SIZE; i++) {
        salt.text[i] = digits[random[i] % (sizeof digits - 1)];
    }
    return salt;
}

struct scram_digest scram_salt_password(enum scram_mechanism mechanism, struct bytes password,
                                        struct bytes salt, int32_t iterations)
{
    struct scram_digest salted = {.size = scram_digest_size(mechanism)};
    const int made = PKCS5_PBKDF2_HMAC((const char *)password.data, (int)password.size, salt.data,
                                       (int)salt.size, iterations, algorithm_of(mechanism),
                                       (int)salted.size, salted.data);
    ASSERT(made == 1);
    return salted;
}

static struct scram_digest client_key_of(enum scram_mechanism mechanism, struct bytes salted)
{
    return scram_hmac(mechanism, salted, BYTES("Client Key"));
}

struct scram_keys scram_keys_of_salted(enum scram_mechanism mechanism, struct bytes salted_password)
{
    struct scram_digest client_key = client_key_of(mechanism, salted_password);
    const struct scram_keys keys = {
        .stored_key = hash(mechanism, &client_key),
        .server_key = scram_hmac(mechanism, salted_password, BYTES("Server Key")),
    };
    OPENSSL_cleanse(&client_key, sizeof client_key);
    return keys;
}

struct scram_keys scram_keys_of_password(enum scram_mechanism mechanism, struct bytes password,
                                         struct bytes salt, int32_t iterations)
{
    struct scram_digest salted = scram_salt_password(mechanism, password, salt, iterations);
    const struct scram_keys keys = scram_keys_of_salted(mechanism, scram_digest_bytes(&salted));
    OPENSSL_cleanse(&salted, sizeof salted);
    return keys;
}

/* Turns a client key into its proof, and a proof back into its client key. */
static void mask(enum scram_mechanism mechanism, struct bytes stored_key, struct bytes transcript,
                 struct scram_digest *digest)
{
    const struct scram_digest signature = scram_hmac(mechanism, stored_key, transcript);
    for (size_t i = 0; i < digest->size; i++) {
        digest->data[i] ^= signature.data[i];
    }
}

struct scram_digest scram_prove(enum scram_mechanism mechanism, struct bytes salted_password,
                                struct bytes transcript)
{
    struct scram_digest proof = client_key_of(mechanism, salted_password);
    const struct scram_digest stored_key = hash(mechanism, &proof);
    mask(mechanism, scram_digest_bytes(&stored_key), transcript, &proof);
    return proof;
}

bool scram_proof_is_valid(enum scram_mechanism mechanism, struct bytes stored_key,
                          struct bytes transcript, struct bytes proof)
{
    if (proof.size != scram_digest_size(mechanism)) {
        return false;
    }
    struct scram_digest client_key = {.size = proof.size};
    memcpy(client_key.data, proof.data, proof.size);
    mask(mechanism, stored_key, transcript, &client_key);
    const struct scram_digest hashed = hash(mechanism, &client_key);
    OPENSSL_cleanse(&client_key, sizeof client_key);
    return scram_digest_matches(&hashed, stored_key);
}

bool scram_digest_matches(const struct scram_digest *digest, struct bytes offered)
{
    return offered.size == digest->size &&
           CRYPTO_memcmp(digest->data, offered.data, digest->size) == 0;
}
