#include "broker/coordinator/key_hash.h"

#include "tests/unit/harness.h"

START_TEST(a_key_hashes_as_a_java_string_does)
{
    ck_assert_int_eq(key_hash_partition(BYTES(""), 50), 0);
    ck_assert_int_eq(key_hash_partition(BYTES("hello"), INT32_MAX), 99162322);
    ck_assert_int_eq(key_hash_partition(BYTES("hello"), 50), 22);
    ck_assert_int_eq(key_hash_partition(BYTES("\xc3\xa9"), INT32_MAX), 0xe9);
    ck_assert_int_eq(key_hash_partition(BYTES("\xe2\x82\xac"), INT32_MAX), 0x20ac);
    ck_assert_int_eq(key_hash_partition(BYTES("\xf0\x9f\x98\x80"), INT32_MAX),
                     31 * 0xd83d + 0xde00);
}
END_TEST

START_TEST(a_negative_hash_gives_a_partition_too)
{
    /* Java gives -1008770331 and the lowest integer. */
    ck_assert_int_eq(key_hash_partition(BYTES("orders"), INT32_MAX), 1008770331);
    ck_assert_int_eq(key_hash_partition(BYTES("polygenelubricants"), 50), 0);
}
END_TEST

START_TEST(a_byte_that_starts_no_character_is_a_replacement)
{
    ck_assert_int_eq(key_hash_partition(BYTES("\xff"), INT32_MAX), 0xfffd);
    ck_assert_int_eq(key_hash_partition(BYTES("\xc3"), INT32_MAX), 0xfffd);
    ck_assert_int_eq(key_hash_partition(BYTES("\xc3z"), INT32_MAX), 31 * 0xfffd + 'z');
}
END_TEST

SUITE(key_hash, a_key_hashes_as_a_java_string_does, a_negative_hash_gives_a_partition_too,
      a_byte_that_starts_no_character_is_a_replacement)
