/* Compacted topics, as clients and the other replicas see them. */
#include "protocol/messages/offset_commit.h"
#include "protocol/messages/offset_fetch.h"
#include "tests/sim/api/config_asks.h"
#include "tests/sim/drill/damage.h"

#define BRISK "log.cleaner.backoff.ms=50 log.cleaner.dedupe.buffer.size=65536"
#define COMPACT "cleanup.policy=compact max.compaction.lag.ms=100 "

enum {
    CLEANING_MS = 600
};

static struct drill *open_brisk(int32_t brokers)
{
    return drill_open((struct drill_shape){.brokers = brokers, .settings = BRISK});
}

/* One batch, of records such as "a=1", "a" for a tombstone and "=1" for one without a key. */
static struct records batch_of(struct drill *drill, const char *text)
{
    struct batch_builder builder = {0};
    for (struct bytes rest = bytes_of(text); !bytes_is_null(rest);) {
        struct bytes value = bytes_split(&rest, ' ');
        const struct bytes key = bytes_split(&value, '=');
        batch_builder_add(&builder, 1000, key.size > 0 ? key : BYTES_NULL, value);
    }
    const struct bytes bytes =
        arena_copy(drill_arena(drill), batch_builder_finish(&builder, NO_PRODUCER).bytes);
    batch_builder_deinit(&builder);
    return (struct records){.bytes = bytes};
}

static void put(struct ask ask, const char *text)
{
    ck_assert_error(ask_produce(ask, batch_of(ask.drill, text))->error_code, NONE);
}

static void describe_batch(const struct batch *batch, int64_t from, struct buffer *text)
{
    struct record_reader reader;
    ck_assert(batch_crc_holds(batch) && record_reader_init(&reader, batch, NULL) == KAFKA_NONE);
    for (struct record record; record_reader_next(&reader, &record);) {
        if (record.offset >= from) {
            buffer_format(text, "%s%ld:%.*s%s%.*s", text->size > 0 ? " " : "", record.offset,
                          BYTES_ARG(record.key), bytes_is_null(record.value) ? "" : "=",
                          BYTES_ARG(record.value));
        }
    }
}

static const char *keep_text(struct drill *drill, struct buffer *text)
{
    const char *kept = text_of(drill, buffer_bytes(text));
    buffer_deinit(text);
    return kept;
}

/* What a consumer gets on its way to the end offset, as "0:a=1 2:b". */
static const char *content(struct ask ask)
{
    struct buffer text = {0};
    const int64_t end = ask_end_offset(ask);
    for (int64_t offset = 0; offset < end;) {
        const struct fetch_response_partition *answer =
            fetch_answer(send_fetch(ask, fetch_from(ask, offset)));
        ck_assert_error(answer->error_code, NONE);
        ck_assert_int_gt(fetched_end(answer), offset);
        struct batch batch;
        for (struct bytes rest = answer->records.bytes; batch_take(&rest, &batch) == BATCH_OK;) {
            ck_assert(batch.header.record_count > 0 || rest.size == 0);
            describe_batch(&batch, offset, &text);
        }
        offset = fetched_end(answer);
    }
    return keep_text(ask.drill, &text);
}

static void let_clean(struct drill *drill)
{
    sim_run_for(drill_sim(drill), CLEANING_MS);
}

static size_t said(struct drill *drill, const char *text)
{
    return sim_count_diagnostics(drill_sim(drill), text);
}

static bool has_whole_isr(void *context)
{
    const struct metadata_response_partition *partition =
        ask_metadata(*(struct ask *)context)->partitions.items;
    return partition->isr_nodes.count == partition->replica_nodes.count;
}

/* Of a topic on brokers 1 and 2, which the first leads. */
static struct ask hand_over(struct ask ask)
{
    drill_await(ask.drill, "a whole ISR", has_whole_isr, &ask, DRILL_PATIENCE_MS);
    drill_stop(ask.broker);
    ask = ask_broker(ask, 2);
    await_leader(ask, 2);
    return ask;
}

START_TEST(a_live_topic_can_be_made_compacted_and_a_reader_still_reaches_its_end)
{
    struct drill *drill = open_brisk(1);
    const struct ask users =
        ask_new_topic(drill, "users", "max.compaction.lag.ms=100 retention.ms=-1");
    put(users, "a=1 b=1 =1");
    put(users, "a=2");
    put(users, "a=3 c=1");
    put(users, "c");
    let_clean(drill);
    ck_assert_str_eq(content(users), "0:a=1 1:b=1 2:=1 3:a=2 4:a=3 5:c=1 6:c");

    alter_topic_settings(users, "cleanup.policy+=compact");
    let_clean(drill);
    ck_assert_str_eq(content(users), "1:b=1 4:a=3 6:c");
    alter_topic_settings(users, "delete.retention.ms=100");
    let_clean(drill);
    ck_assert_str_eq(content(users), "1:b=1 4:a=3");
    ck_assert_int_eq(ask_end_offset(users), 7);
    ck_assert_int_eq(send_list_offsets(users, 7, list_offsets_at(users, 0))->offset, 1);
    drill_abandon(&drill);
}
END_TEST

/* The records in one answer. */
static const char *fetched(struct ask ask, int64_t offset, int32_t max_bytes)
{
    struct fetch_request *request = fetch_from(ask, offset);
    request->topics.items[0].partitions.items[0].partition_max_bytes = max_bytes;
    struct buffer text = {0};
    struct batch batch;
    for (struct bytes rest = fetch_answer(send_fetch(ask, request))->records.bytes;
         batch_take(&rest, &batch) == BATCH_OK;) {
        describe_batch(&batch, offset, &text);
    }
    return keep_text(ask.drill, &text);
}

/* Its log holds a=1 and then a gap, which ends a segment. */
static struct ask topic_ending_in_a_gap(struct drill *drill)
{
    const struct ask users = ask_new_topic(drill, "users", COMPACT "delete.retention.ms=0");
    put(users, "a=1");
    put(users, "b");
    let_clean(drill);
    ck_assert_str_eq(content(users), "0:a=1");
    return users;
}

START_TEST(a_fetch_reads_on_past_a_gap_that_ends_a_segment)
{
    struct drill *drill = open_brisk(1);
    const struct ask users = topic_ending_in_a_gap(drill);
    put(users, "c=1");
    ck_assert_str_eq(fetched(users, 1, MIB), "2:c=1");
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_gap_does_not_count_as_the_one_batch_that_may_pass_a_limit)
{
    struct drill *drill = open_brisk(2);
    const struct ask users = ask_new_topic(drill, "users", COMPACT "on=1,2");
    drill_stop(drill_broker(drill, 2));
    put(users, "a=1");
    put(users, "a=2");
    let_clean(drill);
    ck_assert_str_eq(fetched(users, 0, 1), "1:a=2");

    /* A replica that has just copied the gap serves it from memory. */
    drill_restart(drill_broker(drill, 2));
    sim_hang_lanes(drill_machine(drill_broker(drill, 2)), "log-clean");
    ck_assert_str_eq(fetched(hand_over(users), 0, 1), "1:a=2");
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_gap_at_the_end_comes_only_after_the_wait_and_never_at_versions_4_and_10)
{
    struct drill *drill = open_brisk(1);
    const struct ask users = topic_ending_in_a_gap(drill);
    struct fetch_request *request = fetch_from(users, 1);
    request->max_wait_ms = 500;
    for (int16_t version = 4; version <= 11; version++) {
        const int64_t due_ms = sim_elapsed_ms(drill_sim(drill)) + request->max_wait_ms;
        const struct fetch_response_partition *answer =
            fetch_answer(drill_request(users.broker, &fetch_api, version, request));
        ck_assert_int_eq(fetched_end(answer), version == 4 || version == 10 ? -1 : 2);
        ck_assert_int_ge(sim_elapsed_ms(drill_sim(drill)), due_ms);
    }
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_batch_with_records_that_have_no_key_is_refused_and_they_are_named)
{
    struct drill *drill = open_brisk(1);
    const struct ask users = ask_new_topic(drill, "users", "cleanup.policy=delete,compact");
    const struct produce_response_partition *answer =
        ask_produce(users, batch_of(drill, "a=1 =2 b=3 =4"));
    ck_assert_error(answer->error_code, INVALID_RECORD);
    ck_assert_uint_eq(answer->record_errors.count, 2);
    ck_assert_int_eq(answer->record_errors.items[0].batch_index, 1);
    ck_assert_int_eq(answer->record_errors.items[1].batch_index, 3);
    ck_assert_int_eq(ask_end_offset(users), 0);
    drill_close(&drill);
}
END_TEST

START_TEST(a_follower_goes_on_from_the_middle_of_what_its_leader_has_removed)
{
    struct drill *drill = open_brisk(2);
    const struct ask users = ask_new_topic(drill, "users", COMPACT "on=1,2");
    put(users, "a=1");
    drill_stop(drill_broker(drill, 2));
    put(users, "a=2");
    put(users, "a");
    let_clean(drill);
    drill_restart(drill_broker(drill, 2));
    const struct ask successor = hand_over(users);
    let_clean(drill);
    ck_assert_str_eq(content(successor), "2:a");
    ck_assert_uint_eq(said(drill, "copying all of it again") + said(drill, "sent a batch"), 0);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_follower_that_missed_a_tombstone_does_not_bring_its_key_back)
{
    struct drill *drill = open_brisk(2);
    const struct ask users = ask_new_topic(drill, "users", COMPACT "on=1,2 delete.retention.ms=0");
    put(users, "a=1 b=1");
    drill_stop(drill_broker(drill, 2));
    put(users, "a");
    let_clean(drill);
    ck_assert_str_eq(content(users), "1:b=1");
    if (_i == 1) {
        drill_power_cut(users.broker);
        drill_restart(users.broker);
    }
    drill_restart(drill_broker(drill, 2));
    sim_run_for(drill_sim(drill), 3000);
    ck_assert_str_eq(content(hand_over(users)), "1:b=1");
    ck_assert_uint_eq(said(drill, "copying all of it again"), 1);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_bad_batch_in_a_compacted_segment_is_copied_again_from_the_leader)
{
    struct drill *drill = drill_open(
        (struct drill_shape){.brokers = 2, .settings = BRISK " log.scrub.interval.ms=500"});
    const struct ask users = ask_new_topic(drill, "users", COMPACT "on=1,2");
    put(users, "a=1 b=1 a=2");
    let_clean(drill);
    drill_flip_bit(drill_broker(drill, 2), "users-0/00000000000000000000.log", 90);
    sim_run_for(drill_sim(drill), 3000);
    ck_assert_uint_eq(said(drill, "to copy them again"), 1);
    ck_assert_str_eq(content(hand_over(users)), "1:b=1 2:a=2");
    drill_abandon(&drill);
}
END_TEST

/* Broker 2 is outside the ISR and has registered anew, and its leader has not heard from it. */
static struct ask open_with_absent_follower(void)
{
    struct drill *drill = drill_open((struct drill_shape){
        .brokers = 2,
        .settings = BRISK " log.scrub.interval.ms=500 broker.session.timeout.ms=20000"});
    const struct ask users = ask_new_topic(drill, "users", COMPACT "on=1,2 min.insync.replicas=1");
    put(users, "a=1 b=1 a=2");
    let_clean(drill);
    drill_stop(drill_broker(drill, 2));
    sim_cut(drill_machine(users.broker), drill_machine(drill_broker(drill, 2)));
    return users;
}

/* The leader cannot reach the controller while broker 2 catches up, and then finds a bad batch. */
static void catch_up_and_go_bad(struct ask users)
{
    struct drill_node *follower = drill_broker(users.drill, 2);
    sim_heal(drill_machine(users.broker), drill_machine(follower));
    sim_run_for(drill_sim(users.drill), 1500);
    drill_flip_bit(follower, "users-0/00000000000000000000.log", 90);
}

START_TEST(a_follower_gives_up_nothing_while_its_admission_is_proposed)
{
    struct ask users = open_with_absent_follower();
    struct drill *drill = users.drill;
    drill_restart(drill_broker(drill, 2));
    sim_run_for(drill_sim(drill), 500);
    drill_isolate_from_controllers(users.broker);
    catch_up_and_go_bad(users);
    sim_run_for(drill_sim(drill), 3000);
    ck_assert_uint_eq(said(drill, "to copy them again"), 0);

    drill_heal(drill);
    drill_await_lines(drill, "to copy them again", 1);
    ck_assert_str_eq(content(hand_over(users)), "1:b=1 2:a=2");
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_follower_is_not_admitted_for_records_that_it_has_since_given_up)
{
    struct ask users = open_with_absent_follower();
    struct drill *drill = users.drill;
    drill_isolate_from_controllers(users.broker);
    drill_restart(drill_broker(drill, 2));
    catch_up_and_go_bad(users);
    drill_await_lines(drill, "to copy them again", 1);
    drill_pause(drill_broker(drill, 2));

    sim_heal(drill_machine(users.broker), drill_machine(drill_controller(drill, 1)));
    sim_run_for(drill_sim(drill), 3000);
    ck_assert_uint_eq(ask_metadata(users)->partitions.items->isr_nodes.count, 1);
    drill_abandon(&drill);
}
END_TEST

START_TEST(an_outdated_follower_keeps_its_log_while_its_leader_has_a_bad_batch)
{
    struct drill *drill = drill_open(
        (struct drill_shape){.brokers = 2, .settings = BRISK " log.scrub.interval.ms=500"});
    const struct ask users = ask_new_topic(drill, "users", COMPACT "on=1,2 delete.retention.ms=0");
    put(users, "a=1 b=1");
    drill_stop(drill_broker(drill, 2));
    put(users, "a");
    let_clean(drill);
    drill_flip_bit(users.broker, "users-0/00000000000000000000.log", 50);
    sim_run_for(drill_sim(drill), 2000);
    drill_restart(drill_broker(drill, 2));
    sim_run_for(drill_sim(drill), 3000);
    ck_assert_int_gt(ask_log_size(ask_broker(users, 2)), 0);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_long_copy_of_a_purged_log_goes_on_after_its_follower_restarts)
{
    struct drill *drill = open_brisk(2);
    const struct ask users = ask_new_topic(drill, "users", COMPACT "on=1,2 delete.retention.ms=0");
    const struct ask follower = ask_broker(users, 2);
    drill_stop(follower.broker);
    for (int i = 0; i < 60; i++) {
        put(users, (const char *)arena_format(drill_arena(drill), "k%d=%01000d", i, 0).data);
    }
    put(users, "gone");
    let_clean(drill);
    alter_topic_settings(users, LEADER_LIST "=*");
    alter_broker_settings(users, "", LEADER_RATE "=10000");
    drill_restart(follower.broker);
    sim_run_for(drill_sim(drill), 2000);
    const int64_t size = ask_log_size(follower);
    ck_assert(size > 0 && size < ask_log_size(users) / 2);

    drill_stop(follower.broker);
    drill_restart(follower.broker);
    drill_await(drill, "a whole ISR", has_whole_isr, (void *)&users, DRILL_PATIENCE_MS);
    ck_assert_uint_eq(said(drill, "copying all of it again"), 0);
    drill_abandon(&drill);
}
END_TEST

static enum kafka_error commit(struct ask ask, int32_t partition, int64_t offset)
{
    const struct offset_commit_request request = {
        .group_id = BYTES("readers"),
        .generation_id_or_member_epoch = -1,
        .topics = ITEMS(
            struct offset_commit_request_topic,
            {.name = ask.topic,
             .partitions = ITEMS(struct offset_commit_request_partition,
                                 {.partition_index = partition, .committed_offset = offset})}),
    };
    const struct offset_commit_response *response =
        drill_request(ask.broker, &offset_commit_api, 8, &request);
    return response->topics.items[0].partitions.items[0].error_code;
}

static bool has_last_commits(void *context)
{
    const struct ask *ask = context;
    const struct offset_fetch_request request = {
        .group_id = BYTES("readers"),
        .topics = ITEMS(struct offset_fetch_request_topic,
                        {.name = ask->topic, .partition_indexes = ITEMS(int32_t, 0, 1)}),
    };
    const struct offset_fetch_response *response =
        drill_request(ask->broker, &offset_fetch_api, 7, &request);
    if (response == NULL || response->error_code != KAFKA_NONE) {
        return false;
    }
    ck_assert_int_eq(response->topics.items[0].partitions.items[0].committed_offset, 7);
    ck_assert_int_eq(response->topics.items[0].partitions.items[1].committed_offset, 199);
    return true;
}

START_TEST(the_offsets_topic_stays_small_and_loads_right_while_it_is_cleaned)
{
    struct drill *drill = drill_open((struct drill_shape){
        .brokers = 1,
        .settings = BRISK " offsets.topic.num.partitions=1 offsets.topic.segment.bytes=1024"});
    struct ask orders = ask_new_topic(drill, "orders", "partitions=2");
    let_clean(drill);
    ck_assert_error(commit(orders, 0, 7), NONE);
    sim_hang_lanes(drill_machine(orders.broker), "log-clean");
    for (int64_t offset = 0; offset < 200; offset++) {
        ck_assert_error(commit(orders, 1, offset), NONE);
    }
    const struct ask offsets = ask_topic(orders, "__consumer_offsets");
    ck_assert_int_gt(ask_log_size(offsets), 20000);

    drill_kill(orders.broker);
    sim_conditions(drill_sim(drill))->job_delay_us = 10000;
    drill_restart(orders.broker);
    drill_await(drill, "the offsets to be loaded", has_last_commits, &orders, DRILL_PATIENCE_MS);
    sim_run_for(drill_sim(drill), 5000);
    ck_assert_int_lt(ask_log_size(offsets), 3000);
    drill_kill(orders.broker);
    drill_restart(orders.broker);
    drill_await(drill, "the offsets to be loaded", has_last_commits, &orders, DRILL_PATIENCE_MS);
    drill_close(&drill);
}
END_TEST

SUITE(compaction, a_live_topic_can_be_made_compacted_and_a_reader_still_reaches_its_end,
      a_fetch_reads_on_past_a_gap_that_ends_a_segment,
      a_gap_does_not_count_as_the_one_batch_that_may_pass_a_limit,
      a_gap_at_the_end_comes_only_after_the_wait_and_never_at_versions_4_and_10,
      a_batch_with_records_that_have_no_key_is_refused_and_they_are_named,
      a_follower_goes_on_from_the_middle_of_what_its_leader_has_removed,
      a_bad_batch_in_a_compacted_segment_is_copied_again_from_the_leader,
      a_follower_gives_up_nothing_while_its_admission_is_proposed,
      a_follower_is_not_admitted_for_records_that_it_has_since_given_up,
      an_outdated_follower_keeps_its_log_while_its_leader_has_a_bad_batch,
      a_long_copy_of_a_purged_log_goes_on_after_its_follower_restarts,
      the_offsets_topic_stays_small_and_loads_right_while_it_is_cleaned)

LOOP_SUITE(missed_tombstone, 2, a_follower_that_missed_a_tombstone_does_not_bring_its_key_back)
