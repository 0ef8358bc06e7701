#include "storage/log/key_map.h"
#include "tests/unit/harness.h"

#define SECRET ((struct hash128){0x0706050403020100, 0x0f0e0d0c0b0a0908})

/* What `openssl mac -macopt hexkey:000102030405060708090a0b0c0d0e0f SIPHASH` gives. */
START_TEST(the_hash_is_siphash)
{
    const struct hash128 of_nothing = siphash(SECRET, BYTES(""));
    ck_assert(of_nothing.low == 0xe6a825ba047f81a3 && of_nothing.high == 0x930255c71472f66d);
    const struct hash128 of_text = siphash(SECRET, BYTES("a key of three words."));
    ck_assert(of_text.low == 0x24645698d0734b15 && of_text.high == 0x4f080daa9bab62ad);
}
END_TEST

static size_t add_number(struct key_map *map, int32_t number)
{
    return key_map_add(map, &(struct bytes){(uint8_t *)&number, sizeof number}, 1);
}

START_TEST(only_the_last_record_of_each_key_counts_while_the_map_grows)
{
    struct key_map *map = key_map_open(MIB, SECRET);
    size_t added = 0;
    for (int32_t i = 0; i < 25000; i++) {
        added += add_number(map, i % 10000);
    }
    ck_assert_uint_eq(added, 25000);
    ck_assert_uint_eq(key_map_key_count(map), 10000);
    ck_assert_uint_eq(key_map_count_last(map, 0, 15000), 0);
    ck_assert_uint_eq(key_map_count_last(map, 14990, 15070), 70);
    ck_assert_uint_eq(key_map_count_last(map, 0, 25000), 10000);
    key_map_close(&map);
}
END_TEST

START_TEST(an_empty_key_is_a_key_and_a_null_one_is_not)
{
    struct key_map *map = key_map_open(KIB, SECRET);
    const struct bytes keys[] = {BYTES(""), BYTES_NULL, BYTES("other")};
    ck_assert_uint_eq(key_map_add(map, keys, 2), 2);
    ck_assert_uint_eq(key_map_count_last(map, 0, 1), 1);
    ck_assert_uint_eq(key_map_count_last(map, 1, 2), 0);
    bool found[3];
    key_map_find(map, keys, 3, found);
    ck_assert(found[0] && !found[1] && !found[2]);
    key_map_close(&map);
}
END_TEST

START_TEST(a_full_map_takes_known_keys_until_it_has_a_record_for_each_byte)
{
    struct key_map *map = key_map_open(64 * KIB, SECRET);
    int32_t count = 0;
    while (add_number(map, count) == 1) {
        count++;
    }
    ck_assert(count >= (int32_t)(64 * KIB / 32) && count < (int32_t)(64 * KIB / 24));
    while (add_number(map, 0) == 1) {
    }
    ck_assert_uint_eq(key_map_record_count(map), 64 * KIB);
    ck_assert_uint_eq(key_map_count_last(map, 0, 64 * KIB), (size_t)count);
    key_map_close(&map);
}
END_TEST

SUITE(key_map, the_hash_is_siphash, only_the_last_record_of_each_key_counts_while_the_map_grows,
      an_empty_key_is_a_key_and_a_null_one_is_not,
      a_full_map_takes_known_keys_until_it_has_a_record_for_each_byte)
