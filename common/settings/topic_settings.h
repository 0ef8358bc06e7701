/* The settings that a topic can override. A plain value. */
#pragma once

#include "common/bytes.h"
#include "common/error.h"

/* These numbers are stored. */
enum durability {
    DURABILITY_SYNC = 0,    /* A record counts once it is on disk. */
    DURABILITY_RELAXED = 1, /* A record counts once it is in the page cache. */
};

enum cleanup_policy {
    CLEANUP_DELETE,
    CLEANUP_COMPACT, /* Internal topics only: retention leaves them alone. */
};

struct topic_settings {
    enum durability durability;
    int32_t min_isr; /* -1: half the replication factor, rounded up. */
    bool unclean_election;
    enum cleanup_policy cleanup_policy;
    int64_t retention_ms;    /* -1: for ever. */
    int64_t retention_bytes; /* -1: no limit. */
    int32_t segment_bytes;
    int64_t segment_ms;
    int32_t index_interval_bytes;
    int32_t message_max_bytes;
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
