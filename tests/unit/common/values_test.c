#include <errno.h>

#include "common/address.h"
#include "common/buffer.h"
#include "common/crc32c.h"
#include "common/cursor.h"
#include "common/diag.h"
#include "common/instant.h"
#include "common/uuid.h"
#include "tests/unit/harness.h"

START_TEST(a_number_is_read_only_if_it_is_whole_and_fits)
{
    int64_t number = 0;
    ck_assert(bytes_to_int64(BYTES("9223372036854775807"), &number) && number == INT64_MAX);
    ck_assert(bytes_to_int64(BYTES("-9223372036854775808"), &number) && number == INT64_MIN);
    ck_assert(bytes_to_int64(BYTES("+07"), &number) && number == 7);
    const char *const bad[] = {"", "-", "1x", " 1", "9223372036854775808", "-9223372036854775809"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        ck_assert_msg(!bytes_to_int64(bytes_of(bad[i]), &number), "took \"%s\"", bad[i]);
    }
}
END_TEST

START_TEST(splitting_yields_empty_pieces_and_ends_in_null)
{
    struct bytes rest = BYTES(" a\t,,");
    ck_assert_bytes_eq(bytes_trim(bytes_split(&rest, ',')), BYTES("a"));
    ck_assert(bytes_split(&rest, ',').size == 0 && !bytes_is_null(rest));
    ck_assert(bytes_split(&rest, ',').size == 0 && bytes_is_null(rest));
}
END_TEST

START_TEST(bytes_sort_unsigned_with_a_prefix_first)
{
    ck_assert_int_lt(bytes_compare(BYTES("ab"), BYTES("abc")), 0);
    ck_assert_int_gt(bytes_compare(BYTES("\xff"), BYTES("abc")), 0);
    ck_assert(bytes_equal(BYTES_NULL, BYTES("")));
    ck_assert(bytes_start_with(BYTES("abc"), BYTES("ab")) &&
              !bytes_start_with(BYTES("a"), BYTES("ab")));
}
END_TEST

START_TEST(a_cursor_reads_what_a_buffer_wrote_and_only_zeroes_after_overrunning)
{
    struct buffer buffer = {0};
    buffer_put_int16(&buffer, -2);
    buffer_put_int64(&buffer, 0x0102030405060708);
    buffer_put_int8(&buffer, 9);
    ck_assert_bytes_eq(buffer_bytes(&buffer), BYTES("\xff\xfe\1\2\3\4\5\6\7\10\11"));
    struct cursor cursor = cursor_over(buffer_bytes(&buffer));
    ck_assert(cursor_int16(&cursor) == -2 && cursor_int64(&cursor) == 0x0102030405060708);
    ck_assert(!cursor.failed && cursor_int32(&cursor) == 0);
    ck_assert(cursor.failed && cursor_int8(&cursor) == 0);
    buffer_deinit(&buffer);
}
END_TEST

START_TEST(a_uuid_has_exactly_one_spelling)
{
    const struct uuid id = {{0xfb, 0xff, [15] = 1}};
    struct uuid parsed;
    ck_assert_str_eq(uuid_format(id).text, "-_8AAAAAAAAAAAAAAAAAAQ");
    ck_assert(uuid_parse(BYTES("-_8AAAAAAAAAAAAAAAAAAQ"), &parsed) && uuid_equal(parsed, id));
    ck_assert(!uuid_parse(BYTES("+/8AAAAAAAAAAAAAAAAAAQ"), &parsed));
    ck_assert(!uuid_parse(BYTES("-_8AAAAAAAAAAAAAAAAAAR"), &parsed));
    ck_assert(!uuid_parse(BYTES("-_8AAAAAAAAAAAAAAAAAA"), &parsed));
}
END_TEST

START_TEST(an_address_prints_as_it_was_written)
{
    const char *const texts[] = {"localhost:1", "127.9.9.9:80", "[::1]:65535", "10.0.0.1:9",
                                 ":9092"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct address address;
        struct error err;
        ck_assert(address_parse(&address, bytes_of(texts[i]), &err));
        ck_assert_str_eq(address_format(&address).text, texts[i]);
        ck_assert(address_is_loopback(&address) == (i < 3));
    }
}
END_TEST

START_TEST(an_address_needs_a_port_in_range_and_a_plausible_host)
{
    struct address address;
    struct error err;
    const char *const bad[] = {"",           "host",        "host:", "host:0",
                               "host:65536", "two words:1", "[::1:1"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        ck_assert_msg(!address_parse(&address, bytes_of(bad[i]), &err), "took \"%s\"", bad[i]);
    }
    char host[ADDRESS_HOST_MAX + 1];
    memset(host, 'h', sizeof host);
    ck_assert(address_make(&address, bytes_at(host, sizeof host - 1), 1, &err));
    ck_assert(!address_make(&address, bytes_at(host, sizeof host), 1, &err));
}
END_TEST

START_TEST(the_checksum_has_the_standard_check_value_in_any_pieces)
{
    ck_assert_uint_eq(crc32c(BYTES("123456789")), 0xe3069283);
    ck_assert_uint_eq(crc32c_extend(crc32c(BYTES("1234")), BYTES("56789")), 0xe3069283);
    ck_assert_uint_eq(crc32c(BYTES_NULL), 0);
}
END_TEST

struct recorder {
    struct diag diag;
    struct string line;
};

static void record(struct diag *diag, enum diag_level level, struct bytes line)
{
    (void)level;
    string_set(&CONTAINER_OF(diag, struct recorder, diag)->line, line);
}

START_TEST(a_diagnostic_cannot_forge_a_line_or_grow_without_limit)
{
    struct recorder recorder = {.diag = {record}};
    diag_info(&recorder.diag, "topic %s", "a\nERROR \x1b[0m \\x0a");
    ck_assert_str_eq(recorder.line.data, "topic a\\x0aERROR \\x1b[0m \\\\x0a");
    diag_info(&recorder.diag, "%100000d", 1);
    ck_assert_uint_lt(recorder.line.size, 4 * KIB);
    string_deinit(&recorder.line);
}
END_TEST

START_TEST(wrapping_an_error_keeps_its_code_and_cause)
{
    struct error err;
    ck_assert(!error_set_errno(&err, ENOSPC, "writing %s", "a"));
    ck_assert(!error_wrap(&err, "rolling %d", 7));
    ck_assert_int_eq(err.code, ENOSPC);
    ck_assert_str_eq(err.message, "rolling 7: writing a: No space left on device");
    error_wrap(&err, "%2000d", 1);
    ck_assert_uint_eq(strlen(err.message), sizeof err.message - 1);
}
END_TEST

START_TEST(a_huge_timeout_lies_in_the_future)
{
    const struct instant now = {1000000};
    ck_assert(instant_before(now, instant_after(now, INT64_MAX)));
    ck_assert(instant_before(instant_after(now, INT64_MIN), now));
    ck_assert_int_eq(instant_ms_between(now, instant_after(now, 250)), 250);
}
END_TEST

SUITE(values, a_number_is_read_only_if_it_is_whole_and_fits,
      splitting_yields_empty_pieces_and_ends_in_null, bytes_sort_unsigned_with_a_prefix_first,
      a_cursor_reads_what_a_buffer_wrote_and_only_zeroes_after_overrunning,
      a_uuid_has_exactly_one_spelling, an_address_prints_as_it_was_written,
      an_address_needs_a_port_in_range_and_a_plausible_host,
      the_checksum_has_the_standard_check_value_in_any_pieces,
      a_diagnostic_cannot_forge_a_line_or_grow_without_limit,
      wrapping_an_error_keeps_its_code_and_cause, a_huge_timeout_lies_in_the_future)
