/* What check's assertions call, so that the tests' clients and rigs work outside its runner. */
#include <check.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): they are check's. */
void _mark_point(const char *file, int line)
{
    (void)file;
    (void)line;
}

void _ck_assert_failed(const char *file, int line, const char *expr, const char *msg, ...)
{
    fprintf(stderr, "%s:%d: %s\n", file, line, expr);
    if (msg != NULL) {
        va_list arguments;
        va_start(arguments, msg);
        vfprintf(stderr, msg, arguments);
        va_end(arguments);
    }
    abort();
}
/* NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming) */
