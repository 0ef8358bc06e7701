/* Where a broker's clients connect. */
#pragma once

#include "common/address.h"
#include "common/array.h"
#include "common/settings/security.h"

#define LISTENERS_MAX 16
#define LISTENER_NAME_MAX 64

struct listener {
    char name[LISTENER_NAME_MAX + 1]; /* In capitals. Brokers match their listeners by it. */
    struct address address;
    struct address advertised;
    bool is_confined; /* It was given no host, and for that reason is on loopback. */
    struct security security;
};

/* The first is the one that `inter.broker.listener.name` names. */
struct listeners {
    ARRAY_OF(struct listener);
};
