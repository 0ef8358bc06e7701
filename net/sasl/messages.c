#include "net/sasl/messages.h"

#include <ctype.h>

#include "common/base64.h"

static bool has_nul(struct bytes text)
{
    return text.size > 0 && memchr(text.data, '\0', text.size) != NULL;
}

static bool consists_of(struct bytes text, int (*is_allowed)(int))
{
    for (size_t i = 0; i < text.size; i++) {
        if (!is_allowed(text.data[i])) {
            return false;
        }
    }
    return text.size > 0;
}

/* Takes the next piece off `*rest`, which stays null once it has none left. */
static struct bytes take_piece(struct bytes *rest, char separator)
{
    return bytes_is_null(*rest) ? BYTES_NULL : bytes_split(rest, separator);
}

bool plain_parse(struct bytes text, struct plain_message *message)
{
    message->acts_as = take_piece(&text, '\0');
    message->user = take_piece(&text, '\0');
    message->password = take_piece(&text, '\0');
    return bytes_is_null(text) && message->user.size > 0 && message->password.size > 0;
}

/* Takes "NAME=VALUE" and its comma off `*rest`. The value is not empty. */
static bool take_attribute(struct bytes *rest, char name, struct bytes *value)
{
    const struct bytes attribute = take_piece(rest, ',');
    if (attribute.size < 3 || attribute.data[0] != (uint8_t)name || attribute.data[1] != '=') {
        return false;
    }
    *value = bytes_range(attribute, 2, attribute.size);
    return true;
}

static bool take_nonce(struct bytes *rest, struct bytes *nonce)
{
    return take_attribute(rest, 'r', nonce) && consists_of(*nonce, isgraph);
}

static bool take_base64(struct bytes *rest, char name, struct arena *arena, struct bytes *value)
{
    struct bytes text;
    struct buffer decoded = {0};
    const bool ok =
        take_attribute(rest, name, &text) && base64_decode(&decoded, text, BASE64_PADDED);
    *value = arena_copy(arena, buffer_bytes(&decoded));
    buffer_deinit(&decoded);
    return ok;
}

static bool take_name(struct bytes *rest, char attribute, struct arena *arena, struct bytes *name)
{
    struct bytes text;
    if (!take_attribute(rest, attribute, &text) || has_nul(text)) {
        return false;
    }
    uint8_t *plain = arena_alloc(arena, text.size, 1);
    size_t size = 0;
    while (text.size > 0) {
        const bool is_comma = bytes_start_with(text, BYTES("=2C"));
        const bool is_escape = is_comma || bytes_start_with(text, BYTES("=3D"));
        if (text.data[0] == '=' && !is_escape) {
            return false;
        }
        plain[size++] = is_comma ? ',' : text.data[0];
        text = bytes_range(text, is_escape ? 3 : 1, text.size);
    }
    *name = bytes_at(plain, size);
    return true;
}

void scram_put_name(struct buffer *out, struct bytes name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (name.data[i] == ',' || name.data[i] == '=') {
            buffer_format(out, "=%02X", name.data[i]);
        } else {
            *buffer_extend(out, 1) = name.data[i];
        }
    }
}

/* No message that a parser here accepts has a NUL, at which formatting would stop. */
struct bytes scram_transcript(struct arena *arena, struct bytes client_first_bare,
                              struct bytes server_first, struct bytes client_final_proven)
{
    return arena_format(arena, "%.*s,%.*s,%.*s", BYTES_ARG(client_first_bare),
                        BYTES_ARG(server_first), BYTES_ARG(client_final_proven));
}

void scram_put_nonce(struct buffer *out, const uint8_t random[SCRAM_NONCE_RANDOM_SIZE])
{
    base64_encode(out, bytes_at(random, SCRAM_NONCE_RANDOM_SIZE), BASE64_URL);
}

/* "y" is a client that could bind to the channel, and has seen that we offer no such mechanism. */
static bool take_gs2_header(struct bytes *rest, struct arena *arena, struct bytes *acts_as)
{
    const struct bytes binding = take_piece(rest, ',');
    if (!bytes_equal(binding, BYTES("n")) && !bytes_equal(binding, BYTES("y"))) {
        return false;
    }
    if (bytes_start_with(*rest, BYTES(","))) {
        *acts_as = take_piece(rest, ',');
        return true;
    }
    return take_name(rest, 'a', arena, acts_as) && !bytes_is_null(*rest);
}

/* False unless all of `pairs` is KEY=VALUE, and `key` comes once at most. Null if it does not. */
static bool find_extension(struct bytes pairs, char separator, struct bytes key,
                           struct bytes *found)
{
    *found = BYTES_NULL;
    while (!bytes_is_null(pairs)) {
        struct bytes value = bytes_split(&pairs, separator);
        const struct bytes name = take_piece(&value, '=');
        const bool is_sought = bytes_equal(name, key);
        if (!consists_of(name, isalpha) || bytes_is_null(value) || has_nul(value) ||
            (is_sought && !bytes_is_null(*found))) {
            return false;
        }
        *found = is_sought ? value : *found;
    }
    return true;
}

/* "m" is an extension that must be understood, and none is defined. */
static bool can_ignore_extensions(struct bytes pairs)
{
    struct bytes mandatory;
    return find_extension(pairs, ',', BYTES("m"), &mandatory) && bytes_is_null(mandatory);
}

bool scram_parse_client_first(struct bytes text, struct arena *arena,
                              struct scram_client_first *message)
{
    struct bytes rest = text;
    if (!take_gs2_header(&rest, arena, &message->acts_as)) {
        return false;
    }
    message->header = bytes_range(text, 0, text.size - rest.size);
    message->bare = rest;
    struct bytes delegated = BYTES_NULL;
    const bool ok = take_name(&rest, 'n', arena, &message->user) &&
                    take_nonce(&rest, &message->nonce) && can_ignore_extensions(rest) &&
                    find_extension(rest, ',', BYTES("tokenauth"), &delegated);
    message->is_delegated = bytes_equal_in_any_case(delegated, BYTES("true"));
    return ok;
}

bool scram_parse_server_first(struct bytes text, struct arena *arena,
                              struct scram_server_first *message)
{
    struct bytes digits;
    int64_t iterations = 0;
    if (!take_nonce(&text, &message->nonce) || !take_base64(&text, 's', arena, &message->salt) ||
        !take_attribute(&text, 'i', &digits) || !bytes_to_int64(digits, &iterations) ||
        iterations < 1 || iterations > INT32_MAX) {
        return false;
    }
    message->iterations = (int32_t)iterations;
    return can_ignore_extensions(text);
}

bool scram_parse_client_final(struct bytes text, struct arena *arena,
                              struct scram_client_final *message)
{
    const uint8_t *last_comma = text.size > 0 ? memrchr(text.data, ',', text.size) : NULL;
    if (last_comma == NULL) {
        return false;
    }
    message->proven = bytes_range(text, 0, (size_t)(last_comma - text.data));
    struct bytes rest = message->proven;
    struct bytes proof = bytes_range(text, rest.size + 1, text.size);
    return take_base64(&rest, 'c', arena, &message->header) && take_nonce(&rest, &message->nonce) &&
           can_ignore_extensions(rest) && take_base64(&proof, 'p', arena, &message->proof);
}

bool scram_parse_server_final(struct bytes text, struct arena *arena, struct bytes *signature)
{
    return take_base64(&text, 'v', arena, signature) && can_ignore_extensions(text);
}

bool bearer_parse(struct bytes text, struct arena *arena, struct bearer_message *message)
{
    const struct bytes end = BYTES(BEARER_SEPARATOR BEARER_SEPARATOR);
    if (!take_gs2_header(&text, arena, &message->acts_as) || text.size <= end.size ||
        !bytes_start_with(text, BYTES(BEARER_SEPARATOR)) ||
        !bytes_equal(bytes_range(text, text.size - end.size, text.size), end)) {
        return false;
    }
    struct bytes authorization;
    if (!find_extension(bytes_range(text, 1, text.size - end.size), BEARER_SEPARATOR[0],
                        BYTES("auth"), &authorization) ||
        !bytes_equal_in_any_case(take_piece(&authorization, ' '), BYTES("Bearer")) ||
        bytes_is_null(authorization)) {
        return false;
    }
    message->token = bytes_trim(authorization);
    return consists_of(message->token, isgraph);
}
