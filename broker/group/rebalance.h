/* A group's changes of state, and what the steps of membership.h share. For those steps only. */
#pragma once

#include "broker/group/membership.h"

/* Starts a rebalance, or ends the joining of the current one if nobody is missing any more. */
void rebalance_note_change(struct membership *membership, const char *reason, struct instant now);

/* A new member has come. */
void rebalance_extend_gathering(struct membership *membership, struct instant now);

/* `phase_end` has come. */
void rebalance_time_out(struct membership *membership, struct instant now);

/* The leader's assignment is stored. */
void rebalance_finish(struct membership *membership, struct instant now);

/* It cannot be stored. The members that wait for it get `error`, and all must join again. */
void rebalance_abandon(struct membership *membership, enum kafka_error error, struct instant now);

/* Ends the joining if the group is PREPARING and nobody is missing. */
void rebalance_check_joined(struct membership *membership, struct instant now);

/* Dismisses its call and frees it. The caller notes the change. */
void rebalance_evict(struct membership *membership, struct member *member);

void rebalance_ask_to_store(struct membership *membership);
