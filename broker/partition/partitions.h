/* The replicas that this broker holds, and what the controller tells them. Loop thread only. */
#pragma once

#include "broker/cluster/view.h"
#include "broker/partition/refusals.h"
#include "protocol/internal/push.h"
#include "protocol/internal/session.h"
#include "storage/log/log_dirs.h"

struct partitions;
struct partition;

/* Borrows its arguments. */
struct partitions *partitions_open(struct loop *loop, const struct settings *settings,
                                   const struct cluster_view *view, struct log_dirs *logs);
void partitions_close(struct partitions **partitions); /* Accepts NULL. */

/* NULL if this broker is not a replica. Keep the id, never the pointer. */
struct partition *partitions_find(const struct partitions *partitions, struct log_id id);

/* A batch, checked or not, was refused because this broker has no such replica. See refusals.h. */
void partitions_note_stray(struct partitions *partitions, struct destination destination,
                           struct bytes batch);

/* The pushes. The caller has checked their headers, and has put their topics in the view. */
void partitions_apply(struct partitions *partitions, const struct leader_and_isr_request *push);
void partitions_stop(struct partitions *partitions, const struct stop_replica_request *push);
void partitions_describe_logs(struct partitions *partitions,
                              const struct replica_log_info_request *question, struct arena *arena,
                              struct replica_log_info_response *answer);

/* Call it when a topic's record has come: its replicas here take its settings. */
void partitions_configure(struct partitions *partitions, const struct topic_record *topic);

/* Call it when the view's brokers have changed: a follower may now be fit for the ISR. */
void partitions_note_brokers(struct partitions *partitions);

/* Call it when the view says so: followers send their consumers back to the leaders. */
void partitions_note_lost_controller(struct partitions *partitions);

/* Gives up every role until the next push. For when the broker's epoch has been replaced. */
void partitions_resign(struct partitions *partitions);

/* `task` is scheduled whenever a leader makes a proposal. NULL stops that. */
void partitions_watch_proposals(struct partitions *partitions, struct task *task);

/* Fills `request->proposals` with every proposal still open, sent before or not. */
void partitions_collect_proposals(struct partitions *partitions, struct arena *arena,
                                  struct alter_isr_request *request);

/* Takes a response that has no top-level error. Late and repeated ones are harmless. */
void partitions_settle_proposals(struct partitions *partitions,
                                 const struct alter_isr_response *response);

/* Fills in the troubles, in turns if they are many. They are borrowed until the next call. */
void partitions_report_troubles(struct partitions *partitions,
                                struct broker_heartbeat_request *heartbeat);

/* Embedded in its owner, which takes `node` off its list with list_remove to stop observing. */
struct role_observer {
    struct list_node node;

    /*
     * A partition began or ceased to lead or follow, in a new leader epoch or because it is about
     * to be freed; or a follower's log has moved to another data folder. Called from inside the
     * change: take note, and act in a task.
     */
    void (*changed)(void *context, struct partition *partition);
    void *context;
};

void partitions_observe(struct partitions *partitions, struct role_observer *observer);
