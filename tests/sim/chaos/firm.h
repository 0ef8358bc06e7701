/* The transactional producers of a random run, and how they succeed each other. */
#pragma once

#include "tests/sim/chaos/plan.h"

struct firm;

/* Creates a compacted topic for them. They also write to any that is enlisted. Borrows `plan`. */
struct firm *firm_open(const struct plan *plan);
void firm_close(struct firm **firm);

struct drill_topic *firm_topic(const struct firm *firm);

/*
 * One producer gets a successor. It has crashed, or goes on as a zombie, or its id is left behind.
 */
void firm_replace(struct firm *firm);

/* In a healed cluster, waits until each has committed once more, and nothing is left hanging. */
void firm_finish(struct firm *firm);
