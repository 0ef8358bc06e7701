/* All that can be learnt about one partition: from the controller, and from each replica. */
#pragma once

#include "cli/client.h"
#include "protocol/internal/operator.h"

struct dossier_replica {
    int32_t broker_id;
    struct bytes trouble; /* Null if it is live. Words that follow "broker 1". */

    /* Its own answer; failing that, its report to the controller; or NULL. */
    const struct describe_replica_response *position;
};

/* All of it lies in the invocation's arena. */
struct dossier {
    const char *topic;
    int32_t index;
    const struct explain_partition_response *view;
    const struct partition_record *record;
    bool has_controller; /* If not, the view is what a broker last heard. */
    struct {
        struct dossier_replica *items; /* In the order of the record and the view. */
        size_t count;
    } replicas;
    const struct dossier_replica *leader; /* Or NULL. */
};

/* Reads the operands TOPIC and N. Without N, if it is optional, `*index` is -1. */
bool dossier_parse_operands(const struct invocation *invocation, bool needs_index, int32_t *index,
                            struct error *err);

/* For that partition of the operands' topic. It first lets an inquiry into the logs end. */
enum exit_status dossier_gather(struct dossier *dossier, struct invocation *invocation,
                                struct client *client, int32_t index, struct error *err);

/* NULL unless that broker is a replica. */
const struct dossier_replica *dossier_replica(const struct dossier *dossier, int64_t broker_id);

static inline bool replica_is_live(const struct dossier_replica *replica)
{
    return bytes_is_null(replica->trouble);
}

static inline bool replica_is_halted(const struct dossier_replica *replica)
{
    return replica->position != NULL && replica->position->is_halted;
}

bool dossier_has_live_replica(const struct dossier *dossier);

/* How far the leader knows that follower to be durable; -1 if it does not. */
int64_t dossier_fetched_end(const struct dossier *dossier, int32_t broker_id);

/* Adds the headline and the table of replicas to the output. */
void dossier_report(const struct dossier *dossier, struct invocation *invocation);
