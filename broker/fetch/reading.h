/*
 * The partitions that one consumer reads, for one Fetch or for a whole session. Loop thread only.
 *
 * Each is looked at when it is named and then only when it changes, so a fetch costs in proportion
 * to what is new. What is found is gathered until the fetch is answered.
 */
#pragma once

#include "broker/partition/partition.h"
#include "broker/partition/partitions.h"

/* A client names its topics by id from Fetch version 13, and by name before. */
struct source_name {
    struct uuid topic_id;
    struct bytes topic_name;
    int32_t index;
};

struct source_position {
    int64_t offset;
    int32_t max_bytes;
    int32_t leader_epoch;
    int32_t last_epoch;
};

/* What a response says of a partition. */
struct source_state {
    enum kafka_error error;
    int64_t high_watermark;
    int64_t stable_end;
    int64_t readable_end; /* One of those two, by the isolation level. */
    int64_t log_start_offset;
    struct epoch_end diverging; /* Its end offset is -1 unless the reader has diverged. */
    int32_t preferred_replica;  /* -1 unless it is to read at that follower instead. */
};

struct source {
    struct reading *reading;
    struct list_node member;
    struct source_name name;
    struct source_position position;

    struct source_state state;
    struct source_state sent;
    struct chain records;
    int64_t next_offset; /* After `records`. */
    struct log_read *cold_read;
    bool was_served;

    /* Under read_committed: the transactions to leave out of `records`. */
    struct aborted_transactions aborted;
    struct abort_range last_read;
    struct log_aborts *abort_search; /* Of `last_read`. No record may be sent before it is done. */

    struct list_node unread;
    struct list_node reportable;
    struct waiter waiter;
    struct task changed;
};

struct reading {
    struct loop *loop;
    const struct image *image;
    struct partitions *partitions;

    struct map by_name;
    struct list sources;
    size_t weight;          /* The bytes that they take. */
    struct list unread;     /* To be looked at. */
    struct list reportable; /* With something that the consumer has not been told. */

    int64_t access_version; /* Of the image, when all were last found readable. */

    struct task *wake; /* Of the fetch in progress, if any. */
    bool is_committed_only;
    size_t gathered_bytes;
    size_t cold_bytes; /* What the reads under way may bring. */
    size_t cold_count; /* Of those, and of the searches for aborted transactions. */
    bool is_due;       /* The fetch waits only for the reads under way, so no other starts. */
};

void reading_init(struct reading *reading, struct loop *loop, const struct image *image,
                  struct partitions *partitions);
void reading_deinit(struct reading *reading);

/* Adds the partition, or moves it. Not during a fetch. */
void reading_set(struct reading *reading, struct source_name name, struct source_position position);
void reading_forget(struct reading *reading, struct source_name name);

/* NULL if the view has no such topic. */
const struct image_topic *source_topic(const struct source *source);

struct reading_limits {
    size_t min_bytes;
    size_t max_bytes;
    bool has_waited;     /* For as long as the consumer allows. */
    struct bytes rack;   /* The consumer's. Without one, it is served only by leaders. */
    bool hides_last_gap; /* An empty batch that ends the log is not sent by itself. */
    bool (*may_read)(void *context, struct bytes topic_name);
    void *context;
};

/* Begins a fetch. `wake` is scheduled whenever gathering again may find more. */
void reading_begin(struct reading *reading, bool is_committed_only, struct task *wake);

/*
 * True once it is time to answer: the wait is over, or there is enough, an error, or more than
 * there is room for; and the disk has brought what it was asked for by then.
 */
bool reading_gather(struct reading *reading, const struct reading_limits *limits);

/* Moves the source's records to `out`, and notes its state as told. Read `aborted` after this. */
void source_send(struct source *source, struct chain *out);

/* Ends the fetch, and drops whatever was gathered but not sent. */
void reading_end(struct reading *reading);
