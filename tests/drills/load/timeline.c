#include "tests/drills/load/timeline.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/client/clock.h"

static void print_line(const struct timeline *timeline, const char *prefix, const char *format,
                       va_list arguments) __attribute__((format(printf, 3, 0)));

static void print_line(const struct timeline *timeline, const char *prefix, const char *format,
                       va_list arguments)
{
    flockfile(stdout);
    printf("%8.3f s  %s", (double)(clock_now().us - timeline->origin.us) / 1e6, prefix);
    vprintf(format, arguments);
    putchar('\n');
    fflush(stdout);
    funlockfile(stdout);
}

void timeline_note(const struct timeline *timeline, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(timeline, "", format, arguments);
    va_end(arguments);
}

void timeline_fail(const struct timeline *timeline, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(timeline, "FAILED: ", format, arguments);
    va_end(arguments);

    /* Exit handlers would tear libraries down under the threads that still use them. */
    _Exit(EXIT_FAILURE);
}
