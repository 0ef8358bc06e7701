/* A partition's life, and its role, which follows from its record and its log and waits for
 * nothing. */
#include "broker/partition/partition_private.h"

#include "metadata/topic.h"

static void notify_observers(struct partition *partition)
{
    partition->store = partition->log != NULL ? log_store_of(partition->log) : NULL;
    LIST_EACH (observer, &partition->owner->observers, struct role_observer, node) {
        observer->changed(observer->context, partition);
    }
}

/* An empty log in place of a lost one must never pass for a replica that others rely on. */
static bool may_create_log(const struct partition *partition)
{
    const struct partition_record *record = &partition->record;
    const int32_t self = partition->owner->view->broker_id;
    if (record->is_fresh) {
        return true;
    }
    if (record->leader == self) {
        return partition->has_admitted_loss || record->lossy_epoch == record->leader_epoch;
    }
    return record->leader >= 0 && !brokers_contain(record->isr, self) &&
           (!brokers_contain(record->witnesses, self) || brokers_contain(record->suspects, self));
}

void partition_configure(struct partition *partition, struct topic_settings settings)
{
    settings.durability =
        partition->record.durability == DURABILITY_RELAXED ? DURABILITY_RELAXED : DURABILITY_SYNC;
    partition->settings = settings;
    if (partition->log != NULL) {
        log_configure(partition->log, &settings);
    }
}

bool partition_is_offline(const struct partition *partition)
{
    const struct log_dirs *logs = partition->owner->logs;
    return partition->log == NULL &&
           (log_dirs_may_hide_logs(logs) || log_dirs_find(logs, partition_id(partition)) != NULL);
}

/*
 * An offline folder can return when the one that took over from it is gone, and its outdated log
 * would then pass for this replica's. So only a replica that holds nothing yet is made elsewhere.
 */
static bool may_pass_over(const struct partition *partition, const struct log *offline)
{
    const struct partition_record *record = &partition->record;
    const struct partitions *owner = partition->owner;
    if (offline != NULL) {
        return log_end_offset(offline) == 0 && !log_dirs_have_failed(owner->logs);
    }
    return !log_dirs_may_hide_logs(owner->logs) || record->is_fresh ||
           brokers_contain(record->adding, owner->view->broker_id);
}

static struct log *find_or_create_log(const struct partition *partition)
{
    struct log_dirs *logs = partition->owner->logs;
    struct log *log = log_dirs_find(logs, partition_id(partition));
    if (log != NULL && !log_dirs_is_offline(logs, log)) {
        return log;
    }
    if (!may_create_log(partition) || !may_pass_over(partition, log)) {
        return NULL;
    }
    return log_dirs_create(logs, partition_id(partition), partition_topic_name(partition),
                           partition->record.partition_epoch);
}

static void attach_log(struct partition *partition)
{
    if (partition->log == NULL) {
        partition->log = find_or_create_log(partition);
    }
    if (partition->log != NULL) {
        partition_configure(partition, partition->settings);
        log_watch(partition->log, &partition->log_changed);
    }
}

static bool has_usable_log(const struct partition *partition)
{
    return partition->log != NULL && !log_dirs_is_offline(partition->owner->logs, partition->log);
}

static enum role due_role(const struct partition *partition)
{
    if (partition->is_record_void || !has_usable_log(partition) || partition->record.leader < 0) {
        return ROLE_IDLE;
    }
    if (partition->record.leader != partition->owner->view->broker_id) {
        return ROLE_FOLLOWER;
    }
    if (partition->record.leader_epoch < partition->heard_epoch) {
        return ROLE_IDLE;
    }
    return log_is_busy(partition->log) ? ROLE_IDLE : ROLE_LEADER;
}

/*
 * A lossy election can give out offsets again that this log has already let go of, and with no
 * records it has no epoch by which its leader would notice. Nobody relies on it, so it starts over,
 * unless it has been in the ISR since.
 */
static void restart_emptied_log(const struct partition *partition)
{
    const struct partition_record *record = &partition->record;
    struct log *log = partition->log;
    if (record->lossy_epoch > partition->in_sync_epoch && !log_is_busy(log) &&
        log_first_offset(log) > 0 && log_first_offset(log) == log_end_offset(log) &&
        !brokers_contain(record->witnesses, partition->owner->view->broker_id)) {
        log_reset(log, 0);
    }
}

void partition_take_due_role(struct partition *partition)
{
    const enum role due = due_role(partition);
    if (due == partition->role && partition->role_epoch == partition->record.leader_epoch) {
        return;
    }
    if (partition->role == ROLE_LEADER) {
        leadership_end(partition);
    } else if (partition->role == ROLE_FOLLOWER) {
        log_defer_syncs(partition->log, false);
    }
    if (due == ROLE_FOLLOWER && partition->role_epoch != partition->record.leader_epoch) {
        restart_emptied_log(partition);
    }
    waitlist_drain(&partition->on_watermark);
    partition->role = due;
    partition->role_epoch = partition->record.leader_epoch;
    partition->is_halted = false;
    if (due == ROLE_LEADER) {
        if (partition->record.lossy_epoch == partition->role_epoch) {
            log_accept_loss(partition->log);
        }
        leadership_begin(partition);
    }
    notify_observers(partition);
}

/* Its data folder has failed. A leader takes up no other log before its record has changed. */
static void detach_log(struct partition *partition)
{
    log_watch(partition->log, NULL);
    partition->log = NULL;
    list_remove(&partition->in_flawed);
    partition_note_damage(partition);
    if (partition->record.leader != partition->owner->view->broker_id) {
        attach_log(partition);
        partition_take_due_role(partition);
    }
}

static void on_log_changed(void *context)
{
    struct partition *partition = context;
    partition_take_due_role(partition);
    if (partition->log != NULL && !has_usable_log(partition)) {
        detach_log(partition);
    }
    if (partition->role == ROLE_FOLLOWER && partition->store != log_store_of(partition->log)) {
        notify_observers(partition);
    }
    if (partition->role == ROLE_LEADER) {
        leadership_review(partition);
    }
    partition_review_harm(partition);
    waitlist_drain(&partition->on_log_change);
}

struct partition *partition_open(struct partitions *owner, const struct topic_record *topic,
                                 const struct partition_record *record)
{
    struct partition *partition = NEW(struct partition);
    partition->owner = owner;
    partition->topic_name = string_copy(topic->name);
    partition->settings = topic_effective_settings(topic, &owner->view->settings.topic_defaults);
    partition->record = partition_record_copy(record);
    partition->is_record_void = true;
    partition->in_sync_epoch = -1;
    task_init(&partition->log_changed, owner->loop, on_log_changed, partition);
    return partition;
}

void partition_adopt(struct partition *partition, const struct partition_record *record)
{
    const int32_t known = partition->record.partition_epoch;
    if (record->partition_epoch < known ||
        (record->partition_epoch == known && !partition->is_record_void)) {
        return;
    }
    partition_record_free(&partition->record);
    partition->record = partition_record_copy(record);
    partition->is_record_void = false;
    if (brokers_contain(record->isr, partition->owner->view->broker_id)) {
        partition->in_sync_epoch = record->leader_epoch;
    }

    /* Not left to the next heartbeat: a mended replica can be back in the ISR before that. */
    partition->has_unheard_damage &= partition_trusts(record, partition->owner->view->broker_id);

    attach_log(partition);
    partition_take_due_role(partition);
    if (partition->role == ROLE_LEADER) {
        leadership_adopt_record(partition);
    } else {
        waitlist_drain(&partition->on_watermark); /* It may have left the ISR. */
    }
    partition_review_harm(partition);
}

void partition_void_record(struct partition *partition)
{
    partition->is_record_void = true;
    partition_take_due_role(partition);
}

void partition_close(struct partition **partition)
{
    struct partition *closing = *partition;
    *partition = NULL;
    partition_void_record(closing);
    if (closing->log != NULL) {
        log_watch(closing->log, NULL);
    }
    list_remove(&closing->troubled);
    list_remove(&closing->in_flawed);
    task_cancel(&closing->log_changed);
    waitlist_drain(&closing->on_log_change);
    partition_record_free(&closing->record);
    string_deinit(&closing->topic_name);
    memory_free(closing);
}
