/* Settings from a test's text or from a file of the source tree. */
#pragma once

#include "common/buffer.h"
#include "common/settings/settings.h"
#include "tests/unit/harness.h"

/* The build gives the real one. */
#ifndef SOURCE_DIR
#define SOURCE_DIR "."
#endif

/* Each takes four lines. */
#define REST "node.id=1\nlog.dirs=/data\ncontroller.quorum.voters=1@localhost:9142\n"
#define BROKER "process.roles=broker\n" REST
#define CONTROLLER "process.roles=controller\n" REST

void load(const char *path, struct buffer *content);

/*
 * These two fail the test if the settings are refused. The second adds `more` to the file's text.
 */
struct settings parse(const char *text);
struct settings parse_file(enum node_role role, const char *path, const char *more);

/* Fails unless `text` is refused with a message that starts with `complaint`. */
void assert_refused(const char *text, const char *complaint);

/* What a node says of its settings as it starts. */
struct string report_of(const struct settings *settings);
