#include "tests/unit/harness.h"
#include "tests/unit/protocol/sample.h"

#define HALF "\x3f\xe0\0\0\0\0\0\0"

START_TEST(tagged_fields_at_their_defaults_are_left_out)
{
    struct sample sample;
    sample_init(&sample);
    sample.port = 65000;
    struct buffer out = {0};
    stored_encode(&sample_stored, &sample, &out);
    ck_assert_bytes_eq(buffer_bytes(&out), BYTES("\0\1\xfd\xe8" HALF "\1\0"));
    buffer_deinit(&out);
}
END_TEST

START_TEST(a_long_tagged_field_with_shared_records_comes_back_whole)
{
    struct blob *blob = blob_open(20 * KIB);
    memset(blob->data, 'r', blob->size);
    struct chain shared = {0};
    chain_add(&shared, (struct slice){blob, {blob->data, blob->size}});
    struct sample sample = {.note = BYTES(""), .inner = {.number = 3, .batches.shared = &shared}};
    struct buffer out = {0};
    stored_encode(&sample_stored, &sample, &out);

    struct arena arena = {0};
    struct error err;
    ck_assert(stored_decode(&sample_stored, buffer_bytes(&out), &arena, &sample, &err));
    ck_assert(!bytes_is_null(sample.note));
    ck_assert_int_eq(sample.inner.number, 3);
    ck_assert_bytes_eq(sample.inner.batches.bytes, shared.items[0].bytes);
    buffer_deinit(&out);
    chain_deinit(&shared);
    blob_release(&blob);
}
END_TEST

START_TEST(an_older_stored_version_is_read_and_a_newer_one_refused)
{
    struct arena arena = {0};
    struct error err;
    struct sample sample;
    ck_assert(stored_decode(&sample_stored, BYTES("\0\0\xfd\xe8" HALF), &arena, &sample, &err));
    ck_assert_int_eq(sample.port, 65000);
    ck_assert_double_eq(sample.ratio, 0.5);
    ck_assert_int_eq(sample.inner.number, -1);

    ck_assert(!stored_decode(&sample_stored, BYTES("\0\2\0\0" HALF "\1\0"), &arena, &sample, &err));
    ck_assert_str_eq(err.message, "sample has version 2, and this program reads 0 to 1");
    ck_assert(!stored_decode(&sample_stored, BYTES("\0\0\0\0" HALF "x"), &arena, &sample, &err));
    ck_assert(!stored_decode(&sample_stored, BYTES_NULL, &arena, &sample, &err));
}
END_TEST

START_TEST(a_stored_record_prints_on_one_line)
{
    const struct sample sample = {
        .port = 7, .ratio = 0.25, .label = BYTES("a\nb"), .inner = {3, {.bytes = BYTES("xy")}}};
    struct buffer stored = {0};
    struct buffer text = {0};
    struct error err;
    stored_encode(&sample_stored, &sample, &stored);
    ck_assert(stored_print(&sample_stored, buffer_bytes(&stored), &text, &err));
    ck_assert_bytes_eq(buffer_bytes(&text), BYTES("port=7 ratio=0.25 label=\"a\\x0ab\" note=null "
                                                  "inner={number=3 batches=<2 bytes>}"));
    ck_assert(!stored_print(&sample_stored, BYTES("\0\2"), &text, &err));
    buffer_deinit(&text);
    buffer_deinit(&stored);
}
END_TEST

START_TEST(a_struct_that_may_be_null_follows_a_byte_that_says_so)
{
    const struct bytes forms[] = {BYTES("\0\0\xff"), BYTES("\0\0\1\0\0\0\7\0\0\0\0")};
    for (size_t is_there = 0; is_there < COUNT_OF(forms); is_there++) {
        struct optional optional = {.has_inner = is_there, .inner.number = 7};
        struct buffer out = {0};
        stored_encode(&optional_stored, &optional, &out);
        ck_assert_bytes_eq(buffer_bytes(&out), forms[is_there]);
        buffer_deinit(&out);

        struct arena arena = {0};
        struct error err;
        ck_assert(stored_decode(&optional_stored, forms[is_there], &arena, &optional, &err));
        ck_assert_uint_eq(optional.has_inner, is_there);
        ck_assert_int_eq(optional.inner.number, is_there ? 7 : -1);
    }
}
END_TEST

START_TEST(errors_have_the_names_that_kafka_prints)
{
    ck_assert_str_eq(kafka_error_name(41), "NOT_CONTROLLER");
    ck_assert_str_eq(kafka_error_name(56), "KAFKA_STORAGE_ERROR");
    ck_assert_str_eq(kafka_error_name(9999), "UNKNOWN_ERROR_CODE");
    ck_assert_str_eq(kafka_error_text(KAFKA_GROUP_ID_NOT_FOUND), "no such group");
}
END_TEST

SUITE(message, tagged_fields_at_their_defaults_are_left_out,
      a_long_tagged_field_with_shared_records_comes_back_whole,
      an_older_stored_version_is_read_and_a_newer_one_refused, a_stored_record_prints_on_one_line,
      a_struct_that_may_be_null_follows_a_byte_that_says_so,
      errors_have_the_names_that_kafka_prints)
