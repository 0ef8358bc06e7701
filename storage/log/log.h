/*
 * One partition's log. Loop thread only, and no call blocks.
 *
 * Offsets keep the order first <= durable end <= end, and ranges are half-open. An append is copied
 * to the tail in memory and can be read at once; the durable end follows by itself.
 *
 * Each batch starts where the one before ends, also after compaction, which leaves empty batches
 * in the place of those that it removes. So replicas can differ in where their batches end.
 */
#pragma once

#include "common/chain.h"
#include "common/settings/topic_settings.h"
#include "platform/loop.h"
#include "protocol/batch.h"
#include "protocol/kafka_error.h"
#include "protocol/marker.h"

struct log;

struct log_id {
    struct uuid topic_id;
    int32_t index;
};

/* Retention, compaction, rolling and durability. Nothing is removed from a log before it is
 * configured. */
void log_configure(struct log *log, const struct topic_settings *settings);

/*
 * `task` is scheduled when the durable end, the start or the durable deleted end moves, when the
 * log becomes established or stops being busy, and when it comes to want a patch or stops being
 * flawed. NULL stops that.
 */
void log_watch(struct log *log, struct task *task);

/* Of the oldest batch that is stored. Replicas copy from here. */
int64_t log_first_offset(const struct log *log);

/* Of the oldest record for clients: the first offset, or the deleted end if that is later. */
int64_t log_start_offset(const struct log *log);
int64_t log_end_offset(const struct log *log);

/*
 * Raises the deleted end to `offset`, which may lie inside a batch but not past the high watermark.
 * Segments that end before it are freed. Only a cut lowers it.
 */
void log_delete_before(struct log *log, int64_t offset);
int64_t log_deleted_end(const struct log *log);
int64_t log_durable_deleted_end(const struct log *log);

/*
 * How far compaction has gone. Here and for pins, a marker counts as a tombstone: one that deletes
 * the batches which are still in its transaction.
 */
struct log_compaction {
    int64_t clean_end;   /* Below it, no key has two records. */
    int64_t thinned_end; /* From it on, every batch is as it was first appended. */
    int64_t purged_end;  /* From it on, no tombstone has been removed for its age. */

    /* No tombstone below it, which may lie past the end, deletes a record that the log holds. */
    int64_t copied_clean_end;
};

struct log_compaction log_compaction(const struct log *log);

/* No tombstone below `clean_end` deletes a record that is appended from now on. */
void log_note_source(struct log *log, int64_t clean_end);

/* Embedded in its owner, which takes `node` off its list with list_remove to let go. */
struct log_pin {
    struct list_node node;
    int64_t offset;
};

/*
 * Keeps the tombstones from `offset` on, whatever their age, for a reader that has seen the records
 * before it. A pin that is set already is moved.
 */
void log_pin(struct log *log, struct log_pin *pin, int64_t offset);

/* Of all its batches, written or not. */
int64_t log_size_bytes(const struct log *log);

/* What survives a power cut; under DURABILITY_RELAXED, what survives the process. */
int64_t log_durable_end(const struct log *log);

/* False until a new log's folder is on disk. */
bool log_is_established(const struct log *log);

/* While a cut or a reset is under way. Do not append, read, cut or trust the offsets meanwhile. */
bool log_is_busy(const struct log *log);

/* Damage left it shorter than it was known to be on disk. Ends when it grows that far again. */
bool log_is_damaged(const struct log *log);

/* Ends that at once: what is left has been elected in spite of the loss. */
void log_accept_loss(struct log *log);

/*
 * A batch has gone bad in its file. The log keeps its length, and all else in it can be read, but
 * its durable end stays at that batch until it is patched, cut off or removed by retention.
 */
bool log_is_flawed(const struct log *log);

/* The offset from which a flawed log wants a peer's batches; -1 while it wants none. */
int64_t log_patch_wanted(const struct log *log);

/*
 * Writes them over the bad bytes, and checks the segment again. It takes only batches that have the
 * offsets and epochs of its own, so any replica may supply them; but none that compaction may have
 * changed, here or there. False if it takes none now, which the watcher is told.
 */
bool log_patch(struct log *log, struct bytes batches);

/* True if all of it is on disk, in any mode. If not, sees to that and tells the watcher. */
bool log_ensure_synced(struct log *log);

/*
 * For a replica that nobody waits for. While this is on, a log under DURABILITY_SYNC is synced only
 * every few megabytes or every second of appends, and its durable end moves in those steps.
 */
void log_defer_syncs(struct log *log, bool defers);

/* Stored lazily. After a loss it may lie past the end. Retention never passes it. */
int64_t log_high_watermark(const struct log *log);
void log_set_high_watermark(struct log *log, int64_t offset);

/*
 * Stores `batch->bytes` under the base offset and leader epoch of `batch->header`. The caller has
 * checked the CRC, that the base offset is the log's end, and that the epoch is not below the last.
 */
void log_append(struct log *log, const struct batch *batch);

/* Of the last batch; -1 if none is known. */
int32_t log_last_epoch(const struct log *log);

/* Of the batch that holds `offset`; -1 if none is known. */
int32_t log_epoch_at(const struct log *log, int64_t offset);

struct epoch_end {
    int32_t epoch;
    int64_t end_offset;
};

/*
 * The log's last epoch up to `epoch`, and where the next one starts, or the log ends. If all its
 * epochs are later: -1 and where the first of them starts. If it has none: -1 and its end.
 */
struct epoch_end log_epoch_end(const struct log *log, int32_t epoch);

struct sequence_verdict {
    /*
     * OUT_OF_ORDER_SEQUENCE_NUMBER, INVALID_PRODUCER_EPOCH, or INVALID_TXN_STATE for a plain batch
     * of a producer whose transaction is open.
     */
    enum kafka_error error;

    bool is_duplicate; /* Of one of the producer's last five batches, which lies at: */
    int64_t base_offset;
    int64_t end_offset;
    int64_t max_timestamp_ms;
    bool is_new_producer; /* The log does not know its sequence, so any passed. */
};

/*
 * Judges an idempotent producer's batch by the log's content. Changes nothing. A new epoch starts
 * from sequence 0, also if a marker brought it. A batch without a sequence, as a coordinator writes
 * them, is never a duplicate or out of order.
 */
struct sequence_verdict log_check_sequence(const struct log *log, const struct batch_header *batch);

/* Of one log. A leader must begin no further one: open transactions are never forgotten. */
#define LOG_OPEN_TRANSACTIONS_MAX 10000

size_t log_open_transaction_count(const struct log *log);

struct marker_verdict {
    enum kafka_error error; /* INVALID_PRODUCER_EPOCH or TRANSACTION_COORDINATOR_FENCED. */

    /* It has the epoch of the producer's last marker and no later time. That one ends at: */
    bool is_repeat;
    int64_t end_offset;
};

/* Changes nothing. */
struct marker_verdict log_check_marker(const struct log *log, const struct marker *marker);

/*
 * The last stable offset: the high watermark, or where the first transaction begins that has no
 * marker below it. Never below the start, nor past the end.
 */
int64_t log_stable_offset(const struct log *log);

struct aborted_transaction {
    int64_t producer_id;
    int64_t first_offset;
    int64_t marker_offset;
};

/* In the order of their markers, so each producer's ascend. */
struct aborted_transactions {
    ARRAY_OF(struct aborted_transaction);
};

/* Retention or compaction has removed the records of every transaction aborted before this. */
int64_t log_aborts_floor(const struct log *log);

/* The offsets of records that have been read, none past the last stable offset. */
struct abort_range {
    int64_t from;
    int64_t to;
    int64_t floor; /* log_aborts_floor, from before they were read. */
};

/* A search for the aborted transactions that overlap a range. It may outlive its log. */
struct log_aborts;

struct log_aborts_result {
    bool is_done;

    /*
     * With either, the records must not be served. OFFSET_OUT_OF_RANGE: retention, compaction or a
     * cut overtook them, and they can be read anew. STORAGE_ERROR: a file is being rebuilt.
     */
    enum kafka_error error;

    struct aborted_transactions found; /* Until the search is closed. */
};

/* Unless it needs a file, it is done at once, and then `wake` is not scheduled. */
struct log_aborts *log_aborts_open(struct log *log, struct abort_range range, struct task *wake);
const struct log_aborts_result *log_aborts_result(const struct log_aborts *search);

/* At any time. Accepts NULL. */
void log_aborts_close(struct log_aborts **search);

/* For storage/log/producers.h. */
const struct producers *log_producers(const struct log *log);

/*
 * Removes every batch that ends after `offset`, with all that was derived from them, and lowers the
 * high watermark to match. Below the first offset, it is a reset. With `set_aside`, the removed
 * bytes are kept in a file. The log is busy until the cut is durable; if a committed marker goes,
 * that takes a read of all that stays. At or past the end, it does nothing.
 */
void log_cut(struct log *log, int64_t offset, bool set_aside);

/* Just before a cut or a reset, and durable with it: the log is damaged while short of `end`. */
void log_expect_loss(struct log *log, int64_t end);

/* Empties the log, to go on from `offset`. It is busy until that is durable. */
void log_reset(struct log *log, int64_t offset);

/* Whole batches, from the one that holds `from`, that end at or before `to`. */
struct log_range {
    int64_t from; /* Between the log's first offset and its end. */
    int64_t to;
    size_t max_bytes;
    bool at_least_one; /* Even if the first batch is larger than `max_bytes`. */

    /*
     * Of the batches without records, only one that comes last is given. With `at_least_one`, it
     * comes alone only if it reaches `to`.
     */
    bool skips_empty;

    /*
     * The reader is behind and will ask for what follows, and no append waits for it. Its reads of
     * the files run ahead of it, and give way to appends.
     */
    bool is_backlog;
};

/*
 * Adds the range to `out`, sharing the tail's memory, and sets `*next` to the offset after it, or
 * to `from` if it adds nothing. False, with nothing added, if the range is no longer in memory.
 */
bool log_read_tail(struct log *log, struct log_range range, struct chain *out, int64_t *next);

/* A read of the files. It may outlive its log. */
struct log_read;

struct log_read_result {
    bool is_done;

    /* OFFSET_OUT_OF_RANGE: retention, a cut or a deletion overtook it. STORAGE_ERROR: bad bytes. */
    enum kafka_error error;

    struct chain records; /* Their CRCs hold. The caller may take them. */
    int64_t next;

    /* A search by time sets these; the offset is -1 if no record matches. */
    int64_t offset;
    int64_t timestamp_ms;
};

/* For a range that log_read_tail refused. It may stop short, at a segment's end. */
struct log_read *log_read_open(struct log *log, struct log_range range, struct task *wake);

#define LOG_LATEST_TIMESTAMP INT64_MAX

/*
 * Finds the first record from the start and below `to` whose timestamp is at least `timestamp_ms`;
 * or, for LOG_LATEST_TIMESTAMP, the first with the highest timestamp.
 */
struct log_read *log_search_open(struct log *log, int64_t timestamp_ms, int64_t to,
                                 struct task *wake);

/* `wake` is scheduled when this is done. */
struct log_read_result *log_read_result(struct log_read *read);

/* At any time. Accepts NULL. */
void log_read_close(struct log_read **read);
