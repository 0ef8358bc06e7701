/*
 * What the libFuzzer targets share. A target is a table of parsers, and an input's first byte picks
 * one. The rest is a list of parts with a separator between, so mutations need no lengths mended.
 */
#pragma once

#include "common/arena.h"
#include "common/assert.h"
#include "common/buffer.h"

/* The -max_len of tests/fuzz/run, at which libFuzzer would cut a seed short. */
#define INPUT_MAX_SIZE (16 * KIB)

struct parts {
    ARRAY_OF(struct bytes);
};

struct parser {
    const char *name;

    /* There is at least one part, each in an allocation of its own. `arena` is freed afterwards. */
    void (*run)(struct parts parts, struct arena *arena);

    /* Calls seed_part and seed_end. */
    void (*seed)(struct arena *arena);

    /* Optional. Changes a part by its structure; false to have its bytes changed instead. */
    bool (*mutate)(struct buffer *part, struct arena *arena);

    size_t parts_max; /* 0 means 1. */
};

struct target {
    const struct parser *items;
    size_t count;
};

/* Each program defines it, with TARGET. */
extern const struct target target;

#define TARGET(parsers) const struct target target = {parsers, COUNT_OF(parsers)}

/* Adds a copy to the seed that is being made. */
void seed_part(struct bytes part);
void seed_end(void);

/* Seeds of one part each. */
void seed_whole(struct bytes part);
void seed_texts(const char *const *texts);

#define SEED_TEXTS(...) seed_texts((const char *const[]){__VA_ARGS__, NULL})

/* For mutators: a choice in [0, bound) that follows from libFuzzer's seed. */
size_t choose(size_t bound);

/* One of libFuzzer's own mutations. */
void mutate_bytes(struct buffer *bytes);

/* A number near `number`, a small one, or one at the edge of some type's range. */
int64_t mutate_number(int64_t number);

/*
 * For a parser whose state outlasts an input. Keeps the present input as the `number`th, from 0, in
 * the folder that --history names, and at 0 empties that first.
 */
void history_keep(size_t number);
