/* Finding the partition that a client names, or the reason to give it. Loop thread only. */
#pragma once

#include "broker/partition/partition.h"
#include "broker/partition/partitions.h"

/* What a client sends when it does not know the leader epoch. */
#define ANY_LEADER_EPOCH (-1)

struct target {
    enum kafka_error error;      /* None if this broker leads it, in the client's epoch. */
    struct partition *partition; /* Set whenever this broker is a replica. */
};

/* `topic` is from the view's image, or NULL if it has none. */
struct target target_find(const struct partitions *partitions, const struct image_topic *topic,
                          int32_t index, int32_t leader_epoch);

/* Where a client that came to the wrong broker should go (KIP-951). */
struct leader_hint {
    const struct broker_record *leader; /* NULL if there is nothing to tell. */
    const struct endpoint *endpoint;    /* NULL if it lacks the client's listener. */
    int32_t leader_epoch;
};

struct leader_hint target_hint(const struct image *image, const struct image_topic *topic,
                               int32_t index, enum kafka_error error, struct bytes listener);

/* Adds the hint's leader to a response's `node_endpoints`, once. `type` is their struct's name. */
#define ADD_HINTED_ENDPOINT(type, endpoints, hint, arena)                                          \
    do {                                                                                           \
        bool is_listed_ = false;                                                                   \
        EACH (listed_, endpoints) {                                                                \
            is_listed_ = is_listed_ || listed_->node_id == (hint).leader->broker_id;               \
        }                                                                                          \
        if (!is_listed_ && (hint).endpoint != NULL) {                                              \
            *type##_array_push(&(endpoints), arena) = (struct type){                               \
                .node_id = (hint).leader->broker_id,                                               \
                .host = arena_copy(arena, (hint).endpoint->host),                                  \
                .port = (hint).endpoint->port,                                                     \
                .rack = arena_copy(arena, (hint).leader->rack),                                    \
            };                                                                                     \
        }                                                                                          \
    } while (0)
