/*
 * Moving a group between the protocols while it has members. They keep their ids and partitions,
 * and its generation and its epoch continue each other.
 */
#pragma once

#include "broker/group/group.h"

/* Gives a classic group the consumer protocol, for the member that `call` joins; or refuses it. */
enum kafka_error migration_upgrade(struct group *group, struct heartbeat_call *call,
                                   struct instant now);

/* When consumer_group_wants_downgrade. */
void migration_downgrade(struct group *group, struct instant now);
