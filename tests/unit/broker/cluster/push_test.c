#include "broker/cluster/push.h"

#include "tests/unit/harness.h"

static const struct cluster_view view = {
    .key.cluster_id = {{1}}, .broker_id = 1, .broker_epoch = 9};
static const struct push_source newest = {.controller_epoch = 5, .connection_id = 20};

static struct push_header header_at(int32_t controller_epoch)
{
    return (struct push_header){.cluster_id = view.key.cluster_id,
                                .controller_epoch = controller_epoch,
                                .broker_epoch = view.broker_epoch};
}

static enum kafka_error check(struct push_header header, uint64_t connection_id)
{
    return push_check(&header, connection_id, &view, newest);
}

START_TEST(a_push_from_an_older_controller_or_connection_is_refused)
{
    ck_assert_int_eq(check(header_at(5), 20), KAFKA_NONE);
    ck_assert_int_eq(check(header_at(5), 21), KAFKA_NONE);
    ck_assert_int_eq(check(header_at(6), 3), KAFKA_NONE);
    ck_assert_int_eq(check(header_at(4), 21), KAFKA_STALE_CONTROLLER_EPOCH);
    ck_assert_int_ne(check(header_at(5), 19), KAFKA_NONE);
}
END_TEST

START_TEST(a_push_for_another_cluster_or_another_run_is_refused)
{
    struct push_header header = header_at(5);
    header.broker_epoch = 8;
    ck_assert_int_eq(check(header, 20), KAFKA_STALE_BROKER_EPOCH);
    header.cluster_id.data[0] = 2;
    ck_assert_int_eq(check(header, 20), KAFKA_INCONSISTENT_CLUSTER_ID);

    struct cluster_view unregistered = view;
    unregistered.broker_epoch = -1;
    header = header_at(5);
    header.broker_epoch = -1;
    ck_assert_int_eq(push_check(&header, 20, &unregistered, newest), KAFKA_STALE_BROKER_EPOCH);
}
END_TEST

START_TEST(only_this_runs_record_gives_the_broker_its_epoch)
{
    struct broker_record broker = {.broker_id = 1, .broker_epoch = 7, .incarnation_id = {{3}}};
    const struct update_metadata_request push = {.brokers = {.items = &broker, .count = 1}};
    ck_assert_int_eq(push_own_epoch(&push, 1, (struct uuid){{3}}), 7);
    ck_assert_int_eq(push_own_epoch(&push, 1, (struct uuid){{4}}), -1);
    ck_assert_int_eq(push_own_epoch(&push, 2, (struct uuid){{3}}), -1);
}
END_TEST

START_TEST(a_partial_push_adds_a_full_one_replaces_and_nonsense_is_left_out)
{
    struct topic_record topic = {.topic_id = {{1}}, .name = BYTES("a"), .partition_count = 1};
    struct partition_record stray = {.topic_id = {{1}}, .index = 1};
    struct update_metadata_request push = {.topics = {.items = &topic, .count = 1}};
    struct image image = {0};
    ck_assert_uint_eq(push_update_image(&push, &image), 0);

    topic = (struct topic_record){.topic_id = {{2}}, .name = BYTES("b"), .partition_count = 1};
    push.partitions = (struct partition_record_array){.items = &stray, .count = 1};
    ck_assert_uint_eq(push_update_image(&push, &image), 1);
    ck_assert_ptr_nonnull(image_topic_by_name(&image, BYTES("a")));

    push.is_full = true;
    push_update_image(&push, &image);
    ck_assert_ptr_null(image_topic_by_name(&image, BYTES("a")));
    ck_assert_ptr_nonnull(image_topic_by_name(&image, BYTES("b")));
    image_deinit(&image);
}
END_TEST

SUITE(push, a_push_from_an_older_controller_or_connection_is_refused,
      a_push_for_another_cluster_or_another_run_is_refused,
      only_this_runs_record_gives_the_broker_its_epoch,
      a_partial_push_adds_a_full_one_replaces_and_nonsense_is_left_out)
