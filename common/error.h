/* A failure of the environment. Each layer adds context; only the one that decides reports it. */
#pragma once

#include "common/macros.h"

struct error {
    int code;           /* An errno value, or 0. */
    char message[1024]; /* Cut short if it must be. */
};

/* All three return false, so that `return error_set(...)` reads as a failure. */
bool error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Adds ": " and the meaning of `code`. */
bool error_set_errno(struct error *err, int code, const char *format, ...) PRINTF_LIKE(3);

/* Puts context and ": " in front of the message. */
bool error_wrap(struct error *err, const char *format, ...) PRINTF_LIKE(2);
