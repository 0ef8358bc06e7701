#include "broker/partition/refusals.h"
#include "tests/unit/harness.h"

#define BATCH(id, epoch, sequence)                                                                 \
    (&(struct batch_header){                                                                       \
        .producer_id = (id), .producer_epoch = (epoch), .base_sequence = (sequence)})

static const struct instant start = {0};

START_TEST(later_batches_wait_for_the_first_that_was_refused)
{
    const struct destination orders = {BYTES("orders"), 0};
    struct refusals refusals = {0};
    refusals_note(&refusals, orders, BATCH(1, 0, 50), start);
    refusals_note(&refusals, orders, BATCH(1, 0, 60), start);

    ck_assert(!refusals_admit(&refusals, orders, BATCH(1, 0, 60), start));
    ck_assert(refusals_admit(&refusals, orders, BATCH(1, 1, 60), start));
    ck_assert(refusals_admit(&refusals, orders, BATCH(2, 0, 60), start));
    ck_assert(
        refusals_admit(&refusals, (struct destination){orders.topic, 1}, BATCH(1, 0, 60), start));
    ck_assert(
        refusals_admit(&refusals, (struct destination){BYTES("other"), 0}, BATCH(1, 0, 60), start));

    ck_assert(refusals_admit(&refusals, orders, BATCH(1, 0, 50), start));
    ck_assert(refusals_admit(&refusals, orders, BATCH(1, 0, 60), start));
    refusals_deinit(&refusals);
}
END_TEST

START_TEST(refusals_are_bounded_in_time_and_number)
{
    const struct destination orders = {BYTES("orders"), 0};
    struct refusals refusals = {0};
    for (int64_t id = 0; id <= REFUSALS_MAX; id++) {
        refusals_note(&refusals, orders, BATCH(id, 0, 0), start);
    }
    ck_assert(refusals_admit(&refusals, orders, BATCH(0, 0, 1), start));
    ck_assert(!refusals_admit(&refusals, orders, BATCH(REFUSALS_MAX, 0, 1), start));
    ck_assert(refusals_admit(&refusals, orders, BATCH(REFUSALS_MAX, 0, 1),
                             instant_after(start, 3600000)));
    refusals_deinit(&refusals);
}
END_TEST

SUITE(refusals, later_batches_wait_for_the_first_that_was_refused,
      refusals_are_bounded_in_time_and_number)
