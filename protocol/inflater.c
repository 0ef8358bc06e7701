#include "protocol/inflater.h"

#include <libdeflate.h>
#include <lz4frame.h>
#include <snappy-c.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "common/assert.h"
#include "common/buffer.h"
#include "common/cursor.h"
#include "protocol/batch_layout.h"

#define FIRST_SCRATCH_SIZE (256 * KIB)
#define KEPT_SCRATCH_SIZE (8 * MIB)

struct inflater {
    size_t limit_bytes;
    struct buffer scratch;

    /* Each is made at its first use. */
    struct libdeflate_decompressor *gzip;
    LZ4F_dctx *lz4;
    ZSTD_DCtx *zstd;
};

/*
 * Each codec inflates into the scratch space as it is, in one pass. That is the libraries' fastest
 * mode, and the one in which no window is allocated for them. Too little room means starting over.
 */
enum attempt {
    ATTEMPT_DONE,
    ATTEMPT_NEEDS_ROOM,
    ATTEMPT_CORRUPT,
};

struct inflater *inflater_open(size_t limit_bytes)
{
    struct inflater *inflater = NEW(struct inflater);
    inflater->limit_bytes = limit_bytes;
    return inflater;
}

void inflater_close(struct inflater **inflater)
{
    if (*inflater == NULL) {
        return;
    }
    libdeflate_free_decompressor((*inflater)->gzip);
    LZ4F_freeDecompressionContext((*inflater)->lz4);
    ZSTD_freeDCtx((*inflater)->zstd);
    buffer_deinit(&(*inflater)->scratch);
    memory_free(*inflater);
    *inflater = NULL;
}

static enum attempt inflate_gzip(struct inflater *inflater, struct bytes rest)
{
    if (inflater->gzip == NULL) {
        inflater->gzip = libdeflate_alloc_decompressor();
        ASSERT(inflater->gzip != NULL);
    }
    struct buffer *out = &inflater->scratch;
    while (rest.size > 0) {
        size_t taken = 0;
        size_t made = 0;
        const enum libdeflate_result result = libdeflate_gzip_decompress_ex(
            inflater->gzip, rest.data, rest.size, out->data + out->size, out->capacity - out->size,
            &taken, &made);
        if (result != LIBDEFLATE_SUCCESS) {
            return result == LIBDEFLATE_INSUFFICIENT_SPACE ? ATTEMPT_NEEDS_ROOM : ATTEMPT_CORRUPT;
        }
        out->size += made;
        rest = bytes_range(rest, taken, rest.size);
    }
    return ATTEMPT_DONE;
}

static enum attempt inflate_snappy_block(struct buffer *out, struct bytes block)
{
    const char *data = (const char *)block.data;
    size_t made = out->capacity - out->size;
    const snappy_status status =
        snappy_uncompress(data, block.size, (char *)out->data + out->size, &made);
    if (status == SNAPPY_OK) {
        out->size += made;
        return ATTEMPT_DONE;
    }
    /* So far the size is only the block's own claim. */
    const bool is_really_larger = status == SNAPPY_BUFFER_TOO_SMALL &&
                                  snappy_validate_compressed_buffer(data, block.size) == SNAPPY_OK;
    return is_really_larger ? ATTEMPT_NEEDS_ROOM : ATTEMPT_CORRUPT;
}

static enum attempt inflate_snappy(struct inflater *inflater, struct bytes compressed)
{
    if (!bytes_start_with(compressed, XERIAL_MAGIC)) {
        return inflate_snappy_block(&inflater->scratch, compressed);
    }
    struct cursor cursor = cursor_over(compressed);
    cursor_take(&cursor, XERIAL_HEADER_SIZE);
    enum attempt attempt = ATTEMPT_DONE;
    while (attempt == ATTEMPT_DONE && cursor.rest.size > 0) {
        const struct bytes block = cursor_take(&cursor, (uint32_t)cursor_int32(&cursor));
        attempt = cursor.failed ? ATTEMPT_CORRUPT : inflate_snappy_block(&inflater->scratch, block);
    }
    return cursor.failed ? ATTEMPT_CORRUPT : attempt;
}

/* Exactly one frame: Java consumers stop reading at the end of the first. */
static enum attempt inflate_lz4(struct inflater *inflater, struct bytes compressed)
{
    if (inflater->lz4 == NULL) {
        ASSERT(!LZ4F_isError(LZ4F_createDecompressionContext(&inflater->lz4, LZ4F_VERSION)));
    }
    struct buffer *out = &inflater->scratch;
    size_t taken = compressed.size;
    out->size = out->capacity;
    const size_t wanted = LZ4F_decompress(inflater->lz4, out->data, &out->size, compressed.data,
                                          &taken, &(LZ4F_decompressOptions_t){.stableDst = 1});
    if (wanted == 0) {
        return taken == compressed.size ? ATTEMPT_DONE : ATTEMPT_CORRUPT;
    }
    /* Resetting is not enough: in lz4 1.9 it keeps the unfinished frame's remaining size. */
    LZ4F_freeDecompressionContext(inflater->lz4);
    inflater->lz4 = NULL;
    return !LZ4F_isError(wanted) && out->size == out->capacity ? ATTEMPT_NEEDS_ROOM
                                                               : ATTEMPT_CORRUPT;
}

static enum attempt inflate_zstd(struct inflater *inflater, struct bytes compressed)
{
    if (inflater->zstd == NULL) {
        inflater->zstd = ZSTD_createDCtx();
        ASSERT(inflater->zstd != NULL);
    }
    struct buffer *out = &inflater->scratch;
    const size_t result = ZSTD_decompressDCtx(inflater->zstd, out->data, out->capacity,
                                              compressed.data, compressed.size);
    if (ZSTD_isError(result)) {
        const bool is_full = ZSTD_getErrorCode(result) == ZSTD_error_dstSize_tooSmall;
        return is_full ? ATTEMPT_NEEDS_ROOM : ATTEMPT_CORRUPT;
    }
    out->size = result;
    return ATTEMPT_DONE;
}

static enum attempt inflate_once(struct inflater *inflater, enum codec codec,
                                 struct bytes compressed)
{
    inflater->scratch.size = 0;
    switch (codec) {
    case CODEC_GZIP:
        return inflate_gzip(inflater, compressed);
    case CODEC_SNAPPY:
        return inflate_snappy(inflater, compressed);
    case CODEC_LZ4:
        return inflate_lz4(inflater, compressed);
    case CODEC_ZSTD:
        return inflate_zstd(inflater, compressed);
    case CODEC_NONE:
        break;
    }
    UNREACHABLE();
}

static void reserve_scratch(struct inflater *inflater, size_t wanted)
{
    const size_t capacity = MIN(wanted, inflater->limit_bytes);
    if (capacity > inflater->scratch.capacity) {
        buffer_deinit(&inflater->scratch);
        inflater->scratch = (struct buffer){.data = memory_alloc(capacity), .capacity = capacity};
    }
}

enum kafka_error inflater_run(struct inflater *inflater, enum codec codec, struct bytes compressed,
                              struct bytes *plain)
{
    inflater_trim(inflater);
    reserve_scratch(inflater, MAX(FIRST_SCRATCH_SIZE, 2 * compressed.size));
    enum attempt attempt = inflate_once(inflater, codec, compressed);
    while (attempt == ATTEMPT_NEEDS_ROOM) {
        if (inflater->scratch.capacity == inflater->limit_bytes) {
            return KAFKA_MESSAGE_TOO_LARGE;
        }
        /* With fourfold steps, the wasted attempts cost little more than the one that succeeds. */
        reserve_scratch(inflater, 4 * inflater->scratch.capacity);
        attempt = inflate_once(inflater, codec, compressed);
    }
    *plain = buffer_bytes(&inflater->scratch);
    return attempt == ATTEMPT_DONE ? KAFKA_NONE : KAFKA_INVALID_RECORD;
}

void inflater_trim(struct inflater *inflater)
{
    if (inflater->scratch.capacity > KEPT_SCRATCH_SIZE) {
        buffer_deinit(&inflater->scratch);
    }
}
