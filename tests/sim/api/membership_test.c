/* A broker's session with the controllers, as its clients see it. */
#include "protocol/internal/admin.h"
#include "tests/sim/api/asks.h"

static const struct cluster_status_response *ask_status(struct drill *drill, int32_t broker_id)
{
    return drill_request(drill_broker(drill, broker_id), &cluster_status_api, 0,
                         message_new(cluster_status_api.request, drill_arena(drill)));
}

static bool is_writable(void *context)
{
    const struct ask *ask = context;
    return ask_produce(*ask, drill_batch(ask->drill, NO_PRODUCER, 1))->error_code == KAFKA_NONE;
}

/* The limits are those that the manual promises, in the simulator's time. */
static void lose_leader_and_controller(int seed, void (*fault)(struct drill_node *),
                                       int64_t limit_ms)
{
    struct drill *drill =
        drill_open((struct drill_shape){.seed = (uint64_t)seed, .controllers = 3});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3");
    struct ask successor = ask_broker(orders, 2);
    append_records(orders, 1);
    fault(drill_active_controller(drill));
    fault(orders.broker);
    drill_await(drill, "writes to resume", is_writable, &successor, limit_ms);
    drill_abandon(&drill);
}

START_TEST(writes_resume_within_a_second_of_killing_a_leader_and_the_controller)
{
    lose_leader_and_controller(_i, drill_kill, 1000);
}
END_TEST

START_TEST(writes_resume_within_four_seconds_of_pausing_them)
{
    lose_leader_and_controller(_i, drill_pause, 4000);
}
END_TEST

START_TEST(a_broker_has_handed_over_by_the_time_it_stops)
{
    struct drill *drill = drill_open((struct drill_shape){.seed = (uint64_t)_i, .controllers = 3});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3");
    if (_i % 2 == 1) {
        drill_kill(drill_active_controller(drill));
    }
    drill_stop(orders.broker);
    append_records(ask_broker(orders, 2), 1);
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "without a handover"), 0);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_broker_stops_even_if_no_controller_lets_it_go)
{
    struct drill *drill = drill_open((struct drill_shape){.seed = (uint64_t)_i});
    (_i % 2 == 0 ? drill_kill : drill_pause)(drill_controller(drill, 1));
    drill_stop(drill_broker(drill, 1));
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "without a handover"), 1);
    drill_close(&drill);
}
END_TEST

START_TEST(the_status_comes_from_the_active_controller_or_else_from_the_brokers_image)
{
    struct drill *drill = drill_open((struct drill_shape){.seed = (uint64_t)_i, .controllers = 3});
    const struct ask lone = ask_broker(ask_new_topic(drill, "lone", "on=3"), 1);
    drill_kill(drill_broker(drill, 3));
    await_leader(lone, -1);
    const struct cluster_status_response *status = ask_status(drill, 1);
    ck_assert_error(status->error_code, NONE);
    ck_assert_int_eq(status->active_controller, drill_node_id(drill_active_controller(drill)));
    ck_assert(status->brokers.items[2].is_fenced);
    ck_assert_int_eq(status->leaderless_count, 1);

    drill_kill(drill_controller(drill, 1));
    drill_kill(drill_controller(drill, 2));
    sim_run_for(drill_sim(drill), 2000);
    const struct cluster_status_response *own = ask_status(drill, 1);
    ck_assert_error(own->error_code, NOT_CONTROLLER);
    ck_assert(!own->quorum.voters.items[1].is_reachable &&
              own->quorum.voters.items[2].is_reachable);
    ck_assert(uuid_equal(own->cluster_id, status->cluster_id));
    ck_assert_int_eq(own->partition_count, status->partition_count);
    ck_assert_int_eq(own->leaderless_count, 1);
    drill_close(&drill);
}
END_TEST

LOOP_SUITE(membership, 4, writes_resume_within_a_second_of_killing_a_leader_and_the_controller,
           writes_resume_within_four_seconds_of_pausing_them,
           a_broker_has_handed_over_by_the_time_it_stops,
           a_broker_stops_even_if_no_controller_lets_it_go,
           the_status_comes_from_the_active_controller_or_else_from_the_brokers_image)
