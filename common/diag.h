/* Diagnostics for the operator, a line each. Control characters are escaped. Loop thread only. */
#pragma once

#include "common/bytes.h"

enum diag_level {
    DIAG_INFO,
    DIAG_WARN,
    DIAG_ERROR
};

/* Where lines go. The platform supplies it, and adds the time. */
struct diag {
    void (*write)(struct diag *diag, enum diag_level level, struct bytes line);
};

void diag_write(struct diag *diag, enum diag_level level, const char *format, ...) PRINTF_LIKE(3);
const char *diag_level_name(enum diag_level level);

#define diag_info(diag, ...) diag_write(diag, DIAG_INFO, __VA_ARGS__)
#define diag_warn(diag, ...) diag_write(diag, DIAG_WARN, __VA_ARGS__)
#define diag_error(diag, ...) diag_write(diag, DIAG_ERROR, __VA_ARGS__)
