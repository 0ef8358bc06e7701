#include "broker/cluster/push.h"

#include "metadata/pack.h"
#include "metadata/partition_pack.h"
#include "tests/unit/harness.h"

static const struct cluster_view view = {.cluster_id = {{1}}, .broker_id = 1, .broker_epoch = 9};
static const struct push_source newest = {.controller_epoch = 5, .connection_id = 20};

static struct push_header header_at(int32_t controller_epoch)
{
    return (struct push_header){.cluster_id = view.cluster_id,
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
    const struct partition_record *strays[] = {&stray};
    struct chain packed = {0};
    partition_pack((struct partition_list){.items = strays, .count = 1}, &packed);
    push.partitions.bytes = packed.items[0].bytes;
    ck_assert_uint_eq(push_update_image(&push, &image), 1);
    ck_assert_ptr_nonnull(image_topic_by_name(&image, BYTES("a")));

    push.is_full = true;
    push_update_image(&push, &image);
    ck_assert_ptr_null(image_topic_by_name(&image, BYTES("a")));
    ck_assert_ptr_nonnull(image_topic_by_name(&image, BYTES("b")));
    chain_deinit(&packed);
    image_deinit(&image);
}
END_TEST

START_TEST(many_partitions_travel_in_few_bytes_and_damaged_ones_are_left_out)
{
    const struct topic_record topic = {
        .topic_id = {{1}}, .name = BYTES("a"), .partition_count = 900};
    struct partition_record records[900];
    struct partition_list list = {0};
    for (int32_t index = 0; index < topic.partition_count; index++) {
        records[index] =
            (struct partition_record){.topic_id = topic.topic_id, .index = index, .leader = index};
        ARRAY_PUSH(list, &records[index]);
    }
    struct chain packed = {0};
    partition_pack(list, &packed);
    ARRAY_DEINIT(list);
    ck_assert_uint_lt(packed.size, 900 * sizeof topic.topic_id);

    struct image image = {0};
    image_put_topic(&image, &topic);
    const struct slice slice = packed.items[0];
    ck_assert_uint_eq(partition_pack_unload(slice.bytes, &image), 0);
    ck_assert_int_eq(image_partition(image_topic_by_id(&image, topic.topic_id), 899)->leader, 899);
    ck_assert_uint_gt(partition_pack_unload(bytes_range(slice.bytes, 0, 99), &image), 0);
    slice.blob->data[99] ^= 1;
    ck_assert_uint_eq(partition_pack_unload(slice.bytes, &image), 900);
    chain_deinit(&packed);
    image_deinit(&image);
}
END_TEST

static struct entitlement_key put_denial(struct image *image, const char *topic)
{
    struct acl_record record = {.binding = {ACL_TOPIC, bytes_of(topic), ACL_LITERAL, ACL_ANY_USER,
                                            ACL_WILDCARD, ACL_ALL, ACL_DENY}};
    const struct entitlement_key key = entitlement_key_of(ENTITLEMENT_ACL, &record);
    record.id = key.id;
    struct buffer value = {0};
    struct error err;
    ck_assert(entitlement_encode(ENTITLEMENT_ACL, &record, &value, &err));
    ck_assert(entitlement_put(image, key, buffer_bytes(&value), &err));
    ck_assert(!entitlement_put(image, (struct entitlement_key){0}, buffer_bytes(&value), &err));
    buffer_deinit(&value);
    return key;
}

START_TEST(a_full_push_replaces_the_acls_unless_it_is_damaged)
{
    struct image sender = {0};
    struct image image = {0};
    const struct entitlement_key old = put_denial(&image, "old");
    const struct entitlement_key fresh = put_denial(&sender, "new");
    put_denial(&image, "both");
    put_denial(&sender, "both");
    struct batch_builder builder = {0};
    struct chain packed = {0};
    entitlements_pack_all(&sender, &builder);
    pack_finish(&builder, &packed);

    struct update_metadata_request push = {.is_full = true};
    push.entitlements.bytes = bytes_range(packed.items[0].bytes, 0, packed.size - 1);
    ck_assert_uint_gt(push_update_image(&push, &image), 0);
    ck_assert_ptr_nonnull(acls_get(&image.access.acls, old.id));

    push.entitlements.bytes = packed.items[0].bytes;
    ck_assert_uint_eq(push_update_image(&push, &image), 0);
    ck_assert_ptr_null(acls_get(&image.access.acls, old.id));
    ck_assert_ptr_nonnull(acls_get(&image.access.acls, fresh.id));
    ck_assert_uint_eq(image.entitlements.tally.counts[ENTITLEMENT_ACL], 2);
    ck_assert_uint_eq(image.entitlements.tally.bytes, sender.entitlements.tally.bytes);

    push.entitlements.bytes = BYTES_NULL;
    ck_assert_uint_eq(push_update_image(&push, &image), 0);
    ck_assert_uint_eq(image.access.acls.by_id.count, 0);
    chain_deinit(&packed);
    image_deinit(&image);
    image_deinit(&sender);
}
END_TEST

START_TEST(a_cluster_holds_only_so_many_entitlements)
{
    const struct entitlement_tally full = {{500000, 100000, 100000}, 128 * MIB};
    struct error err;
    ck_assert(entitlement_tally_check(&full, &err));
    for (enum entitlement_kind kind = 0; kind < ENTITLEMENT_KIND_COUNT; kind++) {
        struct entitlement_tally tally = full;
        entitlement_tally_change(&tally, kind, BYTES_NULL, BYTES(""));
        ck_assert(!entitlement_tally_check(&tally, &err));
    }
    struct entitlement_tally tally = full;
    entitlement_tally_change(&tally, ENTITLEMENT_USER, BYTES("a"), BYTES("ab"));
    ck_assert(!entitlement_tally_check(&tally, &err));
}
END_TEST

SUITE(push, a_push_from_an_older_controller_or_connection_is_refused,
      a_push_for_another_cluster_or_another_run_is_refused,
      only_this_runs_record_gives_the_broker_its_epoch,
      a_partial_push_adds_a_full_one_replaces_and_nonsense_is_left_out,
      many_partitions_travel_in_few_bytes_and_damaged_ones_are_left_out,
      a_full_push_replaces_the_acls_unless_it_is_damaged, a_cluster_holds_only_so_many_entitlements)
