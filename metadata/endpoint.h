/* A node's address, as records carry it. */
#pragma once

#include "common/address.h"
#include "protocol/internal/cluster_records.h"

/* Borrows from `address`. */
static inline struct endpoint endpoint_of(const struct address *address)
{
    return (struct endpoint){.host = bytes_of(address->host), .port = address->port};
}

/* As address_format, or the host alone if it is no address. */
static inline struct bytes endpoint_format(struct endpoint endpoint, struct arena *arena)
{
    struct address address;
    struct error unused;
    return address_make(&address, endpoint.host, endpoint.port, &unused)
               ? arena_format(arena, "%s", address_format(&address).text)
               : endpoint.host;
}

/*
 * Where a client that came in on `listener` reaches that broker. NULL if it has none, or is NULL.
 */
static inline const struct endpoint *broker_endpoint(const struct broker_record *broker,
                                                     struct bytes listener)
{
    for (size_t i = 0; broker != NULL && i < broker->listeners.count; i++) {
        if (bytes_equal(broker->listeners.items[i].name, listener)) {
            return &broker->listeners.items[i].endpoint;
        }
    }
    return NULL;
}
