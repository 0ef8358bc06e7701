#include "net/sasl/directory.h"

#include <openssl/crypto.h>

enum {
    SAMPLED_USERS_MAX = 64
};

void directory_init(struct directory *directory, const struct image *image, struct bytes secret)
{
    directory->image = image;
    directory->decoy_key = scram_hmac(SCRAM_SHA_512, secret, BYTES("Ballast decoy salts"));
}

void directory_deinit(struct directory *directory)
{
    OPENSSL_cleanse(directory, sizeof *directory);
}

/* The first push has the users, and at least the broker that it is sent to. */
bool directory_is_ready(const struct directory *directory)
{
    return directory->image->brokers.count > 0;
}

/* The count that most of the first few users have, if most agree: Boyer and Moore's vote. */
static int32_t usual_iterations(const struct users *users, enum scram_mechanism mechanism)
{
    int32_t leading = SCRAM_ITERATIONS_MIN;
    int lead = 0;
    const struct map_entry *entry = users->by_name.first;
    for (int i = 0; i < SAMPLED_USERS_MAX && entry != NULL; i++, entry = entry->next) {
        const struct user_credential *stored = user_credential(entry->value, (int8_t)mechanism);
        if (stored != NULL) {
            leading = lead == 0 ? stored->iterations : leading;
            lead += stored->iterations == leading ? 1 : -1;
        }
    }
    return leading;
}

/* The decoy is made in either case, so that both take the same time. */
bool directory_find(const struct directory *directory, struct bytes user,
                    enum scram_mechanism mechanism, struct arena *arena,
                    struct scram_credential *credential)
{
    static const uint8_t no_key[SCRAM_DIGEST_MAX_SIZE];
    const struct users *users = &directory->image->users;
    const struct scram_digest random =
        scram_hmac(mechanism, scram_digest_bytes(&directory->decoy_key), user);
    *credential = (struct scram_credential){
        .salt = arena_copy(arena, bytes_of(scram_salt_make(random.data).text)),
        .iterations = usual_iterations(users, mechanism),
        .stored_key = bytes_at(no_key, random.size),
        .server_key = bytes_at(no_key, random.size),
    };
    const struct user_credential *stored =
        user_credential(users_find(users, user), (int8_t)mechanism);
    if (stored != NULL) {
        *credential = (struct scram_credential){stored->salt, stored->iterations,
                                                stored->stored_key, stored->server_key};
    }
    return stored != NULL;
}
