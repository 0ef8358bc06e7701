/* Rules about topics and their records that the controller and the brokers share. */
#pragma once

#include "common/settings/topic_settings.h"
#include "protocol/internal/cluster_records.h"

#define OFFSETS_TOPIC_NAME BYTES("__consumer_offsets")
#define TOPIC_MAX_PARTITIONS 100000

/* Kafka's rules. A legal name is safe as part of a file's name. */
bool topic_name_check(struct bytes name, struct error *err);

/* `defaults` with the topic's overrides. min_isr and durability are the partition record's to say.
 */
struct topic_settings topic_effective_settings(const struct topic_record *topic,
                                               const struct topic_settings *defaults);

/* For replicas, ISRs and the like. */
bool brokers_contain(struct int32_array brokers, int32_t broker_id);

/* A copy that owns its arrays, which partition_record_free frees. */
struct partition_record partition_record_copy(const struct partition_record *record);
void partition_record_free(struct partition_record *record);

/* As "[1,2,3]". */
struct bytes brokers_format(struct int32_array brokers, struct arena *arena);
