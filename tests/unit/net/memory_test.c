/* Back-pressure: what a client can make the server hold is bounded, and others are still served. */
#include "net/server_private.h"
#include "tests/unit/net/caller.h"

#define BUDGET (1 * MIB)

struct crowd {
    struct rig *rig;
    struct caller callers[12];
    size_t peak; /* Of the memory for frames. */
};

static void crowd_init(struct crowd *crowd, int seed)
{
    *crowd = (struct crowd){.rig = rig_open(seed)};
    crowd->rig->options.queued_max_bytes = BUDGET;
    rig_listen(crowd->rig);
    for (size_t i = 0; i < COUNT_OF(crowd->callers); i++) {
        caller_connect(&crowd->callers[i], crowd->rig);
    }
}

static bool note_peak(void *context)
{
    struct crowd *crowd = context;
    crowd->peak = MAX(crowd->peak, crowd->rig->server->pool.used);
    return false;
}

static void crowd_run(struct crowd *crowd, int64_t span_ms)
{
    sim_run_until(crowd->rig->sim, note_peak, crowd, span_ms);
}

static void crowd_deinit(struct crowd *crowd)
{
    for (size_t i = 0; i < COUNT_OF(crowd->callers); i++) {
        caller_close(&crowd->callers[i]);
    }
    rig_close(&crowd->rig);
}

START_TEST(a_client_that_reads_no_replies_is_not_served_further)
{
    struct crowd crowd;
    crowd_init(&crowd, _i);
    crowd.rig->server->options.queued_max_bytes = 64 * MIB;
    struct caller *deaf = &crowd.callers[0];
    caller_set_reading(deaf, false);
    for (int32_t tag = 0; tag < 100; tag++) {
        CALLER_SEND(deaf, .tag = tag, .reply_size = 100 * KIB);
    }
    crowd_run(&crowd, 5000);
    ck_assert_uint_lt(crowd.rig->count, 20);

    caller_set_reading(deaf, true);
    crowd_run(&crowd, 5000);
    ck_assert_uint_eq(caller_reply_count(deaf), 100);
    crowd_deinit(&crowd);
}
END_TEST

START_TEST(unread_replies_of_all_clients_share_one_budget)
{
    struct crowd crowd;
    crowd_init(&crowd, _i);
    for (size_t i = 1; i < COUNT_OF(crowd.callers); i++) {
        caller_set_reading(&crowd.callers[i], false);
        CALLER_SEND(&crowd.callers[i], .tag = (int32_t)i, .reply_size = 600 * KIB);
    }
    crowd_run(&crowd, 500);
    CALLER_SEND(&crowd.callers[0], .reply_size = 3 * MIB);
    crowd_run(&crowd, 5000);
    ck_assert_uint_eq(caller_reply_count(&crowd.callers[0]), 1);
    ck_assert_uint_eq(sim_count_diagnostics(crowd.rig->sim, "left replies unread"), 9);
    crowd_deinit(&crowd);
}
END_TEST

START_TEST(when_turns_are_long_clients_are_served_in_rotation)
{
    struct crowd crowd;
    crowd_init(&crowd, _i);
    crowd_run(&crowd, 100);
    *sim_conditions(crowd.rig->sim) =
        (struct sim_conditions){.socket_buffer = MIB, .long_turn_percent = 100};
    for (int32_t tag = 1; tag <= 200; tag++) {
        CALLER_SEND(&crowd.callers[tag % 2], .tag = tag);
    }
    crowd_run(&crowd, 1000);
    ck_assert_uint_eq(crowd.rig->count, 200);
    for (size_t i = 50; i < 150; i++) {
        ck_assert_uint_ne(crowd.rig->items[i]->connection_id,
                          crowd.rig->items[i + 1]->connection_id);
    }
    crowd_deinit(&crowd);
}
END_TEST

START_TEST(a_connection_has_a_limit_on_requests_in_flight)
{
    struct rig *rig = rig_open(_i);
    rig_listen(rig);
    struct caller caller;
    caller_connect(&caller, rig);
    for (int32_t tag = 0; tag < 1100; tag++) {
        CALLER_SEND(&caller, .tag = tag, .key = KEY_PIPELINED, .plan = PLAN_PARK_AND_PASS);
    }
    rig_settle(rig);
    ck_assert_uint_eq(rig->count, 1024);
    rig_finish(rig, 0);
    rig_settle(rig);
    ck_assert_uint_eq(rig->count, 1025);
    caller_close(&caller);
    rig_close(&rig);
}
END_TEST

START_TEST(many_large_frames_take_turns_within_the_budget)
{
    struct crowd crowd;
    crowd_init(&crowd, _i);
    for (size_t i = 0; i < COUNT_OF(crowd.callers); i++) {
        for (int32_t tag = 1; tag <= 2; tag++) {
            CALLER_SEND(&crowd.callers[i], .tag = tag, .key = KEY_PIPELINED,
                        .plan = PLAN_PARK_AND_PASS, .timeout_ms = 20, .size = 500 * KIB);
        }
    }
    crowd_run(&crowd, 10000);
    for (size_t i = 0; i < COUNT_OF(crowd.callers); i++) {
        ck_assert_replies(&crowd.callers[i], "1 2");
    }
    ck_assert_uint_le(crowd.peak, 3 * BUDGET);
    ck_assert_uint_eq(crowd.rig->server->pool.used, 0);
    crowd_deinit(&crowd);
}
END_TEST

START_TEST(a_frame_larger_than_the_whole_budget_is_served)
{
    struct crowd crowd;
    crowd_init(&crowd, _i);
    CALLER_SEND(&crowd.callers[0], .tag = 1, .size = 3 * BUDGET);
    crowd_run(&crowd, 500);
    ck_assert_replies(&crowd.callers[0], "1");
    crowd_deinit(&crowd);
}
END_TEST

START_TEST(small_requests_go_on_while_large_ones_wait_for_memory)
{
    struct crowd crowd;
    crowd_init(&crowd, _i);
    CALLER_SEND(&crowd.callers[0], .tag = 1, .plan = PLAN_PARK, .size = 900 * KIB);
    crowd_run(&crowd, 500);
    CALLER_SEND(&crowd.callers[1], .tag = 2, .size = 100 * KIB);
    CALLER_SEND(&crowd.callers[2], .tag = 3);
    crowd_run(&crowd, 500);
    ck_assert_replies(&crowd.callers[1], "");
    ck_assert_replies(&crowd.callers[2], "3");

    request_release_frame(rig_find(crowd.rig, 1)->parked);
    crowd_run(&crowd, 500);
    ck_assert_replies(&crowd.callers[1], "2");
    crowd_deinit(&crowd);
}
END_TEST

START_TEST(sizes_that_are_only_announced_take_little_memory)
{
    struct crowd crowd;
    crowd_init(&crowd, _i);
    for (size_t i = 1; i < COUNT_OF(crowd.callers); i++) {
        caller_send_bytes(&crowd.callers[i], BYTES("\0\x40\0\0"));
    }
    crowd_run(&crowd, 100);
    ck_assert_uint_le(crowd.rig->server->pool.used, 12 * STREAM_ALLOWANCE);
    CALLER_SEND(&crowd.callers[0], .tag = 1, .size = 500 * KIB);
    crowd_run(&crowd, 100);
    ck_assert_replies(&crowd.callers[0], "1");
    crowd_deinit(&crowd);
}
END_TEST

START_TEST(senders_that_stall_in_mid_frame_make_way_for_others)
{
    struct crowd crowd;
    crowd_init(&crowd, _i);
    for (size_t i = 1; i < COUNT_OF(crowd.callers); i++) {
        CALLER_SEND(&crowd.callers[i], .size = 900 * KIB);
        caller_limit_sending(&crowd.callers[i], 600 * KIB);
    }
    crowd_run(&crowd, 100);
    CALLER_SEND(&crowd.callers[0], .tag = 1, .size = 500 * KIB);
    crowd_run(&crowd, 20000);
    ck_assert_replies(&crowd.callers[0], "1");
    ck_assert_uint_gt(sim_count_diagnostics(crowd.rig->sim, "left a frame unfinished"), 0);
    crowd_deinit(&crowd);
}
END_TEST

/* Returns how many are answered, of senders that all add this much to a frame each half second. */
static size_t count_served_at_pace(int seed, size_t step)
{
    struct crowd crowd;
    crowd_init(&crowd, seed);
    for (size_t i = 0; i < COUNT_OF(crowd.callers); i++) {
        CALLER_SEND(&crowd.callers[i], .size = 500 * KIB);
    }
    for (size_t limit = step; limit < 500 * KIB + step; limit += step) {
        for (size_t i = 0; i < COUNT_OF(crowd.callers); i++) {
            caller_limit_sending(&crowd.callers[i], limit + KIB);
        }
        crowd_run(&crowd, 500);
    }
    crowd_run(&crowd, 2000);
    const size_t count = crowd.rig->count;
    crowd_deinit(&crowd);
    return count;
}

START_TEST(senders_on_slow_links_are_kept_but_those_that_trickle_make_way)
{
    ck_assert_uint_eq(count_served_at_pace(_i, 64 * KIB), 12);
    ck_assert_uint_lt(count_served_at_pace(_i, 8 * KIB), 12);
}
END_TEST

START_TEST(a_slow_sender_is_left_alone_while_nobody_waits)
{
    struct crowd crowd;
    crowd_init(&crowd, _i);
    CALLER_SEND(&crowd.callers[0], .tag = 1, .size = 200 * KIB);
    caller_limit_sending(&crowd.callers[0], 100 * KIB);
    crowd_run(&crowd, 60000);
    caller_limit_sending(&crowd.callers[0], SIZE_MAX);
    crowd_run(&crowd, 100);
    ck_assert_replies(&crowd.callers[0], "1");
    crowd_deinit(&crowd);
}
END_TEST

START_TEST(a_sender_that_stalls_early_does_not_keep_its_turn_to_pass_the_limit)
{
    struct crowd crowd;
    crowd_init(&crowd, _i);

    /* This frame takes the whole budget and is held for good, since no reply is read. */
    struct caller *deaf = &crowd.callers[0];
    caller_set_reading(deaf, false);
    CALLER_SEND(deaf, .tag = 1, .reply_size = 2 * MIB);
    CALLER_SEND(deaf, .tag = 2, .size = 900 * KIB);
    crowd_run(&crowd, 500);

    /* The second frame begins half-way through what a connection may always read. */
    struct caller *staller = &crowd.callers[1];
    CALLER_SEND(staller, .tag = 3, .size = STREAM_ALLOWANCE / 2);
    CALLER_SEND(staller, .tag = 4, .size = 100 * KIB);
    caller_limit_sending(staller, STREAM_ALLOWANCE + 1);
    crowd_run(&crowd, 500);

    CALLER_SEND(&crowd.callers[2], .tag = 5, .size = 100 * KIB);
    crowd_run(&crowd, 5000);
    ck_assert_replies(&crowd.callers[2], "5");
    crowd_deinit(&crowd);
}
END_TEST

START_TEST(memory_for_large_frames_is_given_up_while_small_ones_go_on)
{
    struct crowd crowd;
    crowd_init(&crowd, _i);
    CALLER_SEND(&crowd.callers[0], .size = 900 * KIB);
    crowd_run(&crowd, 500);
    const struct blob_pool *pool = &crowd.rig->server->pool;
    ck_assert_uint_ge(pool->spare_size, MIB);

    for (int i = 0; i < 30; i++) {
        CALLER_SEND(&crowd.callers[1], .tag = i);
        crowd_run(&crowd, 100);
    }
    ck_assert_uint_gt(pool->spare_size, 0);
    ck_assert_uint_lt(pool->spare_size, MIB);

    crowd_run(&crowd, 2000);
    ck_assert_uint_eq(pool->spare_size, 0);
    ck_assert(!timer_is_running(&pool->sweeper));
    crowd_deinit(&crowd);
}
END_TEST

LOOP_SUITE(memory, 8, unread_replies_of_all_clients_share_one_budget,
           memory_for_large_frames_is_given_up_while_small_ones_go_on,
           when_turns_are_long_clients_are_served_in_rotation,
           a_client_that_reads_no_replies_is_not_served_further,
           a_connection_has_a_limit_on_requests_in_flight,
           many_large_frames_take_turns_within_the_budget,
           a_frame_larger_than_the_whole_budget_is_served,
           small_requests_go_on_while_large_ones_wait_for_memory,
           sizes_that_are_only_announced_take_little_memory,
           senders_that_stall_in_mid_frame_make_way_for_others,
           senders_on_slow_links_are_kept_but_those_that_trickle_make_way,
           a_slow_sender_is_left_alone_while_nobody_waits,
           a_sender_that_stalls_early_does_not_keep_its_turn_to_pass_the_limit)
