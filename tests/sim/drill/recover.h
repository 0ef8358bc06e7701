/* The requests of `ballast partition explain` and `recover`. */
#pragma once

#include "protocol/internal/operator.h"
#include "tests/sim/drill.h"

/* Waits until `broker` has the controller's view, and any inquiry into the logs has ended. */
const struct explain_partition_response *drill_explain(struct drill_node *broker, const char *topic,
                                                       int32_t index);

/* Of partition 0. */
const struct describe_replica_response *drill_position(struct drill_node *broker,
                                                       struct drill_topic *topic);

/* One attempt, on the grounds of `preview`. */
enum kafka_error drill_recover(struct drill_node *broker,
                               const struct explain_partition_response *preview, int32_t leader);
