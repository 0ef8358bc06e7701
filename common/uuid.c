#include "common/uuid.h"

#include <openssl/evp.h>

enum {
    TEXT_LENGTH = 22,
    PADDED_LENGTH = 24
};

static void replace(char *text, char from, char to)
{
    while ((text = strchr(text, from)) != NULL) {
        *text = to;
    }
}

struct uuid_text uuid_format(struct uuid id)
{
    struct uuid_text out;
    EVP_EncodeBlock((uint8_t *)out.text, id.data, sizeof id.data);
    out.text[TEXT_LENGTH] = '\0';
    replace(out.text, '+', '-');
    replace(out.text, '/', '_');
    return out;
}

bool uuid_parse(struct bytes text, struct uuid *id)
{
    if (text.size != TEXT_LENGTH) {
        return false;
    }
    char padded[PADDED_LENGTH + 1] = {[TEXT_LENGTH] = '=', '='};
    memcpy(padded, text.data, TEXT_LENGTH);
    replace(padded, '-', '+');
    replace(padded, '_', '/');
    uint8_t decoded[PADDED_LENGTH / 4 * 3];
    if (EVP_DecodeBlock(decoded, (const uint8_t *)padded, PADDED_LENGTH) != sizeof decoded) {
        return false;
    }
    memcpy(id->data, decoded, sizeof id->data);
    return bytes_equal(text, bytes_of(uuid_format(*id).text));
}
