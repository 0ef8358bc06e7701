#include "cli/founder.h"

#include "cli/password.h"
#include "common/assert.h"
#include "common/settings/access_settings.h"
#include "metadata/users.h"

static struct bytes given_name(const struct arguments *arguments)
{
    return bytes_of(arguments_text(arguments, OPTION_USER));
}

bool founder_check_options(const struct arguments *arguments, struct error *err)
{
    const struct bytes name = given_name(arguments);
    if (bytes_is_null(name)) {
        return !arguments_have(arguments, OPTION_PASSWORD_FILE) ||
               error_set(err, "--password-file needs --user");
    }
    if (arguments->values[OPTION_USER].count > 1) {
        return error_set(err, "there is one first user; `ballast user create` makes the others");
    }
    if (name.size == 0 || name.size > FIRST_USER_NAME_MAX_BYTES) {
        return error_set(err, "--user must have 1 to %zu bytes", FIRST_USER_NAME_MAX_BYTES);
    }
    /* Every client that does not log in has that name. */
    if (bytes_equal(name, BYTES("ANONYMOUS"))) {
        return error_set(err, "--user ANONYMOUS would make everyone a super user");
    }
    if (memchr(name.data, ';', name.size) != NULL || bytes_trim(name).size != name.size) {
        return error_set(err, "--user can have no \";\", and no space at either end");
    }
    struct string principal = string_format("User:%.*s", BYTES_ARG(name));
    const struct access_settings settings = {.super_users = string_bytes(principal)};
    const bool ok = access_settings_check(settings, err) || error_wrap(err, "--user");
    string_deinit(&principal);
    return ok;
}

bool founder_make(struct invocation *invocation, struct first_user *user, struct error *err)
{
    struct arena *arena = &invocation->arena;
    struct user_record record = {.name = given_name(&invocation->arguments)};
    if (bytes_is_null(record.name)) {
        return true;
    }
    struct buffer password = {0};
    const bool ok = password_read(invocation, record.name, &password, err);
    if (ok) {
        for (enum scram_mechanism each = SCRAM_SHA_256; each <= SCRAM_SHA_512; each++) {
            const struct bytes salt = password_new_salt(invocation);
            const struct scram_keys keys =
                scram_keys_of_password(each, buffer_bytes(&password), salt, SCRAM_ITERATIONS_MIN);
            *user_credential_array_push(&record.credentials, arena) =
                user_credential_make(each, SCRAM_ITERATIONS_MIN, salt, &keys, arena);
        }
        struct buffer stored = {0};
        stored_encode(&user_record_stored, &record, &stored);
        const bool fits = first_user_set(user, buffer_bytes(&stored));
        ASSERT(fits);
        buffer_deinit(&stored);
    }
    password_forget(&password);
    return ok;
}

static bool has_password(const struct user_record *user, struct bytes password)
{
    const struct user_credential *credential = &user->credentials.items[0];
    const struct scram_keys keys =
        scram_keys_of_password((enum scram_mechanism)credential->mechanism, password,
                               credential->salt, credential->iterations);
    return scram_digest_matches(&keys.stored_key, credential->stored_key);
}

bool founder_confirm(struct invocation *invocation, const struct first_user *user,
                     struct error *err)
{
    const struct bytes name = given_name(&invocation->arguments);
    if (bytes_is_null(name)) {
        return true;
    }
    struct user_record record;
    if (user->size == 0 || !user_read(first_user_bytes(user), &invocation->arena, &record, err) ||
        !bytes_equal(record.name, name)) {
        return error_set(err, "it was made without that --user; see `ballast user create --help`");
    }
    struct buffer password = {0};
    const bool ok = password_read(invocation, name, &password, err) &&
                    (has_password(&record, buffer_bytes(&password)) ||
                     error_set(err, "it was made with another password; leave --user out"));
    password_forget(&password);
    return ok;
}
