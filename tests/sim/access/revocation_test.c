/* What outlasts the request that was checked: sessions, parked requests and subscriptions. */
#include "tests/sim/access/scene.h"

static struct fetch_request *continuing(struct ask ask, int32_t session_id, int32_t epoch)
{
    struct fetch_request *request = fetch_from(ask, 0);
    request->topics.count = 0;
    request->session_id = session_id;
    request->session_epoch = epoch;
    return request;
}

static int32_t open_session(struct drill_connection *connection, struct ask ask)
{
    struct fetch_request *request = fetch_from(ask, 0);
    request->session_epoch = 0;
    const struct fetch_response *response = CALL(connection, fetch, request);
    ck_assert_error(fetch_answer(response)->error_code, NONE);
    ck_assert_int_ne(response->session_id, 0);
    return response->session_id;
}

START_TEST(a_fetch_session_serves_only_its_owner_and_follows_its_rights)
{
    struct drill *drill = scene_open(1, ACLS_ON);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    GRANT(drill, "ann", ON_TOPIC(READ, "orders"));
    struct drill_connection *ann = scene_connect(orders.broker, drill, "ann");
    struct drill_connection *bob = scene_connect(orders.broker, drill, "bob");
    const int32_t id = open_session(ann, orders);

    const struct fetch_response *response = CALL(bob, fetch, continuing(orders, id, 1));
    ck_assert_error(response->error_code, FETCH_SESSION_ID_NOT_FOUND);
    (void)CALL(bob, fetch, continuing(orders, id, -1)); /* This would close his own. */
    response = CALL(ann, fetch, continuing(orders, id, 1));
    ck_assert_error(response->error_code, NONE);
    ck_assert_uint_eq(response->topics.count, 0);

    REVOKE(drill, "ann", ON_TOPIC(READ, "orders"));
    response = CALL(ann, fetch, continuing(orders, id, 2));
    ck_assert_error(fetch_answer(response)->error_code, TOPIC_AUTHORIZATION_FAILED);

    GRANT(drill, "ann", ON_TOPIC(READ, "orders"));
    append_records(orders, 2);
    response = CALL(ann, fetch, continuing(orders, id, 3));
    ck_assert_int_eq(fetched_end(fetch_answer(response)), 2);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_parked_fetch_gives_up_what_it_has_gathered)
{
    struct drill *drill = scene_open(1, ACLS_ON);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    append_records(orders, 2);
    GRANT(drill, "ann", ON_TOPIC(READ, "orders"));
    struct fetch_request *request = fetch_from(orders, 0);
    request->min_bytes = 100000;
    request->max_wait_ms = 5000;
    struct drill_call *call =
        drill_send(scene_connect(orders.broker, drill, "ann"), &fetch_api, 12, request);
    sim_run_for(drill_sim(drill), 100);
    ck_assert(!drill_call_is_over(call));

    REVOKE(drill, "ann", ON_TOPIC(READ, "orders"));
    const struct fetch_response_partition *answer = fetch_answer(drill_receive(call));
    ck_assert_error(answer->error_code, TOPIC_AUTHORIZATION_FAILED);
    ck_assert_int_eq(fetched_end(answer), -1);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_parked_join_learns_nothing_of_the_group)
{
    struct drill *drill = scene_open(1, ACLS_ON);
    const struct belongings own = scene_furnish(drill);
    GRANT(drill, "ann", ON_GROUP(READ, "readers"));
    const struct group_client newcomer = group_client_of(drill, "readers");
    struct drill_call *call = drill_send(scene_connect(own.orders.broker, drill, "ann"),
                                         &join_group_api, 3, group_join_request(&newcomer));
    sim_run_for(drill_sim(drill), 100);
    ck_assert(!drill_call_is_over(call));

    REVOKE(drill, "ann", ON_GROUP(READ, "readers"));
    const struct join_group_response *response = drill_receive(call);
    ck_assert_error(response->error_code, GROUP_AUTHORIZATION_FAILED);
    ck_assert(response->members.count == 0 && response->leader.size == 0);
    drill_abandon(&drill);
}
END_TEST

struct subscriber {
    struct consumer_client client;
    struct drill_connection *connection;
};

static struct subscriber subscribe(struct drill *drill, const char *user)
{
    GRANT(drill, user, ON_GROUP(READ, "modern"));
    const struct group_client outsider = group_client_of(drill, "modern");
    struct subscriber subscriber = {consumer_client_of(&outsider, user),
                                    scene_connect(outsider.coordinator, drill, user)};
    subscriber.client.regex = BYTES("[a-z]+");
    return subscriber;
}

/* Gives the number of partitions that they come to own. None of them may ever own `hidden`. */
static size_t settle(struct subscriber *all, size_t count, struct uuid hidden)
{
    size_t owned = 0;
    for (int round = 0; round < 6; round++) {
        owned = 0;
        for (struct subscriber *one = all; one < all + count; one++) {
            const struct consumer_group_heartbeat_response *response =
                CALL(one->connection, consumer_group_heartbeat, consumer_request(&one->client));
            ck_assert_error(response->error_code, NONE);
            consumer_take(&one->client, response);
            EACH (topic, one->client.owned) {
                ck_assert(!uuid_equal(topic->topic_id, hidden));
            }
            owned += consumer_count(&one->client);
        }
        sim_run_for(drill_sim(all->client.base.drill), 1000);
    }
    return owned;
}

START_TEST(a_regular_expression_finds_only_what_its_members_may_describe)
{
    const struct uuid none = {0};
    struct drill *drill = scene_open(1, ACLS_ON);
    const struct ask orders = ask_new_topic(drill, "orders", "partitions=2");
    const struct ask secrets = ask_new_topic(drill, "secrets", "partitions=4");
    struct subscriber both[] = {subscribe(drill, "ann"), subscribe(drill, "bob")};
    ck_assert_uint_eq(settle(both, 1, orders.topic_id), 0);
    GRANT(drill, "ann", ON_TOPIC(READ, "*"));
    ck_assert_uint_eq(settle(both, 1, none), 6);

    GRANT(drill, "bob", ON_TOPIC(READ, "orders"));
    ck_assert_uint_eq(settle(&both[1], 1, secrets.topic_id), 0); /* Ann has yet to let go. */
    ck_assert_uint_eq(settle(both, 2, secrets.topic_id), 2);

    /* A new coordinator knows whose rights count before they have been heard from. */
    const int32_t epoch = both[0].client.base.generation;
    drill_kill(orders.broker);
    drill_restart(orders.broker);
    group_find_coordinator(&both[0].client.base);
    both[0].connection = scene_connect(orders.broker, drill, "ann");
    ck_assert_uint_eq(settle(both, 1, secrets.topic_id), 1);
    ck_assert_int_eq(both[0].client.base.generation, epoch);

    ck_assert_error(consumer_leave(&both[1].client, -1), NONE);
    ck_assert_uint_eq(settle(both, 1, none), 6);
    REVOKE(drill, "ann", ON_TOPIC(READ, "*"));
    ck_assert_uint_eq(settle(both, 1, none), 0);
    drill_abandon(&drill);
}
END_TEST

SUITE(revocation, a_fetch_session_serves_only_its_owner_and_follows_its_rights,
      a_parked_fetch_gives_up_what_it_has_gathered, a_parked_join_learns_nothing_of_the_group,
      a_regular_expression_finds_only_what_its_members_may_describe)
