/*
 * One partition of a coordinator's topic, and the state that its records build. Loop thread only.
 *
 * The state exists only while this broker leads the partition, and starts afresh in each leader
 * epoch. It learns of a record in one way, whoever wrote it: by reading it from the log, below the
 * high watermark. So it never holds what a failover could take back.
 */
#pragma once

#include "broker/coordinator/draft.h"
#include "broker/coordinator/machine.h"
#include "broker/partition/partitions.h"
#include "broker/partition/transactions.h"

/* The same for all shards of a coordinator. */
struct shard_parts {
    struct loop *loop;
    struct partitions *partitions;
    struct bytes topic_name;
    const struct shard_machine *machine;
    void *context; /* For the machine's `open`. */
    int64_t write_timeout_ms;
    size_t batch_max_bytes;
};

/* Borrows its arguments. */
struct shard *shard_open(const struct shard_parts *parts, struct inflater *inflater);
void shard_close(struct shard **shard);

/* The partition's role has changed. The shard stops serving at once, and follows in a task. */
void shard_note_role(struct shard *shard, struct log_id id);

/* Sets `*state`, or gives NOT_COORDINATOR or COORDINATOR_LOAD_IN_PROGRESS. */
enum kafka_error shard_state(const struct shard *shard, void **state);

struct log_id shard_log_id(const struct shard *shard);

/* The leader epoch that its state was loaded in. */
int32_t shard_leader_epoch(const struct shard *shard);

/* Embedded in whatever waits for a draft to be stored. */
struct shard_write {
    struct task *wake; /* The owner sets this. It is scheduled when the write is done. */
    bool is_done;

    /*
     * NONE: committed, and applied. MESSAGE_TOO_LARGE: not stored. NOT_COORDINATOR and
     * COORDINATOR_NOT_AVAILABLE: it may or may not be stored.
     */
    enum kafka_error error;

    struct list_node node;
    struct timer deadline;
    int64_t end_offset;
    int64_t probe;
};

/* Whether each part of `draft` fits in a batch. */
bool shard_accepts(const struct shard *shard, const struct draft *draft);

/*
 * Copies a draft that has records. Drafts are stored in the order of these calls, and those of one
 * turn share a batch. Borrows `write` until it is done or cancelled; NULL if nobody waits.
 */
void shard_submit(struct shard *shard, const struct draft *draft, struct shard_write *write);

/*
 * Stores nothing. `write` ends with `refusal` once the followers have shown that no successor had
 * begun by now, or else with NOT_COORDINATOR or COORDINATOR_NOT_AVAILABLE. For a shard that serves.
 */
void shard_confirm_refusal(struct shard *shard, enum kafka_error refusal,
                           struct shard_write *write);

/* One that writes in its transaction. Neither number is negative. */
struct shard_producer {
    int64_t id;
    int16_t epoch;
    struct txn_consent consent;
};

/* Whether the producer's coordinator must be asked first. If so, gives it a blank consent. */
bool shard_prepare_consent(const struct shard *shard, struct shard_producer *producer);

/*
 * Appends a draft of one part, which the shard accepts, as a batch of that producer's transaction.
 * An error may be one of partition_check_consent's, and means that nothing was appended. Without
 * one, `write` is as for shard_submit.
 */
enum kafka_error shard_submit_pending(struct shard *shard, const struct draft *draft,
                                      const struct shard_producer *producer,
                                      struct shard_write *write);

/* Whether the state may lack something that has been submitted. */
bool shard_has_unapplied(const struct shard *shard);

/* Stops the waiting, not the storing. Safe to repeat, and on a zeroed write. */
void shard_write_cancel(struct shard_write *write);
