#include "metadata/users.h"

struct kept_user {
    struct user_record record;
    struct user_credential credentials[SCRAM_SHA_512]; /* One for each mechanism. */
};

const struct user_record *users_find(const struct users *users, struct bytes name)
{
    return map_get(&users->by_name, name);
}

const struct user_credential *user_credential(const struct user_record *user, int8_t mechanism)
{
    for (size_t i = 0; user != NULL && i < user->credentials.count; i++) {
        if (user->credentials.items[i].mechanism == mechanism) {
            return &user->credentials.items[i];
        }
    }
    return NULL;
}

struct user_credential user_credential_make(enum scram_mechanism mechanism, int32_t iterations,
                                            struct bytes salt, const struct scram_keys *keys,
                                            struct arena *arena)
{
    return (struct user_credential){
        .mechanism = (int8_t)mechanism,
        .iterations = iterations,
        .salt = arena_copy(arena, salt),
        .stored_key = arena_copy(arena, scram_digest_bytes(&keys->stored_key)),
        .server_key = arena_copy(arena, scram_digest_bytes(&keys->server_key)),
    };
}

enum kafka_error user_check_mechanism(struct bytes name, int8_t mechanism, struct error *err)
{
    if (name.size == 0 || name.size > USER_NAME_MAX_BYTES) {
        error_set(err, "a user's name must have 1 to %zu bytes", USER_NAME_MAX_BYTES);
        return KAFKA_UNACCEPTABLE_CREDENTIAL;
    }
    if (!scram_mechanism_is_known(mechanism)) {
        error_set(err, "there is no SCRAM mechanism %d", mechanism);
        return KAFKA_UNSUPPORTED_SASL_MECHANISM;
    }
    return KAFKA_NONE;
}

enum kafka_error user_check_salt(struct bytes salt, int32_t iterations, struct error *err)
{
    if (iterations < SCRAM_ITERATIONS_MIN || iterations > SCRAM_ITERATIONS_MAX) {
        error_set(err, "the iterations must be from %d to %d, not %d", SCRAM_ITERATIONS_MIN,
                  SCRAM_ITERATIONS_MAX, iterations);
        return KAFKA_UNACCEPTABLE_CREDENTIAL;
    }
    if (salt.size == 0 || salt.size > USER_SALT_MAX_BYTES) {
        error_set(err, "a salt must have 1 to %zu bytes", USER_SALT_MAX_BYTES);
        return KAFKA_UNACCEPTABLE_CREDENTIAL;
    }
    return KAFKA_NONE;
}

bool user_check(const struct user_record *user, struct error *err)
{
    int8_t previous = 0;
    EACH (credential, user->credentials) {
        if (user_check_mechanism(user->name, credential->mechanism, err) != KAFKA_NONE ||
            user_check_salt(credential->salt, credential->iterations, err) != KAFKA_NONE) {
            return false;
        }
        const size_t size = scram_digest_size((enum scram_mechanism)credential->mechanism);
        if (credential->mechanism <= previous || credential->stored_key.size != size ||
            credential->server_key.size != size) {
            return error_set(err, "a credential is out of order, or has a key of the wrong size");
        }
        previous = credential->mechanism;
    }
    return user->credentials.count > 0 || error_set(err, "the user has no credential");
}

bool user_read(struct bytes stored, struct arena *arena, struct user_record *user,
               struct error *err)
{
    return stored_decode(&user_record_stored, stored, arena, user, err) && user_check(user, err);
}

struct user_record user_amend(const struct user_record *old, const struct user_record *change,
                              struct arena *arena)
{
    struct user_record next = {.name = change->name};
    for (int8_t mechanism = SCRAM_SHA_256; scram_mechanism_is_known(mechanism); mechanism++) {
        const struct user_credential *changed = user_credential(change, mechanism);
        const struct user_credential *credential =
            changed != NULL ? changed : user_credential(old, mechanism);
        if (credential != NULL && credential->iterations != 0) {
            *user_credential_array_push(&next.credentials, arena) = *credential;
        }
    }
    return next;
}

void users_add(struct users *users, const struct user_record *user)
{
    struct kept_user *kept = NEW(struct kept_user);
    kept->record = (struct user_record){user->name, {.items = kept->credentials}};
    EACH (credential, user->credentials) {
        kept->credentials[kept->record.credentials.count++] = *credential;
    }
    map_put(&users->by_name, user->name, kept);
}

void users_remove(struct users *users, struct bytes name)
{
    memory_free(map_remove(&users->by_name, name));
}

void users_deinit(struct users *users)
{
    MAP_EACH (entry, &users->by_name) {
        memory_free(entry->value);
    }
    map_deinit(&users->by_name);
}
