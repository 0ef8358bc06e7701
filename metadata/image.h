/*
 * The brokers, topics and partitions of a cluster, as the controller has committed them.
 * Zeroed is empty. It copies the records it is given. A pointer into it lasts until the next
 * change.
 */
#pragma once

#include "common/map.h"
#include "common/settings/replica_set.h"
#include "metadata/access.h"
#include "metadata/entitlements.h"
#include "metadata/quotas.h"
#include "metadata/users.h"

struct image_topic {
    struct topic_record record;
    struct partition_record *partitions; /* `record.partition_count` of them, by index. */

    /* Parsed from the record's settings. */
    struct replica_set throttled_leaders;
    struct replica_set throttled_followers;
};

struct partition_list {
    ARRAY_OF(const struct partition_record *);
};

struct image {
    struct map brokers;        /* struct broker_record, in order of id. */
    struct map topics_by_name; /* struct image_topic. */
    struct map topics_by_id;
    int64_t topics_version;    /* Rises whenever a topic may have come, gone or grown. */
    struct map overrides;      /* struct broker_overrides. */
    struct map groups_by_name; /* struct group_overrides. */
    struct map groups_by_id;
    struct access_rules access;
    int64_t access_version; /* Rises whenever `access` may have changed. */

    struct entitlements entitlements; /* The next two, and the ACLs of `access`, index them. */
    struct users users;
    struct quotas quotas;
};

/* These give NULL for what does not exist. */
const struct broker_record *image_broker(const struct image *image, int32_t broker_id);
const struct image_topic *image_topic_by_name(const struct image *image, struct bytes name);
const struct image_topic *image_topic_by_id(const struct image *image, struct uuid topic_id);
const struct partition_record *image_partition(const struct image_topic *topic, int32_t index);
const struct group_overrides *image_group_by_name(const struct image *image, struct bytes group_id);
const struct group_overrides *image_group_by_id(const struct image *image, struct uuid id);

/* Empty if there are none. */
struct setting_array image_broker_overrides(const struct image *image, int32_t broker_id);
struct setting_array image_group_settings(const struct image *image, struct bytes group_id);

void image_put_broker(struct image *image, const struct broker_record *record);
void image_put_broker_overrides(struct image *image, const struct broker_overrides *record);

/*
 * Replaces the record of that id, and any other of that group. With no settings, it only removes.
 */
void image_put_group_overrides(struct image *image, const struct group_overrides *record);

/*
 * Partitions that have no record yet have no leader and no replicas. Another topic of the same name
 * is removed. False, with nothing changed, if the name or the partition count is not a legal one.
 */
bool image_put_topic(struct image *image, const struct topic_record *record);

/* False, with nothing changed, if there is no such partition. */
bool image_put_partition(struct image *image, const struct partition_record *record);

void image_remove_topic(struct image *image, struct uuid topic_id);

/*
 * Makes room for a push of everything. Users, quotas and the rules of access stay until that
 * replaces them, so that a push which proves unreadable lifts no denial.
 */
void image_clear_topology(struct image *image);

void image_deinit(struct image *image);
