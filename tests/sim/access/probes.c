/* The rights are those of the table "Operations and Resources on Protocols" in Kafka's manual. */
#include "tests/sim/access/probes.h"

#include "broker/api/admin_apis.h"
#include "broker/api/config_apis.h"
#include "broker/api/entitlement_apis.h"
#include "broker/api/order_apis.h"
#include "broker/api/routes.h"
#include "protocol/encoder.h"

#define FIRST(array) (array).items[0]
#define ORDERS BYTES("orders")
#define ORDERS_ID trial->own->orders.topic_id
#define PARTITION_0 ITEMS(int32_t, 0)
#define NAMES(name) ITEMS(struct bytes, BYTES(name))

/* Kafka's numbers for the owners of settings. */
enum {
    OF_TOPIC = 2,
    OF_BROKER = 4,
    OF_GROUP = 32
};

static const void *exchange(struct trial *trial, const void *request)
{
    const struct api *api = trial->api;
    const void *response =
        drill_receive(drill_send(trial->connection, api, trial->version, request));
    struct encoder encoder = {.version = trial->version,
                              .is_flexible = trial->version >= api->first_flexible_version,
                              .copy_depth = 1};
    if (response != NULL) {
        api->response->encode(&encoder, response);
    }
    trial->answer = arena_copy(drill_arena(trial->drill), buffer_bytes(&encoder.buffer));
    buffer_deinit(&encoder.buffer);
    return response;
}

/* Defines a probe's `run`. `verdict` is an expression of `out`, and the rest is the request. */
#define PROBE_WITH(name, type, verdict, ...)                                                       \
    static enum kafka_error probe_##name(struct trial *trial)                                      \
    {                                                                                              \
        const struct type##_response *out = exchange(trial, __VA_ARGS__);                          \
        return out != NULL ? (verdict) : HUNG_UP;                                                  \
    }
#define PROBE_AS(name, type, verdict, ...)                                                         \
    PROBE_WITH(name, type, verdict, &(struct type##_request){__VA_ARGS__})
#define PROBE(type, verdict, ...) PROBE_AS(type, type, verdict, __VA_ARGS__)

#define TOP out->error_code
#define OF_FIRST(array) FIRST(out->array).error_code
#define OF_PARTITION(array) FIRST(FIRST(out->array).partitions).error_code
#define TOP_OR(inner) (TOP != KAFKA_NONE ? TOP : (inner))
#define LISTING(array) TOP_OR(out->array.count > 0 ? KAFKA_NONE : NOT_LISTED)

/* The client's helpers put their requests into the arena of the drill that they name. */
static struct ask orders_of(const struct trial *trial)
{
    struct ask orders = trial->own->orders;
    orders.drill = trial->drill;
    return orders;
}

static const struct produce_request *transactional_write(const struct trial *trial)
{
    struct txn_client payments = trial->own->payments;
    return txn_produce_request(&payments, orders_of(trial), 1);
}

#define READER trial->own->reader
#define PAYMENTS                                                                                   \
    .transactional_id = BYTES("payments"), .producer_id = trial->own->payments.producer_id,        \
    .producer_epoch = trial->own->payments.epoch

/* clang-format off */

/* Records */

PROBE_WITH(produce, produce, OF_PARTITION(topics),
           produce_of(orders_of(trial), drill_batch(trial->drill, NO_PRODUCER, 1)))
PROBE_WITH(produce_in_txn, produce, OF_PARTITION(topics), transactional_write(trial))
PROBE_WITH(fetch, fetch, OF_PARTITION(topics), fetch_from(orders_of(trial), 0))
PROBE_WITH(list_offsets, list_offsets, OF_PARTITION(topics), list_offsets_at(orders_of(trial), -1))
PROBE(offset_for_leader_epoch, OF_PARTITION(topics), .replica_id = -1,
      .topics = ITEMS(struct offset_for_leader_epoch_request_topic, {ORDERS,
          ITEMS(struct offset_for_leader_epoch_request_partition, {.current_leader_epoch = -1})}))
PROBE(delete_records, OF_PARTITION(topics),
      .topics = ITEMS(struct delete_records_request_topic, {ORDERS,
          ITEMS(struct delete_records_request_partition, {.offset = 1})}))
PROBE(describe_producers, OF_PARTITION(topics),
      .topics = ITEMS(struct describe_producers_request_topic, {ORDERS, PARTITION_0}))

/* Topics */

PROBE(metadata, OF_FIRST(topics), .include_topic_authorized_operations = true,
      .topics = ITEMS(struct metadata_request_topic, {.name = ORDERS}))
PROBE_AS(metadata_by_id, metadata, OF_FIRST(topics),
         .topics = ITEMS(struct metadata_request_topic, {.topic_id = ORDERS_ID}))
PROBE_AS(metadata_of_all, metadata, LISTING(topics), .topics.is_null = trial->version > 0)
PROBE_AS(metadata_creating, metadata, OF_FIRST(topics), .allow_auto_topic_creation = true,
         .topics = ITEMS(struct metadata_request_topic, {.name = BYTES("fresh")}))
PROBE(describe_topic_partitions, OF_FIRST(topics), .response_partition_limit = 1,
      .topics = ITEMS(struct describe_topic_partitions_request_topic, {ORDERS}))
PROBE_AS(describe_all_partitions, describe_topic_partitions,
         out->topics.count > 0 ? KAFKA_NONE : NOT_LISTED, .response_partition_limit = 1)
PROBE(create_topics, OF_FIRST(topics),
      .topics = ITEMS(struct create_topics_request_topic, topic_named("fresh")))
PROBE_AS(create_namesake, create_topics, OF_FIRST(topics),
         .topics = ITEMS(struct create_topics_request_topic, topic_named("orders")))
PROBE(create_partitions, OF_FIRST(results),
      .topics = ITEMS(struct create_partitions_request_topic,
                      {.name = ORDERS, .count = 2, .assignments.is_null = true}))
PROBE(delete_topics, OF_FIRST(topics), .topic_names = NAMES("orders"),
      .topics = ITEMS(struct delete_topics_request_topic, {.name = ORDERS}))
PROBE_AS(delete_topics_by_id, delete_topics, OF_FIRST(topics),
         .topics = ITEMS(struct delete_topics_request_topic, {.topic_id = ORDERS_ID}))

/* Groups */

#define FOUND (trial->version < 4 ? TOP : OF_FIRST(coordinators))
PROBE(find_coordinator, FOUND, .key = BYTES("readers"), .coordinator_keys = NAMES("readers"))
PROBE_AS(find_txn_coordinator, find_coordinator, FOUND, .key_type = 1, .key = BYTES("payments"),
         .coordinator_keys = NAMES("payments"))
PROBE_WITH(join_group, join_group, TOP, group_join_request(&READER))
PROBE(sync_group, TOP, .group_id = READER.group_id, .generation_id = READER.generation,
      .member_id = READER.member_id,
      .protocol_type = group_join_request(&READER)->protocol_type,
      .protocol_name = FIRST(group_join_request(&READER)->protocols).name)
PROBE(heartbeat, TOP, .group_id = READER.group_id, .generation_id = READER.generation,
      .member_id = READER.member_id)
PROBE(leave_group, TOP, .group_id = READER.group_id, .member_id = READER.member_id,
      .members = ITEMS(struct leave_group_request_member, {.member_id = READER.member_id}))
PROBE_WITH(consumer_group_heartbeat, consumer_group_heartbeat, TOP,
           consumer_request(&trial->own->modern))
PROBE(describe_groups, OF_FIRST(groups), .groups = NAMES("readers"),
      .include_authorized_operations = true)
PROBE(consumer_group_describe, OF_FIRST(groups), .group_ids = NAMES("modern"),
      .include_authorized_operations = true)
PROBE(list_groups, LISTING(groups), .states_filter = {0})
PROBE(delete_groups, OF_FIRST(results), .groups_names = NAMES("idle"))
PROBE(offset_commit, OF_PARTITION(topics), .group_id = BYTES("idle"),
      .generation_id_or_member_epoch = -1, .retention_time_ms = -1,
      .topics = ITEMS(struct offset_commit_request_topic, {ORDERS, ORDERS_ID,
          ITEMS(struct offset_commit_request_partition,
                {.committed_offset = 3, .commit_timestamp = -1})}))
PROBE(offset_delete, TOP_OR(OF_PARTITION(topics)), .group_id = BYTES("idle"),
      .topics = ITEMS(struct offset_delete_request_topic, {ORDERS, PARTITION_0}))

#define FETCHED(verdict)                                                                           \
    (trial->version < 8 ? verdict(TOP, out->topics)                                                \
                        : verdict(OF_FIRST(groups), FIRST(out->groups).topics))
#define FETCHING(...)                                                                              \
    .group_id = BYTES("idle"), .topics = __VA_ARGS__,                                              \
    .groups = ITEMS(struct offset_fetch_request_group,                                             \
                    {.group_id = BYTES("idle"), .member_epoch = -1, .topics = __VA_ARGS__})

/* clang-format on */

static enum kafka_error of_offsets(enum kafka_error error,
                                   struct offset_fetch_response_topic_array topics)
{
    if (error != KAFKA_NONE) {
        return error;
    }
    return topics.count > 0 ? FIRST(FIRST(topics).partitions).error_code
                            : KAFKA_TOPIC_AUTHORIZATION_FAILED; /* It has been left out. */
}

/* clang-format off */

PROBE(offset_fetch, FETCHED(of_offsets),
      FETCHING(ITEMS(struct offset_fetch_request_topic, {ORDERS, ORDERS_ID, PARTITION_0})))
PROBE_AS(offset_fetch_of_all, offset_fetch, FETCHED(of_offsets), FETCHING({.is_null = true}))

/* Transactions */

PROBE(init_producer_id, TOP, .producer_id = -1, .producer_epoch = -1)
PROBE_AS(init_transactions, init_producer_id, TOP, .transactional_id = BYTES("refunds"),
         .transaction_timeout_ms = 1000, .producer_id = -1, .producer_epoch = -1)
PROBE(add_partitions_to_txn, OF_PARTITION(topics), PAYMENTS,
      .topics = ITEMS(struct add_partitions_to_txn_request_topic, {ORDERS, PARTITION_0}))
PROBE(add_offsets_to_txn, TOP, PAYMENTS, .group_id = BYTES("readers"))
PROBE(end_txn, TOP, PAYMENTS, .committed = true)
PROBE(txn_offset_commit, OF_PARTITION(topics), PAYMENTS, .group_id = BYTES("idle"),
      .generation_id_or_member_epoch = -1,
      .topics = ITEMS(struct txn_offset_commit_request_topic, {ORDERS, ORDERS_ID,
          ITEMS(struct txn_offset_commit_request_partition, {.committed_offset = 3})}))
PROBE(write_txn_markers, OF_PARTITION(markers.items[0].topics),
      .markers = ITEMS(struct write_txn_markers_request_marker, {
          .producer_id = trial->own->payments.producer_id,
          .producer_epoch = trial->own->payments.epoch,
          .topics = ITEMS(struct write_txn_markers_request_topic, {ORDERS, PARTITION_0})}))
PROBE(describe_transactions, OF_FIRST(transaction_states), .transactional_ids = NAMES("payments"))
PROBE(list_transactions, LISTING(transaction_states), .duration_filter = -1)

/* Settings */

#define SETTINGS_PROBES(owner, type, name, key, value)                                             \
    PROBE_AS(describe_##owner##_configs, describe_configs, OF_FIRST(results),                      \
             .resources = ITEMS(struct describe_configs_request_resource,                          \
                                {type, BYTES(name), {.is_null = true}}))                           \
    PROBE_AS(replace_##owner##_configs, alter_configs, OF_FIRST(responses),                        \
             .resources = ITEMS(struct alter_configs_request_resource, {type, BYTES(name),         \
                 ITEMS(struct alter_configs_request_config, {BYTES(key), BYTES(value)})}))         \
    PROBE_AS(alter_##owner##_configs, incremental_alter_configs, OF_FIRST(responses),              \
             .resources = ITEMS(struct incremental_alter_configs_request_resource,                 \
                 {type, BYTES(name), ITEMS(struct incremental_alter_configs_request_config,        \
                                           {BYTES(key), 0, BYTES(value)})}))

SETTINGS_PROBES(topic, OF_TOPIC, "orders", "retention.ms", "86400000")
SETTINGS_PROBES(group, OF_GROUP, "modern", "consumer.session.timeout.ms", "55000")
SETTINGS_PROBES(broker, OF_BROKER, "1", "max.connections", "1000")
PROBE(list_config_resources, TOP, .resource_types = {0})

/* The cluster */

PROBE(describe_cluster, out->cluster_authorized_operations > 0 ? KAFKA_NONE : NOT_LISTED,
      .endpoint_type = 1, .include_cluster_authorized_operations = true)
PROBE(describe_quorum, TOP,
      .topics = ITEMS(struct describe_quorum_request_topic, {BYTES("__cluster_metadata"),
          ITEMS(struct describe_quorum_request_partition, {0})}))
PROBE(describe_log_dirs, trial->version < 3 && out->results.count == 0
          ? KAFKA_CLUSTER_AUTHORIZATION_FAILED : TOP, /* These versions have no room for it. */
      .topics.is_null = true)
PROBE(alter_replica_log_dirs, OF_PARTITION(results),
      .dirs = ITEMS(struct alter_replica_log_dirs_request_dir, {BYTES("/data"),
          ITEMS(struct alter_replica_log_dirs_request_topic, {ORDERS, PARTITION_0})}))
PROBE(elect_leaders, OF_PARTITION(topics),
      .topics = ITEMS(struct elect_leaders_request_topic, {ORDERS, PARTITION_0}))
PROBE(alter_partition_reassignments, TOP_OR(OF_PARTITION(topics)),
      .allow_replication_factor_change = true,
      .topics = ITEMS(struct alter_partition_reassignments_request_topic, {ORDERS,
          ITEMS(struct alter_partition_reassignments_request_partition, {0, ITEMS(int32_t, 1)})}))
PROBE(list_partition_reassignments, TOP, .topics.is_null = true)

/* Users, ACLs and quotas */

#define ANY_ACL .resource_type = ACL_ANY, .pattern_type = ACL_LITERAL, .operation = ACL_ANY, \
                .permission_type = ACL_ANY
PROBE(describe_acls, TOP, ANY_ACL)
PROBE(create_acls, OF_FIRST(results),
      .creations = ITEMS(struct create_acls_request_creation, {ACL_TOPIC, ORDERS, ACL_LITERAL,
                         BYTES("User:ann"), BYTES("*"), ACL_ALL, ACL_ALLOW}))
PROBE(delete_acls, OF_FIRST(filter_results), .filters = ITEMS(struct acl_filter, {ANY_ACL}))
PROBE(describe_client_quotas, TOP, .strict = false)
PROBE(alter_client_quotas, OF_FIRST(entries),
      .entries = ITEMS(struct alter_client_quotas_request_entry, {
          ITEMS(struct quota_entity_part, {BYTES("user"), BYTES("bob")}),
          ITEMS(struct alter_client_quotas_request_op, {BYTES("producer_byte_rate"), 1e6, false})}))
PROBE(describe_user_scram_credentials, TOP, .users.is_null = true)
PROBE(alter_user_scram_credentials, OF_FIRST(results),
      .upsertions = ITEMS(struct alter_user_scram_credentials_request_upsertion,
                          {BYTES("eve"), 1, 4096, BYTES("a salt that is long enough"),
                           BYTES("0123456789abcdef0123456789abcdef")}))

/* Ballast's own. Each claims to come from a super user, which only a broker may say. */

#define FORGED .asker = {BYTES("User:ANONYMOUS"), BYTES("127.0.0.1"), false, true}
PROBE(cluster_status, TOP, .has_asker = true, FORGED)
PROBE(explain_partition, TOP, .topic = ORDERS, FORGED)
PROBE(describe_replica, TOP, .topic_id = ORDERS_ID)
PROBE(recover_partition, TOP, .grounds.topic_id = ORDERS_ID, .leader = 1, FORGED)

#define ROW_AS(name, type, ...) {.api = &type##_api, .run = probe_##name, __VA_ARGS__}
#define ROW(type, ...) ROW_AS(type, type, __VA_ARGS__)
#define NEEDS(...) .rights = {__VA_ARGS__}
#define VIEW .is_view = true
#define LOGGED .is_logged = true
#define FILTERED .refusal = NOT_LISTED

#define SETTINGS_ROWS(owner, type, name)                                                           \
    ROW_AS(describe_##owner##_configs, describe_configs,                                           \
           NEEDS({ACL_DESCRIBE_CONFIGS, type, name}), VIEW),                                       \
    ROW_AS(replace_##owner##_configs, alter_configs,                                                \
           NEEDS({ACL_ALTER_CONFIGS, type, name}), LOGGED),                                        \
    ROW_AS(alter_##owner##_configs, incremental_alter_configs,                                     \
           NEEDS({ACL_ALTER_CONFIGS, type, name}), LOGGED)

static const struct probe probes[] = {
    ROW(produce, NEEDS(ON_TOPIC(WRITE, "orders")), .first_version = 3),
    ROW_AS(produce_in_txn, produce, NEEDS(ON_TOPIC(WRITE, "orders"), ON_TXN(WRITE, "payments")),
           .first_version = 3),
    ROW(fetch, NEEDS(ON_TOPIC(READ, "orders")), VIEW),
    ROW(list_offsets, NEEDS(ON_TOPIC(DESCRIBE, "orders")), VIEW),
    ROW(offset_for_leader_epoch, NEEDS(ON_TOPIC(DESCRIBE, "orders")), VIEW),
    ROW(offset_for_leader_epoch, NEEDS(ON_CLUSTER(CLUSTER_ACTION)),
        .refusal = KAFKA_TOPIC_AUTHORIZATION_FAILED),
    ROW(delete_records, NEEDS(ON_TOPIC(DELETE, "orders")), LOGGED),
    ROW(describe_producers, NEEDS(ON_TOPIC(READ, "orders")), VIEW),

    ROW(metadata, NEEDS(ON_TOPIC(DESCRIBE, "orders")), VIEW),
    ROW_AS(metadata_by_id, metadata, NEEDS(ON_TOPIC(DESCRIBE, "orders")), .first_version = 12),
    ROW_AS(metadata_of_all, metadata, NEEDS(ON_TOPIC(DESCRIBE, "orders")), FILTERED, VIEW),
    ROW_AS(metadata_creating, metadata,
           NEEDS(ON_TOPIC(DESCRIBE, "fresh"), ON_TOPIC(CREATE, "fresh")), LOGGED),
    ROW(describe_topic_partitions, NEEDS(ON_TOPIC(DESCRIBE, "orders")), VIEW),
    ROW_AS(describe_all_partitions, describe_topic_partitions, NEEDS(ON_TOPIC(DESCRIBE, "orders")),
           FILTERED),
    ROW(create_topics, NEEDS(ON_TOPIC(CREATE, "fresh")), LOGGED),
    ROW_AS(create_namesake, create_topics, NEEDS(ON_CLUSTER(CREATE)),
           .refusal = KAFKA_TOPIC_AUTHORIZATION_FAILED, .success = KAFKA_TOPIC_ALREADY_EXISTS),
    ROW(create_partitions, NEEDS(ON_TOPIC(ALTER, "orders")), LOGGED),
    ROW(delete_topics, NEEDS(ON_TOPIC(DELETE, "orders")), LOGGED),
    ROW(delete_topics, NEEDS(ON_CLUSTER(DELETE)), LOGGED,
        .refusal = KAFKA_TOPIC_AUTHORIZATION_FAILED),
    ROW_AS(delete_topics_by_id, delete_topics, NEEDS(ON_TOPIC(DELETE, "orders")), LOGGED,
           .first_version = 6),

    ROW(find_coordinator, NEEDS(ON_GROUP(DESCRIBE, "readers"))),
    ROW_AS(find_txn_coordinator, find_coordinator, NEEDS(ON_TXN(DESCRIBE, "payments")),
           .first_version = 1),
    ROW(join_group, NEEDS(ON_GROUP(READ, "readers"))),
    ROW(sync_group, NEEDS(ON_GROUP(READ, "readers"))),
    ROW(heartbeat, NEEDS(ON_GROUP(READ, "readers"))),
    ROW(leave_group, NEEDS(ON_GROUP(READ, "readers"))),
    ROW(consumer_group_heartbeat, NEEDS(ON_GROUP(READ, "modern"), ON_TOPIC(DESCRIBE, "orders"))),
    ROW(describe_groups, NEEDS(ON_GROUP(DESCRIBE, "readers")), VIEW),
    ROW(consumer_group_describe, NEEDS(ON_GROUP(DESCRIBE, "modern"), ON_TOPIC(DESCRIBE, "orders")),
        VIEW),
    ROW(list_groups, NEEDS(ON_GROUP(DESCRIBE, "readers")), FILTERED, VIEW),
    ROW(list_groups, NEEDS(ON_CLUSTER(DESCRIBE)), FILTERED),
    ROW(delete_groups, NEEDS(ON_GROUP(DELETE, "idle")), LOGGED),
    ROW(offset_commit, NEEDS(ON_GROUP(READ, "idle"), ON_TOPIC(READ, "orders"))),
    ROW(offset_delete, NEEDS(ON_GROUP(DELETE, "idle"), ON_TOPIC(READ, "orders")), LOGGED),
    ROW(offset_fetch, NEEDS(ON_GROUP(DESCRIBE, "idle"), ON_TOPIC(DESCRIBE, "orders")), VIEW),
    ROW_AS(offset_fetch_of_all, offset_fetch,
           NEEDS(ON_GROUP(DESCRIBE, "idle"), ON_TOPIC(DESCRIBE, "orders")), .first_version = 2),

    ROW(init_producer_id, NEEDS(ON_CLUSTER(IDEMPOTENT_WRITE))),
    ROW(init_producer_id, NEEDS(ON_TOPIC(WRITE, "orders")),
        .refusal = KAFKA_CLUSTER_AUTHORIZATION_FAILED),
    ROW_AS(init_transactions, init_producer_id, NEEDS(ON_TXN(WRITE, "refunds"))),
    ROW(add_partitions_to_txn, NEEDS(ON_TXN(WRITE, "payments"), ON_TOPIC(WRITE, "orders"))),
    ROW(add_offsets_to_txn, NEEDS(ON_TXN(WRITE, "payments"), ON_GROUP(READ, "readers"))),
    ROW(end_txn, NEEDS(ON_TXN(WRITE, "payments"))),
    ROW(txn_offset_commit,
        NEEDS(ON_TXN(WRITE, "payments"), ON_GROUP(READ, "idle"), ON_TOPIC(READ, "orders"))),
    ROW(write_txn_markers, NEEDS(ON_CLUSTER(ALTER)), LOGGED),
    ROW(write_txn_markers, NEEDS(ON_CLUSTER(CLUSTER_ACTION)), LOGGED),
    ROW(describe_transactions, NEEDS(ON_TXN(DESCRIBE, "payments")), VIEW),
    ROW(list_transactions, NEEDS(ON_TXN(DESCRIBE, "payments")), FILTERED, VIEW),

    SETTINGS_ROWS(topic, ACL_TOPIC, "orders"),
    SETTINGS_ROWS(group, ACL_GROUP, "modern"),
    SETTINGS_ROWS(broker, ACL_CLUSTER, "kafka-cluster"),
    ROW(list_config_resources, NEEDS(ON_CLUSTER(DESCRIBE_CONFIGS)), VIEW),

    ROW(describe_cluster, NEEDS(ON_CLUSTER(DESCRIBE)), FILTERED),
    ROW(describe_quorum, NEEDS(ON_CLUSTER(DESCRIBE))),
    ROW(describe_log_dirs, NEEDS(ON_CLUSTER(DESCRIBE))),
    ROW(alter_replica_log_dirs, NEEDS(ON_CLUSTER(ALTER)), LOGGED),
    ROW(elect_leaders, NEEDS(ON_CLUSTER(ALTER)), .success = KAFKA_ELECTION_NOT_NEEDED),
    ROW(alter_partition_reassignments, NEEDS(ON_CLUSTER(ALTER))),
    ROW(list_partition_reassignments, NEEDS(ON_CLUSTER(DESCRIBE))),

    ROW(describe_acls, NEEDS(ON_CLUSTER(DESCRIBE)), VIEW),
    ROW(create_acls, NEEDS(ON_CLUSTER(ALTER)), LOGGED),
    ROW(delete_acls, NEEDS(ON_CLUSTER(ALTER)), LOGGED),
    ROW(describe_client_quotas, NEEDS(ON_CLUSTER(DESCRIBE_CONFIGS)), VIEW),
    ROW(alter_client_quotas, NEEDS(ON_CLUSTER(ALTER_CONFIGS)), LOGGED),
    ROW(describe_user_scram_credentials, NEEDS(ON_CLUSTER(DESCRIBE)), VIEW),
    ROW(alter_user_scram_credentials, NEEDS(ON_CLUSTER(ALTER)), LOGGED),

    ROW(cluster_status, NEEDS(ON_CLUSTER(DESCRIBE))),
    ROW(explain_partition, NEEDS(ON_TOPIC(DESCRIBE, "orders"))),
    ROW(describe_replica, NEEDS(ON_TOPIC(DESCRIBE, "orders")), VIEW),
    ROW(recover_partition, NEEDS(ON_CLUSTER(ALTER)), .success = KAFKA_INVALID_UPDATE_VERSION),
};

/* clang-format on */

struct probes probes_all(void)
{
    return (struct probes){probes, COUNT_OF(probes)};
}
