/* Brokers with several listeners, and their limits on connections. */
#include "protocol/messages/describe_cluster.h"
#include "protocol/messages/find_coordinator.h"
#include "tests/sim/api/config_asks.h"

enum {
    OUTER_PORT = 9094,
    OWN_PORT = 9095, /* Its listener has another name on each broker. */
};

static struct drill *open_with_listeners(void)
{
    return drill_open((struct drill_shape){
        .brokers = 2,
        .settings = "listeners=OUT://0.0.0.0:9094,PLAINTEXT://%host%:9092,OWN%id%://%host%:9095 "
                    "advertised.listeners=OUT://outer%id%:3000%id% "
                    "listener.security.protocol.map="
                    "OUT:PLAINTEXT,PLAINTEXT:PLAINTEXT,OWN%id%:PLAINTEXT"});
}

static void assert_outer(struct drill *drill, int32_t id, struct bytes host, int32_t port)
{
    ck_assert_bytes_eq(host, arena_format(drill_arena(drill), "outer%d", id));
    ck_assert_int_eq(port, 30000 + id);
}

static const struct describe_cluster_response *describe_cluster(struct ask ask)
{
    return drill_request(ask.broker, &describe_cluster_api, 2,
                         message_new(describe_cluster_api.request, drill_arena(ask.drill)));
}

static const struct find_coordinator_response *find_coordinator(struct ask ask, const char *group)
{
    return drill_request(ask.broker, &find_coordinator_api, 3,
                         &(struct find_coordinator_request){.key = bytes_of(group)});
}

static const struct produce_response *produce_one(struct ask ask)
{
    return drill_request(ask.broker, &produce_api, 12,
                         produce_of(ask, drill_batch(ask.drill, NO_PRODUCER, 1)));
}

START_TEST(every_answer_names_the_addresses_of_the_listener_that_was_asked)
{
    struct drill *drill = open_with_listeners();
    const struct ask follower = ask_broker(ask_new_topic(drill, "orders", "on=2,1"), 1);
    ck_assert_int_eq(describe_cluster(follower)->brokers.items[0].port, DRILL_CLIENT_PORT);
    drill_use_port(drill, OUTER_PORT);

    const struct metadata_response *metadata =
        drill_request(follower.broker, &metadata_api, 12, metadata_for(follower));
    const struct describe_cluster_response *cluster = describe_cluster(follower);
    ck_assert(metadata->brokers.count == 2 && cluster->brokers.count == 2);
    EACH (broker, metadata->brokers) {
        assert_outer(drill, broker->node_id, broker->host, broker->port);
    }
    EACH (broker, cluster->brokers) {
        assert_outer(drill, broker->broker_id, broker->host, broker->port);
    }
    const struct find_coordinator_response *found = find_coordinator(follower, "readers");
    assert_outer(drill, found->node_id, found->host, found->port);

    const struct produce_response_endpoint *to_write = produce_one(follower)->node_endpoints.items;
    assert_outer(drill, 2, to_write->host, to_write->port);
    const struct fetch_response_endpoint *to_read =
        send_fetch(follower, fetch_from(follower, 0))->node_endpoints.items;
    assert_outer(drill, 2, to_read->host, to_read->port);
    append_records(ask_broker(follower, 2), 1);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_broker_that_lacks_the_listener_is_not_named)
{
    struct drill *drill = open_with_listeners();
    const struct ask follower = ask_broker(ask_new_topic(drill, "orders", "on=2,1"), 1);
    const struct ask other = ask_broker(follower, 3 - find_coordinator(follower, "g")->node_id);
    drill_use_port(drill, OWN_PORT);
    for (int16_t version = 5; version <= 6; version++) {
        const struct metadata_response *metadata =
            drill_request(follower.broker, &metadata_api, version, metadata_for(follower));
        ck_assert(metadata->brokers.count == 1 && metadata->controller_id == 1);
        const struct metadata_response_partition *partition =
            metadata->topics.items[0].partitions.items;
        ck_assert_int_eq(partition->leader_id, -1);
        ck_assert_int_eq(partition->error_code,
                         version < 6 ? KAFKA_LEADER_NOT_AVAILABLE : KAFKA_LISTENER_NOT_FOUND);
    }
    ck_assert_uint_eq(describe_cluster(follower)->brokers.count, 1);
    ck_assert_uint_eq(produce_one(follower)->node_endpoints.count, 0);
    ck_assert_error(find_coordinator(other, "g")->error_code, COORDINATOR_NOT_AVAILABLE);
    drill_abandon(&drill);
}
END_TEST

/* Opens connections, and keeps them, until one is refused. */
static int count_connections_taken(struct ask ask, struct drill_connection **last)
{
    int count = 0;
    for (; count < 100; count++) {
        struct drill_connection *connection = drill_connect(ask.broker);
        if (drill_receive(drill_send(connection, &metadata_api, 12, metadata_for(ask))) == NULL) {
            break;
        }
        *last = connection;
    }
    return count;
}

START_TEST(a_limit_on_connections_binds_at_once_and_counts_only_open_ones)
{
    const char *const limits[] = {"max.connections=4", "max.connections.per.ip=4"};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
        const struct ask orders = ask_new_topic(drill, "orders", "");
        alter_broker_settings(orders, "1", limits[i]);
        sim_run_for(drill_sim(drill), 100);
        struct drill_connection *last = NULL;
        ck_assert_int_eq(count_connections_taken(orders, &last), 4);
        drill_disconnect(last);
        sim_run_for(drill_sim(drill), 100);
        ck_assert_int_eq(count_connections_taken(orders, &last), 1);
        drill_abandon(&drill);
    }
}
END_TEST

SUITE(listeners, every_answer_names_the_addresses_of_the_listener_that_was_asked,
      a_broker_that_lacks_the_listener_is_not_named,
      a_limit_on_connections_binds_at_once_and_counts_only_open_ones)
