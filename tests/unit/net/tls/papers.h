/* What `scripts/certificates --odd` has made for this build, and settings that use it. */
#pragma once

#include "common/settings/security.h"
#include "tests/sim/sim.h"

#define PAPERS_PASSWORD "ballast"

/* The content of one of its files. */
struct string papers_read(const char *name);

/* Onto the node's disk, as /tls/NAME. */
void papers_put(struct sim_node *node, const char *name, struct bytes content);
void papers_copy(struct sim_node *node, const char *from, const char *name);

/*
 * Reads the lines of a settings file. Each /tls/NAME in them is copied to the node,
 * if it has been made. <NAME> stands for that file's text, with its lines continued.
 */
struct security papers_settings(struct sim_node *node, const char *lines);
