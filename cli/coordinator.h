/* Requests to the broker that coordinates one group, or one transactional id. */
#pragma once

#include "cli/route.h"
#include "protocol/messages/offset_fetch.h"

/* Numbered as FindCoordinator's key types. */
enum coordinator_kind {
    COORDINATOR_OF_GROUP,
    COORDINATOR_OF_TRANSACTION,
};

struct coordinator {
    struct router *router;
    enum coordinator_kind kind;
    struct bytes key;
    int32_t node_id; /* -1 until it has been found. */
};

struct errand {
    const struct api *api;
    const void *request;
    struct arena *arena;
    enum kafka_error (*error_of)(const void *response);

    const void *response;
    enum kafka_error error; /* Never a passing one. */
};

/* Follows the coordinator until it gives a lasting answer, which may be an error. */
bool coordinator_ask(struct coordinator *coordinator, struct errand *errand);

/* One attempt of that. */
bool coordinator_ask_once(struct coordinator *coordinator, struct errand *errand);

/* False, with the router's failure set, unless `code` is KAFKA_NONE. */
bool coordinator_accepts(const struct coordinator *coordinator, enum kafka_error code);

/* All that the group has committed. The topics are named by id. */
bool coordinator_fetch_offsets(struct coordinator *coordinator, struct arena *arena,
                               struct offset_fetch_response_topic_array *topics);

/* Sets `offsets[index]`, for each of the topic's partitions, to what is committed, or to -1. */
bool coordinator_fetch_topic(struct coordinator *coordinator, const struct route *route,
                             int64_t *offsets);

struct commit {
    struct bytes member_id;
    int32_t member_epoch; /* -1 for an outsider. */
    const struct route *route;
    struct int32_array indexes;
    const int64_t *offsets; /* By partition. */
};

bool coordinator_commit(struct coordinator *coordinator, const struct commit *commit,
                        enum kafka_error *error);
