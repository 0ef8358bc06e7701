/* consumer_byte_rate. */
#include "tests/sim/quotas/stage.h"

static struct ask stage_with_batches(const char *settings, int count, double rate)
{
    const struct ask orders = quota_stage(settings);
    for (int i = 0; i < count; i++) {
        ck_assert_error(ask_produce(orders, stage_batch(orders))->error_code, NONE);
    }
    set_quota(orders, CLIENT("app"), QUOTA_CONSUMER_BYTE_RATE, rate);
    return orders;
}

struct reader {
    struct drill_connection *connection;
    struct drill_call *call;
    size_t received_bytes;
};

/* It asks for the whole log again and again, and never waits. */
static void keep_reading(struct ask orders, struct reader *reader, bool reconnects)
{
    if (reader->call != NULL) {
        if (!drill_call_is_over(reader->call)) {
            return;
        }
        const struct fetch_response *response = drill_receive(reader->call);
        ck_assert((response->topics.count == 0) == (response->throttle_time_ms > 0));
        if (response->topics.count > 0) {
            reader->received_bytes += fetch_answer(response)->records.bytes.size;
        }
        if (reconnects) {
            drill_disconnect(reader->connection);
        }
    }
    if (reader->call == NULL || reconnects) {
        reader->connection = connect_as(orders, "app");
    }
    reader->call =
        drill_send(reader->connection, &fetch_api, fetch_api.max_version, fetch_from(orders, 0));
}

static size_t read_for(struct ask orders, struct reader *readers, size_t count, bool reconnects,
                       int64_t span_ms)
{
    size_t total = 0;
    for (const int64_t end_ms = stage_now_ms(orders) + span_ms; stage_now_ms(orders) < end_ms;) {
        total = 0;
        for (size_t i = 0; i < count; i++) {
            keep_reading(orders, &readers[i], reconnects);
            total += readers[i].received_bytes;
        }
        stage_wait(orders, 20);
    }
    return total;
}

START_TEST(consumers_that_share_a_quota_get_its_rate_and_each_a_part)
{
    const int rate = 5 * BATCH_BYTES;
    struct ask orders = stage_with_batches("quota.window.size.seconds=11", 20, rate);
    struct reader readers[4] = {0};
    const size_t total = read_for(orders, readers, COUNT_OF(readers), false, 60000);
    ck_assert_near(total, 71 * rate, 1.5 * rate);
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        ck_assert_near(readers[i].received_bytes, (double)total / 4, (double)total / 10);
    }
    drill_abandon(&orders.drill);
}
END_TEST

START_TEST(a_consumer_that_reconnects_gains_nothing)
{
    const int rate = 5 * BATCH_BYTES;
    struct ask orders = stage_with_batches("", 20, rate);
    struct reader reader = {0};
    ck_assert_near(read_for(orders, &reader, 1, true, 10000), 11 * rate, 1.5 * rate);
    drill_abandon(&orders.drill);
}
END_TEST

static const struct fetch_response *fetch_in(struct drill_connection *connection,
                                             struct fetch_request *request, int32_t session_id,
                                             int32_t epoch)
{
    request->session_id = session_id;
    request->session_epoch = epoch;
    const struct fetch_response *response = CALL(connection, fetch, request);
    ck_assert_error(response->error_code, NONE);
    return response;
}

START_TEST(a_throttled_fetch_is_empty_and_its_session_misses_nothing)
{
    struct ask orders = stage_with_batches("", 3, BATCH_BYTES / 4.0);
    struct drill_connection *app = connect_as(orders, "app");
    const struct fetch_response *first = fetch_in(app, fetch_from(orders, 0), 0, 0);
    ck_assert_int_eq(fetched_end(fetch_answer(first)), BATCH_RECORDS);
    ck_assert_int_eq(first->throttle_time_ms, 0);

    const struct fetch_response *empty =
        fetch_in(app, fetch_from(orders, BATCH_RECORDS), first->session_id, 1);
    ck_assert_uint_eq(empty->topics.count, 0);
    ck_assert_int_eq(empty->session_id, first->session_id);
    ck_assert_near(empty->throttle_time_ms, 3000, 150);

    const struct fetch_response *newcomer =
        fetch_in(connect_as(orders, "app"), fetch_from(orders, 0), 0, 0);
    ck_assert_uint_eq(newcomer->topics.count, 0);
    ck_assert_int_eq(newcomer->session_id, 0);
    ck_assert_int_gt(newcomer->throttle_time_ms, 0);

    struct fetch_request *unchanged = fetch_from(orders, 0);
    unchanged->topics.count = 0;
    ck_assert_int_eq(fetched_end(fetch_answer(fetch_in(app, unchanged, first->session_id, 2))),
                     2 * BATCH_RECORDS);
    drill_abandon(&orders.drill);
}
END_TEST

START_TEST(of_many_waiting_fetches_only_those_within_the_quota_get_the_new_records)
{
    struct ask orders = stage_with_batches("", 0, BATCH_BYTES / 2.0);
    struct fetch_request *request = fetch_from(orders, 0);
    request->min_bytes = 1;
    request->max_wait_ms = 30000;
    struct drill_call *calls[10];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        calls[i] =
            drill_send(connect_as(orders, "app"), &fetch_api, fetch_api.max_version, request);
    }
    stage_wait(orders, 100);
    ask_produce(orders, stage_batch(orders));
    size_t served = 0;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        served += ((const struct fetch_response *)drill_receive(calls[i]))->topics.count;
    }
    ck_assert_uint_eq(served, 1);
    drill_abandon(&orders.drill);
}
END_TEST

SUITE(consumer_rate, consumers_that_share_a_quota_get_its_rate_and_each_a_part,
      a_consumer_that_reconnects_gains_nothing,
      a_throttled_fetch_is_empty_and_its_session_misses_nothing,
      of_many_waiting_fetches_only_those_within_the_quota_get_the_new_records)
