/*
 * The last few changes of the partitions that changed last, for an operator who asks. It is not
 * stored, so that a failover of many partitions writes no more than it must. Zeroed is empty.
 */
#pragma once

#include "common/instant.h"
#include "common/list.h"
#include "controller/state/batch.h"

struct chronicle {
    struct map pages;
    struct list by_age;
};

struct chronicle_entry {
    struct instant at;
    struct string text;
};

struct chronicle_page {
    struct key partition;
    struct list_node node;
    struct string election_reason;    /* Of the last change of leader; null if that is not known. */
    ARRAY_OF(struct chronicle_entry); /* Oldest first. */
};

/* Copies a change that has committed. */
void chronicle_add(struct chronicle *chronicle, const struct batch_change *change,
                   struct instant now);

/* NULL if it has nothing. The page lasts until the next change. */
const struct chronicle_page *chronicle_find(const struct chronicle *chronicle,
                                            struct key partition);

void chronicle_deinit(struct chronicle *chronicle);
