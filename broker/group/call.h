/*
 * What members ask of their group. A call is embedded in its request and points into it, so a
 * request that ends early must take `node` off its list.
 */
#pragma once

#include "platform/loop.h"
#include "protocol/messages/join_group.h"
#include "protocol/messages/sync_group.h"

struct shard_producer;

/* Who a request says it is from. */
struct member_claim {
    struct bytes group_id;
    struct bytes member_id;
    struct bytes instance_id; /* Null unless the member is static. */
    int32_t generation;       /* Or its epoch. */
    bool knows_member_epochs; /* Its version is one for the consumer protocol. */

    /* NULL unless a producer commits for the member, in its transaction. */
    const struct shard_producer *producer;
};

/* Producers of before KIP-447 cannot say whose offsets they commit, so no group refuses them. */
static inline bool claim_is_exempt(const struct member_claim *claim)
{
    return claim->producer != NULL && claim->generation < 0 && claim->member_id.size == 0 &&
           bytes_is_null(claim->instance_id);
}

/* A request whose answer may have to wait for other members. */
struct group_call {
    struct list_node node;
    struct arena *arena;     /* The answer is copied here. */
    enum kafka_error *error; /* In the response. */
    bool is_answered;
    struct task *wake; /* If set, it is scheduled with the answer. */

    /* If set, the response is wiped when what it tells of cannot be stored. */
    const struct message_type *response_type;
    void *response;
};

static inline void group_call_finish(struct group_call *call)
{
    list_remove(&call->node);
    call->is_answered = true;
    if (call->wake != NULL) {
        task_schedule(call->wake);
    }
}

/* Puts `error` in place of whatever the answer was. */
static inline void group_call_overrule(struct group_call *call, enum kafka_error error)
{
    if (call->response != NULL) {
        call->response_type->init(call->response);
    }
    *call->error = error;
}

struct join_call {
    struct group_call call;
    const struct join_group_request *in;
    struct join_group_response *out;
    struct bytes client_id;
    struct bytes client_host;
    int32_t rebalance_timeout_ms;
    struct uuid nonce;        /* Makes a new member's id unique. */
    bool accepts_invitation;  /* It understands MEMBER_ID_REQUIRED. */
    bool can_skip_assignment; /* It can be told that it leads and yet must not assign. */

    struct bytes former_leader; /* The group's: who led before this call replaced a member. */
};

struct sync_call {
    struct group_call call;
    const struct sync_group_request *in;
    struct sync_group_response *out;
};

static inline struct member_claim sync_claim(const struct sync_group_request *in)
{
    return (struct member_claim){
        .member_id = in->member_id,
        .instance_id = in->group_instance_id,
        .generation = in->generation_id,
    };
}

/* Older clients name neither. */
static inline bool sync_agrees(const struct sync_group_request *in, struct bytes protocol_type,
                               struct bytes protocol)
{
    return (bytes_is_null(in->protocol_type) || bytes_equal(in->protocol_type, protocol_type)) &&
           (bytes_is_null(in->protocol_name) || bytes_equal(in->protocol_name, protocol));
}
