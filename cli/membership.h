/* One member of a group, with the consumer protocol (KIP-848), that reads one topic. */
#pragma once

#include "cli/coordinator.h"

/* Its memory is the invocation's. */
struct membership {
    struct coordinator coordinator;
    const struct route *route;
    struct uuid_text id;
    int32_t epoch; /* 0 until it has joined, and when it has been fenced. */
    struct int32_array owned;
    struct instant due;
};

void membership_init(struct membership *membership, const struct route *route, struct bytes group);

bool membership_is_due(const struct membership *membership);

/*
 * Commits `offsets`, by partition, and sends a heartbeat. If `*has_changed`, the caller goes on
 * with the partitions that it now owns, from their committed offsets.
 */
bool membership_beat(struct membership *membership, const int64_t *offsets, bool *has_changed);

/* Commits `offsets` first, unless that is NULL. */
bool membership_leave(struct membership *membership, const int64_t *offsets);
