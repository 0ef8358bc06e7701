#include "tests/sim/api/asks.h"

struct session {
    struct ask ask;
    int32_t id;
    int32_t epoch;
};

/* Over the first two partitions, from their start. */
static struct session open_session(struct ask ask)
{
    struct fetch_request *request = fetch_from(ask, 0);
    fetch_add(request, ask_partition(ask, 1), 0);
    request->session_epoch = 0;
    const struct fetch_response *response = send_fetch(ask, request);
    ck_assert_error(response->error_code, NONE);
    ck_assert_uint_eq(response->topics.items[0].partitions.count, 2);
    return (struct session){.ask = ask, .id = response->session_id};
}

static struct fetch_request *next_fetch(struct session *session)
{
    struct fetch_request *request = fetch_from(session->ask, 0);
    request->topics.count = 0;
    request->session_id = session->id;
    request->session_epoch = ++session->epoch;
    return request;
}

START_TEST(an_incremental_fetch_names_only_what_has_changed)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "partitions=2");
    const struct ask second = ask_partition(orders, 1);
    struct session session = open_session(orders);
    ck_assert_int_ne(session.id, 0);
    ck_assert_uint_eq(send_fetch(orders, next_fetch(&session))->topics.count, 0);

    /* Until the consumer moves on, it gets the same records again. */
    append_records(second, 3);
    for (int i = 0; i < 2; i++) {
        const struct fetch_response *response = send_fetch(orders, next_fetch(&session));
        ck_assert_int_eq(fetch_answer(response)->partition_index, 1);
        ck_assert_int_eq(fetched_end(fetch_answer(response)), 3);
        ck_assert_uint_eq(response->topics.items[0].partitions.count, 1);
    }
    struct fetch_request *request = next_fetch(&session);
    fetch_add(request, second, 3);
    ck_assert_uint_eq(send_fetch(orders, request)->topics.count, 0);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_waiting_fetch_is_woken_by_the_sessions_partitions_but_not_by_forgotten_ones)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "partitions=2");
    struct session session = open_session(orders);
    struct fetch_request *request = next_fetch(&session);
    request->max_wait_ms = INT32_MAX;
    *fetch_request_forgotten_topic_array_push(&request->forgotten_topics_data, drill_arena(drill)) =
        (struct fetch_request_forgotten_topic){orders.topic, orders.topic_id, ITEMS(int32_t, 0)};
    struct drill_call *call = drill_send(drill_connect(orders.broker), &fetch_api, 16, request);
    sim_run_for(drill_sim(drill), 10);

    append_records(orders, 1);
    sim_run_for(drill_sim(drill), 100);
    ck_assert(!drill_call_is_over(call));
    append_records(ask_partition(orders, 1), 1);
    ck_assert_int_eq(fetch_answer(drill_receive(call))->partition_index, 1);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_busy_partition_does_not_starve_the_others)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "partitions=2");
    struct session session = open_session(orders);
    for (int32_t i = 0; i < 8; i++) {
        append_records(ask_partition(orders, i / 4), 1);
    }
    struct fetch_request *request = next_fetch(&session);
    int64_t positions[2] = {0};
    for (int i = 0; i < 4; i++) {
        request->max_bytes = 1;
        const struct fetch_response *response = send_fetch(orders, request);
        request = next_fetch(&session);
        EACH (answer, response->topics.items[0].partitions) {
            if (fetched_end(answer) >= 0) {
                positions[answer->partition_index] = fetched_end(answer);
                fetch_add(request, ask_partition(orders, answer->partition_index),
                          fetched_end(answer));
            }
        }
    }
    ck_assert_int_eq(positions[0], 2);
    ck_assert_int_eq(positions[1], 2);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_wrong_epoch_or_a_closed_session_is_refused)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "partitions=2");
    struct session session = open_session(orders);
    struct fetch_request *request = next_fetch(&session);
    ck_assert_int_eq(send_fetch(orders, request)->session_id, session.id);
    ck_assert_error(send_fetch(orders, request)->error_code, INVALID_FETCH_SESSION_EPOCH);

    request->session_epoch = -1;
    ck_assert_int_eq(send_fetch(orders, request)->session_id, 0);
    ck_assert_error(send_fetch(orders, next_fetch(&session))->error_code,
                    FETCH_SESSION_ID_NOT_FOUND);
    drill_close(&drill);
}
END_TEST

START_TEST(a_session_cannot_change_from_ids_to_names)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "partitions=2");
    struct session session = open_session(orders);
    const struct fetch_response *response =
        drill_request(orders.broker, &fetch_api, 12, next_fetch(&session));
    ck_assert_error(response->error_code, FETCH_SESSION_TOPIC_ID_ERROR);
    drill_close(&drill);
}
END_TEST

START_TEST(without_a_free_slot_a_consumer_is_served_but_gets_no_session)
{
    struct drill *drill = drill_open((struct drill_shape){
        .brokers = 1, .settings = "max.incremental.fetch.session.cache.slots=1"});
    const struct ask orders = ask_new_topic(drill, "orders", "partitions=2");
    struct session first = open_session(orders);
    ck_assert_int_eq(open_session(orders).id, 0);
    ck_assert_error(send_fetch(orders, next_fetch(&first))->error_code, NONE);

    sim_run_for(drill_sim(drill), 121000);
    ck_assert_int_ne(open_session(orders).id, 0);
    ck_assert_error(send_fetch(orders, next_fetch(&first))->error_code, FETCH_SESSION_ID_NOT_FOUND);
    drill_close(&drill);
}
END_TEST

START_TEST(an_idle_partition_of_a_session_reports_the_loss_of_its_leader)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3");
    struct fetch_request *request = fetch_from(orders, 0);
    request->session_epoch = 0;
    struct session session = {.ask = orders, .id = send_fetch(orders, request)->session_id};
    drill_pause(orders.broker);
    await_leader(ask_broker(orders, 2), 2);
    drill_resume(orders.broker);
    await_leader(orders, 2);

    ck_assert_error(fetch_answer(send_fetch(orders, next_fetch(&session)))->error_code,
                    NOT_LEADER_OR_FOLLOWER);
    drill_close(&drill);
}
END_TEST

SUITE(fetch_session, an_incremental_fetch_names_only_what_has_changed,
      a_waiting_fetch_is_woken_by_the_sessions_partitions_but_not_by_forgotten_ones,
      a_busy_partition_does_not_starve_the_others, a_wrong_epoch_or_a_closed_session_is_refused,
      a_session_cannot_change_from_ids_to_names,
      without_a_free_slot_a_consumer_is_served_but_gets_no_session,
      an_idle_partition_of_a_session_reports_the_loss_of_its_leader)
