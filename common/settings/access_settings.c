#include "common/settings/access_settings.h"

#include "common/settings/joint.h"

/* That of Kafka with ZooKeeper, which decides in the same way. */
#define OLD_AUTHORIZER "kafka.security.authorizer.AclAuthorizer"

bool access_setting_is_named(struct bytes name)
{
    return bytes_equal(name, BYTES(AUTHORIZER_SETTING)) ||
           bytes_equal(name, BYTES(SUPER_USERS_SETTING));
}

bool super_users_take(struct bytes *rest, struct bytes *principal)
{
    *principal = BYTES_NULL;
    while (principal->size == 0 && !bytes_is_null(*rest)) {
        *principal = bytes_trim(bytes_split(rest, ';'));
    }
    return principal->size > 0;
}

/* A name that no client can have would satisfy the demand for a super user, and lock all out. */
static bool check_super_users(struct bytes list, struct error *err)
{
    const struct bytes kind = BYTES("User:");
    struct bytes principal;
    while (super_users_take(&list, &principal)) {
        if (!bytes_start_with(principal, kind) || principal.size == kind.size) {
            return error_set(err,
                             SUPER_USERS_SETTING " is written as User:NAME;User:NAME, so it "
                                                 "cannot have \"%.*s\"",
                             BYTES_ARG(principal));
        }
        if (bytes_equal(principal, BYTES("User:*"))) {
            return error_set(err, SUPER_USERS_SETTING " takes no wildcard");
        }
        for (struct bytes rest = principal; (void)bytes_split(&rest, ','), !bytes_is_null(rest);) {
            if (bytes_start_with(bytes_trim(rest), kind)) {
                return error_set(err, SUPER_USERS_SETTING " takes ';' between users, not ','");
            }
        }
    }
    return true;
}

static bool check_authorizer(struct access_settings settings, struct error *err)
{
    const struct bytes name = settings.authorizer;
    if (name.size == 0) {
        return true;
    }
    if (!bytes_equal(name, BYTES(STANDARD_AUTHORIZER)) &&
        !bytes_equal(name, BYTES(OLD_AUTHORIZER))) {
        return error_set(err, AUTHORIZER_SETTING " can only be " STANDARD_AUTHORIZER
                                                 ", since Ballast loads no Java classes");
    }
    struct bytes first;
    return super_users_take(&settings.super_users, &first) ||
           error_set(err, AUTHORIZER_SETTING " needs at least one of " SUPER_USERS_SETTING
                                             " beside it, or nobody could manage ACLs");
}

bool access_settings_check(struct access_settings settings, struct error *err)
{
    return check_super_users(settings.super_users, err) && check_authorizer(settings, err);
}

bool settle_access(struct settings *settings, struct error *err)
{
    if (settings->role != ROLE_BROKER) {
        return true;
    }
    const struct property *users = settings_given(settings, SUPER_USERS_SETTING);
    const struct property *authorizer = settings_given(settings, AUTHORIZER_SETTING);
    settings->access = (struct access_settings){authorizer != NULL ? authorizer->value : BYTES_NULL,
                                                users != NULL ? users->value : BYTES_NULL};
    if (!check_super_users(settings->access.super_users, err)) {
        return settings_blame(settings, users, err);
    }
    return check_authorizer(settings->access, err) || settings_blame(settings, authorizer, err);
}
