/*
 * The users that can log in with a password, by name. Zeroed is empty. It borrows its records, so
 * a pointer into it lasts until the image's next change.
 */
#pragma once

#include "common/map.h"
#include "protocol/internal/cluster_records.h"

struct users {
    struct map by_name; /* struct user_record. */
};

/* These give NULL for what does not exist. `user` may be NULL. */
const struct user_record *users_find(const struct users *users, struct bytes name);
const struct user_credential *user_credential(const struct user_record *user, int8_t mechanism);

void users_add(struct users *users, const struct user_record *user);
void users_remove(struct users *users, const struct user_record *user);
