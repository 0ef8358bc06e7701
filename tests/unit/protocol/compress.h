/* The producers' side of the codecs, which the product itself never needs. */
#pragma once

#include "common/buffer.h"
#include "protocol/batch.h"

/* Snappy comes without the xerial framing. */
void compress_onto(struct buffer *out, enum codec codec, struct bytes plain);
