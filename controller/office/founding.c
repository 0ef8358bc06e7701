#include "controller/office/founding.h"

#include "common/assert.h"
#include "metadata/overrides.h"

bool founding_check(const struct identity *identity, struct error *err)
{
    struct arena arena = {0};
    struct user_record user;
    const bool ok = identity->first_user.size == 0 ||
                    user_read(first_user_bytes(&identity->first_user), &arena, &user, err) ||
                    error_wrap(err, "the data folder's first user cannot be read");
    arena_deinit(&arena);
    return ok;
}

void founding_plan(const struct identity *identity, struct batch *batch)
{
    if (identity->first_user.size == 0 || batch->stored->entries.count > 0) {
        return;
    }
    struct user_record user;
    struct error err;
    const bool is_read =
        user_read(first_user_bytes(&identity->first_user), &batch->arena, &user, &err);
    ASSERT(is_read);
    batch_put_entitlement(batch, entitlement_key_of(ENTITLEMENT_USER, &user),
                          first_user_bytes(&identity->first_user));

    struct setting settings[] = {
        {BYTES(AUTHORIZER_SETTING), BYTES(STANDARD_AUTHORIZER)},
        {BYTES(SUPER_USERS_SETTING),
         arena_format(&batch->arena, "User:%.*s", BYTES_ARG(user.name))},
    };
    const struct broker_overrides overrides = {ALL_BROKERS,
                                               {.items = settings, .count = COUNT_OF(settings)}};
    batch_put_broker_overrides(batch, &overrides);
    batch_say(batch, DIAG_INFO,
              arena_format(&batch->arena, "created the super user \"%.*s\", and turned ACLs on",
                           BYTES_ARG(user.name)));
}
