#include "cli/password.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "common/scram.h"
#include "common/settings/properties.h"
#include "net/named_file.h"
#include "platform/process.h"

#define PASSWORD_MAX_BYTES (1 * KIB)

/* With room for a byte order mark and white space. */
#define INPUT_MAX_BYTES (2 * PASSWORD_MAX_BYTES)

static bool prompt(struct invocation *invocation, struct bytes name, struct buffer *password,
                   struct error *err)
{
    struct buffer question = {0};
    buffer_put(&question, BYTES("Password for "));
    buffer_put_escaped(&question, name);
    const struct bytes text =
        arena_format(&invocation->arena, "%.*s: ", BYTES_ARG(buffer_bytes(&question)));
    buffer_deinit(&question);

    char first[INPUT_MAX_BYTES + 1] = {0};
    char second[sizeof first] = {0};
    const bool is_typed =
        EVP_read_pw_string(first, INPUT_MAX_BYTES, (const char *)text.data, false) == 0 &&
        EVP_read_pw_string(second, INPUT_MAX_BYTES, "The same again: ", false) == 0;
    const bool is_same = strcmp(first, second) == 0;
    buffer_put(password, bytes_of(first));
    OPENSSL_cleanse(first, sizeof first);
    OPENSSL_cleanse(second, sizeof second);
    if (!is_typed) {
        return error_set(err, "no password was typed");
    }
    return is_same || error_set(err, "the two passwords differ");
}

/* To its end, or until it is too long for a password. */
static bool read_input(struct buffer *password, struct error *err)
{
    for (size_t before = SIZE_MAX; before != password->size && password->size <= INPUT_MAX_BYTES;) {
        before = password->size;
        if (!process_read_input(password, INPUT_MAX_BYTES, err)) {
            return false;
        }
    }
    return true;
}

/* White space around it goes, as it does around a password in a client's properties file. */
static bool keep_the_line(struct buffer *password, struct error *err)
{
    const struct bytes line = bytes_trim(properties_without_mark(buffer_bytes(password)));
    if (line.size == 0 || line.size > PASSWORD_MAX_BYTES || password->size > INPUT_MAX_BYTES) {
        return error_set(err, "a password must have 1 to %zu bytes", PASSWORD_MAX_BYTES);
    }
    if (memchr(line.data, '\n', line.size) != NULL || memchr(line.data, '\0', line.size) != NULL) {
        return error_set(err, "a password must be one line of text");
    }
    memmove(password->data, line.data, line.size);
    password->size = line.size;
    return true;
}

bool password_read(struct invocation *invocation, struct bytes name, struct buffer *password,
                   struct error *err)
{
    const char *path = arguments_text(&invocation->arguments, OPTION_PASSWORD_FILE);
    bool is_read;
    if (path != NULL && strcmp(path, "-") != 0) {
        is_read = named_file_load(invocation->loop, path, password, err);
    } else if (process_reads_from_terminal()) {
        is_read = prompt(invocation, name, password, err);
    } else {
        is_read = read_input(password, err);
    }
    return is_read && keep_the_line(password, err);
}

void password_forget(struct buffer *password)
{
    if (password->data != NULL) {
        OPENSSL_cleanse(password->data, password->capacity);
    }
    buffer_deinit(password);
}

struct bytes password_new_salt(struct invocation *invocation)
{
    uint8_t random[SCRAM_SALT_RANDOM_SIZE];
    loop_random(invocation->loop, random, sizeof random);
    return arena_copy(&invocation->arena, bytes_of(scram_salt_make(random).text));
}
