/*
 * Notes each trap that a run walks into: a moment at which the obvious design would lose records,
 * get stuck or give a wrong result. It checks nothing. coverage.c counts its notes.
 *
 * It sees the daemons as inspector.h does, and only while that inspects a drill.
 */
#pragma once

#include <stdbool.h>

struct drill;

/* Adds "reached: `trap`" to the diagnostics, at most once a second. `trap` is a literal. */
void traps_note(bool is_reached, const char *trap);

/* For the traps that are states, and not events. Call it after each inspector_inspect. */
void traps_look(struct drill *drill);

/* For the moment at which a controller takes office. */
void traps_look_for_lost_pushes(void);

/* At the end of a run. */
void traps_forget(void);
