#include "common/diag.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/buffer.h"

/* A client chooses some of what a line quotes, but not how much of the disk it takes. */
enum {
    LINE_LIMIT = 2048
};

void diag_write(struct diag *diag, enum diag_level level, const char *format, ...)
{
    char text[LINE_LIMIT];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    struct buffer line = {0};
    buffer_put_escaped(&line, bytes_of(text));
    diag->write(diag, level, buffer_bytes(&line));
    buffer_deinit(&line);
}

const char *diag_level_name(enum diag_level level)
{
    static const char *const names[] = {
        [DIAG_INFO] = "INFO", [DIAG_WARN] = "WARN", [DIAG_ERROR] = "ERROR"};
    return names[level];
}
