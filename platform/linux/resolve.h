/* From an address as people write it to those that the kernel takes, and back. */
#pragma once

#include <netinet/in.h>

#include "common/address.h"

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* A name with more addresses than this is tried at its first ones. */
#define ENDPOINTS_MAX 8

struct endpoints {
    union endpoint items[ENDPOINTS_MAX];
    size_t count;
};

/* Never blocks. False if the host is a name. */
bool resolve_numeric(const struct address *address, struct endpoints *endpoints);

/* For a listener: an empty host gives the wildcard addresses. May block on the name servers. */
bool resolve_local(const struct address *address, struct endpoints *endpoints, struct error *err);

/*
 * Looks the host up on a thread of its own, so that a slow name holds up nothing else. Returns a
 * descriptor that turns readable with the answer, or -1. Closing it abandons the look-up.
 */
int resolve_start(const struct address *address);

/* A failed look-up gives no endpoints. */
void resolve_finish(int fd, struct endpoints *endpoints);

struct address endpoint_address(const union endpoint *endpoint);
