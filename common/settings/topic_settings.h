/* The settings that a topic can override. A plain value. */
#pragma once

#include "common/bytes.h"
#include "common/error.h"

/* These numbers are stored. */
enum durability {
    DURABILITY_SYNC = 0,    /* A record counts once it is on disk. */
    DURABILITY_RELAXED = 1, /* A record counts once it is in the page cache. */
};

/* Flags. With neither, a log keeps everything. */
enum cleanup_policy {
    CLEANUP_COMPACT = 1 << 0,
    CLEANUP_DELETE = 1 << 1,
};

enum compression_type {
    COMPRESSION_OF_PRODUCER,
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_SNAPPY,
    COMPRESSION_LZ4,
    COMPRESSION_ZSTD,
};

struct compression_settings {
    enum compression_type type;
    int32_t gzip_level;
    int32_t lz4_level;
    int32_t zstd_level;
};

enum timestamp_type {
    TIMESTAMP_CREATE_TIME,
    TIMESTAMP_LOG_APPEND_TIME,
};

struct topic_settings {
    enum durability durability;
    int32_t min_isr; /* -1: half the replication factor, rounded up. */
    bool unclean_election;
    int32_t cleanup_policy; /* Of enum cleanup_policy. */
    double min_dirty_ratio;
    int64_t min_compaction_lag_ms;
    int64_t max_compaction_lag_ms;
    int64_t delete_retention_ms;
    int64_t retention_ms;    /* -1: for ever. */
    int64_t retention_bytes; /* -1: no limit. */
    int32_t segment_bytes;
    int32_t
        test_segment_bytes; /* If not 0, topic_effective_settings puts it in place of the last. */
    int64_t segment_ms;
    int32_t index_interval_bytes;
    int32_t message_max_bytes;
    int32_t decompressed_record_max_bytes;
    struct compression_settings compression;
    enum timestamp_type timestamp_type;
    int64_t timestamp_before_max_ms;
    int64_t timestamp_after_max_ms;
};

/* Every setting at its built-in default. */
struct topic_settings topic_settings_defaults(void);

/*
 * Applies one override by its Kafka name. Fails, naming the cause, on an unknown name, on a bad
 * value, and on a value whose behaviour Ballast does not have.
 */
bool topic_settings_set(struct topic_settings *settings, struct bytes name, struct bytes value,
                        struct error *err);

/* Fails on an override that is good by itself, but not for a topic of this durability. */
bool topic_setting_suits(enum durability durability, struct bytes name, struct bytes value,
                         struct error *err);
