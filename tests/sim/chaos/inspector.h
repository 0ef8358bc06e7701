/*
 * Looks inside the daemons, for two purposes. It checks rules whose breach would otherwise show
 * only after several more faults. And it notes, in the diagnostics, each trap that a run walks
 * into.
 *
 * The linker routes three of the product's calls through it (--wrap in Local.am), so the product
 * holds nothing for its sake. There can be one at a time.
 */
#pragma once

#include "tests/sim/drill/private.h"

/* Before the drill is opened. */
void inspector_begin(void);
void inspector_end(void);

/* Call it often, between runs of the simulator. Fails the run if a rule is broken. */
void inspector_inspect(struct drill *drill);
