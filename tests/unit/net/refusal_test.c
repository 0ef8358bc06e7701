/* What a bad request costs its sender, and that it costs nobody else anything. */
#include "tests/unit/net/caller.h"

#define SAMPLE(text, complaint)                                                                    \
    {                                                                                              \
        text, sizeof(text) - 1, complaint                                                          \
    }

static const struct {
    const char *bytes;
    size_t size;
    const char *complaint;
} bad_inputs[] = {
    SAMPLE("\0\0\0\0", "has no request header"),
    SAMPLE("\0\0\0\3abc", "has no request header"),
    SAMPLE("\0\x40\0\1", "a frame of 4194305 bytes, and the limit is 4194304"),
    SAMPLE("\xff\xff\xff\xff", "a frame of -1 bytes"),
    SAMPLE("GET / HTTP/1.1\r\n\r\n", "speaks HTTP"),
    SAMPLE("\x16\x03\x01\x02\0\1", "speaks TLS"),
    SAMPLE("\0\0\0\x0a\x03\xe7\0\0\0\0\0\1\0\0", "API key 999"),
    SAMPLE("\0\0\0\x0a\x27\x10\0\0\0\0\0\1\0\0", "API key 10000"), /* A node's handshake. */
    SAMPLE("\0\0\0\x0a\x03\x84\0\0\0\0\0\1\0\0", "Probe version 0, and only 1 to 2"),
    SAMPLE("\0\0\0\x0a\x03\x84\0\3\0\0\0\1\0\0", "Probe version 3, and only 1 to 2"),
    SAMPLE("\0\0\0\x0c\x03\x84\0\1\0\0\0\1\0\0\0\0", "malformed Probe version 1"),
    SAMPLE("\0\0\0\x0c\x03\xe7\0\0\0\0\0\1\0\2\n\x1b", "client \"\\x0a\\x1b\""),
    SAMPLE("\0\0\0\x11\x03\xe7\0\0\0\0\0\1\0\7\xc2\x9b\xe2\x80\xa8\xc3\xa9",
           "client \"\\xc2\\x9b\\xe2\\x80\\xa8é\""),
};

START_TEST(a_bad_request_closes_its_own_connection_with_one_line)
{
    const size_t sample = (size_t)_i / 2; /* Each with network threads, and without. */
    struct rig *rig = rig_open(_i);
    rig_listen(rig);
    struct caller good;
    struct caller bad;
    caller_connect(&good, rig);
    caller_connect(&bad, rig);
    CALLER_SEND(&good, .tag = 1, .plan = PLAN_PARK);
    caller_send_bytes(&bad, bytes_at(bad_inputs[sample].bytes, bad_inputs[sample].size));
    CALLER_SEND(&bad, .tag = 2);
    rig_settle(rig);
    ck_assert(bad.is_closed);
    ck_assert_uint_eq(bad.input.size, 0);
    ck_assert_uint_eq(rig->count, 1);
    ck_assert_uint_eq(sim_count_diagnostics(rig->sim, bad_inputs[sample].complaint), 1);

    rig_finish(rig, 1);
    rig_settle(rig);
    ck_assert_replies(&good, "1");
    caller_close(&good);
    caller_close(&bad);
    rig_close(&rig);
}
END_TEST

LOOP_SUITE(bad_request, 2 * (int)COUNT_OF(bad_inputs),
           a_bad_request_closes_its_own_connection_with_one_line)

START_TEST(a_frame_of_exactly_the_limit_is_served)
{
    struct rig *rig = rig_open(_i);
    struct caller caller;
    caller_connect(&caller, rig);
    CALLER_SEND(&caller, .tag = 1, .size = 5000);
    rig->options.request_max_bytes = caller.output.size - sizeof(int32_t);
    rig_listen(rig);
    rig_settle(rig);
    CALLER_SEND(&caller, .tag = 2, .size = 5001);
    rig_settle(rig);
    ck_assert_replies(&caller, "1");
    ck_assert(caller.is_closed);
    caller_close(&caller);
    rig_close(&rig);
}
END_TEST

START_TEST(complaints_cannot_flood_the_diagnostics)
{
    struct rig *rig = rig_open(_i);
    rig_listen(rig);
    struct caller caller;
    caller_connect(&caller, rig);
    for (int32_t tag = 0; tag < 100; tag++) {
        CALLER_SEND(&caller, .tag = tag, .plan = PLAN_COMPLAIN);
    }
    sim_run_for(rig->sim, 60000);
    ck_assert_uint_eq(caller_reply_count(&caller), 100);
    ck_assert_uint_eq(sim_count_diagnostics(rig->sim, "the plan was to complain"), 10);

    CALLER_SEND(&caller, .plan = PLAN_COMPLAIN);
    rig_settle(rig);
    ck_assert_uint_eq(sim_count_diagnostics(rig->sim, "90 more"), 1);
    ck_assert_uint_eq(sim_count_diagnostics(rig->sim, "the plan was to complain"), 11);
    caller_close(&caller);
    rig_close(&rig);
}
END_TEST

START_TEST(clients_cannot_take_more_than_half_of_the_descriptors)
{
    enum {
        LIMIT = SIM_DESCRIPTOR_LIMIT / 2
    };
    struct rig *rig = rig_open(0);
    rig_listen(rig);
    struct caller *callers = memory_zeroed(LIMIT + 1, sizeof *callers);
    for (size_t i = 0; i < LIMIT; i++) {
        caller_connect(&callers[i], rig);
    }
    rig_settle(rig);
    caller_connect(&callers[LIMIT], rig);
    rig_settle(rig);
    ck_assert(callers[LIMIT].is_closed);
    ck_assert_uint_eq(sim_count_diagnostics(rig->sim, "2048 connections"), 1);

    caller_close(&callers[LIMIT]);
    caller_close(&callers[0]);
    rig_settle(rig);
    caller_connect(&callers[0], rig);
    CALLER_SEND(&callers[0], .tag = 1);
    rig_settle(rig);
    ck_assert_replies(&callers[0], "1");
    for (size_t i = 0; i < LIMIT; i++) {
        caller_close(&callers[i]);
    }
    memory_free(callers);
    rig_close(&rig);
}
END_TEST

SUITE(refusal, clients_cannot_take_more_than_half_of_the_descriptors,
      a_frame_of_exactly_the_limit_is_served, complaints_cannot_flood_the_diagnostics)
