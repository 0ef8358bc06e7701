/* The checks of a Produce request's batches against their topics' settings, one batch at a time. */
#pragma once

#include "broker/api/screening.h"
#include "broker/partition/partition.h"
#include "net/request.h"

struct appraisal {
    struct inspector *inspector;
    struct request *request;
    int64_t arrival_wall_ms;

    /* Of the batch in hand. Either may be NULL. */
    const struct screening *screening;
    struct inspection *inspection;
};

/* Borrows its arguments. The request's first batch is then in hand. */
void appraisal_init(struct appraisal *appraisal, struct inspector *inspector,
                    struct request *request);
void appraisal_deinit(struct appraisal *appraisal);

/*
 * Judges the batch in hand, and fills a zeroed `*finding`. False if that takes an inspection, which
 * wakes the request: call it again then.
 */
bool appraisal_check(struct appraisal *appraisal, const struct partition *partition,
                     struct bytes produced, struct finding *finding);

static inline bool appraisal_is_pending(const struct appraisal *appraisal)
{
    return appraisal->inspection != NULL && inspection_finding(appraisal->inspection) == NULL;
}

/* After each batch, checked or not. Its finding ends here. */
void appraisal_move_on(struct appraisal *appraisal);
