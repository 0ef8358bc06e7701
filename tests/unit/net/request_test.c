/* A request's life on a client listener: its turn, its reply, and every way that it can end. */
#include "protocol/messages/api_versions.h"
#include "tests/unit/net/caller.h"

static struct rig *start(int seed, struct caller *caller)
{
    struct rig *rig = rig_open(seed);
    rig_listen(rig);
    caller_connect(caller, rig);
    return rig;
}

static void end(struct rig *rig, struct caller *caller)
{
    caller_close(caller);
    rig_close(&rig);
}

START_TEST(frames_of_any_size_arrive_whole_and_are_answered_in_order)
{
    struct caller caller;
    struct rig *rig = start(_i, &caller);
    enum {
        COUNT = 60
    };
    size_t sizes[COUNT];
    for (int32_t tag = 0; tag < COUNT; tag++) {
        sizes[tag] = sim_random_below(rig->sim, (uint64_t)2 << sim_random_below(rig->sim, 20));
        CALLER_SEND(&caller, .tag = tag, .size = sizes[tag], .reply_size = sizes[tag] / 2);
    }
    sim_run_for(rig->sim, 2000);

    struct arena arena = {0};
    for (size_t i = 0; i < COUNT; i++) {
        const struct probe_response *reply = caller_reply(&caller, i, &probe_api, 2, &arena);
        ck_assert_int_eq(reply->tag, (int)i);
        ck_assert_uint_eq(reply->padding.size, sizes[i] / 2);
    }
    arena_deinit(&arena);
    end(rig, &caller);
}
END_TEST

START_TEST(a_frame_may_come_a_byte_at_a_time)
{
    struct caller caller;
    struct rig *rig = start(_i, &caller);
    CALLER_SEND(&caller, .tag = 1);
    for (size_t size = 0; size <= caller.output.size; size++) {
        ck_assert_uint_eq(rig->count, 0);
        caller_limit_sending(&caller, size);
        rig_settle(rig);
    }
    ck_assert_replies(&caller, "1");
    end(rig, &caller);
}
END_TEST

START_TEST(a_parked_request_holds_up_its_own_connection_only)
{
    struct caller caller;
    struct caller other;
    struct rig *rig = start(_i, &caller);
    caller_connect(&other, rig);
    CALLER_SEND(&caller, .tag = 1, .plan = PLAN_PARK);
    CALLER_SEND(&caller, .tag = 2, .key = KEY_PIPELINED);
    CALLER_SEND(&other, .tag = 3);
    rig_settle(rig);
    ck_assert_uint_eq(rig->count, 2);
    ck_assert_replies(&other, "3");

    /* A wake alone does not end it. */
    task_schedule(request_wake_task(rig_find(rig, 1)->parked));
    rig_settle(rig);
    ck_assert_replies(&caller, "");

    rig_finish(rig, 1);
    rig_settle(rig);
    ck_assert_replies(&caller, "1 2");
    caller_close(&other);
    end(rig, &caller);
}
END_TEST

START_TEST(pipelined_requests_wait_together_and_are_answered_in_order)
{
    struct caller caller;
    struct rig *rig = start(_i, &caller);
    for (int32_t tag = 1; tag <= 3; tag++) {
        CALLER_SEND(&caller, .tag = tag, .key = KEY_PIPELINED, .plan = PLAN_PARK_AND_PASS);
    }
    CALLER_SEND(&caller, .tag = 4);
    rig_settle(rig);
    ck_assert_uint_eq(rig->count, 3);

    rig_finish(rig, 3);
    rig_finish(rig, 1);
    rig_settle(rig);
    ck_assert_replies(&caller, "1");
    ck_assert_uint_eq(rig->count, 3);

    rig_finish(rig, 2);
    rig_settle(rig);
    ck_assert_replies(&caller, "1 2 3 4");
    end(rig, &caller);
}
END_TEST

START_TEST(a_request_can_let_others_pass_after_it_has_parked)
{
    struct caller caller;
    struct rig *rig = start(_i, &caller);
    CALLER_SEND(&caller, .tag = 1, .key = KEY_PIPELINED, .plan = PLAN_PARK);
    CALLER_SEND(&caller, .tag = 2, .key = KEY_PIPELINED);
    rig_settle(rig);
    ck_assert_uint_eq(rig->count, 1);

    request_let_pass(rig_find(rig, 1)->parked);
    rig_settle(rig);
    ck_assert_uint_eq(rig->count, 2);
    ck_assert_replies(&caller, "");
    end(rig, &caller);
}
END_TEST

START_TEST(silent_requests_get_no_reply_and_hold_none_back)
{
    struct caller caller;
    struct rig *rig = start(_i, &caller);
    CALLER_SEND(&caller, .tag = 1, .key = KEY_PIPELINED, .plan = PLAN_PARK_AND_PASS);
    CALLER_SEND(&caller, .tag = 2, .key = KEY_PIPELINED, .plan = PLAN_SILENT);
    CALLER_SEND(&caller, .tag = 3, .key = KEY_PIPELINED);
    rig_settle(rig);
    rig_finish(rig, 1);
    rig_settle(rig);
    ck_assert_uint_eq(rig->count, 3);
    ck_assert_replies(&caller, "1 3");
    end(rig, &caller);
}
END_TEST

START_TEST(a_producer_that_hangs_up_without_waiting_loses_nothing)
{
    struct caller caller;
    struct rig *rig = start(_i, &caller);
    CALLER_SEND(&caller, .tag = 1, .key = KEY_PIPELINED, .plan = PLAN_PARK_SILENTLY);
    CALLER_SEND(&caller, .tag = 2, .key = KEY_PIPELINED, .plan = PLAN_SILENT);
    CALLER_SEND(&caller, .tag = 3, .key = KEY_PIPELINED, .plan = PLAN_PARK_SILENTLY);
    rig_settle(rig);
    caller_close(&caller);
    rig_settle(rig);

    rig_finish(rig, 1);
    rig_settle(rig);
    ck_assert_uint_eq(rig->count, 3);
    ck_assert_uint_eq(rig->lost_count, 0);

    rig_finish(rig, 3);
    rig_settle(rig);
    ck_assert_uint_eq(rig->lost_count, 1);
    end(rig, &caller);
}
END_TEST

START_TEST(a_client_that_has_hung_up_is_not_served_for_ever)
{
    struct caller caller;
    struct rig *rig = start(_i, &caller);
    CALLER_SEND(&caller, .tag = 1, .plan = PLAN_PARK);
    CALLER_SEND(&caller, .tag = 2);
    rig_settle(rig);
    caller_close(&caller);
    sim_run_for(rig->sim, 31000);
    ck_assert(rig->parked_count == 0 && rig->lost_count == 1);
    end(rig, &caller);
}
END_TEST

START_TEST(a_parked_request_is_answered_at_its_deadline)
{
    struct caller caller;
    struct rig *rig = start(_i, &caller);
    CALLER_SEND(&caller, .tag = 1, .plan = PLAN_PARK, .timeout_ms = 500);
    sim_run_for(rig->sim, 499);
    ck_assert_replies(&caller, "");
    sim_run_for(rig->sim, 20);

    struct arena arena = {0};
    const struct probe_response *reply = caller_reply(&caller, 0, &probe_api, 2, &arena);
    ck_assert(reply->has_expired);
    arena_deinit(&arena);
    end(rig, &caller);
}
END_TEST

START_TEST(a_disconnect_releases_requests_that_only_wait)
{
    struct caller caller;
    struct rig *rig = start(_i, &caller);
    CALLER_SEND(&caller, .tag = 1, .key = KEY_PIPELINED, .plan = PLAN_PARK_AND_PASS);
    CALLER_SEND(&caller, .tag = 2, .key = KEY_PIPELINED, .plan = PLAN_PARK_AND_PASS);
    struct caller consumer;
    caller_connect(&consumer, rig);
    CALLER_SEND(&consumer, .tag = 4, .plan = PLAN_PARK);
    rig_settle(rig);
    ck_assert_uint_eq(rig->parked_count, 3);

    sim_reset_connections(rig->client_node, rig->server_node);
    rig_finish(rig, 2);
    rig_settle(rig);
    ck_assert_uint_eq(rig->parked_count, 0);
    ck_assert_uint_eq(rig->lost_count, 2);
    ck_assert_uint_eq(rig->count, 3);
    caller_close(&consumer);
    end(rig, &caller);
}
END_TEST

START_TEST(a_handler_that_disconnects_ends_the_replies_there)
{
    struct caller caller;
    struct rig *rig = start(_i, &caller);
    CALLER_SEND(&caller, .tag = 1);
    rig_settle(rig);
    CALLER_SEND(&caller, .tag = 2, .plan = PLAN_DISCONNECT);
    CALLER_SEND(&caller, .tag = 3);
    rig_settle(rig);
    ck_assert(caller.is_closed);
    ck_assert_replies(&caller, "1");
    ck_assert_uint_eq(rig->count, 2);
    end(rig, &caller);
}
END_TEST

START_TEST(the_owner_is_not_told_of_a_disconnect_that_it_asked_for)
{
    struct caller caller;
    struct rig *rig = start(_i, &caller);
    CALLER_SEND(&caller, .tag = 1, .key = KEY_PIPELINED, .plan = PLAN_PARK);
    rig_settle(rig);
    for (int repeat = 0; repeat < 2; repeat++) {
        server_disconnect(rig->server, rig_find(rig, 1)->connection_id);
        rig_settle(rig);
    }
    ck_assert(caller.is_closed);
    ck_assert_uint_eq(rig->parked_count + rig->lost_count, 0);
    end(rig, &caller);
}
END_TEST

START_TEST(a_connection_is_not_idle_while_a_request_waits)
{
    struct rig *rig = rig_open(_i);
    rig->options.max_idle_ms = 1000;
    rig_listen(rig);
    struct caller idle;
    struct caller waiting;
    caller_connect(&idle, rig);
    caller_connect(&waiting, rig);
    CALLER_SEND(&waiting, .tag = 1, .plan = PLAN_PARK, .timeout_ms = 2500);

    sim_run_for(rig->sim, 990);
    ck_assert(!idle.is_closed);
    sim_run_for(rig->sim, 2500);
    ck_assert(idle.is_closed && !waiting.is_closed);
    sim_run_for(rig->sim, 50);
    ck_assert(waiting.is_closed);
    caller_close(&idle);
    end(rig, &waiting);
}
END_TEST

START_TEST(api_versions_lists_the_routes_at_a_version_that_the_client_can_read)
{
    struct caller caller;
    struct rig *rig = start(_i, &caller);
    caller_send_bytes(&caller, BYTES("\0\0\0\x0d"
                                     "\0\x12\x7f\0"
                                     "\0\0\0\1"
                                     "\xff\xff"
                                     "new"));
    caller_send_message(&caller, &api_versions_api, 3, 2, &(struct api_versions_request){0});
    rig_settle(rig);

    struct arena arena = {0};
    const struct api_versions_response *refusal =
        caller_reply(&caller, 0, &api_versions_api, 0, &arena);
    ck_assert_int_eq(refusal->error_code, KAFKA_UNSUPPORTED_VERSION);
    ck_assert_int_eq(refusal->api_keys.items[0].max_version, api_versions_api.max_version);

    const struct api_versions_response *list =
        caller_reply(&caller, 1, &api_versions_api, 3, &arena);
    ck_assert_uint_eq(list->api_keys.count, 5);
    const struct api_versions_response_api_key last = list->api_keys.items[4];
    ck_assert(last.api_key == KEY_PIPELINED && last.min_version == 1 && last.max_version == 2);
    arena_deinit(&arena);
    end(rig, &caller);
}
END_TEST

LOOP_SUITE(request, 8, frames_of_any_size_arrive_whole_and_are_answered_in_order,
           a_frame_may_come_a_byte_at_a_time, a_parked_request_holds_up_its_own_connection_only,
           pipelined_requests_wait_together_and_are_answered_in_order,
           a_request_can_let_others_pass_after_it_has_parked,
           silent_requests_get_no_reply_and_hold_none_back,
           a_producer_that_hangs_up_without_waiting_loses_nothing,
           a_client_that_has_hung_up_is_not_served_for_ever,
           a_parked_request_is_answered_at_its_deadline,
           a_disconnect_releases_requests_that_only_wait,
           a_handler_that_disconnects_ends_the_replies_there,
           the_owner_is_not_told_of_a_disconnect_that_it_asked_for,
           a_connection_is_not_idle_while_a_request_waits,
           api_versions_lists_the_routes_at_a_version_that_the_client_can_read)
