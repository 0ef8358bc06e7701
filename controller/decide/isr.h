/* Whether a leader's proposed ISR is granted. */
#pragma once

#include "controller/decide/partition.h"
#include "protocol/internal/session.h"

struct isr_ruling {
    /* NOT_CONTROLLER: the sender knows a newer record than we do, so we have no say. */
    enum kafka_error error;

    /* A refusal can need one too, so that no delayed copy of the proposal is granted later. */
    struct partition_change change;
};

/* The caller has checked the sender's broker epoch. */
struct isr_ruling decide_isr(const struct partition_facts *facts, int32_t sender_id,
                             const struct alter_isr_request_proposal *proposal,
                             struct arena *arena);
