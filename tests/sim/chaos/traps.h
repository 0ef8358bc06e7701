/*
 * Notes each trap that a run walks into: a moment at which the obvious design would lose records,
 * get stuck or give a wrong result. It checks nothing. coverage.c counts its notes.
 *
 * It sees the daemons as inspector.h does, and only while that inspects a drill.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct drill;
struct drill_node;

/* Spans of a few steps in a transaction, which a fault at a random time would seldom hit. */
enum window {
    WINDOW_QUESTION, /* A leader has asked the coordinator, and has not appended. */
    WINDOW_DECISION, /* A decision is stored, and its markers are on their way. */
    WINDOW_MARKER,   /* A leader has a marker, and its followers do not. */
    WINDOW_COUNT,
};

void traps_open_window(enum window window, int32_t broker_id);

/* Runs until a broker opens such a window, and returns it. NULL if `limit_ms` passed first. */
struct drill_node *traps_await_window(struct drill *drill, enum window window, int64_t limit_ms);

/* Adds "reached: `trap`" to the diagnostics, at most once a second. `trap` is a literal. */
void traps_note(bool is_reached, const char *trap);

/* For the traps that are states, and not events. Call it after each inspector_inspect. */
void traps_look(struct drill *drill);

/* For the moment at which a controller takes office. */
void traps_look_for_lost_pushes(void);

/* At the end of a run. */
void traps_forget(void);
