/*
 * What a process secures its links to nodes with, at both their ends: the cluster's key, as it is
 * now, and TLS. Loop thread only.
 *
 * One that has a key and is otherwise zeroed speaks plaintext, and needs no keyring_deinit.
 */
#pragma once

#include "common/cluster_key.h"
#include "common/list.h"
#include "common/settings/node_links.h"
#include "net/tls/context.h"

/* A connection's end that has proved a secret. Embedded in its owner. */
struct key_holder {
    struct list_node node;
    int32_t secret_number;

    /* The key has changed. It may let go, and must call nobody back. */
    void (*changed)(void *context);
    void *context;
};

/* It must not move, and outlives every link and server that uses it. */
struct keyring {
    struct cluster_key key;
    const struct node_link_settings *settings;
    struct tls_context *calling;
    struct list holders;
};

/* Borrows `settings`. Reads files, so it is for a loop that is not running yet. */
bool keyring_init(struct keyring *keyring, struct loop *loop, const struct cluster_key *key,
                  const struct node_link_settings *settings, struct error *err);

/* Safe to repeat, and after a failure. */
void keyring_deinit(struct keyring *keyring);

/* Whether links to `address` have TLS. Both ends decide by this. */
bool keyring_encrypts(const struct keyring *keyring, const struct address *address);

/* For a listener of which that holds. The caller closes it. */
struct tls_context *keyring_open_listening(const struct keyring *keyring, struct loop *loop,
                                           struct error *err);

/* Both are safe to repeat. */
void keyring_hold(struct keyring *keyring, struct key_holder *holder, int32_t secret_number);
void key_holder_let_go(struct key_holder *holder);

/* Tells every holder. */
void keyring_replace(struct keyring *keyring, const struct cluster_key *key);

/* The holders that have yet to prove the secret that is in use, or a later one. */
size_t keyring_count_outdated(const struct keyring *keyring);
