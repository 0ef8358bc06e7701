#include "protocol/deflater.h"

#include <libdeflate.h>
#include <lz4frame.h>
#include <snappy-c.h>
#include <zstd.h>

#include "common/assert.h"
#include "protocol/batch_layout.h"

#define GZIP_DEFAULT_LEVEL 6
#define ZSTD_DEFAULT_LEVEL 3
#define XERIAL_BLOCK_SIZE (32 * KIB)

/* Kafka's default level stands for the fast compressor, and every other for the thorough one. */
#define KAFKA_LZ4_FAST_LEVEL 9
#define LZ4_LOWEST_THOROUGH_LEVEL 3

struct deflater {
    /* Each is made at its first use. */
    struct libdeflate_compressor *gzip;
    int gzip_level;
    LZ4F_cctx *lz4;
    ZSTD_CCtx *zstd;
};

bool codec_find(const char *name, enum codec *codec)
{
    static const char *const names[] = {[CODEC_NONE] = "none",
                                        [CODEC_GZIP] = "gzip",
                                        [CODEC_SNAPPY] = "snappy",
                                        [CODEC_LZ4] = "lz4",
                                        [CODEC_ZSTD] = "zstd"};
    for (*codec = CODEC_NONE; *codec < COUNT_OF(names); (*codec)++) {
        if (strcmp(name, names[*codec]) == 0) {
            return true;
        }
    }
    return false;
}

struct compression compression_for(const struct compression_settings *settings, enum codec codec)
{
    static const enum codec codecs[] = {
        [COMPRESSION_NONE] = CODEC_NONE,     [COMPRESSION_GZIP] = CODEC_GZIP,
        [COMPRESSION_SNAPPY] = CODEC_SNAPPY, [COMPRESSION_LZ4] = CODEC_LZ4,
        [COMPRESSION_ZSTD] = CODEC_ZSTD,
    };
    const int32_t levels[] = {[CODEC_GZIP] = settings->gzip_level,
                              [CODEC_LZ4] = settings->lz4_level,
                              [CODEC_ZSTD] = settings->zstd_level};
    const enum codec stored =
        settings->type == COMPRESSION_OF_PRODUCER ? codec : codecs[settings->type];
    return (struct compression){stored, levels[stored]};
}

bool compression_is_quick(struct compression compression)
{
    if (compression.codec == CODEC_LZ4) {
        return compression.level == 0 || compression.level == KAFKA_LZ4_FAST_LEVEL;
    }
    return compression.level <=
           (compression.codec == CODEC_GZIP ? GZIP_DEFAULT_LEVEL : ZSTD_DEFAULT_LEVEL);
}

struct deflater *deflater_open(void)
{
    return NEW(struct deflater);
}

void deflater_close(struct deflater **deflater)
{
    if (*deflater == NULL) {
        return;
    }
    libdeflate_free_compressor((*deflater)->gzip);
    LZ4F_freeCompressionContext((*deflater)->lz4);
    ZSTD_freeCCtx((*deflater)->zstd);
    memory_free(*deflater);
    *deflater = NULL;
}

/* Each codec is given room for its worst case, so none can fail, and gives back what it left. */

static void deflate_gzip(struct deflater *deflater, int32_t wanted_level, struct bytes plain,
                         struct buffer *out)
{
    const int level = wanted_level > 0 ? wanted_level : GZIP_DEFAULT_LEVEL;
    if (deflater->gzip_level != level) {
        libdeflate_free_compressor(deflater->gzip);
        deflater->gzip = libdeflate_alloc_compressor(level);
        deflater->gzip_level = level;
        ASSERT(deflater->gzip != NULL);
    }
    const size_t room = libdeflate_gzip_compress_bound(deflater->gzip, plain.size);
    const size_t made = libdeflate_gzip_compress(deflater->gzip, plain.data, plain.size,
                                                 buffer_extend(out, room), room);
    ASSERT(made > 0);
    out->size -= room - made;
}

static void deflate_snappy(struct bytes plain, struct buffer *out)
{
    buffer_put(out, XERIAL_MAGIC);
    buffer_put_int32(out, 1); /* The framing's version, and the oldest that can read it. */
    buffer_put_int32(out, 1);
    for (size_t done = 0; done < plain.size; done += XERIAL_BLOCK_SIZE) {
        const size_t size = MIN(XERIAL_BLOCK_SIZE, plain.size - done);
        const size_t room = snappy_max_compressed_length(size);
        uint8_t *block = buffer_extend(out, sizeof(int32_t) + room);
        size_t made = room;
        ASSERT(snappy_compress((const char *)plain.data + done, size,
                               (char *)block + sizeof(int32_t), &made) == SNAPPY_OK);
        store_int32(block, (int32_t)made);
        out->size -= room - made;
    }
}

static size_t lz4_made(size_t result)
{
    ASSERT(!LZ4F_isError(result));
    return result;
}

static void deflate_lz4(struct deflater *deflater, int32_t level, struct bytes plain,
                        struct buffer *out)
{
    if (deflater->lz4 == NULL) {
        ASSERT(!LZ4F_isError(LZ4F_createCompressionContext(&deflater->lz4, LZ4F_VERSION)));
    }
    const bool is_fast = compression_is_quick((struct compression){CODEC_LZ4, level});
    const LZ4F_preferences_t preferences = {
        /* Java clients refuse blocks that refer to earlier ones. */
        .frameInfo = {.blockSizeID = LZ4F_max64KB, .blockMode = LZ4F_blockIndependent},
        .compressionLevel = is_fast ? 0 : MAX(level, LZ4_LOWEST_THOROUGH_LEVEL),
        .autoFlush = 1,
    };
    const size_t room = LZ4F_compressFrameBound(plain.size, &preferences);
    uint8_t *at = buffer_extend(out, room);
    size_t made = lz4_made(LZ4F_compressBegin(deflater->lz4, at, room, &preferences));
    made += lz4_made(
        LZ4F_compressUpdate(deflater->lz4, at + made, room - made, plain.data, plain.size, NULL));
    made += lz4_made(LZ4F_compressEnd(deflater->lz4, at + made, room - made, NULL));
    out->size -= room - made;
}

static void deflate_zstd(struct deflater *deflater, int32_t level, struct bytes plain,
                         struct buffer *out)
{
    if (deflater->zstd == NULL) {
        deflater->zstd = ZSTD_createCCtx();
        ASSERT(deflater->zstd != NULL);
    }
    const size_t room = ZSTD_compressBound(plain.size);
    const size_t made = ZSTD_compressCCtx(deflater->zstd, buffer_extend(out, room), room,
                                          plain.data, plain.size, level);
    ASSERT(!ZSTD_isError(made));
    out->size -= room - made;
}

void deflater_run(struct deflater *deflater, struct compression compression, struct bytes plain,
                  struct buffer *out)
{
    switch (compression.codec) {
    case CODEC_NONE:
        buffer_put(out, plain);
        break;
    case CODEC_GZIP:
        deflate_gzip(deflater, compression.level, plain, out);
        break;
    case CODEC_SNAPPY:
        deflate_snappy(plain, out);
        break;
    case CODEC_LZ4:
        deflate_lz4(deflater, compression.level, plain, out);
        break;
    case CODEC_ZSTD:
        deflate_zstd(deflater, compression.level, plain, out);
        break;
    }
}

struct batch deflater_pack(struct deflater *deflater, struct compression compression,
                           struct bytes header, struct bytes records, struct buffer *out)
{
    const size_t start = out->size;
    buffer_put(out, bytes_range(header, 0, BATCH_HEADER_SIZE));
    deflater_run(deflater, compression, records, out);

    uint8_t *at = out->data + start;
    const size_t size = out->size - start;
    ASSERT(size <= INT32_MAX);
    const int others = load_int16(at + BATCH_AT_ATTRIBUTES) & ~BATCH_CODEC_MASK;
    store_int16(at + BATCH_AT_ATTRIBUTES, (int16_t)(others | (int)compression.codec));
    store_int32(at + BATCH_AT_LENGTH, (int32_t)(size - BATCH_AT_LEADER_EPOCH));
    return batch_seal(at, size);
}
