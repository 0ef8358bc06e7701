/*
 * A listener hangs up on a client of another security protocol without a word. This finds out
 * whether that is what happened, by calls that carry no password or token.
 */
#pragma once

#include "cli/profile.h"

enum mismatch {
    MISMATCH_UNKNOWN,
    MISMATCH_NONE,
    MISMATCH_FOUND, /* Only then is `err` set, to say what to change. */
};

/* Compares the listener's protocol with the profile's. It runs the loop for one or two calls. */
enum mismatch mismatch_find(struct loop *loop, const struct profile *profile,
                            const struct address *address, struct error *err);
