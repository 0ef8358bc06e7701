#include "net/proof.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "common/assert.h"
#include "common/buffer.h"

struct proof proof_derive(const uint8_t secret[static CLUSTER_SECRET_SIZE], const char *label,
                          struct bytes subject)
{
    struct buffer claim = {0};
    buffer_format(&claim, "Ballast %s:", label);
    buffer_put(&claim, subject);

    struct proof proof;
    const uint8_t *made =
        HMAC(EVP_sha256(), secret, CLUSTER_SECRET_SIZE, claim.data, claim.size, proof.data, NULL);
    ASSERT(made != NULL);
    buffer_deinit(&claim);
    return proof;
}

bool proof_matches(struct bytes offered, const struct proof *right)
{
    return offered.size == sizeof right->data &&
           CRYPTO_memcmp(offered.data, right->data, sizeof right->data) == 0;
}

struct proof proof_make(const struct cluster_key *key, int32_t secret_number, enum proof_side side,
                        const struct challenges *challenges)
{
    const uint8_t *secret = cluster_key_secret(key, secret_number);
    ASSERT(secret != NULL);
    struct buffer subject = {0};
    buffer_put_int8(&subject, (int8_t)side);
    buffer_put(&subject, uuid_bytes(&key->cluster_id));
    buffer_put(&subject, uuid_bytes(&challenges->of_caller));
    buffer_put(&subject, uuid_bytes(&challenges->of_listener));
    buffer_put(&subject, bytes_at(challenges->channel, sizeof challenges->channel));
    const struct proof proof = proof_derive(secret, "peer proof", buffer_bytes(&subject));
    buffer_deinit(&subject);
    return proof;
}

bool proof_check(struct bytes offered, const struct cluster_key *key, int32_t secret_number,
                 enum proof_side side, const struct challenges *challenges, struct error *err)
{
    if (!proof_check_number(key, secret_number, err)) {
        return false;
    }
    const struct proof right = proof_make(key, secret_number, side, challenges);
    return proof_matches(offered, &right) || error_set(err, PROOF_MISMATCH);
}

bool proof_check_cluster(const struct cluster_key *key, struct uuid peer_cluster_id,
                         struct error *err)
{
    if (!uuid_equal(peer_cluster_id, key->cluster_id)) {
        return error_set(err, "it belongs to another cluster (%s; this one is %s)",
                         uuid_format(peer_cluster_id).text, uuid_format(key->cluster_id).text);
    }
    return true;
}

bool proof_check_number(const struct cluster_key *key, int32_t secret_number, struct error *err)
{
    return cluster_key_secret(key, secret_number) != NULL ||
           error_set(err, "it uses secret %" PRId32 ", and this side %" PRId32 ": " PROOF_OUTDATED,
                     secret_number, key->number);
}
