/* What `ballast partition recover` would do to one partition, and what that would cost. */
#pragma once

#include "cli/dossier.h"

enum remedy_kind {
    REMEDY_NONE,   /* None is needed. */
    REMEDY_DEPOSE, /* Its leader is silent. Logs can be compared only when it has none. */
    REMEDY_ELECT,
};

struct remedy {
    enum remedy_kind kind;
    const struct dossier_replica *chosen; /* Whose log is kept, in an election. */
};

/* `wanted` is the operator's choice of broker, or -1. Fails if no election is possible. */
bool remedy_plan(struct remedy *remedy, const struct dossier *dossier, int64_t wanted,
                 struct error *err);

/* Adds the preview to the output. */
void remedy_report(const struct remedy *remedy, const struct dossier *dossier,
                   struct invocation *invocation);
