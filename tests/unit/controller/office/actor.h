/* A scripted broker: it registers, sends heartbeats and takes pushes, and has no logs. */
#pragma once

#include "controller/state/keys.h"
#include "metadata/image.h"
#include "metadata/topic.h"
#include "net/link.h"
#include "net/server.h"
#include "protocol/internal/push.h"
#include "protocol/internal/session.h"
#include "tests/sim/sim.h"

/* A test may change it at any time. It outlasts a restart. */
struct script {
    int32_t broker_id;
    struct uuid disk_id;
    int32_t session_timeout_ms;
    int64_t clean_broker_epoch;
    int64_t disk_busy_ms;
    bool wants_shutdown;
    struct trouble_array damaged;
    enum kafka_error push_error;
    int64_t deletion_ms;                         /* How long a StopReplica takes. */
    struct replica_log_info_response_result log; /* What it says of every frozen partition. */
};

struct actor {
    struct sim_node *node;
    struct script script;

    /* The rest belongs to one run. Its numbers can still be read after the end. */
    struct address address;
    struct uuid incarnation_id;
    struct server *server;
    struct link *link;
    struct call call;
    struct timer next_call;
    bool has_session;
    bool may_shut_down;
    int32_t controller_epoch;
    int64_t broker_epoch;

    int64_t metadata_version;
    struct image image;
    struct map roles; /* The records of LeaderAndIsr. */
    struct arena arena;
    size_t full_push_count;
    size_t full_roles_count;
    size_t pushed_partition_count;
    size_t stopped_count;
    size_t question_count;
};

/* Begins a run on a node whose process is empty. */
void actor_start(struct actor *actor, struct keyring *keyring, struct address controller);

struct broker_registration_request actor_registration(const struct actor *actor);

/* The last record that LeaderAndIsr brought, or NULL. */
const struct partition_record *actor_role(const struct actor *actor, struct key partition);

/* That record, as "leader 1, isr [1,2]". */
const char *actor_view(struct actor *actor, struct key partition);

/* A deep copy of an internal message. */
void *message_kept(struct arena *arena, const struct message_type *type, const void *message);
