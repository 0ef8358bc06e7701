/* How often runs reached the paths that matter. A clean run proves little if it reached none. */
#pragma once

#include "tests/sim/clients/site.h"

#define COVERAGE_LIMIT 160

/* Zeroed is empty. A plain value. */
struct coverage {
    uint64_t counts[COVERAGE_LIMIT];
};

/* Adds a finished run, from its diagnostics and its clients' counts. */
void coverage_count(struct coverage *coverage, const struct sim *sim,
                    const struct site_counts *counts);
void coverage_add(struct coverage *total, const struct coverage *more);

/* How many paths were never reached. */
struct coverage_gaps {
    size_t common;
    size_t rare; /* Of those that take a soak. */
};

/* Prints a line for each path to standard output. */
struct coverage_gaps coverage_report(const struct coverage *coverage);
