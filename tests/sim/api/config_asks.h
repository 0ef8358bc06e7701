/* Requests about settings and the sizes of logs. What they return belongs to the drill. */
#pragma once

#include "protocol/messages/describe_configs.h"
#include "tests/sim/api/asks.h"
#include "tests/sim/drill/alteration.h"

/* Kafka's numbers, written again so that a test does not take them from what it tests. */
enum {
    GROUP = 32,

    FROM_TOPIC = 1,
    FROM_BROKER = 2,
    FROM_ALL_BROKERS = 3,
    FROM_FILE = 4,
    FROM_DEFAULT = 5,
    FROM_GROUP = 8,
};

/* The first of the response's results. */
const struct alteration_result *
send_alteration(struct drill_node *broker, const struct incremental_alter_configs_request *request);

/* These fail unless the changes are accepted. */
void alter_topic_settings(struct ask ask, const char *changes);
void alter_broker_settings(struct ask ask, const char *broker_name, const char *changes);
void alter_group_settings(struct ask ask, const char *group_id, const char *changes);

/* Fails unless there is such a setting. */
const struct describe_configs_response_config *ask_config(struct ask ask, int8_t type,
                                                          const char *name, const char *key);

/* Of the replica on the broker that is asked, or -1 if it has none. */
int64_t ask_log_size(struct ask ask);
