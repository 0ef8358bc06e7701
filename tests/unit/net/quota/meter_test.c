#include "net/quota/meter.h"

#include <float.h>

#include "tests/unit/harness.h"

enum {
    RATE = 1000,
    BURST_MS = 2000,
};

static void advance(struct meter *meter, double rate, int64_t now_ms)
{
    meter_advance(meter, rate, BURST_MS, (struct instant){now_ms * 1000});
}

static struct meter meter_with(double used)
{
    struct meter meter = {0};
    advance(&meter, RATE, 0);
    meter_record(&meter, used);
    return meter;
}

START_TEST(a_burst_is_free_and_what_passes_it_is_repaid_at_the_rate)
{
    struct meter meter = meter_with(2000);
    ck_assert_int_eq(meter_wait_ms(&meter, 0), 0);
    meter_record(&meter, 500);
    ck_assert_int_eq(meter_wait_ms(&meter, 0), 500);
    advance(&meter, RATE, 499);
    ck_assert_int_eq(meter_wait_ms(&meter, 0), 1);
    advance(&meter, RATE, 500);
    ck_assert_int_eq(meter_wait_ms(&meter, 0), 0);
}
END_TEST

START_TEST(idleness_saves_up_no_more_than_the_burst)
{
    struct meter meter = meter_with(100);
    ck_assert(!meter_is_drained(&meter, (struct instant){99000}));
    ck_assert(meter_is_drained(&meter, (struct instant){100000}));
    advance(&meter, RATE, 3600000);
    meter_record(&meter, -50);
    ck_assert_double_eq(meter_balance(&meter), 2000);
}
END_TEST

START_TEST(a_wait_is_rounded_up_and_counts_the_queue_only_with_an_overdraft)
{
    struct meter meter = meter_with(2000);
    ck_assert_int_eq(meter_wait_ms(&meter, 300), 0);
    meter_record(&meter, 0.001);
    ck_assert_int_eq(meter_wait_ms(&meter, 0), 1);
    ck_assert_int_eq(meter_wait_ms(&meter, 300), 301);
}
END_TEST

START_TEST(a_higher_rate_shortens_a_wait_and_a_lower_one_does_not_lengthen_it)
{
    struct meter raised = meter_with(10000);
    struct meter lowered = raised;
    ck_assert_int_eq(meter_wait_ms(&raised, 0), 8000);
    advance(&raised, 2 * RATE, 0);
    ck_assert_int_eq(meter_wait_ms(&raised, 0), 3000);
    advance(&lowered, RATE / 8.0, 0);
    ck_assert_int_eq(meter_wait_ms(&lowered, 0), 8000);
}
END_TEST

START_TEST(any_rate_gives_a_wait_that_fits_the_protocol)
{
    struct meter meter = {0};
    advance(&meter, DBL_MIN, 0);
    meter_record(&meter, 1e9);
    ck_assert_int_eq(meter_wait_ms(&meter, 1e9), INT32_MAX);
    advance(&meter, DBL_MAX * 10000, 0);
    advance(&meter, DBL_MAX * 10000, 0);
    ck_assert_int_eq(meter_wait_ms(&meter, 0), 0);
}
END_TEST

SUITE(meter, a_burst_is_free_and_what_passes_it_is_repaid_at_the_rate,
      idleness_saves_up_no_more_than_the_burst,
      a_wait_is_rounded_up_and_counts_the_queue_only_with_an_overdraft,
      a_higher_rate_shortens_a_wait_and_a_lower_one_does_not_lengthen_it,
      any_rate_gives_a_wait_that_fits_the_protocol)
