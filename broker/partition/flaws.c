#include "broker/partition/flaws.h"

#include "broker/partition/partition_private.h"

static void review_flaw(struct partition *partition)
{
    struct partitions *owner = partition->owner;
    if (!log_is_flawed(partition->log)) {
        list_remove(&partition->in_flawed);
        return;
    }
    list_include(&owner->flawed, &partition->in_flawed);
    if (owner->flaw_watcher != NULL) {
        task_schedule(owner->flaw_watcher);
    }
    const struct partition_record *record = &partition->record;
    const bool leads_alone = record->leader == owner->view->broker_id && record->isr.count == 1;
    if (!leads_alone) {
        partition_note_damage(partition);
    }
}

void partition_review_harm(struct partition *partition)
{
    if (partition->log == NULL) {
        if (partition_is_offline(partition)) {
            partition_note_damage(partition);
        }
        return;
    }
    review_flaw(partition);

    /* Damage that recovery found is known already: it made the restart unclean. */
    const bool is_damaged = log_is_damaged(partition->log);
    if (is_damaged && partition->was_undamaged) {
        partition_note_damage(partition);
    }
    partition->was_undamaged = !is_damaged;
}

void partitions_watch_flaws(struct partitions *partitions, struct task *task)
{
    partitions->flaw_watcher = task;
}

struct partition *partitions_next_flawed(struct partitions *partitions)
{
    struct partition *partition = LIST_POP(&partitions->flawed, struct partition, in_flawed);
    if (partition != NULL) {
        list_append(&partitions->flawed, &partition->in_flawed);
    }
    return partition;
}

struct log *partitions_find_log(const struct partitions *partitions, struct log_id id)
{
    const struct partition *partition = partitions_find(partitions, id);
    return partition != NULL ? partition->log : NULL;
}
