/*
 * The main() of every check program, and the macros that hand it a file's tests.
 *
 * A test left out of its file's SUITE is an unused variable, so it fails the build.
 * CK_RUN_SUITE=name runs one suite, and CK_FORK=no keeps it in one process for a debugger.
 */
#pragma once

#include <check.h>

#include "common/bytes.h"

/* Runs each test `rounds` times, with the round in `_i`. `tests` ends with NULL. */
void harness_add(const char *name, int rounds, const TTest *const *tests);

#define LOOP_SUITE(name, rounds, ...)                                                              \
    __attribute__((constructor)) static void add_suite_##name(void)                                \
    {                                                                                              \
        harness_add(#name, rounds, (const TTest *const[]){__VA_ARGS__, NULL});                     \
    }

#define SUITE(name, ...) LOOP_SUITE(name, 1, __VA_ARGS__)

#define ck_assert_bytes_eq(actual, expected)                                                       \
    do {                                                                                           \
        const struct bytes actual_ = (actual);                                                     \
        const struct bytes expected_ = (expected);                                                 \
        ck_assert_msg(bytes_equal(actual_, expected_), "%s is \"%.*s\", not \"%.*s\"", #actual,    \
                      BYTES_ARG(actual_), BYTES_ARG(expected_));                                   \
    } while (0)
