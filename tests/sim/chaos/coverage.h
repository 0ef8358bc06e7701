/* How often runs reached the paths that matter. A clean run proves little if it reached none. */
#pragma once

#include "tests/sim/clients/site.h"

#define COVERAGE_LIMIT 64

/* Zeroed is empty. A plain value. */
struct coverage {
    uint64_t counts[COVERAGE_LIMIT];
};

/* Adds a finished run, from its diagnostics and its clients' counts. */
void coverage_count(struct coverage *coverage, const struct sim *sim,
                    const struct site_counts *counts);
void coverage_add(struct coverage *total, const struct coverage *more);

/* Prints a line for each path to standard output. False if one that is not rare was never reached.
 */
bool coverage_report(const struct coverage *coverage);
