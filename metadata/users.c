#include "metadata/users.h"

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

void users_add(struct users *users, const struct user_record *user)
{
    map_put(&users->by_name, user->name, (void *)user);
}

void users_remove(struct users *users, const struct user_record *user)
{
    map_remove(&users->by_name, user->name);
}
