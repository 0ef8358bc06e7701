/* The user that `ballast format` was given, on its way to the cluster's first commit. */
#pragma once

#include "common/bytes.h"

#define FIRST_USER_NAME_MAX_BYTES ((size_t)255)

/* A stored UserRecord, so it is salted. Zeroed is none. */
struct first_user {
    size_t size;
    uint8_t data[1024];
};

static inline struct bytes first_user_bytes(const struct first_user *user)
{
    return bytes_at(user->data, user->size);
}

/* False if `record` is too long to be one. */
static inline bool first_user_set(struct first_user *user, struct bytes record)
{
    *user = (struct first_user){.size = record.size <= sizeof user->data ? record.size : 0};
    if (user->size > 0) {
        memcpy(user->data, record.data, record.size);
    }
    return user->size == record.size;
}
