#include "controller/decide/isr.h"

/* A leader's words go into our diagnostics. */
#define REASON_MAX_BYTES 300

static const struct alter_isr_request_member *
find_member(const struct alter_isr_request_proposal *proposal, int32_t broker_id)
{
    EACH (member, proposal->isr) {
        if (member->broker_id == broker_id) {
            return member;
        }
    }
    return NULL;
}

/* Fills `isr` in the order of the replicas. */
static enum kafka_error check_members(const struct partition_facts *facts,
                                      const struct alter_isr_request_proposal *proposal,
                                      struct int32_array *isr, struct arena *arena)
{
    EACH (replica, facts->replicas) {
        const struct alter_isr_request_member *member = find_member(proposal, replica->broker_id);
        if (member == NULL) {
            continue;
        }
        /* The leader saw one run of this broker catch up. A later run may have an empty disk. */
        const bool may_join =
            replica->standing == STANDING_LIVE && member->broker_epoch == replica->broker_epoch;
        if (!may_join && !brokers_contain(facts->record->isr, replica->broker_id)) {
            return KAFKA_INELIGIBLE_REPLICA;
        }
        brokers_add(isr, replica->broker_id, arena);
    }
    const bool has_stranger_or_repeat = isr->count != proposal->isr.count;
    if (has_stranger_or_repeat || !brokers_contain(*isr, facts->record->leader)) {
        return KAFKA_INVALID_REQUEST;
    }
    return KAFKA_NONE;
}

struct isr_ruling decide_isr(const struct partition_facts *facts, int32_t sender_id,
                             const struct alter_isr_request_proposal *proposal, struct arena *arena)
{
    const struct partition_record *record = facts->record;
    if (proposal->partition_epoch > record->partition_epoch ||
        proposal->leader_epoch > record->leader_epoch) {
        return (struct isr_ruling){.error = KAFKA_NOT_CONTROLLER};
    }
    const bool is_leader =
        sender_id == record->leader && proposal->leader_epoch == record->leader_epoch;
    if (proposal->partition_epoch < record->partition_epoch) {
        return (struct isr_ruling){.error = is_leader ? KAFKA_INVALID_UPDATE_VERSION
                                                      : KAFKA_FENCED_LEADER_EPOCH};
    }

    struct transition to = {.leader = record->leader,
                            .ends_fresh = proposal->ends_fresh,
                            .ends_syncing = proposal->ends_syncing};
    const enum kafka_error error =
        is_leader ? check_members(facts, proposal, &to.isr, arena) : KAFKA_FENCED_LEADER_EPOCH;
    if (error != KAFKA_NONE) {
        to = (struct transition){.leader = record->leader, .isr = record->isr};
    }
    const struct bytes reason =
        bytes_at(proposal->reason.data, MIN(proposal->reason.size, REASON_MAX_BYTES));
    return (struct isr_ruling){error, partition_advance(facts, to, reason, arena)};
}
