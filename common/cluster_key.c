#include "common/cluster_key.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/assert.h"

enum {
    STEPS_PER_ROTATION = 3
};

bool cluster_key_may_be_at(int64_t number, int64_t stage)
{
    return number >= 0 && number < INT32_MAX && stage >= ROTATION_SWITCHED &&
           stage <= ROTATION_ANNOUNCED;
}

const uint8_t *cluster_key_secret(const struct cluster_key *key, int32_t number)
{
    if (number == key->number) {
        return key->secret;
    }
    return number == key->number + key->stage ? key->spare : NULL;
}

int64_t cluster_key_progress(int32_t number, enum rotation_stage stage)
{
    return (int64_t)number * STEPS_PER_ROTATION + stage;
}

bool cluster_key_is_ahead(const struct cluster_key *key, const struct cluster_key *other)
{
    return cluster_key_progress(key->number, key->stage) >
           cluster_key_progress(other->number, other->stage);
}

static bool agree_on(const struct cluster_key *a, const struct cluster_key *b, int32_t number)
{
    const uint8_t *of_a = cluster_key_secret(a, number);
    const uint8_t *of_b = cluster_key_secret(b, number);
    return of_a == NULL || of_b == NULL || memcmp(of_a, of_b, CLUSTER_SECRET_SIZE) == 0;
}

bool cluster_keys_agree(const struct cluster_key *a, const struct cluster_key *b)
{
    return uuid_equal(a->cluster_id, b->cluster_id) && agree_on(a, b, a->number) &&
           agree_on(a, b, a->number + a->stage);
}

void cluster_key_announce(struct cluster_key *key, const uint8_t next[static CLUSTER_SECRET_SIZE])
{
    memcpy(key->spare, next, sizeof key->spare);
    key->stage = ROTATION_ANNOUNCED;
}

void cluster_key_advance(struct cluster_key *key)
{
    ASSERT(key->stage != ROTATION_SETTLED);
    const struct cluster_key before = *key;
    if (before.stage == ROTATION_ANNOUNCED) {
        memcpy(key->secret, before.spare, sizeof key->secret);
        memcpy(key->spare, before.secret, sizeof key->spare);
        key->number++;
        key->stage = ROTATION_SWITCHED;
    } else {
        memset(key->spare, 0, sizeof key->spare);
        key->stage = ROTATION_SETTLED;
    }
}

struct cluster_key_text cluster_key_describe(int32_t number, enum rotation_stage stage)
{
    struct cluster_key_text out;
    if (stage == ROTATION_SETTLED) {
        (void)snprintf(out.text, sizeof out.text, "secret %" PRId32 " alone", number);
    } else {
        (void)snprintf(out.text, sizeof out.text,
                       "secret %" PRId32 ", with %" PRId32 " accepted too", number, number + stage);
    }
    return out;
}
