/* What stays the same for as long as one controller holds office. All of it is borrowed. */
#pragma once

#include "controller/state/news.h"
#include "platform/loop.h"
#include "storage/identity.h"

struct keyring;

struct term {
    struct loop *loop;
    const struct settings *settings;
    const struct identity *identity;
    struct keyring *keyring;
    int32_t controller_epoch;
    const struct state *state;
    struct newsroom *newsroom;
    struct task *plan; /* Schedule it when there may be something to commit. */
};
