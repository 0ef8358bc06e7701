/* Rules about topics and their records that the controller and the brokers share. */
#pragma once

#include "common/settings/topic_settings.h"
#include "protocol/internal/cluster_records.h"

#define OFFSETS_TOPIC_NAME BYTES("__consumer_offsets")
#define TRANSACTIONS_TOPIC_NAME BYTES("__transaction_state")
#define METADATA_TOPIC_NAME BYTES("__cluster_metadata") /* Kafka's for the controllers' log. */
#define TOPIC_MAX_PARTITIONS 100000
#define TOPIC_NAME_MAX 249

/* Kafka's rules. A legal name is safe as part of a file's name. */
bool topic_name_check(struct bytes name, struct error *err);

/* `defaults` with the topic's overrides. For min_isr and durability, ask the partition record. */
struct topic_settings topic_effective_settings(const struct topic_record *topic,
                                               const struct topic_settings *defaults);

/* For a topic that names none, in a cluster that was formatted for `broker_count` brokers. */
int32_t topic_default_replication_factor(int32_t broker_count);

/* What `min.insync.replicas`, which may be -1, comes to for a topic with this many replicas. */
int32_t topic_min_isr(int32_t setting, int32_t replication_factor);

/* For replicas, ISRs and the like. */
bool brokers_contain(struct int32_array brokers, int32_t broker_id);

static inline bool partition_is_moving(const struct partition_record *record)
{
    return record->adding.count > 0 || record->removing.count > 0;
}

/* Its replication factor, which a move changes only as it finishes. */
static inline int32_t partition_factor(const struct partition_record *record)
{
    return (int32_t)(record->replicas.count - record->adding.count);
}

/* The replicas that it has once its move, if any, has finished. Borrows from `record`. */
static inline struct int32_array partition_target(const struct partition_record *record)
{
    return (struct int32_array){.items = record->replicas.items,
                                .count = record->replicas.count - record->removing.count};
}

/* Whether that broker is a witness and no suspect, and so may lead without a look at its log. */
bool partition_trusts(const struct partition_record *record, int32_t broker_id);

/* A copy that owns its arrays, which must not be replaced. Freeing a zeroed record is safe. */
struct partition_record partition_record_copy(const struct partition_record *record);
void partition_record_free(struct partition_record *record);

/* Likewise, with their strings. */
struct topic_record topic_record_copy(const struct topic_record *record);
void topic_record_free(struct topic_record *record);
struct broker_record broker_record_copy(const struct broker_record *record);
void broker_record_free(struct broker_record *record);

/* As "[1,2,3]". */
struct bytes brokers_format(struct int32_array brokers, struct arena *arena);
