#include "common/base64.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "common/assert.h"

static void replace(uint8_t *text, size_t size, uint8_t from, uint8_t to)
{
    for (size_t i = 0; i < size; i++) {
        text[i] = text[i] == from ? to : text[i];
    }
}

void base64_encode(struct buffer *out, struct bytes bytes, enum base64_style style)
{
    ASSERT(bytes.size < INT32_MAX / 2);
    const size_t padded_size = (bytes.size + 2) / 3 * 4;
    uint8_t *text = buffer_extend(out, padded_size + 1);
    EVP_EncodeBlock(text, bytes.data, (int)bytes.size);
    out->size--; /* OpenSSL's NUL. */
    if (style == BASE64_URL) {
        replace(text, padded_size, '+', '-');
        replace(text, padded_size, '/', '_');
        out->size -= padded_size - (bytes.size * 4 + 2) / 3;
    }
}

bool base64_decode(struct buffer *out, struct bytes text, enum base64_style style)
{
    if (text.size >= INT32_MAX / 2) {
        return false;
    }
    size_t digits = text.size;
    while (digits > 0 && text.data[digits - 1] == '=') {
        digits--;
    }
    struct buffer scratch = {0};
    const size_t padded_size = (digits + 3) / 4 * 4;
    uint8_t *padded = memset(buffer_extend(&scratch, padded_size), '=', padded_size);
    if (digits > 0) {
        memcpy(padded, text.data, digits);
    }
    replace(padded, digits, '-', '+');
    replace(padded, digits, '_', '/');

    const size_t start = out->size;
    uint8_t *decoded = memset(buffer_extend(out, padded_size), 0, padded_size);
    const size_t size = digits * 3 / 4;
    bool is_valid = EVP_DecodeBlock(decoded, padded, (int)padded_size) >= 0;

    /* OpenSSL passes over blanks and stray bits, so the result must spell the text again. */
    scratch.size = 0;
    base64_encode(&scratch, bytes_at(decoded, size), style);
    is_valid = is_valid && bytes_equal(buffer_bytes(&scratch), text);
    OPENSSL_cleanse(scratch.data, scratch.size);
    buffer_deinit(&scratch);
    out->size = start + (is_valid ? size : 0);
    return is_valid;
}
