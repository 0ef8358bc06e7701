#include "tests/sim/chaos/traps.h"

#include "broker/partition/partition_private.h"
#include "controller/decide/election.h"
#include "metadata/topic.h"
#include "tests/sim/chaos/inspector.h"
#include "tests/sim/chaos/wrap.h"

enum {
    REPEAT_MS = 1000
};

struct sighting {
    const char *trap;
    int64_t at_ms;
};

/* A wrapped call has no other way to find it. */
static struct traps {
    struct {
        ARRAY_OF(struct sighting);
    } sightings;
    bool had_unsynced_records[SITE_BROKER_LIMIT + 1];
    bool had_no_controller;
    uint64_t records_acknowledged;
    int32_t window_openers[WINDOW_COUNT]; /* The last broker to open each, or 0. */
} traps;

WRAP(decide_leadership);
WRAP(log_cut);
WRAP(partition_append);
WRAP(partition_note_newer_epoch);
WRAP(partitions_stop);

void traps_forget(void)
{
    ARRAY_DEINIT(traps.sightings);
    traps = (struct traps){0};
}

static struct sighting *last_sighting(const char *trap)
{
    EACH (sighting, traps.sightings) {
        if (sighting->trap == trap) {
            return sighting;
        }
    }
    ARRAY_PUSH(traps.sightings, (struct sighting){trap, -REPEAT_MS});
    return &ARRAY_LAST(traps.sightings);
}

void traps_note(bool is_reached, const char *trap)
{
    if (!is_reached || inspector_drill() == NULL) {
        return;
    }
    struct sim *sim = inspector_drill()->sim;
    struct sighting *last = last_sighting(trap);
    if (sim_elapsed_ms(sim) - last->at_ms >= REPEAT_MS) {
        last->at_ms = sim_elapsed_ms(sim);
        sim_note(sim, "reached: %s", trap);
    }
}

void traps_open_window(enum window window, int32_t broker_id)
{
    traps.window_openers[window] = broker_id;
}

static bool is_opened(void *opener)
{
    return *(int32_t *)opener != 0;
}

struct drill_node *traps_await_window(struct drill *drill, enum window window, int64_t limit_ms)
{
    int32_t *opener = &traps.window_openers[window];
    *opener = 0;
    return sim_run_until(drill->sim, is_opened, opener, limit_ms) ? drill_broker(drill, *opener)
                                                                  : NULL;
}

/* In elections */

static void note_recovery(const struct partition_facts *facts,
                          const struct partition_change *change)
{
    const struct partition_record *record = facts->record;
    const struct drill_topic *topic = topic_find(inspector_drill(), record->topic_id);
    const int64_t committed_end = topic != NULL && record->index < topic->ledger.partition_count
                                      ? ledger_committed_end(&topic->ledger, record->index)
                                      : 0;
    const struct replica_facts *winner =
        change->is_needed ? partition_replica(facts, change->next.leader) : NULL;
    size_t report_count = 0;
    EACH (replica, facts->replicas) {
        const struct log_report *report = replica->report;
        report_count += report != NULL;
        if (report == NULL || winner == NULL || winner->report == NULL) {
            continue;
        }
        const bool is_witness = brokers_contain(record->witnesses, replica->broker_id);
        traps_note(!is_witness && (report->last_epoch > winner->report->last_epoch ||
                                   report->end_offset > winner->report->end_offset),
                   "a fuller log outside the witnesses");
        traps_note(is_witness && report->end_offset < winner->report->end_offset,
                   "a shorter log among the witnesses");
        traps_note(is_witness && report->end_offset < winner->report->end_offset &&
                       report->last_epoch > winner->report->last_epoch,
                   "a newer epoch on a shorter log");
        traps_note(is_witness && !report->is_damaged && report->end_offset < committed_end,
                   "a witness that is unaware of its loss");
    }
    traps_note(!change->is_needed && facts->has_waited && 2 * report_count > facts->replicas.count,
               "a majority that is not enough");
    traps_note(winner != NULL && record->is_syncing, "a recovery before a switch to sync is done");
}

struct partition_change wrap_decide_leadership(const struct partition_facts *facts,
                                               struct arena *arena)
{
    const struct partition_change change = real_decide_leadership(facts, arena);
    const struct partition_record *record = facts->record;
    if (inspector_drill() == NULL) {
        return change;
    }
    if (record->leader == NO_LEADER) {
        note_recovery(facts, &change);
    }
    traps_note(change.is_needed && change.next.leader != record->leader &&
                   brokers_contain(record->isr, change.next.leader),
               "an election from the ISR");
    EACH (replica, facts->replicas) {
        traps_note(!change.is_needed && replica->standing == STANDING_SILENT &&
                       brokers_contain(record->isr, replica->broker_id),
                   "a fenced broker that must keep its seat");
    }
    return change;
}

void traps_look_for_lost_pushes(void)
{
    if (inspector_drill() == NULL) {
        return;
    }
    EACH (broker, inspector_drill()->brokers) {
        const struct partitions *partitions = inspector_partitions(broker);
        if (partitions == NULL) {
            continue;
        }
        MAP_EACH (entry, &partitions->by_id) {
            const struct partition *partition = entry->value;
            const struct partition_record *newest = inspector_record(partition_id(partition));
            traps_note(partition->record.leader_epoch < newest->leader_epoch,
                       "a push that was lost with its controller");
        }
    }
}

/* In a broker */

void wrap_log_cut(struct log *log, int64_t offset, bool set_aside)
{
    traps_note(log_durable_end(log) < log_end_offset(log), "a cut of unsynced records");
    traps_note(offset < log_end_offset(log) && log_stable_offset(log) < log_end_offset(log) &&
                   log_open_transaction_count(log) > 0,
               "a cut with a transaction open");
    real_log_cut(log, offset, set_aside);
}

enum kafka_error wrap_partition_append(struct partition *partition, const struct batch *batch,
                                       enum acks acks, struct append_receipt *receipt)
{
    const enum kafka_error error = real_partition_append(partition, batch, acks, receipt);
    if (error == KAFKA_NONE) {
        const struct partition_record *record = &partition->record;
        const bool is_short = partition_is_below_min_isr(record);
        traps_note(receipt->is_duplicate &&
                       receipt->end_offset > partition_high_watermark(partition),
                   "a repeat before its original has committed");
        traps_note(is_short && acks == ACKS_LEADER, "an append to a short ISR");
        traps_note(!is_short && acks == ACKS_ALL && partition_is_moving(record) &&
                       2 * record->isr.count <= record->replicas.count,
                   "a commit by a minority of a move's replicas");
    }
    return error;
}

void wrap_partition_note_newer_epoch(struct partition *partition, int32_t leader_epoch)
{
    traps_note(partition_is_leader(partition) && leader_epoch > partition->role_epoch,
               "a leader that hears of its successor from a follower");
    real_partition_note_newer_epoch(partition, leader_epoch);
}

void wrap_partitions_stop(struct partitions *partitions, const struct stop_replica_request *push)
{
    EACH (replica, push->replicas) {
        const struct partition_record *newest =
            inspector_record((struct log_id){replica->topic_id, replica->index});
        traps_note(newest != NULL && newest->partition_epoch > replica->partition_epoch &&
                       brokers_contain(newest->replicas, partitions->view->broker_id),
                   "a late StopReplica for a replica that was added back");
    }
    real_partitions_stop(partitions, push);
}

/* Between steps */

static void look_at_broker(const struct drill_node *broker, bool has_no_controller)
{
    const struct partitions *partitions = inspector_partitions(broker);
    bool *had_unsynced_records = &traps.had_unsynced_records[broker->id];
    traps_note(partitions == NULL && *had_unsynced_records, "a death with unsynced records");
    *had_unsynced_records = false;
    if (partitions == NULL) {
        return;
    }
    MAP_EACH (entry, &partitions->by_id) {
        const struct partition *partition = entry->value;
        const struct log *log = partition->log;
        const bool is_unsynced =
            log != NULL && !log_is_busy(log) && log_durable_end(log) < log_end_offset(log);
        *had_unsynced_records |= is_unsynced;
        traps_note(is_unsynced && partition_is_follower(partition),
                   "a follower with unsynced records");
        traps_note(partition_is_leader(partition) && !partition_is_serving(partition),
                   "a leader that has lost everyone");
        traps_note(has_no_controller && partition->leadership.rules.is_proposing,
                   "a proposal with no controller");
    }
}

/* If it resumed its epoch, that follower would seem to confirm the records that it writes next. */
static void look_for_restarted_leader(struct drill *drill, struct log_id id)
{
    const struct partition_record *record = inspector_record(id);
    if (record->leader == NO_LEADER) {
        return;
    }
    const struct drill_node *leader = drill_broker(drill, record->leader);
    const struct log *own = inspector_log(leader, id);
    if (own == NULL || inspector_partitions(leader)->by_id.count > 0) {
        return;
    }
    EACH (member, record->isr) {
        const struct log *log = inspector_log(drill_broker(drill, *member), id);
        traps_note(log != NULL && log_end_offset(log) > log_end_offset(own),
                   "a leader that restarts with less than its follower has");
    }
}

void traps_look(struct drill *drill)
{
    bool has_no_controller = true;
    EACH (controller, drill->controllers) {
        has_no_controller &= !node_is_awake(controller);
    }
    traps_note(has_no_controller && traps.had_no_controller &&
                   drill->site.counts.records_acknowledged > traps.records_acknowledged,
               "a commit with no controller");
    traps.had_no_controller = has_no_controller;
    traps.records_acknowledged = drill->site.counts.records_acknowledged;

    EACH (broker, drill->brokers) {
        look_at_broker(broker, has_no_controller);
    }
    LIST_EACH (topic, &drill->topics, struct drill_topic, node) {
        for (int32_t i = 0; !topic->is_doomed && i < topic->ledger.partition_count; i++) {
            look_for_restarted_leader(drill, (struct log_id){topic->ledger.topic_id, i});
        }
    }
}
