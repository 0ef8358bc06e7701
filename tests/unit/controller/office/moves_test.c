#include "metadata/order_kind.h"
#include "protocol/internal/orders.h"
#include "tests/unit/controller/decide/scene.h"
#include "tests/unit/controller/office/stage.h"

static void move(struct stage *stage, const char *target)
{
    struct forward_orders_request_order order = {
        .topic = BYTES("orders"), .kind = ORDER_MOVE, .target = scene_brokers(target)};
    const struct forward_orders_request request = {.orders = {.items = &order, .count = 1}};
    const struct forward_orders_response *response =
        stage_call(stage, &forward_orders_api, &request);
    ck_assert_int_eq(response->results.items[0].error_code, KAFKA_NONE);
    sim_run_for(stage->sim, 50);
}

START_TEST(a_confirmed_removal_does_not_erase_a_later_one_of_the_same_replica)
{
    struct stage *stage = stage_open(_i);
    struct actor *third = &stage->actors[3];
    stage_partition(stage, "orders");
    third->script.deletion_ms = 600;
    move(stage, "12");
    third->script.deletion_ms = 60000;
    move(stage, "123");
    move(stage, "12");
    ck_assert_uint_eq(third->stopped_count, 2);
    sim_run_for(stage->sim, 700);

    third->script.deletion_ms = 0;
    stage_restart(stage, third);
    ck_assert_uint_eq(third->stopped_count, 1);
    stage_restart(stage, third);
    ck_assert_uint_eq(third->stopped_count, 0);
    stage_close(&stage);
}
END_TEST

START_TEST(a_report_of_damage_counts_only_at_the_present_partition_epoch)
{
    struct stage *stage = stage_open(_i);
    struct actor *first = &stage->actors[1];
    const struct key orders = stage_partition(stage, "orders");
    struct trouble damage = {orders.topic_id, 0, actor_role(first, orders)->partition_epoch - 1};
    first->script.damaged = (struct trouble_array){.items = &damage, .count = 1};
    sim_run_for(stage->sim, 300);
    ck_assert_str_eq(actor_view(first, orders), "leader 1, isr [1,2,3]");

    damage.partition_epoch++;
    sim_run_for(stage->sim, 300);
    ck_assert_str_eq(actor_view(first, orders), "leader 2, isr [2,3]");
    ck_assert_uint_eq(sim_count_diagnostics(stage->sim, "broker 1 has a damaged log"), 1);
    stage_close(&stage);
}
END_TEST

START_TEST(the_internal_topics_gain_replicas_as_the_cluster_gains_brokers)
{
    struct stage *stage = stage_open_formatted_for(_i, 1);
    const struct image_topic *offsets =
        image_topic_by_name(&stage->actors[3].image, OFFSETS_TOPIC_NAME);
    const struct key key = partition_key(offsets->record.topic_id, 0);
    const struct partition_record *record = actor_role(&stage->actors[3], key);
    ck_assert(int32_arrays_equal(record->adding, scene_brokers("23")));
    ck_assert_int_eq(record->min_isr, 1);

    struct alter_isr_request_proposal proposal = stage_proposal(stage, key, "123");
    ck_assert_int_eq(stage_propose(stage, 1, &proposal, 1)->error_code, KAFKA_NONE);
    sim_run_for(stage->sim, 50);
    record = actor_role(&stage->actors[3], key);
    ck_assert(!partition_is_moving(record));
    ck_assert_int_eq(record->min_isr, 2);

    const struct image_topic *transactions =
        image_topic_by_name(&stage->actors[3].image, TRANSACTIONS_TOPIC_NAME);
    record = actor_role(&stage->actors[3], partition_key(transactions->record.topic_id, 1));
    ck_assert_uint_eq(record->adding.count, 2);
    stage_close(&stage);
}
END_TEST

SUITE(moves, a_confirmed_removal_does_not_erase_a_later_one_of_the_same_replica,
      a_report_of_damage_counts_only_at_the_present_partition_epoch,
      the_internal_topics_gain_replicas_as_the_cluster_gains_brokers)
