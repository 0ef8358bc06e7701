/* What holds a partition up, and what an operator can do about it. */
#pragma once

#include "cli/dossier.h"

/* Adds a line for each obstacle to the output, and the commands that would remove it. */
void advice_report(const struct dossier *dossier, struct invocation *invocation);
