/* Topics that a client wants made, by CreateTopics or by naming them in Metadata. */
#pragma once

#include "broker/cluster/forward.h"
#include "net/request.h"
#include "protocol/internal/admin.h"

/* Embedded in its owner, which cancels `forward` before going away. */
struct creation {
    struct cluster *cluster;
    struct request *cause; /* The client's, which pays for the partitions. */
    struct arena *arena;
    struct forward forward;
    struct forward_create_topics_request request;
    size_t request_bytes;
    struct int32_array mutations; /* What each of its topics was charged. */

    /* One for each topic of `request`, once `forward` is answered. */
    struct forward_create_topics_response_result_array results;
};

/* Borrows its arguments. */
void creation_init(struct creation *creation, struct cluster *cluster, struct request *cause);

/* A topic with a new id, and this broker's defaults. */
struct forward_create_topics_request_topic creation_default_topic(const struct creation *creation,
                                                                  struct bytes name);

/* Resolves what the controller stores outside the topic's overrides. */
void creation_apply_settings(struct forward_create_topics_request_topic *topic,
                             const struct topic_settings *settings);

/* Refuses it past FORWARD_MAX_BYTES, or the client's quota. Borrows what `topic` points to. */
enum kafka_error creation_add(struct creation *creation,
                              const struct forward_create_topics_request_topic *topic,
                              struct error *err);

/* `wake` is scheduled whenever the creation may have settled. */
void creation_start(struct creation *creation, struct task *wake);

/* Whether the results are in, and the image shows every topic that they say exists. */
bool creation_is_settled(const struct creation *creation);
