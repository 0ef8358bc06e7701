/* The rig's server behind TLS, and links that call it. */
#pragma once

#include "net/link.h"
#include "net/tls/context.h"
#include "tests/unit/net/caller.h"
#include "tests/unit/net/tls/papers.h"

#define SHOWS(name) "ssl.keystore.location=/tls/" name "\n"
#define TRUSTS(name) "ssl.truststore.location=/tls/" name "\n"

struct pair {
    struct rig *rig;
    struct listener listener;
    struct security caller;
    struct tls_context *tls; /* The caller's. */
    struct address address;  /* That it calls. */
};

/* From each end's settings. NULL makes it plaintext. */
struct pair *pair_open(int seed, const char *listener_lines, const char *caller_lines);

/* Fails if either end leaves anything behind. */
void pair_close(struct pair **pair);

struct link *pair_call(const struct pair *pair);

/* Runs until a request on `link` has ended. Whether it was answered. */
bool pair_ask(const struct pair *pair, struct link *link);
