#include "protocol/deflater.h"

#include "protocol/record.h"
#include "tests/unit/harness.h"
#include "tests/unit/protocol/golden.h"

/* Text that compresses, but better with more effort. */
static struct buffer prose(size_t size)
{
    struct buffer text = {0};
    for (uint32_t seed = 1; text.size < size; seed = seed * 1103515245 + 12345) {
        buffer_format(&text, "order %u of customer %u, ", seed >> 24, (seed >> 16) % 40);
    }
    text.size = size;
    return text;
}

static size_t size_after_round_trip(struct deflater *deflater, struct compression compression,
                                    struct bytes plain)
{
    struct buffer packed = {0};
    deflater_run(deflater, compression, plain, &packed);
    struct inflater *inflater = inflater_open(MIB);
    struct bytes unpacked;
    ck_assert_int_eq(inflater_run(inflater, compression.codec, buffer_bytes(&packed), &unpacked),
                     KAFKA_NONE);
    ck_assert(bytes_equal(unpacked, plain));
    const size_t size = packed.size;
    inflater_close(&inflater);
    buffer_deinit(&packed);
    return size;
}

START_TEST(one_deflater_serves_every_codec_and_size)
{
    const size_t sizes[] = {200 * KIB, 0, 1, 32 * KIB, 64 * KIB + 1};
    struct buffer text = prose(sizes[0]);
    struct deflater *deflater = deflater_open();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (enum codec codec = CODEC_GZIP; codec <= CODEC_ZSTD; codec++) {
            const size_t size = size_after_round_trip(
                deflater, (struct compression){.codec = codec}, bytes_at(text.data, sizes[i]));
            ck_assert(sizes[i] < KIB || size < sizes[i] / 2);
        }
    }
    deflater_close(&deflater);
    buffer_deinit(&text);
}
END_TEST

START_TEST(a_higher_level_gives_less)
{
    const struct compression pairs[][2] = {
        {{CODEC_GZIP, 1}, {CODEC_GZIP, -1}},      {{CODEC_GZIP, 1}, {CODEC_GZIP, 9}},
        {{CODEC_LZ4, 9}, {CODEC_LZ4, 1}},         {{CODEC_LZ4, 1}, {CODEC_LZ4, 17}},
        {{CODEC_ZSTD, -131072}, {CODEC_ZSTD, 3}}, {{CODEC_ZSTD, 3}, {CODEC_ZSTD, 22}},
    };
    struct buffer text = prose(40 * KIB);
    struct deflater *deflater = deflater_open();
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        ck_assert_uint_gt(size_after_round_trip(deflater, pairs[i][0], buffer_bytes(&text)),
                          size_after_round_trip(deflater, pairs[i][1], buffer_bytes(&text)));
    }
    deflater_close(&deflater);
    buffer_deinit(&text);
}
END_TEST

START_TEST(snappy_and_lz4_are_framed_as_the_java_client_frames_them)
{
    const struct {
        enum codec codec;
        const char *name;
        size_t framing_size;
    } codecs[] = {{CODEC_SNAPPY, "snappy", 16}, {CODEC_LZ4, "lz4", 7}};
    struct arena arena = {0};
    struct buffer text = prose(100 * KIB);
    struct deflater *deflater = deflater_open();
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        const struct bytes java = golden_find(&arena, "batch-%s", codecs[i].name);
        struct buffer ours = {0};
        deflater_run(deflater, (struct compression){.codec = codecs[i].codec}, buffer_bytes(&text),
                     &ours);
        ck_assert_mem_eq(ours.data, java.data + BATCH_HEADER_SIZE, codecs[i].framing_size);
        buffer_deinit(&ours);
    }
    deflater_close(&deflater);
    buffer_deinit(&text);
    arena_deinit(&arena);
}
END_TEST

START_TEST(a_batch_passes_through_every_codec_unchanged)
{
    struct arena arena = {0};
    const struct bytes original = golden_find(&arena, "batch-idempotent");
    const struct bytes records = bytes_range(original, BATCH_HEADER_SIZE, original.size);
    struct deflater *deflater = deflater_open();
    struct inflater *inflater = inflater_open(MIB);
    struct buffer out = {0};
    struct bytes header = original;
    for (int codec = CODEC_ZSTD; codec >= CODEC_NONE; codec--) {
        const struct compression compression = {.codec = (enum codec)codec};
        struct batch batch = deflater_pack(deflater, compression, header, records, &out);
        ck_assert_int_eq(batch.header.codec, codec);
        ck_assert_pstr_eq(batch_validate(batch.bytes, inflater, &arena, &batch).reason, NULL);
        header = arena_copy(&arena, batch.bytes);
    }
    ck_assert_bytes_eq(header, original);
    buffer_deinit(&out);
    inflater_close(&inflater);
    deflater_close(&deflater);
    arena_deinit(&arena);
}
END_TEST

SUITE(deflater, one_deflater_serves_every_codec_and_size, a_higher_level_gives_less,
      snappy_and_lz4_are_framed_as_the_java_client_frames_them,
      a_batch_passes_through_every_codec_unchanged)
