/* DescribeTopicPartitions, DescribeQuorum, DescribeProducers, and the APIs of ACLs. */
#include "metadata/topic.h"
#include "protocol/messages/acls.h"
#include "protocol/messages/describe_producers.h"
#include "protocol/messages/describe_quorum.h"
#include "protocol/messages/describe_topic_partitions.h"
#include "tests/sim/api/asks.h"

static const struct describe_topic_partitions_response *
ask_page(struct ask ask, const struct describe_topic_partitions_request *request)
{
    return drill_request(ask.broker, &describe_topic_partitions_api, 0, request);
}

/* Every page, as "a-0 a-1 | a-2 b:3 | ", where a number after a colon is an error. */
static const char *all_pages(struct ask ask, struct describe_topic_partitions_request request)
{
    struct buffer text = {0};
    do {
        const struct describe_topic_partitions_response *page = ask_page(ask, &request);
        EACH (topic, page->topics) {
            if (topic->error_code != KAFKA_NONE) {
                buffer_format(&text, "%.*s:%d ", BYTES_ARG(topic->name), topic->error_code);
            }
            EACH (partition, topic->partitions) {
                buffer_format(&text, "%.*s-%d ", BYTES_ARG(topic->name),
                              partition->partition_index);
            }
        }
        buffer_put(&text, BYTES("| "));
        request.has_cursor = page->has_next_cursor;
        request.cursor = page->next_cursor;
    } while (request.has_cursor);
    const char *kept = text_of(ask.drill, buffer_bytes(&text));
    buffer_deinit(&text);
    return kept;
}

START_TEST(the_cursor_leads_through_every_partition_once)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask ask = ask_new_topic(drill, "a", "partitions=3");
    drill_topic(drill, "c", "partitions=2");
    struct describe_topic_partitions_request request = {
        .topics = ITEMS(struct describe_topic_partitions_request_topic, {BYTES("c")}, {BYTES("b")},
                        {BYTES("a")}, {BYTES("c")}),
        .response_partition_limit = 2};
    ck_assert_str_eq(all_pages(ask, request), "a-0 a-1 | a-2 b:3 c-0 | c-1 | ");
    request.response_partition_limit = 3;
    ck_assert_str_eq(all_pages(ask, request), "a-0 a-1 a-2 | b:3 c-0 c-1 | ");

    request.has_cursor = true;
    request.cursor = (struct partition_cursor){BYTES("aa"), INT32_MAX};
    ck_assert_str_eq(all_pages(ask, request), "c:42 b:42 a:42 c:42 | ");
    request.topics.count = 0;
    request.response_partition_limit = -1;
    ck_assert_str_eq(all_pages(ask, request), "c-0 | c-1 | ");
    request.cursor.topic_name = BYTES("c");
    ck_assert_str_eq(all_pages(ask, request), "| ");
    drill_close(&drill);
}
END_TEST

START_TEST(a_witness_outside_the_isr_is_an_eligible_leader)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3");
    append_records(orders, 1);
    drill_stop(drill_broker(drill, 3));
    drill_stop(drill_broker(drill, 2));
    sim_run_for(drill_sim(drill), 2000);
    const struct describe_topic_partitions_request request = {
        .topics = ITEMS(struct describe_topic_partitions_request_topic, {orders.topic})};
    const struct describe_topic_partitions_response_partition *partition =
        ask_page(orders, &request)->topics.items[0].partitions.items;
    struct arena *arena = drill_arena(drill);
    ck_assert_bytes_eq(brokers_format(partition->isr_nodes, arena), BYTES("[1]"));
    ck_assert_bytes_eq(brokers_format(partition->eligible_leader_replicas, arena), BYTES("[2]"));
    ck_assert_bytes_eq(brokers_format(partition->offline_replicas, arena), BYTES("[2,3]"));
    ck_assert(!partition->last_known_elr.is_null && partition->last_known_elr.count == 0);
    drill_close(&drill);
}
END_TEST

static const struct describe_quorum_response *ask_quorum(struct drill *drill, const char *topic)
{
    const struct describe_quorum_request request = {
        ITEMS(struct describe_quorum_request_topic,
              {bytes_of(topic), ITEMS(struct describe_quorum_request_partition, {0})})};
    return drill_request(drill_broker(drill, 1), &describe_quorum_api, 2, &request);
}

START_TEST(the_quorum_shows_how_far_a_dead_voter_is_behind)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1, .controllers = 3});
    struct drill_node *active = drill_active_controller(drill);
    const int32_t dead_id = drill_node_id(active) % 3 + 1;
    sim_run_for(drill_sim(drill), 1000);
    drill_kill(drill_controller(drill, dead_id));
    drill_topic(drill, "orders", "");
    sim_run_for(drill_sim(drill), 5000);

    const struct describe_quorum_response *response = ask_quorum(drill, "__cluster_metadata");
    const struct describe_quorum_response_partition *log = response->topics.items->partitions.items;
    ck_assert_int_eq(log->leader_id, drill_node_id(active));
    ck_assert_uint_eq(log->current_voters.count, 3);
    ck_assert_int_eq(response->nodes.items[2].listeners.items->port, DRILL_CONTROLLER_PORT);
    const int64_t now_ms = log->current_voters.items[log->leader_id - 1].last_fetch_timestamp;
    EACH (voter, log->current_voters) {
        const bool is_dead = voter->replica_id == dead_id;
        ck_assert_int_eq(voter->log_end_offset < log->high_watermark, is_dead);
        ck_assert_int_eq(now_ms - voter->last_caught_up_timestamp >= 5000, is_dead);
        ck_assert_int_lt(now_ms - voter->last_caught_up_timestamp, 7000);
    }
    ck_assert_error(ask_quorum(drill, "orders")->topics.items->partitions.items->error_code,
                    UNKNOWN_TOPIC_OR_PARTITION);
    drill_kill(active);
    ck_assert_error(ask_quorum(drill, "__cluster_metadata")->error_code, REQUEST_TIMED_OUT);
    drill_close(&drill);
}
END_TEST

START_TEST(each_replica_describes_the_producers_in_its_log)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2");
    for (int32_t sequence = 0; sequence <= 3; sequence += 3) {
        const struct records batch = drill_batch(drill, (struct producer_stamp){7, 2, sequence}, 3);
        ck_assert_error(ask_produce(orders, batch)->error_code, NONE);
    }
    const struct describe_producers_request request = {
        ITEMS(struct describe_producers_request_topic, {orders.topic, ITEMS(int32_t, 0, 0, 1)})};
    for (int32_t id = 1; id <= 3; id++) {
        const struct describe_producers_response *response =
            drill_request(drill_broker(drill, id), &describe_producers_api, 0, &request);
        const struct describe_producers_response_partition *answers =
            response->topics.items->partitions.items;
        ck_assert_error(answers[2].error_code, UNKNOWN_TOPIC_OR_PARTITION);
        if (id == 3) {
            ck_assert_error(answers[0].error_code, NOT_LEADER_OR_FOLLOWER);
            continue;
        }
        ck_assert_error(answers[1].error_code, INVALID_REQUEST);
        ck_assert_uint_eq(answers[0].active_producers.count, 1);
        const struct describe_producers_response_producer *producer =
            answers[0].active_producers.items;
        ck_assert(producer->producer_id == 7 && producer->producer_epoch == 2);
        ck_assert_int_eq(producer->last_sequence, 5);
    }
    drill_close(&drill);
}
END_TEST

START_TEST(acls_are_said_to_be_disabled)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    struct drill_node *broker = drill_broker(drill, 1);
    const struct describe_acls_response *described =
        drill_request(broker, &describe_acls_api, 3, &(struct describe_acls_request){0});
    ck_assert_error(described->error_code, SECURITY_DISABLED);
    const struct create_acls_response *created = drill_request(
        broker, &create_acls_api, 3,
        &(struct create_acls_request){ITEMS(struct create_acls_request_creation, {0}, {0})});
    ck_assert_error(created->results.items[1].error_code, SECURITY_DISABLED);
    const struct delete_acls_response *deleted = drill_request(
        broker, &delete_acls_api, 3, &(struct delete_acls_request){ITEMS(struct acl_filter, {0})});
    ck_assert_error(deleted->filter_results.items[0].error_code, SECURITY_DISABLED);
    drill_close(&drill);
}
END_TEST

SUITE(describing, the_cursor_leads_through_every_partition_once,
      a_witness_outside_the_isr_is_an_eligible_leader,
      the_quorum_shows_how_far_a_dead_voter_is_behind,
      each_replica_describes_the_producers_in_its_log, acls_are_said_to_be_disabled)
