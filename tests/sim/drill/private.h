/* What the parts of the drill share, with each other and with the random runs of chaos/. */
#pragma once

#include "common/first_user.h"
#include "common/settings/settings.h"
#include "net/keyring.h"
#include "platform/file.h"
#include "tests/sim/checks/txn_ledger.h"
#include "tests/sim/clients/site.h"
#include "tests/sim/drill.h"

struct drill_node {
    struct drill *drill;
    enum node_role role;
    int32_t id;
    struct sim_node *machine;
    int32_t folder_count;
    struct bytes settings_text;
    struct settings settings;
    struct broker *broker;
    struct controller *controller;
    bool is_paused;
    bool is_stopping;
    bool has_lost_data; /* In a random run: it may have, and is not yet back in all its ISRs. */
    bool has_full_disk;
    bool has_met_full_disk; /* In this run, so it may exit, or fail to start. */
    bool has_faulty_disk;   /* It may exit. Its next start begins with a power cut. */
};

struct drill_topic {
    struct drill *drill;
    struct list_node node;
    struct ledger ledger;
    bool is_doomed; /* Its deletion has been asked for. */
    bool is_deleted;
    bool has_own_checks; /* Its records are not the ledger's kind, so the audit does not read them.
                          */
};

/* Part of the drill's array of nodes, which has the controllers first. */
struct drill_nodes {
    struct drill_node *items;
    size_t count;
};

struct drill {
    struct sim *sim;
    struct arena arena;
    struct keyring keyring;
    struct first_user first_user;
    struct sim_node *clients;
    struct site site;

    struct drill_nodes nodes;
    struct drill_nodes controllers;
    struct drill_nodes brokers;
    struct list topics;
    struct list connections;
    struct txn_ledger transactions;
};

/* setup.c */

/* Adds the machines, formats their disks and starts every process. */
void nodes_init(struct drill *drill, const struct drill_shape *shape);
void nodes_deinit(struct drill *drill);

/* Of its data folders, from 0. */
const char *node_folder_path(const struct drill_node *node, int32_t index);
void node_format_folder(struct drill_node *node, int32_t index);
struct dir *node_open_folder(struct drill_node *node, int32_t index);

/* The data folder that has the first name of `path`, or else the first one. */
struct dir *node_open_home(struct drill_node *node, const char *path);

/* These three are for a node that is down. The first leaves a newly formatted disk. */
void node_replace_disk(struct drill_node *node);
struct dir *node_open_data(struct drill_node *node);
void node_close_data(struct drill_node *node, struct dir **data);

/* process.c: with sim.h, all that differs between the simulator and real processes. */

const char *drill_data_path(const struct drill_node *node);

/* Starts an empty process on a node that is down, so that a fault can be armed before node_run. */
void node_prepare(struct drill_node *node);

/* When the daemon ends, in any way, `is_paused` and `is_stopping` are cleared. */
void node_run(struct drill_node *node);

/* SIGTERM. */
void node_terminate(struct drill_node *node);

/* The disk answers with EIO: in the simulator once, and on a real machine until its next start. */
void node_fail_disk(struct drill_node *node);

/* Ends hangs, slowness and want of room, and disarms a fault that has not come. */
void node_heal_disk(struct drill_node *node);

/* nodes.c */

/* drill_stop, in two halves. The first does nothing unless the node is awake. */
void node_begin_stop(struct drill_node *node);
void node_await_end(struct drill_node *node);

/* Leaves `room` bytes free, until node_heal_disk. */
void node_fill_disk(struct drill_node *node, size_t room);

/* It runs, and is not paused. */
bool node_is_awake(const struct drill_node *node);

/* members.c */

/*
 * One step of adding or removing a voter. NONE once it is done; INVALID_REQUEST if it is refused.
 */
enum kafka_error members_try_alter(struct drill_node *asked, int32_t node_id, bool is_removal);

/*
 * One bounded step towards making a wiped controller a voter again. True once it knows that it is.
 */
bool members_try_readmit(struct drill_node *node);

/* calls.c */

/* As drill_request, at the newest version, and also NULL after `limit_ms`. */
const void *call_within(struct drill_node *broker, const struct api *api, const void *request,
                        int64_t limit_ms);
void calls_deinit(struct drill *drill);

/* survey.c */

/* The broker's Metadata for every topic. NULL if it does not answer soon. */
const struct metadata_response *survey_broker(struct drill_node *broker);

/* NULL if `metadata` is, or lacks it. */
const struct metadata_response_topic *survey_topic(const struct metadata_response *metadata,
                                                   struct bytes name);
bool survey_lists_broker(const struct metadata_response *metadata, int32_t id);
bool ids_contain(struct int32_array ids, int32_t id);

/* The first partition that lacks a leader or a member of its ISR, or NULL. */
const struct metadata_response_partition *
survey_find_ailing(const struct metadata_response_topic *topic);

struct drill_node *survey_await_leader(struct drill_topic *topic, int32_t partition);

/* Waits until every broker names all the others, and shows each partition led and its ISR whole. */
const struct metadata_response *survey_await_health(struct drill *drill, int64_t limit_ms);

/* topics.c */

/* Each makes one attempt, and is true if the topic is known to exist, or to be gone, after it. */
bool topic_try_create(struct drill *drill, const char *name, const char *spec);
bool topic_try_delete(struct drill_topic *topic);

/* NULL if it has no ledger. */
struct drill_topic *topic_find(struct drill *drill, struct uuid topic_id);

/* Starts a ledger for a topic that exists. NULL if its id has one already. */
struct drill_topic *topic_adopt(struct drill *drill, const struct metadata_response_topic *listed,
                                const char *spec);

/* records.c */

/* -1 if the leader does not say. */
int64_t records_list_offset(struct drill_node *leader, struct bytes topic, int32_t partition,
                            int64_t timestamp, enum isolation isolation);

/* The answers to read_committed fetches, from the log's start to its last stable offset. */
struct fetch_response_partition_array records_read_stable(struct drill_topic *topic,
                                                          int32_t partition);

/*
 * Reads all of a partition into its ledger, settles that, and returns the number of records.
 * `leader` is the broker to try first, or NULL.
 */
int64_t records_read_all(struct drill_topic *topic, int32_t partition, struct drill_node *leader);

/* audit.c */

/* Ends every fault and restarts what is down. */
void audit_restore(struct drill *drill);

/* The checks of drill_close. It leaves the brokers stopped. */
void audit_run(struct drill *drill);
