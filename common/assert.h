/* Checks of our own logic, never compiled out. Never assert on what a client, peer or disk gave. */
#pragma once

_Noreturn void assert_failed(const char *claim, const char *file, int line);

#define ASSERT(claim) ((claim) ? (void)0 : assert_failed(#claim, __FILE__, __LINE__))
#define UNREACHABLE() assert_failed("unreachable", __FILE__, __LINE__)
