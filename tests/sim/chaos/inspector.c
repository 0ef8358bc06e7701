#include "tests/sim/chaos/inspector.h"

#include "broker/partition/partition_key.h"
#include "broker/partition/partition_private.h"
#include "controller/decide/partition.h"
#include "tests/sim/chaos/wrap.h"

/* What is true of a partition, whoever knows it. */
struct truth {
    struct partition_record record;
    int64_t committed_end; /* The highest watermark of any leader. */
};

/* A wrapped call has no other way to find it. */
static struct inspector {
    struct drill *drill;
    struct map truths;
    struct partitions *partitions[SITE_BROKER_LIMIT + 1]; /* Valid while the node has a broker. */
} inspector;

WRAP(image_put_partition);
WRAP(leader_decide);
WRAP(partitions_open);

void inspector_begin(void)
{
    inspector = (struct inspector){0};
}

void inspector_end(void)
{
    MAP_EACH (entry, &inspector.truths) {
        struct truth *truth = entry->value;
        partition_record_free(&truth->record);
        memory_free(truth);
    }
    map_deinit(&inspector.truths);
}

struct drill *inspector_drill(void)
{
    return inspector.drill;
}

static struct log_id id_of(const struct partition_record *record)
{
    return (struct log_id){record->topic_id, record->index};
}

static struct truth *truth_of(struct log_id id)
{
    return map_get(&inspector.truths, PARTITION_KEY(id));
}

const struct partition_record *inspector_record(struct log_id id)
{
    const struct truth *truth = truth_of(id);
    return truth != NULL ? &truth->record : NULL;
}

const struct partitions *inspector_partitions(const struct drill_node *broker)
{
    const bool is_up = broker->broker != NULL && sim_is_running(broker->machine);
    return is_up ? inspector.partitions[broker->id] : NULL;
}

const struct log *inspector_log(const struct drill_node *broker, struct log_id id)
{
    const struct partitions *partitions = inspector_partitions(broker);
    return partitions != NULL ? log_dirs_find(partitions->logs, id) : NULL;
}

bool inspector_sees_flaws(const struct drill_node *broker)
{
    MAP_EACH (entry, &inspector.truths) {
        const struct truth *truth = entry->value;
        const struct log *log = inspector_log(broker, id_of(&truth->record));
        if (log != NULL && log_is_flawed(log)) {
            return true;
        }
    }
    return false;
}

int64_t inspector_backlog(void)
{
    int64_t backlog = 0;
    MAP_EACH (entry, &inspector.truths) {
        const struct truth *truth = entry->value;
        EACH (replica, truth->record.replicas) {
            const struct log *log =
                inspector_log(drill_broker(inspector.drill, *replica), id_of(&truth->record));
            backlog += log != NULL ? MAX(truth->committed_end - log_end_offset(log), 0) : 0;
        }
    }
    return backlog;
}

static int64_t confirmed_end(const struct drill_node *broker, const struct partition_record *record)
{
    const struct log_id id = id_of(record);
    const struct log *log = inspector_log(broker, id);
    if (log == NULL) {
        /* An offline data folder keeps what it has until the next start. */
        return log_dirs_may_hide_logs(inspector_partitions(broker)->logs) ? INT64_MAX : 0;
    }
    const struct partition *partition = partitions_find(inspector.partitions[broker->id], id);

    /* What it has synced says nothing of what it confirmed, or will confirm, in the other mode. */
    const bool is_switching = (record->durability == DURABILITY_RELAXED || record->is_syncing) &&
                              partition != NULL &&
                              partition->settings.durability == DURABILITY_SYNC;

    /*
     * A log is flawed after a failed sync until its new file has been checked. A crash can also
     * bring back the note of a flaw that was mended, until that has been checked again.
     */
    const bool awaits_check =
        (broker->drill->site.faulty_disks >> broker->id & 1) != 0 && log_is_flawed(log);
    return is_switching || awaits_check || log_is_busy(log) ? log_end_offset(log)
                                                            : log_durable_end(log);
}

/* This is the promise itself, one loss before a client could see it broken. */
static void check_witnesses(const struct truth *truth)
{
    const struct partition_record *record = &truth->record;
    struct drill_topic *topic =
        inspector.drill != NULL ? topic_find(inspector.drill, record->topic_id) : NULL;
    if (topic == NULL || topic->is_doomed || record->index >= topic->ledger.partition_count) {
        return;
    }
    const int64_t committed_end =
        MAX(truth->committed_end, ledger_committed_end(&topic->ledger, record->index));
    EACH (witness, record->witnesses) {
        const struct drill_node *broker = drill_broker(topic->drill, *witness);
        if (inspector_partitions(broker) != NULL && !broker->has_lost_data &&
            confirmed_end(broker, record) < committed_end) {
            ledger_object(&topic->ledger, record->index,
                          "broker %d is a witness in partition epoch %d, and has %ld of the %ld "
                          "committed records on disk",
                          *witness, record->partition_epoch, confirmed_end(broker, record),
                          committed_end);
        }
    }
}

struct partitions *wrap_partitions_open(struct loop *loop, const struct settings *settings,
                                        const struct cluster_view *view, struct log_dirs *logs)
{
    struct partitions *partitions = real_partitions_open(loop, settings, view, logs);
    inspector.partitions[settings->node_id] = partitions;
    return partitions;
}

/* An image takes only committed records, and the active controller's takes each one first. */
bool wrap_image_put_partition(struct image *image, const struct partition_record *record)
{
    const struct log_id id = id_of(record);
    struct truth *truth = truth_of(id);
    if (truth == NULL) {
        truth = NEW(struct truth);
        truth->record = partition_record_copy(record);
        map_put(&inspector.truths, PARTITION_KEY(id), truth);
    }
    struct partition_record *known = &truth->record;
    if (known->partition_epoch < record->partition_epoch) {
        partition_record_free(known);
        *known = partition_record_copy(record);
        check_witnesses(truth);
    } else if (known->partition_epoch == record->partition_epoch && inspector.drill != NULL &&
               (known->leader != record->leader || !int32_arrays_equal(known->isr, record->isr) ||
                !int32_arrays_equal(known->replicas, record->replicas))) {
        sim_fail(inspector.drill->sim, "partition %d of topic %s has two records of epoch %d",
                 record->index, uuid_format(record->topic_id).text, record->partition_epoch);
    }
    return real_image_put_partition(image, record);
}

/* A replica that lacks a record at this moment has usually caught up a moment later. */
struct leader_effects wrap_leader_decide(struct leader *leader, struct instant now)
{
    const struct leader_effects effects = real_leader_decide(leader, now);
    if (effects.watermark_moved) {
        struct truth *truth =
            truth_of(partition_id(CONTAINER_OF(leader, struct partition, leadership.rules)));
        truth->committed_end = MAX(truth->committed_end, leader->high_watermark);
        check_witnesses(truth);
    }
    return effects;
}

static void check_roles(const struct drill_node *broker)
{
    const struct partitions *partitions = inspector_partitions(broker);
    if (partitions == NULL) {
        return;
    }
    MAP_EACH (entry, &partitions->by_id) {
        const struct partition *partition = entry->value;
        if (partition->record.leader == broker->id && !partition->is_record_void &&
            partition->role == ROLE_FOLLOWER) {
            sim_fail(broker->drill->sim, "%s-%d: broker %d was told to lead, and still follows",
                     partition->topic_name.data, partition->record.index, broker->id);
        }
    }
}

void inspector_inspect(struct drill *drill)
{
    inspector.drill = drill;
    MAP_EACH (entry, &inspector.truths) {
        check_witnesses(entry->value);
    }
    EACH (broker, drill->brokers) {
        check_roles(broker);
    }
}
