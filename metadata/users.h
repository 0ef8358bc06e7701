/*
 * The users that can log in with a password, by name. Zeroed is empty. A pointer into it lasts
 * until the image's next change.
 */
#pragma once

#include "common/map.h"
#include "common/scram.h"
#include "protocol/internal/cluster_records.h"

#define USER_NAME_MAX_BYTES (4 * KIB)
#define USER_SALT_MAX_BYTES (1 * KIB)

struct users {
    struct map by_name; /* struct user_record. */
};

/* These give NULL for what does not exist. `user` may be NULL. */
const struct user_record *users_find(const struct users *users, struct bytes name);
const struct user_credential *user_credential(const struct user_record *user, int8_t mechanism);

/* With copies in `arena`. */
struct user_credential user_credential_make(enum scram_mechanism mechanism, int32_t iterations,
                                            struct bytes salt, const struct scram_keys *keys,
                                            struct arena *arena);

/* These give the error that Kafka does. The first is all that a deletion needs. */
enum kafka_error user_check_mechanism(struct bytes name, int8_t mechanism, struct error *err);
enum kafka_error user_check_salt(struct bytes salt, int32_t iterations, struct error *err);

/* Whether it can be stored. */
bool user_check(const struct user_record *user, struct error *err);

/* Decodes a stored record, and checks it. */
bool user_read(struct bytes stored, struct arena *arena, struct user_record *user,
               struct error *err);

/* `old`, which may be NULL, with the credentials of `change`. One of 0 iterations deletes. */
struct user_record user_amend(const struct user_record *old, const struct user_record *change,
                              struct arena *arena);

/* `user` has passed user_check, and is not there yet. Its strings are borrowed. */
void users_add(struct users *users, const struct user_record *user);
void users_remove(struct users *users, struct bytes name);
void users_deinit(struct users *users);
