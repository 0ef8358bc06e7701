/* Times members that start together, and then one more that joins them. */
#pragma once

#include "bench/groups/trial.h"

struct member_kind {
    const char *start_figure;
    const char *join_figure;

    /* NULL if it fails. */
    void *(*open)(const struct trial *trial, struct error *err);

    /* Does what is due, and says how many partitions the member owns. */
    bool (*step)(void *member, size_t *owned, struct error *err);

    void (*close)(void *member);
};

bool crowd_run(const struct trial *trial, const struct member_kind *kind, struct error *err);
