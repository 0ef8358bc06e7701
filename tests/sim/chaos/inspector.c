#include "tests/sim/chaos/inspector.h"

#include "broker/partition/partition_key.h"
#include "broker/partition/partition_private.h"
#include "controller/decide/election.h"

struct inspector {
    struct drill *drill; /* NULL until the first inspection. */
    struct map newest;   /* The last struct partition_record committed, by partition. */
    struct inspected {
        struct partitions *partitions; /* Valid while the node has a broker. */
        bool has_unsynced_records;
    } brokers[SITE_BROKER_LIMIT + 1];
    uint64_t records_acknowledged;
    bool had_no_controller;
};

/* A wrapped call has no other way to find it. */
static struct inspector inspector;

#define WRAP(name)                                                                                 \
    __typeof__(name) real_##name __asm__("__real_" #name);                                         \
    __typeof__(name) wrap_##name __asm__("__wrap_" #name)

WRAP(partitions_open);
WRAP(image_put_partition);
WRAP(decide_leadership);

void inspector_begin(void)
{
    inspector = (struct inspector){0};
}

static void free_record(struct partition_record *record)
{
    if (record != NULL) {
        partition_record_free(record);
        memory_free(record);
    }
}

void inspector_end(void)
{
    MAP_EACH (entry, &inspector.newest) {
        free_record(entry->value);
    }
    map_deinit(&inspector.newest);
}

struct partitions *wrap_partitions_open(struct loop *loop, const struct settings *settings,
                                        const struct cluster_view *view, struct log_store *logs)
{
    struct partitions *partitions = real_partitions_open(loop, settings, view, logs);
    inspector.brokers[settings->node_id].partitions = partitions;
    return partitions;
}

/* An image takes only committed records, and the active controller's takes each one first. */
bool wrap_image_put_partition(struct image *image, const struct partition_record *record)
{
    const struct log_id id = {record->topic_id, record->index};
    const struct partition_record *known = map_get(&inspector.newest, PARTITION_KEY(id));
    if (known == NULL || known->partition_epoch < record->partition_epoch) {
        struct partition_record *copy = NEW(struct partition_record);
        *copy = partition_record_copy(record);
        free_record(map_put(&inspector.newest, PARTITION_KEY(id), copy));
    } else if (known->partition_epoch == record->partition_epoch && inspector.drill != NULL &&
               (known->leader != record->leader || !brokers_equal(known->isr, record->isr) ||
                !brokers_equal(known->replicas, record->replicas))) {
        sim_fail(inspector.drill->sim, "partition %d of topic %s has two records of epoch %d",
                 record->index, uuid_format(record->topic_id).text, record->partition_epoch);
    }
    return real_image_put_partition(image, record);
}

/* Traps */

static void note_trap(bool is_reached, const char *trap)
{
    if (is_reached) {
        sim_note(inspector.drill->sim, "reached: %s", trap);
    }
}

static void note_recovery(const struct partition_facts *facts,
                          const struct partition_change *change)
{
    const struct partition_record *record = facts->record;
    const struct drill_topic *topic = topic_find(inspector.drill, record->topic_id);
    const int64_t committed_end =
        topic != NULL ? ledger_committed_end(&topic->ledger, record->index) : 0;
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
        note_trap(!is_witness && (report->last_epoch > winner->report->last_epoch ||
                                  report->end_offset > winner->report->end_offset),
                  "a fuller log outside the witnesses");
        note_trap(is_witness && report->end_offset < winner->report->end_offset,
                  "a shorter log among the witnesses");
        note_trap(is_witness && !report->is_damaged && report->end_offset < committed_end,
                  "a witness that is unaware of its loss");
    }
    note_trap(!change->is_needed && facts->has_waited && 2 * report_count > facts->replicas.count,
              "a majority that is not enough");
}

struct partition_change wrap_decide_leadership(const struct partition_facts *facts,
                                               struct arena *arena)
{
    const struct partition_change change = real_decide_leadership(facts, arena);
    const struct partition_record *record = facts->record;
    if (inspector.drill == NULL) {
        return change;
    }
    if (record->leader == NO_LEADER) {
        note_recovery(facts, &change);
    }
    note_trap(change.is_needed && change.next.leader != record->leader &&
                  brokers_contain(record->isr, change.next.leader),
              "an election from the ISR");
    EACH (replica, facts->replicas) {
        note_trap(!change.is_needed && replica->standing == STANDING_SILENT &&
                      brokers_contain(record->isr, replica->broker_id),
                  "a fenced broker that must keep its seat");
    }
    return change;
}

/* Rules */

/* This is the promise itself, one loss before a client could see it broken. */
static void check_witnesses(struct drill_topic *topic, int32_t index)
{
    const struct log_id id = {topic->ledger.topic_id, index};
    const struct partition_record *record = map_get(&inspector.newest, PARTITION_KEY(id));
    const int64_t committed_end = ledger_committed_end(&topic->ledger, index);
    EACH (witness, record->witnesses) {
        const struct drill_node *node = drill_broker(topic->drill, *witness);
        if (node->broker == NULL || node->has_lost_data) {
            continue;
        }
        const struct log *log = log_store_find(inspector.brokers[*witness].partitions->logs, id);
        const int64_t durable_end = log != NULL ? log_durable_end(log) : 0;
        if (durable_end < committed_end && (log == NULL || !log_is_busy(log))) {
            ledger_object(&topic->ledger, index,
                          "broker %d is a witness in partition epoch %d, and has %ld of the %ld "
                          "committed records on disk",
                          *witness, record->partition_epoch, durable_end, committed_end);
        }
    }
}

static void check_roles(struct drill_node *node)
{
    struct inspected *broker = &inspector.brokers[node->id];
    note_trap(node->broker == NULL && broker->has_unsynced_records,
              "a death with unsynced records");
    broker->has_unsynced_records = false;
    if (node->broker == NULL) {
        return;
    }
    MAP_EACH (entry, &broker->partitions->by_id) {
        const struct partition *partition = entry->value;
        const struct log *log = partition->log;
        if (log == NULL || log_is_busy(log)) {
            continue;
        }
        broker->has_unsynced_records |= log_durable_end(log) < log_end_offset(log);
        if (partition->record.leader == node->id && !partition->is_record_void &&
            partition->role == ROLE_FOLLOWER) {
            sim_fail(node->drill->sim, "%s-%d: broker %d was told to lead, and still follows",
                     partition->topic_name.data, partition->record.index, node->id);
        }
    }
}

static void note_writes_without_controllers(const struct drill *drill)
{
    bool has_no_controller = true;
    EACH (controller, drill->controllers) {
        has_no_controller &= !node_is_awake(controller);
    }
    note_trap(has_no_controller && inspector.had_no_controller &&
                  drill->site.counts.records_acknowledged > inspector.records_acknowledged,
              "a commit with no controller");
    inspector.had_no_controller = has_no_controller;
    inspector.records_acknowledged = drill->site.counts.records_acknowledged;
}

void inspector_inspect(struct drill *drill)
{
    inspector.drill = drill;
    LIST_EACH (topic, &drill->topics, struct drill_topic, node) {
        for (int32_t i = 0; !topic->is_doomed && i < topic->ledger.partition_count; i++) {
            check_witnesses(topic, i);
        }
    }
    EACH (broker, drill->brokers) {
        check_roles(broker);
    }
    note_writes_without_controllers(drill);
}
