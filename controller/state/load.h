/*
 * Builds the state from the store's entries, a step at a time. In one go a large store would keep
 * the loop from Raft's messages for so long that another controller was elected.
 */
#pragma once

#include "controller/state/state.h"

struct state_load {
    struct state state; /* The caller takes it over or frees it, however the load ends. */
    const struct map *entries;
    const struct map_entry *next;
    int64_t revision;
    int64_t newest_news; /* The highest version of an entry that brokers hear of. */
};

enum load_status {
    LOAD_UNFINISHED,
    LOAD_DONE,
    LOAD_FAILED, /* On an entry that this program cannot read. */
};

/* `entries` must not change between the steps. */
void state_load_init(struct state_load *load, const struct map *entries, int64_t revision);
enum load_status state_load_step(struct state_load *load, struct error *err);
