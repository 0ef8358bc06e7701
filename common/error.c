#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Builds apart from `err`, since the arguments and `cause` may point into it. */
__attribute__((format(printf, 4, 0))) static void
compose(struct error *err, int code, const char *cause, const char *format, va_list arguments)
{
    struct error built = {.code = code};
    (void)vsnprintf(built.message, sizeof built.message, format, arguments);
    if (cause != NULL) {
        const size_t used = strlen(built.message);
        (void)snprintf(built.message + used, sizeof built.message - used, ": %.*s",
                       (int)(sizeof built.message - used), cause);
    }
    *err = built;
}

bool error_set(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(err, 0, NULL, format, arguments);
    va_end(arguments);
    return false;
}

bool error_set_errno(struct error *err, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(err, code, strerrordesc_np(code), format, arguments);
    va_end(arguments);
    return false;
}

bool error_wrap(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(err, err->code, err->message, format, arguments);
    va_end(arguments);
    return false;
}
