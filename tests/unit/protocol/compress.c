#include "tests/unit/protocol/compress.h"

#include <libdeflate.h>
#include <lz4frame.h>
#include <snappy-c.h>
#include <zstd.h>

void compress_onto(struct buffer *out, enum codec codec, struct bytes plain)
{
    const size_t room = 2 * plain.size + KIB;
    uint8_t *at = buffer_extend(out, room);
    size_t size = room;
    if (codec == CODEC_GZIP) {
        struct libdeflate_compressor *gzip = libdeflate_alloc_compressor(1);
        size = libdeflate_gzip_compress(gzip, plain.data, plain.size, at, room);
        libdeflate_free_compressor(gzip);
    } else if (codec == CODEC_SNAPPY) {
        snappy_compress((const char *)plain.data, plain.size, (char *)at, &size);
    } else if (codec == CODEC_LZ4) {
        const LZ4F_preferences_t with_size = {.frameInfo.contentSize = plain.size};
        size = LZ4F_compressFrame(at, room, plain.data, plain.size, &with_size);
    } else {
        size = ZSTD_compress(at, room, plain.data, plain.size, 1);
    }
    out->size -= room - size;
}
