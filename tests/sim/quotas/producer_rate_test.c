/* producer_byte_rate, and with it all that quotas have in common. */
#include "tests/sim/quotas/stage.h"

enum {
    RATE = 10 * BATCH_BYTES,
    BATCHES_A_SECOND = 10,
    OLD_VERSION = 5,
    SLACK_MS = 60, /* For the network, the disk and a request's own bytes. */
};

static struct ask stage_with_rate(const char *settings, double rate)
{
    const struct ask orders = quota_stage(settings);
    set_quota(orders, CLIENT("app"), QUOTA_PRODUCER_BYTE_RATE, rate);
    return orders;
}

static int64_t stored_batches(struct ask orders)
{
    return ask_end_offset(orders) / BATCH_RECORDS;
}

static struct drill_call *send_batch(struct ask orders, struct drill_connection *connection)
{
    return drill_send(connection, &produce_api, produce_api.max_version,
                      produce_of(orders, stage_batch(orders)));
}

static int32_t throttle_of(struct drill_call *call)
{
    const struct produce_response *response = drill_receive(call);
    ck_assert_error(produce_answer(response)->error_code, NONE);
    return response->throttle_time_ms;
}

static void post_batches(struct ask orders, struct drill_connection *connection, int count)
{
    struct produce_request *request = produce_of(orders, stage_batch(orders));
    request->acks = ACKS_NONE;
    for (int i = 0; i < count; i++) {
        drill_post(connection, &produce_api, produce_api.max_version, request);
    }
}

START_TEST(a_producer_that_waits_as_told_gets_its_rate_and_prompt_answers)
{
    struct ask orders = stage_with_rate("", RATE);
    struct drill_connection *app = connect_as(orders, "app");
    const int64_t start_ms = stage_now_ms(orders);
    for (int i = 0; i < 11 * BATCHES_A_SECOND; i++) {
        const int64_t sent_ms = stage_now_ms(orders);
        const int32_t throttle_ms = throttle_of(send_batch(orders, app));
        ck_assert_int_lt(stage_now_ms(orders) - sent_ms, SLACK_MS);
        stage_wait(orders, throttle_ms);
    }
    ck_assert_near(stage_now_ms(orders) - start_ms, 10000, 200);
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(orders.drill),
                                            "over producer_byte_rate=100000 as client \"app\""),
                      1);
    ck_assert_uint_eq(
        sim_count_diagnostics(drill_sim(orders.drill), "throttled \"User:ANONYMOUS\""), 1);
    drill_abandon(&orders.drill);
}
END_TEST

enum evasion {
    PIPELINES,
    WANTS_NO_ANSWERS,
    OPENS_MANY_CONNECTIONS,
    HANGS_UP_AFTER_EACH,
};

static void evade(struct ask orders, enum evasion evasion, int count)
{
    struct drill_connection *app = connect_as(orders, "app");
    for (int i = 0; i < count; i++) {
        if (evasion == OPENS_MANY_CONNECTIONS || evasion == HANGS_UP_AFTER_EACH) {
            app = connect_as(orders, "app");
        }
        if (evasion == PIPELINES || evasion == OPENS_MANY_CONNECTIONS) {
            send_batch(orders, app);
        } else {
            post_batches(orders, app, 1);
        }
        if (evasion == HANGS_UP_AFTER_EACH) {
            stage_wait(orders, 10);
            drill_disconnect(app);
        }
    }
}

START_TEST(no_way_of_sending_passes_the_rate_or_loses_a_batch)
{
    for (int round = 0; round < 2 * (HANGS_UP_AFTER_EACH + 1); round++) {
        struct ask orders =
            stage_with_rate(round % 2 == 0 ? "" : "network.handover.load.percent=0", RATE);
        const int64_t start_ms = stage_now_ms(orders);
        evade(orders, (enum evasion)(round / 2), 80);
        stage_wait(orders, start_ms + 4000 - stage_now_ms(orders));
        ck_assert_near(stored_batches(orders), 5 * BATCHES_A_SECOND, 2);
        stage_wait(orders, 4000);
        ck_assert_int_eq(stored_batches(orders), 80);
        drill_abandon(&orders.drill);
    }
}
END_TEST

START_TEST(a_new_version_is_answered_and_then_muted_and_an_old_one_is_answered_late)
{
    struct ask orders = stage_with_rate("", BATCH_BYTES / 4.0);
    struct drill_connection *app = connect_as(orders, "app");
    ck_assert_near(throttle_of(send_batch(orders, app)), 3000, 2 * SLACK_MS);
    int64_t since_ms = stage_now_ms(orders);
    ck_assert_int_eq(CALL(app, metadata, metadata_for(orders))->throttle_time_ms, 0);
    ck_assert_near(stage_now_ms(orders) - since_ms, 3000, 2 * SLACK_MS);

    since_ms = stage_now_ms(orders);
    const int32_t throttle_ms = throttle_of(
        drill_send(app, &produce_api, OLD_VERSION, produce_of(orders, stage_batch(orders))));
    ck_assert_near(throttle_ms, 4000, 2 * SLACK_MS);
    ck_assert_near(stage_now_ms(orders) - since_ms, throttle_ms, SLACK_MS);
    drill_abandon(&orders.drill);
}
END_TEST

START_TEST(raising_or_lifting_a_quota_frees_its_clients_at_once)
{
    for (int is_lifted = 0; is_lifted <= 1; is_lifted++) {
        struct ask orders = stage_with_rate("", 1);
        struct drill_connection *muted = connect_as(orders, "app");
        struct drill_call *calls[3];
        calls[0] =
            drill_send(muted, &produce_api, OLD_VERSION, produce_of(orders, stage_batch(orders)));
        stage_wait(orders, 100);
        calls[1] = send_batch(orders, muted);
        calls[2] = send_batch(orders, connect_as(orders, "app"));
        set_quota(orders, CLIENT("other"), QUOTA_PRODUCER_BYTE_RATE, RATE);
        stage_wait(orders, 5000);
        ck_assert_int_eq(stored_batches(orders), 1);

        set_quota(orders, CLIENT("app"), QUOTA_PRODUCER_BYTE_RATE, is_lifted ? 0 : RATE);
        stage_wait(orders, SLACK_MS);
        for (size_t i = 0; i < COUNT_OF(calls); i++) {
            ck_assert(drill_call_is_over(calls[i]));
        }
        ck_assert_int_eq(throttle_of(calls[2]), 0);
        drill_abandon(&orders.drill);
    }
}
END_TEST

START_TEST(the_most_specific_quota_applies)
{
    static const struct entity by_precedence[] = {
        {"ann", "app", NULL}, {"ann", "", NULL}, {"ann", NULL, NULL}, {"", "app", NULL},
        {"", "", NULL},       {"", NULL, NULL},  {NULL, "app", NULL}, {NULL, "", NULL},
    };
    struct ask orders = quota_stage("");
    for (size_t i = 0; i < COUNT_OF(by_precedence); i++) {
        const int rate = BATCH_BYTES / (int)(i + 2);
        set_quota(orders, by_precedence[i], QUOTA_PRODUCER_BYTE_RATE, rate);
    }
    struct drill_connection *ann = scene_connect(orders.broker, orders.drill, "ann");
    drill_set_client_id(ann, "app");
    for (size_t i = 0; i < COUNT_OF(by_precedence); i++) {
        ck_assert_near(throttle_of(send_batch(orders, ann)), 1000 * (i + 1), 200);
        stage_wait(orders, 12000);
        set_quota(orders, by_precedence[i], QUOTA_PRODUCER_BYTE_RATE, 0);
    }
    ck_assert_int_eq(throttle_of(send_batch(orders, ann)), 0);
    drill_abandon(&orders.drill);
}
END_TEST

START_TEST(a_user_cannot_escape_by_another_client_id_and_holds_up_no_other_user)
{
    struct ask orders = quota_stage("");
    set_quota(orders, (struct entity){.user = ""}, QUOTA_PRODUCER_BYTE_RATE, 1.5 * BATCH_BYTES);
    struct drill_connection *ann = scene_connect(orders.broker, orders.drill, "ann");
    struct drill_connection *bob = scene_connect(orders.broker, orders.drill, "bob");
    ck_assert_int_eq(throttle_of(send_batch(orders, ann)), 0);
    drill_set_client_id(ann, "another");
    ck_assert_int_gt(throttle_of(send_batch(orders, ann)), 0);
    ck_assert_int_eq(throttle_of(send_batch(orders, bob)), 0);
    drill_abandon(&orders.drill);
}
END_TEST

START_TEST(a_throttled_producer_is_not_idle_even_after_it_has_hung_up)
{
    struct ask orders = stage_with_rate("connections.max.idle.ms=5000", BATCH_BYTES / 40.0);
    struct drill_connection *app = connect_as(orders, "app");
    throttle_of(send_batch(orders, app));
    struct drill_call *next = send_batch(orders, app);
    stage_wait(orders, 1000);
    struct drill_connection *leaver = connect_as(orders, "app");
    post_batches(orders, leaver, 3);
    stage_wait(orders, 1000);
    drill_disconnect(leaver);
    stage_wait(orders, 240000);
    ck_assert_int_gt(throttle_of(next), 0);
    ck_assert_int_eq(stored_batches(orders), 5);
    drill_abandon(&orders.drill);
}
END_TEST

START_TEST(throttled_producers_leave_memory_for_others_and_are_not_evicted)
{
    struct ask orders = stage_with_rate("queued.max.request.bytes=1048576", 1);
    for (int i = 0; i < 60; i++) {
        post_batches(orders, connect_as(orders, "app"), 5);
    }
    stage_wait(orders, 5000);
    const int64_t start_ms = stage_now_ms(orders);
    append_records(orders, 10000);
    ck_assert_int_lt(stage_now_ms(orders) - start_ms, 500);

    set_quota(orders, CLIENT("app"), QUOTA_PRODUCER_BYTE_RATE, 0);
    stage_wait(orders, 5000);
    ck_assert_int_eq(ask_end_offset(orders), 60 * 5 * BATCH_RECORDS + 10000);
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(orders.drill), "refused"), 0);
    drill_abandon(&orders.drill);
}
END_TEST

START_TEST(a_newcomer_hears_of_a_long_overdraft_before_it_would_time_out)
{
    struct ask orders = stage_with_rate("", BATCH_BYTES / 100.0);
    ck_assert_near(throttle_of(send_batch(orders, connect_as(orders, "app"))), 99000, 2000);
    const int64_t start_ms = stage_now_ms(orders);
    ck_assert_int_gt(throttle_of(send_batch(orders, connect_as(orders, "app"))), 190000);
    ck_assert_near(stage_now_ms(orders) - start_ms, 8000, SLACK_MS);
    drill_abandon(&orders.drill);
}
END_TEST

START_TEST(new_connections_get_five_minutes_of_credit_and_then_the_rate)
{
    struct ask orders = stage_with_rate("", BATCH_BYTES / 20.0);
    evade(orders, OPENS_MANY_CONNECTIONS, 40);
    stage_wait(orders, 10000);
    ck_assert_int_eq(stored_batches(orders), 1 + 300 / 20);
    stage_wait(orders, 100000);
    ck_assert_int_eq(stored_batches(orders), 1 + 400 / 20);
    drill_abandon(&orders.drill);
}
END_TEST

START_TEST(muted_connections_that_were_given_up_take_no_place)
{
    struct ask orders = stage_with_rate("max.connections=20", BATCH_BYTES / 5.0);
    for (int i = 0; i < 25; i++) {
        struct drill_connection *app = connect_as(orders, "app");
        ck_assert_int_gt(throttle_of(send_batch(orders, app)), 0);
        drill_disconnect(app);
    }
    ck_assert_int_lt(throttle_of(send_batch(orders, connect_as(orders, "app"))), 5200);
    drill_abandon(&orders.drill);
}
END_TEST

START_TEST(a_connection_that_has_long_been_throttled_makes_way_on_a_full_broker)
{
    struct ask orders = stage_with_rate("memory.budget.bytes=134217728", 1);
    throttle_of(send_batch(orders, connect_as(orders, "app")));
    stage_wait(orders, 11000);
    for (size_t i = 0; i < 128 * MIB / 4 / (10 * KIB); i++) {
        drill_connect(orders.broker);
    }
    stage_wait(orders, 1000);
    ck_assert_uint_eq(
        sim_count_diagnostics(drill_sim(orders.drill), "it was throttled when a newer"), 1);
    drill_abandon(&orders.drill);
}
END_TEST

START_TEST(replication_is_not_bound_by_quotas_that_bind_every_other_client)
{
    struct drill *drill = scene_open(3, "");
    const struct ask orders = ask_new_topic(drill, "orders", "replicas=3 min.insync.replicas=3");
    for (enum quota_key key = 0; key <= QUOTA_REQUEST_PERCENTAGE; key++) {
        const bool is_time = key == QUOTA_REQUEST_PERCENTAGE;
        set_quota(orders, CLIENT("drill"), key, 1e12);
        set_quota(orders, CLIENT(""), key, is_time ? 1e-6 : 1);
    }
    stage_wait(orders, 1000);
    const int64_t start_ms = stage_now_ms(orders);
    for (int i = 0; i < 20; i++) {
        ck_assert_error(ask_produce(orders, stage_batch(orders))->error_code, NONE);
    }
    ck_assert_int_lt(stage_now_ms(orders) - start_ms, 20 * SLACK_MS);
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "throttled"), 0);
    ck_assert_int_gt(throttle_of(send_batch(orders, connect_as(orders, "app"))), 0);
    drill_abandon(&drill);
}
END_TEST

SUITE(producer_rate, a_producer_that_waits_as_told_gets_its_rate_and_prompt_answers,
      no_way_of_sending_passes_the_rate_or_loses_a_batch,
      a_new_version_is_answered_and_then_muted_and_an_old_one_is_answered_late,
      raising_or_lifting_a_quota_frees_its_clients_at_once, the_most_specific_quota_applies,
      a_user_cannot_escape_by_another_client_id_and_holds_up_no_other_user,
      a_throttled_producer_is_not_idle_even_after_it_has_hung_up,
      throttled_producers_leave_memory_for_others_and_are_not_evicted,
      a_newcomer_hears_of_a_long_overdraft_before_it_would_time_out,
      new_connections_get_five_minutes_of_credit_and_then_the_rate,
      muted_connections_that_were_given_up_take_no_place,
      a_connection_that_has_long_been_throttled_makes_way_on_a_full_broker,
      replication_is_not_bound_by_quotas_that_bind_every_other_client)
