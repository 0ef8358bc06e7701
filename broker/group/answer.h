/* How the steps of membership.h hold calls and answer them. For those steps only. */
#pragma once

#include "broker/group/membership.h"

void answer_call(struct membership *membership, struct group_call *call, enum kafka_error error);

/* With the current generation, and for its leader the members. */
void answer_join(struct membership *membership, struct join_call *join,
                 const struct member *member);

/* With the member's assignment. */
void answer_sync(struct membership *membership, struct sync_call *sync,
                 const struct member *member);

/* The member is JOINING or SYNCING with `call`. One that it had made before is told to retry. */
void answer_later(struct membership *membership, struct member *member, struct group_call *call,
                  enum member_status status);

/* The member stops waiting, and its call gets `error`. */
void answer_dismiss(struct membership *membership, struct member *member, enum kafka_error error);

/* The member stops waiting and starts a whole session. Gives its call, if it has one. */
struct group_call *answer_release(struct membership *membership, struct member *member,
                                  struct instant now);

/* Starts a whole session, unless the member is waiting: then its answer will. */
void answer_renew_session(struct membership *membership, struct member *member, struct instant now);
