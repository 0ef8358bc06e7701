#include "tests/sim/chaos/coverage.h"

#include <stdio.h>

#define COUNTED(field) .field_offset = offsetof(struct site_counts, field)
#define SAID(text) .diagnostic = (text)
#define REACHED(trap) .diagnostic = "reached: " trap
#define UNDER(text) .heading = (text)
#define RARE .is_rare = true

static const struct path {
    const char *name;
    const char *diagnostic; /* Part of a line of diagnostics; NULL for a count of the site. */
    size_t field_offset;
    const char *heading; /* Of the group that it starts. */
    bool is_rare;        /* It takes a soak. */
} paths[] = {
    {"seconds simulated", COUNTED(seconds), UNDER("The load")},
    {"records acknowledged", COUNTED(records_acknowledged)},
    {"records consumed", COUNTED(records_consumed)},
    {"  from a follower", COUNTED(records_from_followers)},
    {"incremental fetches", COUNTED(incremental_fetches)},
    {"fetches overtaken by retention", COUNTED(offsets_out_of_range)},
    {"offsets committed", COUNTED(offsets_committed)},
    {"generations joined", COUNTED(generations_joined)},
    {"member epochs reached", COUNTED(epochs_reached)},
    {"groups moved back to the classic protocol", SAID("only classic members are left")},
    {"groups or offsets deleted", COUNTED(offsets_deleted)},
    {"coordinators loaded", SAID("coordinator loaded")},
    {"passes of the cleaner", SAID("is cleaned up to")},
    {"  that filled their map", SAID("filled log.cleaner")},
    {"deletions of records", COUNTED(deletions_acknowledged)},
    {"topics deleted", SAID("deleted topic")},
    {"topics given more partitions", SAID("grew ")},
    {"moves finished", SAID(": moved to [")},
    {"moves turned back", SAID("moving back to [")},
    {"replicas dropped from an overridden move", SAID("the move no longer needs")},
    {"moves between data folders", SAID(" has moved to ")},
    {"  that a crash left in both", SAID(" is in both "), RARE},
    {"changes of min.insync.replicas", SAID("stored min.insync.replicas")},
    {"changes of durability", SAID("stored durability")},
    {"changes of a throttle's rate", SAID("stored leader.replication.throttled.rate=")},

    {"faults", COUNTED(faults), UNDER("The faults")},
    {"whole-cluster power cuts", SAID("blackout")},
    {"kills and power cuts armed inside a file operation", SAID(" in file operation")},
    {"one-way cuts", SAID("cut one way")},
    {"connections stalled", SAID("stall the connections")},
    {"controllers paused", SAID("pause controller")},
    {"controllers' connections reset", SAID("reset the connections of controller")},
    {"calendar clocks shifted", SAID("shift the clock")},
    {"monotonic clocks set drifting", SAID("drift the clock")},
    {"brokers' disks replaced", SAID("replace the disk of broker")},
    {"controllers' disks replaced", SAID("replace the disk of controller")},
    {"logs cut without a trace", SAID("without a trace")},

    {"elections from the ISR", REACHED("an election from the ISR"), UNDER("Choosing a leader")},
    {"elections of a trusted witness", SAID("has every committed record")},
    {"elections by the witnesses' logs", SAID("longest log among the witnesses")},
    {"  with a shorter witness", REACHED("a shorter log among")},
    {"  with a shorter witness in a newer epoch", REACHED("a newer epoch on a shorter"), RARE},
    {"  with a witness unaware of its loss", REACHED("a witness that is unaware")},
    {"  with a fuller log that is no witness", REACHED("a fuller log outside")},
    {"elections that waited for a witness", SAID("may alone hold committed records")},
    {"  though a majority had answered", REACHED("a majority that is not enough")},
    {"elections that accepted a loss", SAID("best log that is left")},
    {"elections of the preferred leader", SAID("is the preferred leader")},

    {"leaders back in no time, and behind a follower", REACHED("a leader that restarts"),
     UNDER("Ways to lose records")},
    {"brokers back before they were missed", SAID(" restarted (broker epoch")},
    {"diverged tails dropped", SAID("dropping uncommitted offsets")},
    {"followers ahead of a lossy leader, that set their tails aside",
     SAID("setting aside offsets")},
    {"followers overtaken by retention", SAID("starting again from offset")},
    {"followers that had missed a tombstone", SAID("copying all of it again")},
    {"compacted logs copied again from a bad batch", SAID("to copy them again"), RARE},
    {"followers that had fetched more than they had synced", REACHED("a follower with unsynced")},
    {"brokers that died with unsynced records", REACHED("a death with unsynced")},
    {"logs cut while a sync was due", REACHED("a cut of unsynced")},
    {"files rebuilt after a failed sync", SAID("as a new file")},
    {"restarts after a failed sync, with no reboot", SAID("keeps its cache")},
    {"bad batches found", SAID("has a bad batch at offset")},
    {"logs repaired from a peer", SAID("is whole again")},
    {"emptied controllers kept from voting", SAID("whose Raft state this controller lacks")},

    {"controllers that woke to expired sessions", REACHED("a session that expired in a pause"),
     UNDER("Ways to get stuck")},
    {"sessions that closed, and were resumed in time", REACHED("a closed session of a live")},
    {"fencings put off, since most brokers were silent", REACHED("the silence of most")},
    {"fenced brokers that kept an ISR seat", REACHED("a fenced broker that must keep")},
    {"brokers fenced for silence", SAID("its session timeout (broker epoch")},
    {"brokers fenced for a stalled disk", SAID("has a stalled disk (broker epoch")},
    {"brokers fenced for a failed disk", SAID("has a failed disk (broker epoch")},
    {"followers dropped for lag", SAID("lagged for over")},
    {"handovers by a leader that nobody follows", SAID("no follower is catching up")},
    {"old leaders told by a follower", REACHED("a leader that hears of its successor")},
    {"leaders that stopped serving on their own", REACHED("a leader that has lost everyone")},
    {"cut-off brokers that sent clients away", SAID("this broker is cut off")},
    {"commits with no controller", REACHED("a commit with no controller")},
    {"ISR changes that waited for any controller", REACHED("a proposal with no controller")},
    {"disks filled on every broker at once", SAID("fill every broker's disk")},
    {"disks found nearly full", SAID("is nearly full")},
    {"disks that took writes again", SAID("has room again")},
    {"pushes lost with their controller", REACHED("a push that was lost")},
    {"orders to delete a replica that was added back", REACHED("a late StopReplica")},
    {"brokers sent all metadata again", SAID("sending it everything again")},
    {"controllers taking office", SAID("took office")},
    {"old epochs' writes just before a claim", SAID("just before the claim")},
    {"old epochs' writes refused", SAID("failed whole on the epoch check"), RARE},

    {"batches resent", COUNTED(batches_resent), UNDER("Ways to give a wrong result")},
    {"batches kept from overtaking a refused one", COUNTED(batches_out_of_order)},
    {"repeats of a batch that had not committed", REACHED("a repeat before")},
    {"latest offsets withheld by a new leader", COUNTED(offsets_not_available)},
    {"power cuts just after a switch to durability=sync", SAID("every topic is durable")},
    {"recoveries in the middle of such a switch", REACHED("a recovery before a switch"), RARE},
    {"power cuts of groups' logs where the default is relaxed", REACHED("a relaxed default")},
    {"commits by a minority of a move's replicas", REACHED("a commit by a minority")},
    {"acks=1 records hidden by a short ISR", REACHED("an append to a short ISR")},
    {"clean stops that left an ISR short", SAID("is shutting down; below min")},
    {"requests left to the client's own timeout", COUNTED(requests_timed_out)},
    {"leader hints followed", COUNTED(hints_followed)},

    {"transactions committed", COUNTED(transactions_committed), UNDER("Transactions")},
    {"  with an epoch each", COUNTED(transactions_committed_v2)},
    {"transactions aborted", COUNTED(transactions_aborted)},
    {"transactions abandoned", COUNTED(transactions_abandoned)},
    {"transactions timed out", REACHED("a transaction that times out")},
    {"transactions exposed to a late EndTxn", COUNTED(transactions_exposed)},
    {"transactional writes to a relaxed topic", REACHED("a transaction on a relaxed")},
    {"aborted records skipped", COUNTED(records_skipped)},
    {"  from a follower", COUNTED(records_skipped_at_followers)},
    {"offsets withheld as unstable", COUNTED(offsets_unstable)},
    {"requests of a zombie refused", COUNTED(zombies_refused)},
    {"requests of other producers refused", COUNTED(transactions_refused)},
    {"copies of requests held back", COUNTED(requests_delayed)},
    {"ends that were asked for again", COUNTED(ends_repeated)},
    {"requests that waited for markers", REACHED("a request that waits for markers")},
    {"writes that the coordinator would not verify", REACHED("a write outside its")},
    {"writes overtaken by a marker after the consent", REACHED("a marker between the consent")},
    {"open transactions at a new coordinator", REACHED("an open transaction at a new")},
    {"decisions at a new coordinator", REACHED("a decision at a new")},
    {"logs cut with a transaction open", REACHED("a cut with a transaction")},
    {"markers repeated", REACHED("a repeated marker")},
    {"  in the next transaction", REACHED("a marker that is repeated in"), RARE},
    {"markers of an old coordinator refused", REACHED("a marker of an old"), RARE},
    {"faults aimed at a leader's question", SAID("aim at a question")},
    {"faults aimed at a decision whose markers were pending", SAID("aim at a decision")},
    {"faults aimed at an unreplicated marker", SAID("aim at a marker")},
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

struct coverage_gaps coverage_report(const struct coverage *coverage)
{
    struct coverage_gaps gaps = {0};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (paths[i].heading != NULL) {
            printf("%s\n", paths[i].heading);
        }
        printf("%12lu  %s%s\n", coverage->counts[i], paths[i].name,
               paths[i].is_rare ? " (rare)" : "");
        *(paths[i].is_rare ? &gaps.rare : &gaps.common) += coverage->counts[i] == 0;
    }
    return gaps;
}
