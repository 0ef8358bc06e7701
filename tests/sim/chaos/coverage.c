#include "tests/sim/chaos/coverage.h"

#include <stdio.h>

#define COUNTED(field) .field_offset = offsetof(struct site_counts, field)

static const struct path {
    const char *name;
    const char *diagnostic; /* Part of the line that a node writes; NULL for a count of the site. */
    size_t field_offset;
} paths[] = {
    {"faults", COUNTED(faults)},
    {"records acknowledged", COUNTED(records_acknowledged)},
    {"records consumed", COUNTED(records_consumed)},
    {"batches resent", COUNTED(batches_resent)},
    {"incremental fetches", COUNTED(incremental_fetches)},
    {"latest offsets withheld by a new leader", COUNTED(offsets_not_available)},
    {"fetches overtaken by retention", COUNTED(offsets_out_of_range)},
    {"offsets committed", COUNTED(offsets_committed)},
    {"generations joined", COUNTED(generations_joined)},
    {"whole-cluster power cuts", .diagnostic = "blackout"},
    {"disks replaced", .diagnostic = "replace the disk"},
    {"controllers taking office", .diagnostic = "took office"},
    {"brokers fenced for silence", .diagnostic = "sent no heartbeat within its session timeout (b"},
    {"brokers fenced for a stalled disk", .diagnostic = "has a stalled disk (b"},
    {"brokers fenced for a failed disk", .diagnostic = "has a failed disk (b"},
    {"followers dropped for lag", .diagnostic = "lagged for over"},
    {"leaders that returned as preferred", .diagnostic = "is the preferred leader"},
    {"elections of a witness outside the ISR", .diagnostic = "has every committed record"},
    {"elections by the witnesses' logs", .diagnostic = "longest log among the witnesses"},
    {"elections that waited for a witness", .diagnostic = "may alone hold committed records"},
    {"elections that accepted a loss", .diagnostic = "best log that is left"},
    {"diverged tails dropped", .diagnostic = "dropping uncommitted offsets"},
    {"lost tails set aside", .diagnostic = "setting aside offsets"},
    {"followers overtaken by retention", .diagnostic = "starting again from offset"},
    {"coordinators loaded", .diagnostic = "coordinator loaded"},
    {"topics deleted", .diagnostic = "deleted topic"},
};

_Static_assert(COUNT_OF(paths) <= COVERAGE_LIMIT, "struct coverage has a count for each path");

void coverage_count(struct coverage *coverage, const struct sim *sim,
                    const struct site_counts *counts)
{
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        uint64_t count = 0;
        if (paths[i].diagnostic != NULL) {
            count = sim_count_diagnostics(sim, paths[i].diagnostic);
        } else {
            memcpy(&count, (const char *)counts + paths[i].field_offset, sizeof count);
        }
        coverage->counts[i] += count;
    }
}

void coverage_add(struct coverage *total, const struct coverage *more)
{
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        total->counts[i] += more->counts[i];
    }
}

bool coverage_report(const struct coverage *coverage)
{
    bool is_complete = true;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        printf("%12lu  %s\n", coverage->counts[i], paths[i].name);
        is_complete &= coverage->counts[i] > 0;
    }
    return is_complete;
}
