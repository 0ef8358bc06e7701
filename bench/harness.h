/*
 * What the load programs share: a topic for one run, and the lines by which bench/run knows when
 * to sample the servers.
 */
#pragma once

#include "tests/client/arguments.h"
#include "tests/client/topics.h"

#define READY_TIMEOUT_MS 180000
#define SILENCE_TIMEOUT_MS 90000

struct load_totals {
    int64_t requests; /* 0 where the client hides them. */
    int64_t records;
    int64_t bytes;      /* Of the values alone. */
    int64_t elapsed_us; /* From the first request to the last answer. */
};

/* Fills the zeroed `end_offsets` with where each partition ends, by the answers that it got. */
typedef bool load_fn(const struct topic *topic, int64_t *end_offsets, void *context,
                     struct error *err);

struct load {
    load_fn *apply;
    void *context;
    int32_t partition_count;
};

struct load_program {
    const char *name;
    const char *operand_usage;

    /* Takes the operands, and fills `load`, whose context is set. False if they make no sense. */
    bool (*prepare)(struct load *load, struct arguments *arguments);
    int64_t span_ms; /* The default of --seconds. With 0, it has no such option. */
    bool speaks_tls; /* Whether it has --tls. */
};

/*
 * A program's whole `main`: creates a topic with the settings of the command line, applies the
 * load, and deletes the topic. Fails unless every ISR is whole after the load, and every partition
 * ends where the load says.
 */
int harness_main(const struct load_program *program, void *context, int argc, char **argv);

/* The measured part lies between these two. The second prints a line of JSON. */
void harness_begin_timing(void);
void harness_end_timing(struct load_totals totals);
