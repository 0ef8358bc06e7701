#include "broker/replication/divergence.h"

bool divergence_is_found(int64_t fetch_offset, int32_t last_epoch, struct epoch_end leaders,
                         int64_t leader_end_offset)
{
    return fetch_offset > leader_end_offset ||
           (last_epoch >= 0 && (leaders.epoch != last_epoch || leaders.end_offset < fetch_offset));
}

struct repair divergence_plan_repair(const struct divergence *divergence)
{
    const bool shares_an_epoch = divergence->leaders.epoch >= 0;
    const int64_t offset = shares_an_epoch
                               ? MIN(divergence->leaders.end_offset, divergence->own_epoch_end)
                               : divergence->leaders.end_offset;
    if (offset < divergence->committed_end && divergence->committed_epoch >= 0) {
        const bool has_leave = divergence->lossy_epoch > divergence->committed_epoch;
        return (struct repair){has_leave ? REPAIR_CUT_ASIDE : REPAIR_REFUSE, offset};
    }
    /* The watermark is stored lazily, so after a crash committed records can lie beyond it. */
    const struct epoch_end own = divergence->own;
    if (offset < own.end_offset && own.epoch >= 0 &&
        MAX(divergence->lossy_epoch, divergence->doubtful_epoch) > own.epoch) {
        return (struct repair){REPAIR_CUT_ASIDE, offset};
    }
    return (struct repair){shares_an_epoch ? REPAIR_CUT : REPAIR_RESET, offset};
}
