/* The handlers of controllerd's listener, apart from Raft's. */
#pragma once

#include "controller/office/office.h"
#include "protocol/internal/admin.h"
#include "protocol/internal/alter_configs.h"
#include "protocol/internal/entitlements.h"
#include "protocol/internal/operator.h"
#include "protocol/internal/orders.h"
#include "protocol/internal/session.h"
#include "protocol/messages/describe_quorum.h"

/* Where requests arrive, whether or not this controller is the active one. */
struct desk {
    const struct settings *settings;
    const struct identity *identity;
    struct store *store;
    struct office *office; /* NULL unless it is. */
};

/* NULL unless this controller is active, and the sender has seen no newer one. */
static inline struct office *desk_office(const struct desk *desk, int32_t senders_controller_epoch)
{
    const bool has_authority =
        desk->office != NULL && senders_controller_epoch <= desk->office->term.controller_epoch;
    return has_authority ? desk->office : NULL;
}

/* Submits the petition, or answers NOT_CONTROLLER. */
static inline enum api_outcome
desk_submit(const struct desk *desk, int32_t senders_controller_epoch, struct petition petition)
{
    struct office *office = desk_office(desk, senders_controller_epoch);
    if (office == NULL) {
        *petition.error_code = KAFKA_NOT_CONTROLLER;
        return API_REPLY;
    }
    return petitions_submit(&office->petitions, petition);
}

static inline enum api_outcome desk_forward(const struct desk *desk,
                                            int32_t senders_controller_epoch,
                                            struct petition petition, const struct asker *asker,
                                            int64_t *metadata_version)
{
    petition.asker = asker;
    petition.metadata_version = metadata_version;
    return desk_submit(desk, senders_controller_epoch, petition);
}

/*
 * For what a broker forwards: it answers its client once it holds the response's metadata version.
 */
#define DESK_FORWARD(desk, type, request, in, out)                                                 \
    desk_forward(desk, (in)->controller_epoch, PETITION(type, request, in, out), &(in)->asker,     \
                 &(out)->metadata_version)

#define DECLARE_API(name)                                                                          \
    enum api_outcome api_##name(const struct desk *desk, struct request *request,                  \
                                const struct name##_request *in, struct name##_response *out)

DECLARE_API(allocate_producer_ids);
DECLARE_API(alter_isr);
DECLARE_API(alter_quorum);
DECLARE_API(broker_heartbeat);
DECLARE_API(broker_registration);
DECLARE_API(dump_metadata);
DECLARE_API(forward_alter_configs);
DECLARE_API(forward_alter_entitlements);
DECLARE_API(forward_create_partitions);
DECLARE_API(forward_create_topics);
DECLARE_API(forward_delete_topics);
DECLARE_API(forward_orders);

/* Named apart from the brokers' handlers of the same APIs, since the simulator links both. */
enum api_outcome api_controller_status(const struct desk *desk, struct request *request,
                                       const struct cluster_status_request *in,
                                       struct cluster_status_response *out);
enum api_outcome api_controller_explain(const struct desk *desk, struct request *request,
                                        const struct explain_partition_request *in,
                                        struct explain_partition_response *out);
enum api_outcome api_controller_recover(const struct desk *desk, struct request *request,
                                        const struct recover_partition_request *in,
                                        struct recover_partition_response *out);
enum api_outcome api_controller_quorum(const struct desk *desk, struct request *request,
                                       const struct describe_quorum_request *in,
                                       struct describe_quorum_response *out);
