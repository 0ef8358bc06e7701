/* Whether a topic can be made, or given more partitions, as was asked; and the records for that. */
#pragma once

#include "controller/decide/placement.h"
#include "metadata/topic.h"
#include "protocol/internal/admin.h"

/* This keeps creating, altering or deleting a topic within one multi-op. */
#define TOPIC_MAX_REPLICAS (3 * TOPIC_MAX_PARTITIONS)

/* This keeps the whole state within one push, and within memory, whatever clients ask for. */
#define CLUSTER_MAX_REPLICAS 1000000

struct topic_shape {
    int32_t partition_count;
    int32_t factor;
};

struct new_topic {
    struct topic_record record;
    struct partition_record *partitions; /* Those that are new. */
};

/* '.' and '_' are the same in metrics' names, so Kafka lets no two topics differ only in them. */
struct bytes topic_name_fold(struct bytes name, struct arena *arena);

/* Whether it is an internal topic's name, or would collide with one. */
bool topic_name_is_reserved(struct bytes folded_name);

/* Against the limits, and the number of brokers. Fills `err` on failure. */
enum kafka_error topic_shape_check(struct topic_shape shape, size_t broker_count,
                                   struct error *err);

/* Whether it names at least one broker, only registered ones, and none twice. */
bool replicas_check(struct int32_array replicas, struct sites sites, struct error *err);

/* Whether the cluster can take `wanted` more replicas. Fills `err` on failure. */
enum kafka_error cluster_check_room(struct sites sites, size_t wanted, struct error *err);

/* Checks all but the name. On success fills `shape`, and otherwise `err`. */
enum kafka_error decide_topic_shape(const struct forward_create_topics_request_topic *wish,
                                    struct sites sites, int32_t default_factor,
                                    struct topic_shape *shape, struct error *err);

/* `shape` is from decide_topic_shape. The records borrow from `wish`. */
struct new_topic decide_new_topic(const struct forward_create_topics_request_topic *wish,
                                  struct topic_shape shape, struct sites sites,
                                  struct arena *arena);

/* Fills `err` on failure. */
enum kafka_error added_partitions_check(const struct image_topic *topic,
                                        const struct forward_create_partitions_request_topic *wish,
                                        struct sites sites, struct error *err);

/* For a wish that has passed that check. The records borrow from it, and from `topic`. */
struct new_topic decide_added_partitions(const struct image_topic *topic,
                                         const struct forward_create_partitions_request_topic *wish,
                                         struct sites sites, struct arena *arena);
