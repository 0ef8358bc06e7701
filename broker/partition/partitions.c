#include "broker/partition/partition_private.h"

#include "broker/partition/partition_key.h"
#include "metadata/topic.h"

struct partitions *partitions_open(struct loop *loop, const struct settings *settings,
                                   const struct cluster_view *view, struct log_dirs *logs)
{
    struct partitions *partitions = NEW(struct partitions);
    *partitions =
        (struct partitions){.loop = loop, .settings = settings, .view = view, .logs = logs};
    timer_init(&partitions->tick, loop, leadership_tick, partitions);
    return partitions;
}

static struct string folder_key(const struct partition *partition)
{
    return string_format("%s-%d", partition->topic_name.data, partition->record.index);
}

static void drop(struct partitions *partitions, struct partition *partition)
{
    struct string folder = folder_key(partition);
    map_remove(&partitions->by_folder, string_bytes(folder));
    string_deinit(&folder);
    map_remove(&partitions->by_id, PARTITION_KEY(partition_id(partition)));
    refusals_forget(&partitions->refusals, destination_of(partition));
    partition_close(&partition);
}

void partitions_close(struct partitions **partitions)
{
    struct partitions *closing = *partitions;
    *partitions = NULL;
    if (closing == NULL) {
        return;
    }
    MAP_EACH (entry, &closing->by_id) {
        drop(closing, entry->value);
    }
    timer_stop(&closing->tick);
    refusals_deinit(&closing->refusals);
    ARRAY_DEINIT(closing->damaged);
    ARRAY_DEINIT(closing->stranded);
    memory_free(closing);
}

struct partition *partitions_find(const struct partitions *partitions, struct log_id id)
{
    return map_get(&partitions->by_id, PARTITION_KEY(id));
}

void partitions_observe(struct partitions *partitions, struct role_observer *observer)
{
    list_append(&partitions->observers, &observer->node);
}

static struct partition *add(struct partitions *partitions, const struct topic_record *topic,
                             const struct partition_record *record)
{
    struct partition *partition = partition_open(partitions, topic, record);
    struct string folder = folder_key(partition);
    struct partition *namesake = map_get(&partitions->by_folder, string_bytes(folder));
    if (namesake != NULL) {
        drop(partitions, namesake);
    }
    map_put(&partitions->by_folder, string_bytes(folder), partition);
    map_put(&partitions->by_id, PARTITION_KEY(partition_id(partition)), partition);
    string_deinit(&folder);
    return partition;
}

/* The view's record of that partition, if it has this broker as a replica. */
static const struct partition_record *assignment_in(const struct cluster_view *view,
                                                    const struct image_topic *topic, int32_t index)
{
    const struct partition_record *record = image_partition(topic, index);
    return record != NULL && brokers_contain(record->replicas, view->broker_id) ? record : NULL;
}

static const struct partition_record *assignment(const struct cluster_view *view, struct log_id id)
{
    return assignment_in(view, image_topic_by_id(&view->image, id.topic_id), id.index);
}

void partitions_apply(struct partitions *partitions, const struct leader_and_isr_request *push)
{
    /*
     * The view says what is ours, since a push on an old connection can be read after newer ones.
     */
    EACH (record, push->partitions) {
        const struct log_id id = {record->topic_id, record->index};
        const struct image_topic *topic = image_topic_by_id(&partitions->view->image, id.topic_id);
        if (assignment_in(partitions->view, topic, id.index) != NULL) {
            struct partition *partition = partitions_find(partitions, id);
            partition_adopt(partition != NULL ? partition : add(partitions, &topic->record, record),
                            record);
        }
    }
    if (push->is_full) {
        MAP_EACH (entry, &partitions->by_id) {
            if (assignment(partitions->view, partition_id(entry->value)) == NULL) {
                drop(partitions, entry->value);
            }
        }
        log_dirs_set_aside_unwatched(partitions->logs);
    }
}

void partitions_configure(struct partitions *partitions, const struct topic_record *topic)
{
    const struct topic_settings settings =
        topic_effective_settings(topic, &partitions->view->settings.topic_defaults);
    for (int32_t index = 0; index < topic->partition_count; index++) {
        struct partition *partition =
            partitions_find(partitions, (struct log_id){topic->topic_id, index});
        if (partition != NULL) {
            partition_configure(partition, settings);
        }
    }
}

/* `partition` may be NULL. */
static enum log_disposal disposal_of(const struct partitions *partitions,
                                     const struct partition *partition,
                                     const struct stop_replica_request_replica *replica)
{
    if (replica->partition_epoch == INT32_MAX) {
        return LOG_PURGE;
    }
    const struct log *log =
        log_dirs_find(partitions->logs, (struct log_id){replica->topic_id, replica->index});
    const bool may_be_last_copy =
        log != NULL && log_size_bytes(log) > 0 &&
        (log_last_epoch(log) < replica->lossy_epoch || (partition != NULL && partition->is_halted));
    return may_be_last_copy ? LOG_SET_ASIDE : LOG_DELETE;
}

void partitions_stop(struct partitions *partitions, const struct stop_replica_request *push)
{
    EACH (replica, push->replicas) {
        const struct log_id id = {replica->topic_id, replica->index};

        /* The view is asked, since after a restart the log is here before its partition is. */
        const struct partition_record *assigned = assignment(partitions->view, id);
        if (assigned != NULL && assigned->partition_epoch > replica->partition_epoch) {
            continue;
        }
        struct partition *partition = partitions_find(partitions, id);
        const enum log_disposal disposal = disposal_of(partitions, partition, replica);
        if (partition != NULL) {
            drop(partitions, partition);
        }
        log_dirs_remove(partitions->logs, id, disposal);
    }
}

static enum kafka_error describe_log(struct partition *partition, int32_t leader_epoch,
                                     struct replica_log_info_response_result *result)
{
    if (partition == NULL || partition->is_record_void ||
        partition->record.leader_epoch < leader_epoch) {
        return KAFKA_UNKNOWN_LEADER_EPOCH;
    }
    if (partition->record.leader_epoch > leader_epoch || partition->record.leader >= 0) {
        return KAFKA_FENCED_LEADER_EPOCH;
    }
    if (partition_is_offline(partition)) {
        return KAFKA_REPLICA_NOT_AVAILABLE;
    }
    struct log *log = partition->log;
    if (log == NULL) {
        partition->has_admitted_loss = true;
        result->is_damaged = true;
        return KAFKA_NONE;
    }
    if (log_is_busy(log) || !log_ensure_synced(log)) {
        return KAFKA_REPLICA_NOT_AVAILABLE;
    }
    result->end_offset = log_end_offset(log);
    result->last_epoch = log_last_epoch(log);
    result->high_watermark = log_high_watermark(log);
    result->is_damaged = log_is_damaged(log);
    result->is_flawed = log_is_flawed(log);
    result->sound_end = log_durable_end(log);
    result->deleted_end = log_deleted_end(log);
    return KAFKA_NONE;
}

void partitions_describe_logs(struct partitions *partitions,
                              const struct replica_log_info_request *question, struct arena *arena,
                              struct replica_log_info_response *answer)
{
    EACH (replica, question->replicas) {
        struct replica_log_info_response_result *result =
            replica_log_info_response_result_array_push(&answer->results, arena);
        struct partition *partition =
            partitions_find(partitions, (struct log_id){replica->topic_id, replica->index});
        result->error_code = describe_log(partition, replica->leader_epoch, result);
    }
}

void partitions_resign(struct partitions *partitions)
{
    MAP_EACH (entry, &partitions->by_id) {
        partition_void_record(entry->value);
    }
}
