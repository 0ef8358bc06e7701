/*
 * The names of the store's keys. They are text, and a topic sorts before its partitions.
 *
 *     acl/ID                           AclRecord; see metadata/entitlements.h for the ID
 *     broker/ID                        BrokerRecord
 *     group/RECORD_ID                  GroupOverrides
 *     last-deletion                    DeletionMark
 *     producer-ids                     ProducerIdMark
 *     quota/ID                         QuotaRecord
 *     removal/BROKER/TOPIC_ID          Removal, for a deleted topic
 *     removal/BROKER/TOPIC_ID/INDEX    Removal, for a replica that has moved away
 *     settings/BROKER                  BrokerOverrides; BROKER may be "all"
 *     topic/TOPIC_ID                   TopicRecord
 *     topic/TOPIC_ID/INDEX             PartitionRecord
 *     user/ID                          UserRecord
 */
#pragma once

#include "common/arena.h"
#include "common/uuid.h"
#include "metadata/entitlements.h"

enum key_kind {
    KEY_BROKER,
    KEY_ENTITLEMENT,
    KEY_GROUP,
    KEY_LAST_DELETION,
    KEY_PRODUCER_IDS,
    KEY_REMOVAL,
    KEY_SETTINGS,
    KEY_TOPIC,
    KEY_PARTITION,
};

#define WHOLE_TOPIC (-1)

struct key {
    enum key_kind kind;
    struct uuid topic_id; /* Or the id of a group's record, or of an entitlement. */
    int32_t number;       /* A broker's id, a partition's index, or an entitlement's kind. */
    int32_t index;        /* Of a removal: the partition's, or WHOLE_TOPIC. */
};

struct bytes key_format(struct key key, struct arena *arena);
bool key_parse(struct bytes text, struct key *key);

/* For maps in memory. A broker's removals are neighbours, and so are a topic's partitions. */
struct packed_key {
    uint8_t data[1 + sizeof(int32_t) + sizeof(struct uuid) + sizeof(int32_t)];
};

struct packed_key key_pack(struct key key);

/* Valid until the end of the statement. */
#define KEY_BYTES(key) bytes_at(key_pack(key).data, sizeof(struct packed_key))

static inline struct key broker_key(int32_t broker_id)
{
    return (struct key){.kind = KEY_BROKER, .number = broker_id};
}

static inline struct key key_of_entitlement(struct entitlement_key key)
{
    return (struct key){.kind = KEY_ENTITLEMENT, .topic_id = key.id, .number = key.kind};
}

static inline struct entitlement_key key_as_entitlement(struct key key)
{
    return (struct entitlement_key){(uint8_t)key.number, key.topic_id};
}

static inline struct key group_key(struct uuid record_id)
{
    return (struct key){.kind = KEY_GROUP, .topic_id = record_id};
}

static inline struct key removal_key(int32_t broker_id, struct uuid topic_id, int32_t index)
{
    return (struct key){KEY_REMOVAL, topic_id, broker_id, index};
}

static inline struct key settings_key(int32_t broker_id)
{
    return (struct key){.kind = KEY_SETTINGS, .number = broker_id};
}

static inline struct key topic_key(struct uuid topic_id)
{
    return (struct key){.kind = KEY_TOPIC, .topic_id = topic_id};
}

static inline struct key partition_key(struct uuid topic_id, int32_t index)
{
    return (struct key){.kind = KEY_PARTITION, .topic_id = topic_id, .number = index};
}
