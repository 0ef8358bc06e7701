/* What a coordinator says of one group, in the same terms for both protocols. */
#pragma once

#include "cli/coordinator.h"
#include "protocol/messages/consumer_protocol.h"

struct portrait_member {
    struct bytes id;
    struct bytes instance_id;
    struct bytes client_id;
    struct bytes host;
    struct named_partitions_array assignment; /* Empty if its members are no consumers. */
};

/* Its memory is the invocation's. */
struct portrait {
    struct bytes state;
    const char *protocol;
    struct bytes assignor;
    struct portrait_member *items;
    size_t count;
};

/* Fails if there is no such group. */
bool portrait_fetch(struct portrait *portrait, struct coordinator *coordinator);
