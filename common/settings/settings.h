/* A node's settings, read from a file in the syntax of Kafka's server.properties. */
#pragma once

#include "common/address.h"
#include "common/array.h"
#include "common/diag.h"
#include "common/settings/access_settings.h"
#include "common/settings/budget.h"
#include "common/settings/dynamic_settings.h"
#include "common/settings/listeners.h"
#include "common/settings/node_links.h"
#include "common/settings/properties.h"
#include "common/settings/topic_settings.h"

enum node_role {
    ROLE_BROKER,
    ROLE_CONTROLLER
};

/* As `process.roles` spells it. */
const char *node_role_name(enum node_role role);

enum replica_selector {
    SELECT_LEADER,
    SELECT_BY_RACK,
};

/* Within the broker's data folder: that of a controller which shares its file. */
#define CONTROLLER_SUBFOLDER "__cluster_metadata"

#define DATA_FOLDERS_MAX 64

/* Enough for any quorum worth running, and it bounds the search for repeats. */
#define VOTERS_MAX 9

/* A broker's file may give only the controllers' addresses. */
#define UNKNOWN_VOTER_ID (-1)

struct voter {
    int32_t id;
    struct address address;
};

/* An unknown id matches any. */
bool voters_match(const struct voter *a, const struct voter *b);

struct voters {
    ARRAY_OF(struct voter);
};

enum migration_policy {
    MIGRATION_BIDIRECTIONAL,
    MIGRATION_UPGRADE,
    MIGRATION_DOWNGRADE,
    MIGRATION_DISABLED,
};

/* The assignors that groups may use. The first is the default. */
enum assignor_offer {
    OFFER_UNIFORM_THEN_RANGE,
    OFFER_RANGE_THEN_UNIFORM,
    OFFER_UNIFORM,
    OFFER_RANGE,
};

/* What the controller is asked to make a coordinator's topic with. */
struct internal_topic_settings {
    int32_t partition_count;
    int32_t replication_factor;
    int32_t segment_bytes;
};

/* A client can save up its quota for this many windows of this length. */
struct quota_window {
    int32_t count;
    int32_t seconds;
};

struct settings {
    /* Every node. */
    enum node_role role;
    bool has_both_roles; /* The same file serves a node of the other role too. */
    int32_t node_id;
    struct string data_path; /* A broker's can be several, with commas between. */
    struct voters voters;    /* A controller is called at its own entry. */
    struct node_link_settings node_links;

    /* brokerd: memory. */
    int64_t memory_budget_bytes; /* -1: the daemon divides what the process has. */
    int32_t replicas_max;
    struct budget budget;

    /* brokerd: connections. */
    struct listeners listeners;
    struct string rack;
    int32_t request_max_bytes;
    int64_t queued_request_max_bytes;
    int64_t connection_max_idle_ms;
    struct access_settings access; /* Borrowed from `file`. */

    /* brokerd: membership and replication. */
    int32_t session_timeout_ms;
    int32_t heartbeat_interval_ms;
    int32_t replica_lag_max_ms;
    bool controlled_shutdown;
    struct dynamic_settings dynamic; /* Read it with settings_dynamic. */

    /* brokerd: topics and logs. */
    struct topic_settings topic_defaults;
    bool auto_create_topics;
    bool delete_topics;
    int32_t default_partition_count;
    int32_t default_replication_factor; /* -1: 3, or the cluster's broker count if that is fewer. */
    int64_t retention_check_interval_ms;
    bool cleaner_enable;
    int64_t cleaner_backoff_ms;
    int64_t cleaner_buffer_bytes;
    double cleaner_bytes_per_second;
    int64_t log_memory_bytes;
    int64_t catchup_bytes_per_second;
    int64_t log_reserve_bytes;
    int64_t scrub_interval_ms;
    int64_t scrub_bytes_per_second; /* 0: no scrub. */
    int32_t decompressed_max_bytes;
    int32_t fetch_max_bytes;
    int32_t fetch_session_slots;
    struct quota_window quota_window;
    struct quota_window mutation_quota_window;
    enum replica_selector replica_selector;
    int32_t producer_id_expiration_ms;

    /* brokerd: consumer groups. */
    struct internal_topic_settings offsets_topic;
    int32_t offsets_commit_timeout_ms;
    int32_t offsets_retention_minutes;
    int64_t offsets_retention_check_interval_ms;
    int32_t offset_metadata_max_bytes;
    int32_t group_initial_rebalance_delay_ms;
    int32_t group_min_session_timeout_ms;
    int32_t group_max_session_timeout_ms;
    int32_t group_max_size;
    int32_t consumer_session_timeout_ms; /* This and the next five: for the consumer protocol. */
    int32_t consumer_min_session_timeout_ms;
    int32_t consumer_max_session_timeout_ms;
    int32_t consumer_heartbeat_interval_ms;
    int32_t consumer_min_heartbeat_interval_ms;
    int32_t consumer_max_heartbeat_interval_ms;
    int32_t consumer_assignment_interval_ms;
    int32_t consumer_min_assignment_interval_ms;
    int32_t consumer_max_assignment_interval_ms;
    int32_t consumer_max_size;
    struct string group_protocols;
    enum assignor_offer group_assignors;
    enum migration_policy group_migration_policy;
    int64_t group_memory_bytes;

    /* brokerd: transactions. */
    struct internal_topic_settings transactions_topic;
    int32_t transactions_topic_min_isr;
    int32_t transaction_max_timeout_ms;
    int32_t transactional_id_expiration_ms;
    int64_t transaction_memory_bytes;

    /* controllerd. */
    int32_t election_timeout_ms;
    int32_t snapshot_interval_entries;
    int32_t disk_stall_max_ms;
    bool auto_leader_rebalance;
    int32_t leader_rebalance_delay_seconds;

    /* What all this was read from. */
    struct string file_name;
    struct properties file;
};

/* Fails with the file's name, the line, and for an unknown setting the nearest known name. */
bool settings_parse(struct settings *settings, const char *file_name, struct bytes text,
                    struct error *err);

/* Likewise. A file with both roles is read for `role`, where settings_parse reads it for the
 * broker. */
bool settings_parse_for(enum node_role role, struct settings *settings, const char *file_name,
                        struct bytes text, struct error *err);

/* A controller's entry among the voters. Never NULL once its file has been parsed. */
const struct voter *settings_own_voter(const struct settings *settings);

/* Those that can change while a broker runs, as the file has them. The view has those in force. */
struct dynamic_settings settings_dynamic(const struct settings *settings);

/* Names, once, the settings that have no effect on this node, and warns about its listeners. */
void settings_report(const struct settings *settings, struct diag *diag);

/* Also after a failed parse. */
void settings_deinit(struct settings *settings);
