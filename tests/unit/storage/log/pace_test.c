#include "storage/log/pace.h"
#include "tests/unit/harness.h"

/* Writes 1 MB in each of `count` rounds that take `round_ms`, for as long as that is allowed. */
static int write_rounds(struct pace *pace, struct instant *now, int count, int64_t round_ms)
{
    int done = 0;
    for (; done < count && pace_allows_direct(pace, *now); done++) {
        const struct instant began = *now;
        *now = instant_after(began, round_ms);
        pace_note_round(pace, 1000000, began, *now);
    }
    return done;
}

START_TEST(a_quick_disk_keeps_its_direct_writes_through_a_hiccup)
{
    struct pace pace = {0};
    struct instant now = {0};
    ck_assert_int_eq(write_rounds(&pace, &now, 1000, 2), 1000);
    write_rounds(&pace, &now, 1, 150);
    ck_assert_int_eq(write_rounds(&pace, &now, 1000, 2), 1000);
}
END_TEST

START_TEST(a_slow_disk_is_soon_left_to_the_page_cache_and_tried_again_later)
{
    struct pace pace = {0};
    struct instant now = {0};
    ck_assert_int_lt(write_rounds(&pace, &now, 1000, 10), 20);
    ck_assert(!pace_allows_direct(&pace, instant_after(now, 9000)));
    ck_assert(pace_allows_direct(&pace, instant_after(now, 10000)));
}
END_TEST

SUITE(pace, a_quick_disk_keeps_its_direct_writes_through_a_hiccup,
      a_slow_disk_is_soon_left_to_the_page_cache_and_tried_again_later)
