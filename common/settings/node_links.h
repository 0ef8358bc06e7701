/* Where a node listens for other nodes, and how its links to them are secured. */
#pragma once

#include "common/address.h"
#include "common/settings/security.h"

/* The NAME of listener.name.NAME.ssl.X that is for these links. */
#define NODE_LINKS_LISTENER "NODES"

enum node_link_security {
    NODE_LINKS_AUTO, /* Plaintext on loopback, and elsewhere like the next. */
    NODE_LINKS_TLS,
    NODE_LINKS_CERTIFICATES,
    NODE_LINKS_PLAINTEXT,
};

struct node_link_settings {
    enum node_link_security security;
    struct address address;
    struct address advertised;
    struct security certificates; /* Zeroed unless they are used. */
};

/* Whether a link to `address` has TLS. */
bool node_links_encrypt(const struct node_link_settings *links, const struct address *address);
