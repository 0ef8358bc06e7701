/*
 * Keeps a key set fresh from its URL: on a period, sooner after a failure, and when a token names
 * an unknown key. A failed load leaves the last set in force. Loop thread only.
 */
#pragma once

#include "common/settings/sasl_settings.h"
#include "net/sasl/key_set.h"
#include "platform/loop.h"

struct key_source;

struct key_waiter {
    struct list_node node; /* Its owner unlinks it, and cancels the task, before going away. */
    struct task wake;
};

/* Before the loop runs. A file must be usable now; a server may come later. Borrows `settings`. */
struct key_source *key_source_open(struct loop *loop, const struct key_source_settings *settings,
                                   struct error *err);

/* Waits for a load that is under way. Accepts NULL. */
void key_source_close(struct key_source **source);

/* Retained for the caller. NULL until a load has succeeded. */
struct key_set *key_source_current(struct key_source *source);

/*
 * Wakes `waiter` when there is a newer set than `tried`, or a load has failed. False if no load is
 * under way, and it is too soon for one.
 */
bool key_source_await_newer(struct key_source *source, const struct key_set *tried,
                            struct key_waiter *waiter);
