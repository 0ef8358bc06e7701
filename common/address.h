/* Where a node listens. A plain value. */
#pragma once

#include "common/bytes.h"
#include "common/error.h"

/* DNS allows no longer name. */
#define ADDRESS_HOST_MAX 253

struct address {
    char host[ADDRESS_HOST_MAX + 1]; /* A name or a numeric address; empty means every interface. */
    uint16_t port;
};

/* Use as `address_format(address).text`. */
struct address_text {
    char text[ADDRESS_HOST_MAX + sizeof "[]:65535"];
};

bool address_make(struct address *address, struct bytes host, int64_t port, struct error *err);

/* From "host:port" or "[::1]:port". */
bool address_parse(struct address *address, struct bytes text, struct error *err);

struct address_text address_format(const struct address *address);
bool address_equal(const struct address *a, const struct address *b);

/* True for "localhost", 127.0.0.0/8 and ::1. */
bool address_is_loopback(const struct address *address);

/* True for 0.0.0.0 and ::. */
bool address_is_wildcard(const struct address *address);

#define ADDRESS_NUMERIC_SIZE 46

/*
 * A numeric host in `room`, spelt as a connection's peer is, or null if `host` is not numeric. Java
 * writes ::1 as 0:0:0:0:0:0:0:1, and people may do either.
 */
struct bytes address_spell_numeric(struct bytes host, char room[static ADDRESS_NUMERIC_SIZE]);
