#include "net/proof.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "common/assert.h"
#include "common/buffer.h"

struct proof proof_make(const struct cluster_key *key, enum proof_side side,
                        const struct challenges *challenges)
{
    struct buffer claim = {0};
    buffer_put(&claim, BYTES("Ballast peer proof"));
    buffer_put_int8(&claim, (int8_t)side);
    buffer_put(&claim, uuid_bytes(&key->cluster_id));
    buffer_put(&claim, uuid_bytes(&challenges->of_caller));
    buffer_put(&claim, uuid_bytes(&challenges->of_listener));

    struct proof proof;
    const uint8_t *made = HMAC(EVP_sha256(), key->secret, (int)sizeof key->secret, claim.data,
                               claim.size, proof.data, NULL);
    ASSERT(made != NULL);
    buffer_deinit(&claim);
    return proof;
}

bool proof_is_valid(struct bytes offered, const struct cluster_key *key, enum proof_side side,
                    const struct challenges *challenges)
{
    const struct proof right = proof_make(key, side, challenges);
    return offered.size == sizeof right.data &&
           CRYPTO_memcmp(offered.data, right.data, sizeof right.data) == 0;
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
