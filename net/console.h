/* What the three programs have in common on a terminal. */
#pragma once

#include "common/bytes.h"

enum exit_status {
    EXIT_OK = 0,
    EXIT_FAILED = 1,
    EXIT_MISUSED = 2, /* The command line was wrong, and nothing was tried. */
    EXIT_UNANSWERED = 3,
    EXIT_NOT_SERVING = 4,
};

static inline enum exit_status exit_status_worse(enum exit_status a, enum exit_status b)
{
    return MAX(a, b);
}

/* Writes to standard output, and fails, saying so, if not all of it could be written. */
enum exit_status console_print(const char *program, struct bytes text);

/* Writes "PROGRAM: MESSAGE" to standard error, as one line with control characters escaped. */
void console_complain(const char *program, const char *message);

/* Reads a line of standard input. False if it is not `word`, or there is none. */
bool console_hears(const char *word);

enum exit_status console_print_version(const char *program);
