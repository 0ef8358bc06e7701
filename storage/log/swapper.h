/* Makes one swap at a time in a running store. Loop thread only. */
#pragma once

#include "storage/log/store_private.h"
#include "storage/log/swap.h"

/* Embedded in its owner. */
struct swapper {
    struct log_store *store;
    void (*done)(void *context, bool is_made);
    void *context;

    struct log *log; /* NULL once it is called off. */
    struct string folder;
    struct swap swap;
    struct chore syncing;
    struct chore renaming;
    struct segments replaced;
    struct buffer entry;
};

void swapper_init(struct swapper *swapper, struct log_store *store,
                  void (*done)(void *context, bool is_made), void *context);
void swapper_deinit(struct swapper *swapper);

/*
 * Syncs the new files' names, and puts them in the log. That is not done if meanwhile the log has
 * become flawed, or has been pinned before a tombstone that they lack.
 */
void swapper_begin(struct swapper *swapper, struct log *log, const struct swap *swap);

/* The log is being cut or closed. A swap that the journal has been given is still made. */
void swapper_call_off(struct swapper *swapper);
