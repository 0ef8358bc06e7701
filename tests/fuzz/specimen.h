/*
 * Messages of any schema as parts of an input: a form's id and a version, in 16 bits each, and then
 * the fields. So from its third byte on, the part of a stored record is that record.
 */
#pragma once

#include "tests/fuzz/catalog.h"
#include "tests/fuzz/fuzz.h"

struct specimen {
    const struct form *form;
    int16_t version;
    struct bytes body;
    void *message; /* NULL if the body is malformed. */
};

/* False unless `part` names a form of one of those roles, and a version that it has. */
bool specimen_read(struct bytes part, unsigned roles, struct arena *arena,
                   struct specimen *specimen);

/* Its part, from `message`. */
struct bytes specimen_write(const struct specimen *specimen, struct arena *arena);

/* Fails unless what decoding accepted is encoded in a form that decodes to the same again. */
void specimen_check_round_trip(const struct specimen *specimen, struct arena *arena);

static inline struct bytes specimen_stored_bytes(struct bytes part)
{
    return bytes_range(part, MIN(part.size, sizeof(uint16_t)), part.size);
}

/* At its newest version, with one item in each array, and each field as its first hint says. */
struct specimen specimen_sample(const struct form *form, struct arena *arena);

/* The part of such a sample. `name` is that of the form's struct. */
struct bytes specimen_sample_part(const char *name, struct arena *arena);

/* Makes a seed of each version of each form that has one of `roles`. */
void specimen_seed_all(unsigned roles, struct arena *arena);

/* A parser's `mutate`. It changes one field, or the version. */
bool specimen_mutate(struct buffer *part, struct arena *arena);

/*
 * Values that get a message past its handler's first checks. `fields` has names with spaces
 * between, each as FIELD or as PREFIX.FIELD, which is only for structs whose names start so. It is
 * borrowed.
 */
void hint_number(const char *fields, int64_t number);
void hint_bytes(const char *fields, struct bytes bytes);

/* `words` has spaces between. */
void hint_words(const char *fields, const char *words);
