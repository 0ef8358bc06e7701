/* A node's address, as records carry it. */
#pragma once

#include "common/address.h"
#include "protocol/internal/cluster_records.h"

/* Borrows from `address`. */
static inline struct endpoint endpoint_of(const struct address *address)
{
    return (struct endpoint){.host = bytes_of(address->host), .port = address->port};
}
