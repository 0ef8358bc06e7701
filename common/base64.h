/* RFC 4648's two spellings of bytes as text. */
#pragma once

#include "common/buffer.h"

enum base64_style {
    BASE64_PADDED, /* With '+', '/' and '='. */
    BASE64_URL,    /* With '-' and '_', and no padding. */
};

/* Adds the text of `bytes` to `out`. */
void base64_encode(struct buffer *out, struct bytes bytes, enum base64_style style);

/* Adds what `text` stands for. False, with nothing added, unless base64_encode would write it. */
bool base64_decode(struct buffer *out, struct bytes text, enum base64_style style);
