/*
 * Commits rising offsets, and deletes some groups or their offsets. In the end it checks that those
 * have stayed deleted, and that each other group has kept its last offset.
 */
#pragma once

#include "tests/sim/clients/site.h"

struct committer;

/* Its groups' ids start with `name`. It commits for partition 0 of `topic`. Both are borrowed. */
struct committer *committer_open(struct site *site, const char *name, const char *topic);
void committer_close(struct committer **committer);

/* Stops committing, and reads the offsets back. */
void committer_finish(struct committer *committer);
bool committer_is_done(const struct committer *committer);
