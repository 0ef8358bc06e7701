#include "protocol/inflater.h"

#include "protocol/deflater.h"
#include "tests/unit/harness.h"

static void compress_onto(struct buffer *out, enum codec codec, struct bytes plain)
{
    struct deflater *deflater = deflater_open();
    deflater_run(deflater, (struct compression){.codec = codec}, plain, out);
    deflater_close(&deflater);
}

START_TEST(the_limit_is_exact_and_a_refusal_leaves_the_inflater_usable)
{
    const size_t limit = 9 * MIB;
    uint8_t *plain = memory_zeroed(limit + 1, 1);
    for (size_t i = 0; i < limit; i += 1000) {
        plain[i] = (uint8_t)(i / 1000);
    }
    for (enum codec codec = CODEC_GZIP; codec <= CODEC_ZSTD; codec++) {
        struct inflater *inflater = inflater_open(limit);
        const size_t sizes[] = {limit + 1, limit, 10};
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            struct buffer compressed = {0};
            compress_onto(&compressed, codec, bytes_at(plain, sizes[i]));
            struct bytes out = BYTES_NULL;
            const enum kafka_error error =
                inflater_run(inflater, codec, buffer_bytes(&compressed), &out);
            ck_assert_int_eq(error, sizes[i] > limit ? KAFKA_MESSAGE_TOO_LARGE : KAFKA_NONE);
            ck_assert(error != KAFKA_NONE || bytes_equal(out, bytes_at(plain, sizes[i])));
            buffer_deinit(&compressed);
        }
        inflater_close(&inflater);
    }
    memory_free(plain);
}
END_TEST

START_TEST(gzip_members_and_zstd_frames_are_joined)
{
    const enum codec codecs[] = {CODEC_GZIP, CODEC_ZSTD};
    struct inflater *inflater = inflater_open(MIB);
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        struct buffer compressed = {0};
        compress_onto(&compressed, codecs[i], BYTES("first "));
        compress_onto(&compressed, codecs[i], BYTES("second"));
        struct bytes out;
        ck_assert_int_eq(inflater_run(inflater, codecs[i], buffer_bytes(&compressed), &out),
                         KAFKA_NONE);
        ck_assert_bytes_eq(out, BYTES("first second"));
        buffer_deinit(&compressed);
    }
    inflater_close(&inflater);
}
END_TEST

START_TEST(a_size_that_is_only_claimed_counts_as_corruption)
{
    struct inflater *inflater = inflater_open(MIB);
    struct bytes out;
    const struct bytes snappy_of_two_gib = BYTES("\xff\xff\xff\xff\x07\0x");
    ck_assert_int_eq(inflater_run(inflater, CODEC_SNAPPY, snappy_of_two_gib, &out),
                     KAFKA_INVALID_RECORD);
    const struct bytes zstd_of_two_gib = BYTES("\x28\xb5\x2f\xfd\xa0\xff\xff\xff\x7f\x09\0\0x");
    ck_assert_int_eq(inflater_run(inflater, CODEC_ZSTD, zstd_of_two_gib, &out),
                     KAFKA_INVALID_RECORD);
    inflater_close(&inflater);
}
END_TEST

SUITE(inflater, the_limit_is_exact_and_a_refusal_leaves_the_inflater_usable,
      gzip_members_and_zstd_frames_are_joined, a_size_that_is_only_claimed_counts_as_corruption)
