/* One seed's run: a cluster under load and random faults, then healing, and every check. */
#pragma once

#include "tests/sim/chaos/coverage.h"

/*
 * Aborts if a check fails. Adds what the run reached to `coverage`, and returns its trace's hash.
 */
uint64_t run_seed(uint64_t seed, struct coverage *coverage);
