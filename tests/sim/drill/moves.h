/* Verbs for reassignment. Those of a drill act on partition 0, and name brokers as "4,5,6". */
#pragma once

#include "tests/sim/drill.h"

/* These two return once the controller has stored the new aim. */
void drill_move(struct drill_topic *topic, const char *brokers);
void drill_cancel_move(struct drill_topic *topic);

/* As the active controller has it: "[1,2,3]", or in a move "[3,4,1,2] +[4] -[1,2]". */
const char *drill_assignment(struct drill_topic *topic);
void drill_await_assignment(struct drill_topic *topic, const char *assignment);

/* Waits until, of the brokers that run, just these have a folder for the partition. */
void drill_await_logs_on(struct drill_topic *topic, const char *brokers);

/* One attempt, at any broker. An empty `target` cancels. True if it is known to be stored. */
bool topic_try_move(struct drill_topic *topic, int32_t partition, struct int32_array target);

/* Waits until the controller knows of no move, in any topic. */
void drill_await_no_moves(struct drill *drill);

/* One AlterReplicaLogDirs, which the broker gets little time to answer. */
enum kafka_error drill_try_place(struct drill_node *broker, struct bytes topic_name,
                                 int32_t partition, const char *path);
