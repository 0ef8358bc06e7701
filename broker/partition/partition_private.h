/* What the files of broker/partition share. */
#pragma once

#include "broker/partition/leader.h"
#include "broker/partition/partition.h"
#include "broker/partition/partitions.h"

struct partitions {
    struct loop *loop;
    const struct settings *settings;
    const struct cluster_view *view;
    struct log_dirs *logs;

    struct map by_id;
    struct map by_folder; /* A topic made again has a new id, but the same folders. */
    struct list observers;
    struct refusals refusals;
    int64_t last_probe; /* Of all leaderships, so that an old echo answers no new probe. */

    /* Leaders that wait for time to pass, for a broker's state, and for the controller. */
    struct list ticking;
    struct list held_up;
    struct list proposing;
    struct timer tick;
    struct task *proposal_watcher;

    struct list flawed;
    struct task *flaw_watcher;

    /* Those that may have a trouble to report, and the last report, which is on the heap. */
    struct list troubled;
    struct trouble_array damaged;
    struct trouble_array stranded;
};

enum role {
    ROLE_IDLE,
    ROLE_LEADER,
    ROLE_FOLLOWER
};

/* What exists only while a partition leads. */
struct leadership {
    struct leader rules;
    struct waitlist on_append;
    struct waitlist on_deletion;
    struct waitlist on_confirmation; /* By probe. */
    struct list_node ticking;
    struct list_node held_up;
    struct list_node proposing;
};

struct partition {
    struct partitions *owner;
    struct string topic_name;
    struct topic_settings settings;
    struct partition_record record;
    bool is_record_void; /* It was given to an earlier broker epoch. */

    struct log *log;         /* NULL while it is offline, or missing and may not be created. */
    struct log_store *store; /* The log's, when the observers were last told. */
    bool has_admitted_loss;
    bool has_unheard_damage;
    struct list_node troubled;
    bool was_undamaged; /* When it was last reviewed. */
    struct list_node in_flawed;
    struct task log_changed;
    struct waitlist on_log_change;

    enum role role;
    int32_t role_epoch;
    bool is_halted;
    struct waitlist on_watermark;
    struct leadership leadership;
    struct list audiences;
    int32_t in_sync_epoch; /* The last leader epoch in whose ISR this run has been, or -1. */
    int32_t heard_epoch;   /* A follower has said that leaderships before this one are over. */
};

static inline struct destination destination_of(const struct partition *partition)
{
    return (struct destination){partition_topic_name(partition), partition->record.index};
}

/* role.c */
struct partition *partition_open(struct partitions *owner, const struct topic_record *topic,
                                 const struct partition_record *record);

/* Leaves the log in the store, unwatched. */
void partition_close(struct partition **partition);

/* Takes all but the durability, which changes only with the partition's own record. */
void partition_configure(struct partition *partition, struct topic_settings settings);

/* Ignores a record that is no newer than the one it has. */
void partition_adopt(struct partition *partition, const struct partition_record *record);
void partition_void_record(struct partition *partition);
void partition_take_due_role(struct partition *partition);

/* It has no log, because of a data folder that is offline. That says nothing of what it holds. */
bool partition_is_offline(const struct partition *partition);

/* append.c */

/* Of a serving leader, for a batch that is yet to be given its offsets. */
struct append_receipt leadership_receipt(const struct partition *partition);

/* Appends the batch whoever sent it, unless the disk or the ISR forbids that for now. */
enum kafka_error leadership_append(struct partition *partition, const struct batch *batch,
                                   enum acks acks, struct append_receipt *receipt);

/* flaws.c. For after the log or the record has changed. */
void partition_review_harm(struct partition *partition);

/* leadership.c */
void leadership_begin(struct partition *partition);
void leadership_end(struct partition *partition);

/* Takes the ISR from the partition's record, which ends any proposal. */
void leadership_adopt_record(struct partition *partition);

/* Decides again, and acts. For after any input has changed. */
void leadership_review(struct partition *partition);
void leadership_tick(void *partitions);

/* troubles.c */

/* For a leader whose ISR has changed. */
void partition_note_isr(struct partition *partition);
