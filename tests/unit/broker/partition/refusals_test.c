#include "broker/partition/refusals.h"
#include "tests/unit/harness.h"

#define BATCH(id, epoch, sequence)                                                                 \
    (&(struct batch_header){                                                                       \
        .producer_id = (id), .producer_epoch = (epoch), .base_sequence = (sequence)})

static const struct instant start = {0};

START_TEST(later_batches_wait_for_the_first_that_was_refused)
{
    struct refusals refusals = {0};
    refusals_note(&refusals, BATCH(1, 0, 50), start);
    refusals_note(&refusals, BATCH(1, 0, 60), start);

    ck_assert(refusals_precede(&refusals, BATCH(1, 0, 60), start));
    ck_assert(!refusals_precede(&refusals, BATCH(1, 0, 50), start));
    ck_assert(!refusals_precede(&refusals, BATCH(1, 1, 60), start));
    ck_assert(!refusals_precede(&refusals, BATCH(2, 0, 60), start));
    refusals_deinit(&refusals);
}
END_TEST

START_TEST(refusals_are_bounded_in_time_and_number)
{
    struct refusals refusals = {0};
    for (int64_t id = 0; id < 5000; id++) {
        refusals_note(&refusals, BATCH(id, 0, 0), start);
    }
    ck_assert(!refusals_precede(&refusals, BATCH(0, 0, 1), start));
    ck_assert(refusals_precede(&refusals, BATCH(4999, 0, 1), start));
    ck_assert(!refusals_precede(&refusals, BATCH(4999, 0, 1), instant_after(start, 3600000)));
    refusals_deinit(&refusals);
}
END_TEST

SUITE(refusals, later_batches_wait_for_the_first_that_was_refused,
      refusals_are_bounded_in_time_and_number)
