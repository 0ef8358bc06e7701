/* A command's result as tables: for people, or with --json for programs. */
#pragma once

#include "cli/command.h"
#include "cli/table.h"

struct section {
    const char *name;
    struct table table; /* Its first row is the heading. */
};

/*
 * Adds the tables to the output, and frees them. The JSON is one object with an array for each
 * section, and an object for each row: the heading FIRST-OFFSET becomes the key first_offset.
 */
void report_finish(struct invocation *invocation, struct section *sections, size_t count);
