/* Offsets that a producer commits in its transaction. */
#include "protocol/messages/delete_groups.h"
#include "protocol/messages/offset_delete.h"
#include "protocol/messages/offset_fetch.h"
#include "protocol/messages/txn_offset_commit.h"
#include "tests/sim/api/config_asks.h"
#include "tests/sim/api/consumer_client.h"
#include "tests/sim/api/txn_client.h"

#define NO_DELAY "group.initial.rebalance.delay.ms=0 "
#define MARKER_WAIT_MS 250
#define UNSTABLE (-2)

static struct drill *drill;
static struct drill_topic *orders;
static struct group_client outsider;
static struct txn_client producer;

static void begin(int32_t brokers, enum txn_protocol protocol, const char *settings)
{
    drill = drill_open((struct drill_shape){.brokers = brokers, .settings = settings});
    orders = drill_topic(drill, "orders", "partitions=2");
    outsider = group_client_of(drill, "billing");
    producer = txn_client_of(drill, "copier", protocol);
}

static struct txn_offset_commit_request *
commit_request(const struct txn_client *by, const struct group_client *member, int64_t offset)
{
    struct arena *arena = drill_arena(drill);
    struct txn_offset_commit_request *request = ARENA_NEW(arena, struct txn_offset_commit_request);
    *request = (struct txn_offset_commit_request){
        .transactional_id = by->id,
        .group_id = member->group_id,
        .producer_id = by->producer_id,
        .producer_epoch = by->epoch,
        .generation_id_or_member_epoch = member->generation,
        .member_id = member->member_id,
        .group_instance_id = member->instance_id,
    };
    struct txn_offset_commit_request_topic *topic =
        txn_offset_commit_request_topic_array_push(&request->topics, arena);
    topic->name = BYTES("orders");
    topic->topic_id = drill_topic_id(orders);
    txn_offset_commit_request_partition_array_push(&topic->partitions, arena)->committed_offset =
        offset;
    return request;
}

static enum kafka_error send_commit(int16_t version,
                                    const struct txn_offset_commit_request *request)
{
    const struct txn_offset_commit_response *response =
        drill_request(outsider.coordinator, &txn_offset_commit_api, version, request);
    return response->topics.items[0].partitions.items[0].error_code;
}

/* To partition 0, with whatever the producer's protocol needs first. */
static enum kafka_error commit_for(const struct txn_client *by, const struct group_client *member,
                                   int64_t offset)
{
    if (by->protocol == TXN_V1) {
        ck_assert_error(txn_add_offsets(by, "billing"), NONE);
    }
    return send_commit(by->protocol == TXN_V1 ? 4 : 5, commit_request(by, member, offset));
}

static void commit(const struct txn_client *by, int64_t offset)
{
    ck_assert_error(commit_for(by, &outsider, offset), NONE);
}

/* A negative `partition` asks for all. */
static struct drill_call *send_stable_fetch(int32_t partition)
{
    struct offset_fetch_request request = {
        .group_id = outsider.group_id,
        .topics = ITEMS(struct offset_fetch_request_topic,
                        {.name = BYTES("orders"), .partition_indexes = ITEMS(int32_t, partition)}),
        .require_stable = true,
    };
    if (partition < 0) {
        request.topics = (struct offset_fetch_request_topic_array){.is_null = true};
    }
    return drill_send(drill_connect(outsider.coordinator), &offset_fetch_api, 7, &request);
}

/* -1 if there is none. */
static int64_t fetched(struct drill_call *call)
{
    const struct offset_fetch_response *response = drill_receive(call);
    ck_assert_error(response->error_code, NONE);
    const struct offset_fetch_response_partition *answer = response->topics.items->partitions.items;
    if (answer->error_code == KAFKA_NONE) {
        return answer->committed_offset;
    }
    ck_assert_error(answer->error_code, UNSTABLE_OFFSET_COMMIT);
    ck_assert_int_eq(answer->committed_offset, -1);
    return UNSTABLE;
}

static int64_t stable_offset(void)
{
    return fetched(send_stable_fetch(0));
}

static void restart(void)
{
    drill_power_cut(outsider.coordinator);
    drill_restart(outsider.coordinator);
    group_find_coordinator(&outsider);
    txn_find_coordinator(&producer);
}

static bool is_gone(void)
{
    return bytes_equal(group_describe(&outsider)->group_state, BYTES("Dead"));
}

START_TEST(an_offset_counts_once_its_transaction_commits_and_never_if_it_aborts)
{
    begin(3, _i == 0 ? TXN_V1 : TXN_V2, NULL);
    commit(&producer, 5);
    ck_assert_int_eq(group_committed(&outsider), -1);
    ck_assert_int_eq(stable_offset(), UNSTABLE);
    ck_assert_int_eq(fetched(send_stable_fetch(1)), -1);
    txn_finish(&producer, true);
    ck_assert_int_eq(group_committed(&outsider), 5);

    commit(&producer, 8);
    commit(&producer, 9);
    ck_assert_int_eq(group_committed(&outsider), 5);
    ck_assert_int_eq(fetched(send_stable_fetch(-1)), UNSTABLE);
    txn_finish(&producer, false);
    ck_assert_int_eq(stable_offset(), 5);
    drill_close(&drill);
}
END_TEST

START_TEST(a_pending_offset_outlives_its_coordinator)
{
    begin(3, TXN_V2, NULL);
    ck_assert_error(group_commit(&outsider, 1), NONE);
    commit(&producer, 5);
    struct drill_call *held = send_stable_fetch(0);
    sim_run_for(drill_sim(drill), 10);
    drill_stop(outsider.coordinator);
    (void)drill_receive(held);
    outsider.avoided = producer.avoided = outsider.coordinator;
    group_find_coordinator(&outsider);
    txn_find_coordinator(&producer);
    ck_assert_int_eq(stable_offset(), UNSTABLE);
    txn_finish(&producer, _i == 0);
    ck_assert_int_eq(stable_offset(), _i == 0 ? 5 : 1);
    drill_close(&drill);
}
END_TEST

START_TEST(every_version_commits_and_only_the_newer_ones_add_their_partition)
{
    begin(1, TXN_V1, NULL);
    for (int16_t version = 0; version <= txn_offset_commit_api.max_version; version++) {
        const struct txn_offset_commit_request *request =
            commit_request(&producer, &outsider, version);
        if (version < 5) {
            ck_assert_int_eq(send_commit(version, request),
                             version < 4 ? KAFKA_INVALID_TXN_STATE : KAFKA_TRANSACTION_ABORTABLE);
            ck_assert_error(txn_add_offsets(&producer, "billing"), NONE);
        } else {
            producer.protocol = TXN_V2;
        }
        ck_assert_error(send_commit(version, request), NONE);
        ck_assert_error(txn_end(&producer, true), NONE);
        ck_assert_int_eq(stable_offset(), version);
    }
    drill_close(&drill);
}
END_TEST

START_TEST(a_stable_fetch_waits_for_its_own_marker_and_no_longer)
{
    begin(1, TXN_V2, NULL);
    struct sim *sim = drill_sim(drill);
    struct txn_client neighbour = txn_client_of(drill, "neighbour", TXN_V2);
    struct txn_offset_commit_request *other = commit_request(&neighbour, &outsider, 3);
    other->topics.items->partitions.items->partition_index = 1;
    ck_assert_error(send_commit(5, other), NONE);
    commit(&producer, 5);

    struct drill_call *call = send_stable_fetch(0);
    struct drill_call *for_all = send_stable_fetch(-1);
    struct drill_connection *leaver = drill_connect(outsider.coordinator);
    const struct offset_fetch_request all = {
        .group_id = outsider.group_id, .topics.is_null = true, .require_stable = true};
    drill_send(leaver, &offset_fetch_api, 7, &all);
    ck_assert_error(txn_end(&neighbour, true), NONE);
    sim_run_for(sim, MARKER_WAIT_MS / 5);
    drill_disconnect(leaver);
    ck_assert(!drill_call_is_over(call) && !drill_call_is_over(for_all));

    ck_assert_error(txn_end(&producer, true), NONE);
    sim_run_for(sim, MARKER_WAIT_MS / 5);
    ck_assert(drill_call_is_over(call) && drill_call_is_over(for_all));
    ck_assert_int_eq(fetched(call), 5);
    ck_assert_int_eq(fetched(for_all), 5);
    drill_close(&drill);
}
END_TEST

START_TEST(a_producer_that_is_fenced_late_or_unknown_leaves_nothing_pending)
{
    begin(1, TXN_V2, NULL);
    commit(&producer, 5);
    const struct txn_offset_commit_request *late = commit_request(&producer, &outsider, 6);
    txn_finish(&producer, true);
    ck_assert_error(send_commit(5, late), INVALID_PRODUCER_EPOCH);

    commit(&producer, 7);
    const struct txn_client successor = txn_client_of(drill, "copier", TXN_V2);
    ck_assert_error(commit_for(&producer, &outsider, 8), INVALID_PRODUCER_EPOCH);

    struct txn_offset_commit_request *odd = commit_request(&successor, &outsider, 9);
    odd->producer_epoch = -2;
    ck_assert_error(send_commit(5, odd), INVALID_PRODUCER_EPOCH);
    odd->producer_id = -1;
    ck_assert_error(send_commit(5, odd), INVALID_PRODUCER_ID_MAPPING);
    odd = commit_request(&successor, &outsider, 9);
    odd->group_id = BYTES("");
    ck_assert_error(send_commit(5, odd), INVALID_GROUP_ID);
    ck_assert_int_eq(stable_offset(), 5);
    drill_close(&drill);
}
END_TEST

START_TEST(a_classic_group_takes_commits_for_its_members_and_for_nobody_in_particular)
{
    begin(1, TXN_V2, NO_DELAY);
    struct group_client member = outsider;
    member.generation = 1;
    ck_assert_error(commit_for(&producer, &member, 1), ILLEGAL_GENERATION);
    ck_assert_error(send_commit(6, commit_request(&producer, &member, 1)), GROUP_ID_NOT_FOUND);

    member.instance_id = BYTES("first");
    group_finish_join(&member, group_begin_join(&member, drill_connect(member.coordinator)));
    ck_assert_error(group_commit(&member, 1), REBALANCE_IN_PROGRESS);
    ck_assert_error(commit_for(&producer, &member, 2), NONE);
    commit(&producer, 3);

    struct group_client zombie = member;
    zombie.generation--;
    ck_assert_error(commit_for(&producer, &zombie, 4), ILLEGAL_GENERATION);
    zombie.member_id = BYTES("predecessor");
    ck_assert_error(commit_for(&producer, &zombie, 4), FENCED_INSTANCE_ID);
    zombie.instance_id = BYTES_NULL;
    ck_assert_error(commit_for(&producer, &zombie, 4), UNKNOWN_MEMBER_ID);
    txn_finish(&producer, true);
    ck_assert_int_eq(stable_offset(), 3);
    drill_close(&drill);
}
END_TEST

START_TEST(a_consumer_group_checks_its_members_epochs)
{
    begin(1, TXN_V1, NULL);
    struct consumer_client member = consumer_client_of(&outsider, "only");
    consumers_settle(&member, 1);
    commit(&producer, 1);
    ck_assert_error(commit_for(&producer, &member.base, 2), NONE);

    struct group_client zombie = member.base;
    zombie.generation--;
    ck_assert_error(commit_for(&producer, &zombie, 3), ILLEGAL_GENERATION);
    ck_assert_error(send_commit(6, commit_request(&producer, &zombie, 3)), STALE_MEMBER_EPOCH);
    zombie.member_id = BYTES("stranger");
    ck_assert_error(commit_for(&producer, &zombie, 3), UNKNOWN_MEMBER_ID);
    txn_finish(&producer, true);
    ck_assert_int_eq(stable_offset(), 2);
    drill_close(&drill);
}
END_TEST

START_TEST(a_deletion_takes_pending_offsets_with_it)
{
    begin(1, TXN_V2, NULL);
    commit(&producer, 5);
    const struct offset_delete_request offsets = {
        .group_id = outsider.group_id,
        .topics = ITEMS(struct offset_delete_request_topic, {BYTES("orders"), ITEMS(int32_t, 0)}),
    };
    group_ask(&outsider, &offset_delete_api, &offsets);
    ck_assert_int_eq(stable_offset(), -1);

    commit(&producer, 6);
    struct drill_call *held = send_stable_fetch(0);
    const struct delete_groups_request groups = {ITEMS(struct bytes, outsider.group_id)};
    group_ask(&outsider, &delete_groups_api, &groups);
    ck_assert_int_eq(fetched(held), -1);
    txn_finish(&producer, true);
    ck_assert(is_gone());
    restart();
    ck_assert(is_gone());

    commit(&producer, 7);
    drill_delete_topic(orders);
    orders = drill_topic(drill, "orders", "partitions=2");
    ck_assert_int_eq(stable_offset(), -1);
    txn_finish(&producer, true);
    ck_assert_int_eq(stable_offset(), -1);
    drill_close(&drill);
}
END_TEST

START_TEST(an_offset_does_not_expire_from_under_an_open_transaction)
{
    begin(1, TXN_V2, "offsets.retention.minutes=1 offsets.retention.check.interval.ms=1000");
    ck_assert_error(group_commit(&outsider, 1), NONE);
    sim_run_for(drill_sim(drill), 50000);
    commit(&producer, 5);
    sim_run_for(drill_sim(drill), 20000);
    txn_finish(&producer, true);
    ck_assert_int_eq(stable_offset(), 5);
    sim_run_for(drill_sim(drill), 45000);
    ck_assert(is_gone());
    drill_close(&drill);
}
END_TEST

START_TEST(with_its_memory_full_a_group_still_takes_transactions_for_its_offsets)
{
    begin(1, TXN_V2, "group.memory.bytes=1000");
    struct txn_client second = txn_client_of(drill, "second", TXN_V2);
    const struct txn_client third = txn_client_of(drill, "third", TXN_V2);
    commit(&producer, 1);
    commit(&second, 2);
    ck_assert_error(commit_for(&third, &outsider, 3), INVALID_COMMIT_OFFSET_SIZE);
    txn_finish(&second, true);
    commit(&third, 3);

    struct txn_offset_commit_request *another = commit_request(&third, &outsider, 4);
    another->topics.items->partitions.items->partition_index = 1;
    ck_assert_error(send_commit(5, another), INVALID_COMMIT_OFFSET_SIZE);
    drill_close(&drill);
}
END_TEST

/* Enough commits to another partition to close the segments that hold all before them. */
static void fill_segments(void)
{
    struct offset_commit_request *request = group_commit_request(&outsider, 0);
    request->topics.items->partitions.items->partition_index = 1;
    for (int i = 0; i < 30; i++) {
        drill_request(outsider.coordinator, &offset_commit_api, 9, request);
    }
    sim_run_for(drill_sim(drill), 1000);
}

static void check_through_compaction(int64_t expected)
{
    ck_assert_int_eq(stable_offset(), expected);
    restart();
    ck_assert_int_eq(stable_offset(), expected);
    fill_segments();
    restart();
    ck_assert_int_eq(stable_offset(), expected);
}

START_TEST(the_later_record_wins_before_compaction_and_after)
{
    begin(1, TXN_V2,
          "log.cleaner.backoff.ms=50 log.cleaner.dedupe.buffer.size=65536 "
          "offsets.topic.num.partitions=1 offsets.topic.segment.bytes=1024");
    commit(&producer, 1);
    ck_assert_error(group_commit(&outsider, 2), NONE);
    txn_finish(&producer, true);
    check_through_compaction(2);

    commit(&producer, 3);
    check_through_compaction(UNSTABLE);
    txn_finish(&producer, true);
    check_through_compaction(3);

    commit(&producer, 4);
    txn_finish(&producer, false);
    check_through_compaction(3);
    const struct ask offsets = {drill, outsider.coordinator, .topic = BYTES("__consumer_offsets")};
    ck_assert_int_lt(ask_log_size(offsets), 4000);
    drill_close(&drill);
}
END_TEST

LOOP_SUITE(txn_offset_outcomes, 2,
           an_offset_counts_once_its_transaction_commits_and_never_if_it_aborts,
           a_pending_offset_outlives_its_coordinator)

SUITE(txn_offsets, every_version_commits_and_only_the_newer_ones_add_their_partition,
      a_stable_fetch_waits_for_its_own_marker_and_no_longer,
      a_producer_that_is_fenced_late_or_unknown_leaves_nothing_pending,
      a_classic_group_takes_commits_for_its_members_and_for_nobody_in_particular,
      a_consumer_group_checks_its_members_epochs, a_deletion_takes_pending_offsets_with_it,
      an_offset_does_not_expire_from_under_an_open_transaction,
      with_its_memory_full_a_group_still_takes_transactions_for_its_offsets,
      the_later_record_wins_before_compaction_and_after)
