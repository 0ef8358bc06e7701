/* The checks of a Produce request's batches against their topics' settings, one batch at a time. */
#pragma once

#include "broker/api/screening.h"
#include "broker/partition/partition.h"
#include "net/request.h"

struct vetting {
    struct inspector *inspector;
    struct request *request;
    int64_t arrival_wall_ms;

    /* Of the batch in hand. Either may be NULL. */
    const struct screening *screening;
    struct inspection *inspection;
};

/* Borrows its arguments. The request's first batch is then in hand. */
void vetting_init(struct vetting *vetting, struct inspector *inspector, struct request *request);
void vetting_deinit(struct vetting *vetting);

/*
 * Judges the batch in hand, and fills a zeroed `*finding`. False if that takes an inspection, which
 * wakes the request: call it again then.
 */
bool vetting_check(struct vetting *vetting, const struct partition *partition,
                   struct bytes produced, struct finding *finding);

static inline bool vetting_is_pending(const struct vetting *vetting)
{
    return vetting->inspection != NULL && inspection_finding(vetting->inspection) == NULL;
}

/* After each batch, checked or not. Its finding ends here. */
void vetting_move_on(struct vetting *vetting);
