/*
 * Carries the leaders' ISR proposals to the controller, all that are open in one request.
 * It keeps no proposal itself: each sending asks the partitions afresh. Loop thread only.
 */
#pragma once

#include "broker/cluster/errand.h"
#include "broker/partition/partitions.h"

struct isr_sender {
    const struct cluster_view *view;
    struct partitions *partitions;
    struct errands *errands;
    struct errand errand;
    struct task send;
    bool has_unsent; /* A proposal was made while a request was in flight. */
};

/* Borrows its arguments. `sender` must not move. */
void isr_sender_init(struct isr_sender *sender, const struct cluster_view *view,
                     struct partitions *partitions, struct errands *errands);
void isr_sender_deinit(struct isr_sender *sender);
