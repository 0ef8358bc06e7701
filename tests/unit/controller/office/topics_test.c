/* Requests that change the state, and the pushes that follow. */
#include "tests/unit/controller/office/stage.h"

static const struct forward_delete_topics_response_result *delete_named(struct stage *stage,
                                                                        const char *name)
{
    struct forward_delete_topics_request_topic twice[] = {{.name = bytes_of(name)},
                                                          {.name = bytes_of(name)}};
    const struct forward_delete_topics_request request = {.topics = {.items = twice, .count = 2}};
    const struct forward_delete_topics_response *response =
        stage_call(stage, &forward_delete_topics_api, &request);
    ck_assert_int_ne(response->results.items[1].error_code, KAFKA_NONE);
    return &response->results.items[0];
}

static enum kafka_error create(struct stage *stage, struct forward_create_topics_request_topic wish)
{
    return stage_create(stage, &wish, 1)->error_code;
}

static int32_t count_led_by(const struct actor *actor, const char *topic_name, int32_t leader)
{
    const struct image_topic *topic = image_topic_by_name(&actor->image, bytes_of(topic_name));
    int32_t count = 0;
    for (int32_t index = 0; index < topic->record.partition_count; index++) {
        count += topic->partitions[index].leader == leader;
    }
    return count;
}

static bool first_is_fenced(void *context)
{
    const struct actor *actor = context;
    return image_broker(&actor->image, 1)->is_fenced;
}

static int64_t allocate_ids(struct stage *stage, int64_t at_least)
{
    const struct allocate_producer_ids_response *block =
        stage_call(stage, &allocate_producer_ids_api, &(struct allocate_producer_ids_request){0});
    ck_assert_int_ge(block->first_id, at_least);
    ck_assert_int_gt(block->count, 0);
    return block->first_id + block->count;
}

START_TEST(the_internal_topics_are_made_unasked_and_are_nobodys_to_touch)
{
    struct stage *stage = stage_open(_i);
    static const struct {
        const char *name;
        int32_t partition_count;
        int32_t min_isr;
    } expected[] = {{"__consumer_offsets", 1, 2}, {"__transaction_state", 2, 3}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const struct image_topic *topic =
            image_topic_by_name(&stage->actors[1].image, bytes_of(expected[i].name));
        ck_assert(topic->record.is_internal);
        ck_assert_int_eq(topic->record.partition_count, expected[i].partition_count);
        ck_assert_int_eq(topic->partitions[0].min_isr, expected[i].min_isr);
        ck_assert_uint_eq(topic->partitions[0].isr.count, STAGE_BROKERS);
        ck_assert_int_eq(delete_named(stage, expected[i].name)->error_code, KAFKA_INVALID_REQUEST);
    }
    ck_assert_int_eq(create(stage, stage_wish(stage, "__transaction.state", 1)),
                     KAFKA_INVALID_TOPIC_EXCEPTION);
    stage_close(&stage);
}
END_TEST

START_TEST(a_creation_can_be_resent_to_the_next_controller)
{
    struct stage *stage = stage_open(_i);
    struct forward_create_topics_request_topic wish = stage_wish(stage, "orders", 4);
    ck_assert_int_eq(create(stage, wish), KAFKA_NONE);
    stage_restart_controller(stage);
    const struct forward_create_topics_response_result *again = stage_create(stage, &wish, 1);
    ck_assert_int_eq(again->error_code, KAFKA_NONE);
    ck_assert_int_eq(again->partition_count, 4);
    ck_assert_int_eq(again->replication_factor, 3);
    ck_assert_int_eq(create(stage, stage_wish(stage, "orders", 4)), KAFKA_TOPIC_ALREADY_EXISTS);
    stage_close(&stage);
}
END_TEST

START_TEST(a_creation_that_arrives_again_after_the_deletion_does_not_bring_the_id_back)
{
    struct stage *stage = stage_open(_i);
    struct forward_create_topics_request_topic wish = stage_wish(stage, "orders", 1);
    ck_assert_int_eq(create(stage, wish), KAFKA_NONE);
    const struct uuid deleted = delete_named(stage, "orders")->topic_id;
    sim_run_for(stage->sim, 1000);
    ck_assert_int_eq(create(stage, wish), KAFKA_NONE);
    ck_assert(!uuid_equal(delete_named(stage, "orders")->topic_id, deleted));
    stage_close(&stage);
}
END_TEST

START_TEST(one_request_cannot_make_two_topics_of_one_name)
{
    struct stage *stage = stage_open(_i);
    struct forward_create_topics_request_topic wishes[] = {
        stage_wish(stage, "a.b", 1), stage_wish(stage, "a_b", 1), stage_wish(stage, "c", 1),
        stage_wish(stage, "no/", 1)};
    const enum kafka_error expected[] = {KAFKA_NONE, KAFKA_INVALID_TOPIC_EXCEPTION, KAFKA_NONE,
                                         KAFKA_INVALID_TOPIC_EXCEPTION};
    const struct forward_create_topics_response_result *results =
        stage_create(stage, wishes, COUNT_OF(wishes));
    for (size_t i = 0; i < COUNT_OF(wishes); i++) {
        ck_assert_int_eq(results[i].error_code, expected[i]);
    }
    stage_close(&stage);
}
END_TEST

START_TEST(a_deletion_reaches_a_broker_that_was_down_and_is_then_forgotten)
{
    struct stage *stage = stage_open(_i);
    struct actor *third = &stage->actors[3];
    struct forward_create_topics_request_topic wish = stage_wish(stage, "orders", 4);
    stage_create(stage, &wish, 1);
    sim_crash(third->node);
    ck_assert(uuid_equal(delete_named(stage, "orders")->topic_id, wish.topic_id));
    sim_run_for(stage->sim, 50);
    ck_assert_uint_eq(stage->actors[1].stopped_count, 4);
    ck_assert_ptr_null(image_topic_by_id(&stage->actors[1].image, wish.topic_id));

    stage_restart_controller(stage);
    stage_restart(stage, third);
    ck_assert_uint_eq(third->stopped_count, 4);
    stage_restart(stage, third);
    ck_assert_uint_eq(third->stopped_count, 0);
    stage_close(&stage);
}
END_TEST

START_TEST(a_session_gets_everything_once_and_then_only_changes)
{
    struct stage *stage = stage_open(_i);
    struct actor *first = &stage->actors[1];
    create(stage, stage_wish(stage, "orders", 100));
    sim_run_for(stage->sim, 50);
    first->pushed_partition_count = 0;
    create(stage, stage_wish(stage, "news", 3));
    sim_run_for(stage->sim, 3000);
    ck_assert_uint_eq(first->full_push_count, 1);
    ck_assert_uint_eq(first->pushed_partition_count, 3);
    stage_close(&stage);
}
END_TEST

START_TEST(a_new_controller_sends_all_roles_but_only_the_metadata_that_was_missed)
{
    struct stage *stage = stage_open(_i);
    struct actor *first = &stage->actors[1];
    create(stage, stage_wish(stage, "orders", 100));
    sim_run_for(stage->sim, 50);
    first->pushed_partition_count = 0;
    sim_cut(stage->controller_node, first->node);
    create(stage, stage_wish(stage, "news", 3));
    sim_crash(stage->controller_node);
    sim_reset_connections(stage->controller_node, first->node);
    sim_heal_all(stage->sim);

    stage_restart_controller(stage);
    sim_run_for(stage->sim, 500);
    ck_assert_uint_eq(first->full_push_count, 1);
    ck_assert_uint_eq(first->full_roles_count, 2);
    ck_assert_uint_eq(first->pushed_partition_count, 3);
    stage_close(&stage);
}
END_TEST

static void count_answer(void *context, const void *answer)
{
    const struct alter_isr_response *response = answer;
    size_t *accepted_count = context;
    *accepted_count += response->results.items[0].error_code == KAFKA_NONE;
}

START_TEST(proposals_that_wait_together_share_a_commit_unless_they_clash)
{
    enum {
        PARTITIONS = 20
    };
    struct stage *stage = stage_open(_i);
    struct alter_isr_request_proposal proposals[PARTITIONS + 1];
    for (int i = 0; i < PARTITIONS; i++) {
        const char *name = (const char *)arena_format(&stage->arena, "t%d", i).data;
        proposals[i] = stage_proposal(stage, stage_partition(stage, name), "12");
    }
    proposals[PARTITIONS] = proposals[PARTITIONS - 1];

    const struct actor *leader = &stage->actors[1];
    const int64_t version = leader->metadata_version;
    struct call calls[COUNT_OF(proposals)];
    size_t accepted_count = 0;
    for (size_t i = 0; i < COUNT_OF(proposals); i++) {
        const struct alter_isr_request request = {
            .broker_id = 1,
            .broker_epoch = leader->broker_epoch,
            .proposals = {.items = &proposals[i], .count = 1}};
        call_init(&calls[i], count_answer, &accepted_count);
        link_call(leader->link, &calls[i], &alter_isr_api, &request, 1000);
    }
    sim_run_for(stage->sim, 500);
    ck_assert_uint_eq(accepted_count, PARTITIONS);
    ck_assert_int_le(leader->metadata_version - version, 3);
    stage_close(&stage);
}
END_TEST

START_TEST(a_refused_push_is_made_up_for)
{
    struct stage *stage = stage_open(_i);
    struct actor *first = &stage->actors[1];
    first->script.push_error = KAFKA_STALE_BROKER_EPOCH;
    const struct key orders = stage_partition(stage, "orders");
    ck_assert_ptr_null(actor_role(first, orders));
    first->script.push_error = KAFKA_NONE;
    sim_run_for(stage->sim, 150);
    ck_assert_str_eq(actor_view(first, orders), "leader 1, isr [1,2,3]");
    stage_close(&stage);
}
END_TEST

START_TEST(a_resent_proposal_learns_its_outcome_and_applies_once)
{
    struct stage *stage = stage_open(_i);
    const struct key orders = stage_partition(stage, "orders");
    struct alter_isr_request_proposal proposals[3];
    proposals[0] = proposals[1] = proposals[2] = stage_proposal(stage, orders, "12");
    proposals[2].index = -1;
    const struct alter_isr_response_result *results = stage_propose(stage, 1, proposals, 3);
    ck_assert_int_eq(results[0].error_code, KAFKA_NONE);
    ck_assert_int_eq(results[1].error_code, KAFKA_INVALID_UPDATE_VERSION);
    ck_assert_int_eq(results[1].partition.partition_epoch, proposals[0].partition_epoch + 1);
    ck_assert_uint_eq(results[1].partition.isr.count, 2);
    ck_assert_int_eq(results[2].error_code, KAFKA_UNKNOWN_TOPIC_ID);
    stage_close(&stage);
}
END_TEST

START_TEST(the_preferred_leader_returns_once_it_has_stayed_in_sync)
{
    struct stage *stage = stage_open(_i);
    const struct key orders = stage_partition(stage, "orders");
    stage_restart(stage, &stage->actors[1]);
    const char *const isrs[] = {"123", "23", "123"};
    for (size_t i = 0; i < COUNT_OF(isrs); i++) {
        struct alter_isr_request_proposal proposal = stage_proposal(stage, orders, isrs[i]);
        ck_assert_int_eq(stage_propose(stage, 2, &proposal, 1)->error_code, KAFKA_NONE);
        sim_run_for(stage->sim, STAGE_REBALANCE_MS - 200);
        ck_assert_int_eq(actor_role(&stage->actors[1], orders)->leader, 2);
    }
    sim_run_for(stage->sim, 300);
    ck_assert_str_eq(actor_view(&stage->actors[1], orders), "leader 1, isr [1,2,3]");
    stage_close(&stage);
}
END_TEST

START_TEST(no_producer_id_is_handed_out_twice)
{
    struct stage *stage = stage_open(_i);
    const int64_t end = allocate_ids(stage, allocate_ids(stage, 0));
    stage_restart_controller(stage);
    allocate_ids(stage, end);
    stage_close(&stage);
}
END_TEST

START_TEST(the_next_controller_finishes_a_half_committed_fencing)
{
    struct stage *stage = stage_open(_i);
    struct actor *second = &stage->actors[2];
    ck_assert_int_eq(create(stage, stage_wish(stage, "orders", 6000)), KAFKA_NONE);
    sim_run_for(stage->sim, 200);
    sim_crash(stage->actors[1].node);
    ck_assert(sim_run_until(stage->sim, first_is_fenced, second, 200));
    sim_crash(stage->controller_node);
    ck_assert_int_gt(count_led_by(second, "orders", 1), 0);

    stage_restart_controller(stage);
    sim_run_for(stage->sim, 500);
    ck_assert_int_eq(count_led_by(second, "orders", 2), 3000);
    ck_assert_int_eq(count_led_by(second, "orders", 3), 3000);
    stage_close(&stage);
}
END_TEST

SUITE(topics, a_creation_that_arrives_again_after_the_deletion_does_not_bring_the_id_back,
      the_internal_topics_are_made_unasked_and_are_nobodys_to_touch,
      a_creation_can_be_resent_to_the_next_controller,
      one_request_cannot_make_two_topics_of_one_name,
      a_deletion_reaches_a_broker_that_was_down_and_is_then_forgotten,
      a_session_gets_everything_once_and_then_only_changes, a_refused_push_is_made_up_for,
      a_new_controller_sends_all_roles_but_only_the_metadata_that_was_missed,
      proposals_that_wait_together_share_a_commit_unless_they_clash,
      a_resent_proposal_learns_its_outcome_and_applies_once,
      the_preferred_leader_returns_once_it_has_stayed_in_sync, no_producer_id_is_handed_out_twice,
      the_next_controller_finishes_a_half_committed_fencing)
