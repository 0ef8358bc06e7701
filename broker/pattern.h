/*
 * Regular expressions over names, with bounded work. Kafka takes RE2's syntax, which is
 * nearly a subset of PCRE2's, and PCRE2's DFA matcher never backtracks.
 */
#pragma once

#include "common/bytes.h"
#include "common/error.h"

#define PATTERN_MAX_BYTES 4096

/* For one name: some milliseconds. */
#define PATTERN_MAX_STEPS 2000000

struct pattern;

/* NULL if the source is invalid, too large, or does what RE2 cannot. */
struct pattern *pattern_open(struct bytes source, struct error *err);
void pattern_close(struct pattern **pattern); /* Accepts NULL. */

/* Whether all of `name` matches within PATTERN_MAX_STEPS. Takes the steps off `*steps`. */
bool pattern_matches(struct pattern *pattern, struct bytes name, int64_t *steps);
