/* The APIs that write and read partitions' logs. */
#pragma once

#include "broker/fetch/fetch_sessions.h"
#include "broker/partition/inspector.h"
#include "broker/partition/partitions.h"
#include "broker/replication/feeds.h"
#include "net/request.h"
#include "protocol/internal/replica_patch.h"
#include "protocol/messages/delete_records.h"
#include "protocol/messages/fetch.h"
#include "protocol/messages/list_offsets.h"
#include "protocol/messages/offset_for_leader_epoch.h"
#include "protocol/messages/produce.h"
#include "protocol/messages/write_txn_markers.h"

struct post;

/* All are borrowed. */
struct log_access {
    const struct settings *settings;
    const struct image *image;
    struct partitions *partitions;
    struct log_dirs *logs;
    struct inspector *inspector;
    struct fetch_sessions *sessions;
    struct post *post;
};

enum api_outcome api_produce(struct log_access *access, struct request *request,
                             const struct produce_request *in, struct produce_response *out);

enum api_outcome api_fetch(struct log_access *access, struct request *request,
                           const struct fetch_request *in, struct fetch_response *out);

enum api_outcome api_list_offsets(struct log_access *access, struct request *request,
                                  const struct list_offsets_request *in,
                                  struct list_offsets_response *out);

enum api_outcome api_offset_for_leader_epoch(struct log_access *access, struct request *request,
                                             const struct offset_for_leader_epoch_request *in,
                                             struct offset_for_leader_epoch_response *out);

enum api_outcome api_delete_records(struct log_access *access, struct request *request,
                                    const struct delete_records_request *in,
                                    struct delete_records_response *out);

enum api_outcome api_write_txn_markers(struct log_access *access, struct request *request,
                                       const struct write_txn_markers_request *in,
                                       struct write_txn_markers_response *out);

enum api_outcome api_replica_fetch(struct feeds *feeds, struct request *request,
                                   const struct replica_fetch_request *in,
                                   struct replica_fetch_response *out);

enum api_outcome api_replica_patch(struct partitions *partitions, struct request *request,
                                   const struct replica_patch_request *in,
                                   struct replica_patch_response *out);
