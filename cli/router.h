/* For commands whose requests must reach a certain broker, and outlast a change of leader. */
#pragma once

#include "cli/client.h"
#include "protocol/messages/metadata.h"

struct router {
    struct invocation *invocation;
    struct client client;     /* The brokers that were given, and those that they have named. */
    bool has_reached_cluster; /* Until then, no answer is taken for a wrong address. */

    /* Set by whatever returns false. With EXIT_UNANSWERED, another attempt may succeed. */
    enum exit_status status;
    struct error failure;
};

/* Runs a command's `action`, and explains its failure. */
enum exit_status router_run(struct invocation *invocation, bool (*action)(struct router *router));

/* These return false. The first takes the `failure` that the caller has set. */
bool router_fail(struct router *router, enum exit_status status);
bool router_fail_explained(struct router *router,
                           enum exit_status status); /* It has been printed. */
bool router_unanswered(struct router *router, const struct peer *peer);
bool router_refused(struct router *router, enum kafka_error code, struct bytes subject,
                    struct bytes message);

/* False, with the failure set, unless that broker's `code` is KAFKA_NONE. */
bool router_accepts(struct router *router, int32_t node_id, enum kafka_error code);

/* Whether time, or a fresh look at who leads, may end that error. */
bool router_error_passes(enum kafka_error code);

/* Repeats `attempt` until it succeeds, fails for good, or has taken the command's timeout. */
bool router_persist(struct router *router, bool (*attempt)(void *context), void *context);

/* One attempt, at any broker. */
const void *router_ask_any(struct router *router, const struct api *api, const void *request,
                           struct arena *arena);

/* The same for Metadata, from which it learns the brokers. */
const struct metadata_response *router_ask_metadata(struct router *router,
                                                    const struct metadata_request *request,
                                                    struct arena *arena);

struct broker_answer {
    int32_t node_id;
    const void *response;
};

struct broker_answers {
    struct broker_answer *items;
    size_t count;
};

/*
 * One attempt, at all the live brokers, each of which must answer. The memory is the invocation's.
 */
bool router_ask_every_broker(struct router *router, const struct api *api, const void *request,
                             struct broker_answers *answers);

/* One attempt, at that broker, which must have been named. */
const void *router_ask_peer(struct router *router, struct peer *peer, const struct api *api,
                            const void *request, struct arena *arena);

/* It voids pointers to peers. */
void router_learn(struct router *router, int32_t node_id, struct bytes host, int32_t port);

/* NULL if that broker has not been named. */
struct peer *router_peer(const struct router *router, int32_t node_id);
