/* What a cluster has from its first commit on: the user that `ballast format` was given. */
#pragma once

#include "controller/state/batch.h"
#include "storage/identity.h"

/* Whether the folder's first user, if it has one, can be read. */
bool founding_check(const struct identity *identity, struct error *err);

/*
 * Into an empty store, puts that user, makes it a super user and turns ACLs on. It must come before
 * all other planning. The store is never empty again, so a user that is deleted stays so.
 */
void founding_plan(const struct identity *identity, struct batch *batch);
