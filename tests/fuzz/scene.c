#include "tests/fuzz/scene.h"

#include "metadata/access.h"
#include "protocol/messages/consumer_protocol.h"
#include "tests/fuzz/batch_mutation.h"
#include "tests/fuzz/setting_words.h"
#include "tests/fuzz/specimen.h"

static struct bytes subscription_sample(struct arena *arena)
{
    struct classic_subscription subscription;
    classic_subscription_init(&subscription);
    *string_array_push(&subscription.topics, arena) = BYTES("orders");
    struct buffer encoded = {0};
    stored_encode(&classic_subscription_stored, &subscription, &encoded);
    const struct bytes sample = arena_copy(arena, buffer_bytes(&encoded));
    buffer_deinit(&encoded);
    return sample;
}

struct scene scene_open(void)
{
    struct drill *drill = drill_open((struct drill_shape){
        .seed = 1,
        .brokers = 1,
        .folders = 2,
        .settings = "offsets.topic.num.partitions=1 transaction.state.log.num.partitions=1 "
                    "group.initial.rebalance.delay.ms=0 log.cleaner.backoff.ms=1000 "
                    "authorizer.class.name=" STANDARD_AUTHORIZER " super.users=User:ANONYMOUS",
    });
    struct scene scene = {.drill = drill, .orders = ask_new_topic(drill, "orders", "partitions=2")};
    scene.compacted = ask_new_topic(drill, "compacted", "cleanup.policy=compact segment.ms=100");
    append_records(scene.orders, 5);

    scene.classic = group_client_of(drill, "classic");
    scene.classic.subscription = subscription_sample(drill_arena(drill));
    group_form(&scene.classic, 1);
    ck_assert_error(group_commit(&scene.classic, 1), NONE);

    const struct group_client outsider = group_client_of(drill, "modern");
    scene.modern = consumer_client_of(&outsider, "first");
    ck_assert_error(consumer_beat(&scene.modern), NONE);

    scene.writer = txn_client_of(drill, "writer", TXN_V1);
    txn_write(&scene.writer, scene.orders, 1);
    txn_finish(&scene.writer, false);
    txn_write(&scene.writer, scene.orders, 1);
    return scene;
}

static void hint_topics(const struct scene *scene)
{
    hint_words("create_topics_request_topic.name", "fresh");
    hint_words("delete_topics.name delete_topics.topic_names", "compacted");
    hint_words("name topic topics topic_name topic_names resource_name subscribed_topic_names",
               "orders compacted fresh __consumer_offsets __transaction_state");
    hint_bytes("topic_id", uuid_bytes(&scene->orders.topic_id));
    hint_bytes("topic_id", uuid_bytes(&scene->compacted.topic_id));
    hint_number("num_partitions replication_factor acks replica_id", -1);
    hint_number("broker_ids replicas node_id leader acks", 1);
    hint_number("count", 3);
    hint_number("max_bytes partition_max_bytes timeout_ms response_partition_limit", 10000);
    hint_number("timestamp", 1800000000000);
    hint_words("path", "/data-1 /data");
}

static void hint_records(const struct scene *scene)
{
    struct arena *arena = drill_arena(scene->drill);
    const struct producer_stamp writer = {scene->writer.producer_id, scene->writer.epoch, 2};
    for (enum codec codec = CODEC_NONE; codec <= CODEC_ZSTD; codec++) {
        hint_bytes("records", batch_sample(codec, NO_PRODUCER, false, arena));
    }
    hint_bytes("records", batch_sample(CODEC_NONE, writer, true, arena));
    hint_bytes("records", batch_sample(CODEC_NONE, (struct producer_stamp){7, 0, 0}, false, arena));
    hint_number("producer_id producer_id_filters", writer.id);
    hint_number("producer_epoch", writer.epoch);
    hint_number("transaction_timeout_ms", 5000);
    hint_words("transactional_id transactional_ids", "writer other");
    hint_words("transactional_id_pattern subscribed_topic_regex", "o.* (w|c)[a-z]{2,9}");
    hint_words("state_filters", "Ongoing Empty");
}

static void hint_groups(const struct scene *scene)
{
    struct arena *arena = drill_arena(scene->drill);
    hint_words("consumer_group.group_id consumer_group.group_ids", "modern");
    hint_words("group_id group_ids groups groups_names key coordinator_keys resource_name",
               "classic modern other");
    hint_words("consumer_group.member_id", "first");
    hint_bytes("member_id", scene->classic.member_id);
    hint_words("member_id", "first second ");
    hint_number("generation_id generation_id_or_member_epoch", scene->classic.generation);
    hint_number("member_epoch generation_id_or_member_epoch", scene->modern.base.generation);
    hint_number("session_timeout_ms rebalance_timeout_ms", GROUP_SESSION_MS);
    hint_words("protocol_type", "consumer connect");
    hint_words("protocol_name", "sessioned range");
    hint_words("server_assignor", "uniform range");
    hint_words("states_filter types_filter", "Stable Consumer Classic");
    hint_bytes("metadata", scene->classic.subscription);
    hint_bytes("assignment",
               specimen_stored_bytes(specimen_sample_part("classic_assignment", arena)));
}

static void hint_settings(void)
{
    const char *names = "alter_configs_request_config.name create_topics_request_config.name "
                        "incremental_alter_configs_request_config.name configuration_keys";
    hint_words(names, "retention.ms consumer.session.timeout.ms");
    hint_words("value", "60000 " SETTING_VALUES);
    for (size_t i = 0; setting_word(i) != NULL; i++) {
        hint_words(names, setting_word(i));
    }
    hint_number("resource_type resource_types", 2);
    hint_number("resource_type resource_types", 4);
    hint_number("resource_type resource_types", 32);
}

static void hint_security(void)
{
    hint_words("principal", "User:alice User:*");
    hint_words("host", "* 127.0.0.1");
    hint_number("pattern_type operation permission_type", 3);
    hint_words("entity_type", "user client-id ip");
    hint_words("alter_client_quotas.key", "producer_byte_rate request_percentage");
    hint_number("value", 1000);
    hint_number("mechanism", 1);
    hint_number("iterations", 4096);
    hint_words("salt salted_password", "0123456789abcdef0123456789abcdef");
    hint_words("mechanism", "PLAIN SCRAM-SHA-256");
}

/* A field's first hint goes into the seeds, so the narrower ones come first. */
void scene_hint(const struct scene *scene)
{
    hint_words("join_group_request_protocol.name", "sessioned range");
    hint_settings();
    hint_security();
    hint_topics(scene);
    hint_records(scene);
    hint_groups(scene);
    hint_words("resource_name", "1 ");
    hint_words("client_software_name client_software_version", "fuzz");
}
