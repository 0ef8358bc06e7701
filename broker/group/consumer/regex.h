/*
 * Regular expressions in RE2's syntax, which is the one that Kafka takes. Matching takes time
 * linear in the text, whatever the expression. RE2 has no interface for C, so this is one.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct regex;

/* NULL if the source is invalid or too large, and then `reason` says why. */
struct regex *regex_open(const void *source, size_t size, char *reason, size_t reason_size);
void regex_close(struct regex **regex); /* Accepts NULL. */

/* Whether all of `text`, which is ASCII, matches. */
bool regex_matches(const struct regex *regex, const void *text, size_t size);

/* The most steps that matching takes for each byte of a text. */
size_t regex_steps(const struct regex *regex);

#ifdef __cplusplus
}
#endif
