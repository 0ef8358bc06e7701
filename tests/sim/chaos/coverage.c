#include "tests/sim/chaos/coverage.h"

#include <stdio.h>

#define COUNTED(field) .field_offset = offsetof(struct site_counts, field)
#define SAID(text) .diagnostic = (text)
#define REACHED(trap) .diagnostic = "reached: " trap
#define RARE .is_rare = true

static const struct path {
    const char *name;
    const char *diagnostic; /* Part of a line of diagnostics; NULL for a count of the site. */
    size_t field_offset;
    bool is_rare; /* It takes a soak. */
} paths[] = {
    {"faults", COUNTED(faults)},
    {"whole-cluster power cuts", SAID("blackout")},
    {"brokers' disks replaced", SAID("replace the disk of broker")},
    {"controllers' disks replaced", SAID("replace the disk of controller"), RARE},
    {"controllers paused", SAID("pause controller")},
    {"controllers' connections reset", SAID("reset the connections of controller")},
    {"brokers that died with unsynced records", REACHED("a death with unsynced")},

    {"records acknowledged", COUNTED(records_acknowledged)},
    {"records consumed", COUNTED(records_consumed)},
    {"batches resent", COUNTED(batches_resent)},
    {"batches kept from overtaking a refused one", COUNTED(batches_out_of_order)},
    {"leader hints followed", COUNTED(hints_followed)},
    {"incremental fetches", COUNTED(incremental_fetches)},
    {"latest offsets withheld by a new leader", COUNTED(offsets_not_available)},
    {"fetches overtaken by retention", COUNTED(offsets_out_of_range)},
    {"offsets committed", COUNTED(offsets_committed)},
    {"generations joined", COUNTED(generations_joined)},
    {"commits with no controller", REACHED("a commit with no controller")},
    {"coordinators loaded", SAID("coordinator loaded")},
    {"topics deleted", SAID("deleted topic")},
    {"moves finished", SAID(": moved to [")},
    {"moves turned back", SAID("moving back to ["), RARE},
    {"replicas dropped from an overridden move", SAID("the move no longer needs"), RARE},

    {"controllers taking office", SAID("took office")},
    {"controllers leaving office", SAID("left office")},
    {"old epochs' writes just before a claim", SAID("just before the claim")},
    {"old epochs' writes refused", SAID("failed whole on the epoch check"), RARE},
    {"brokers sent all metadata again", SAID("sending it everything again"), RARE},
    {"brokers fenced for silence", SAID("its session timeout (broker epoch")},
    {"brokers fenced for a stalled disk", SAID("has a stalled disk (broker epoch"), RARE},
    {"brokers fenced for a failed disk", SAID("has a failed disk (broker epoch"), RARE},
    {"brokers back before they were missed", SAID(" restarted (broker epoch")},
    {"fenced brokers that kept an ISR seat", REACHED("a fenced broker that must keep")},
    {"cut-off brokers that sent clients away", SAID("this broker is cut off"), RARE},
    {"clean stops that left an ISR short", SAID("is shutting down; below min")},
    {"followers dropped for lag", SAID("lagged for over")},

    {"elections from the ISR", REACHED("an election from the ISR")},
    {"elections of the preferred leader", SAID("is the preferred leader")},
    {"handovers by a leader that nobody follows", SAID("no follower is catching up"), RARE},
    {"elections of a trusted witness", SAID("has every committed record")},
    {"elections by the witnesses' logs", SAID("longest log among the witnesses")},
    {"  with a shorter witness", REACHED("a shorter log among")},
    {"  with a witness unaware of its loss", REACHED("a witness that is unaware"), RARE},
    {"  with a fuller log that is no witness", REACHED("a fuller log outside"), RARE},
    {"elections that waited for a witness", SAID("may alone hold committed records")},
    {"  though a majority had answered", REACHED("a majority that is not enough")},
    {"elections that accepted a loss", SAID("best log that is left"), RARE},

    {"bad batches found", SAID("has a bad batch at offset"), RARE},
    {"logs repaired from a peer", SAID("is whole again"), RARE},
    {"disks found nearly full", SAID("is nearly full")},
    {"diverged tails dropped", SAID("dropping uncommitted offsets")},
    {"lost tails set aside", SAID("setting aside offsets"), RARE},
    {"followers overtaken by retention", SAID("starting again from offset")},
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
        is_complete &= coverage->counts[i] > 0 || paths[i].is_rare;
    }
    return is_complete;
}
