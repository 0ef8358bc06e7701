/* Runs seeds, each in a process of its own, so that a failure ends only its own run. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/sim/chaos/run.h"

enum {
    FIXED_SEED_COUNT = 40,
    REPLAY_INTERVAL = 16, /* Every so many seeds, one is run twice. */
    JOB_LIMIT = 256,
    HANG_SECONDS = 600,
    EXIT_USAGE = 2,
};

static const char USAGE[] =
    "usage: simulate [--seed N | --seeds A-B] [--jobs N] [--trace] [--until-failure]\n"
    "Runs a whole cluster under load and random faults, once for each seed.\n"
    "With no seeds it runs a fixed set, which must also reach every counted path.\n"
    "  --jobs N          run N seeds at a time\n"
    "  --trace           print every node's diagnostics, and the faults, as they come\n"
    "  --until-failure   start no more seeds once one has failed\n";

struct options {
    int64_t first_seed;
    int64_t last_seed;
    int64_t job_count;
    bool is_fixed_set;
    bool traces;
    bool stops_at_failure;
};

/* Shared with the child that runs the seed. */
struct slot {
    pid_t child; /* 0 while it is free. */
    int64_t seed;
    struct coverage coverage;
};

static bool parse_range(struct bytes text, struct options *options)
{
    const struct bytes first = bytes_split(&text, '-');
    options->is_fixed_set = false;
    return bytes_to_int64(first, &options->first_seed) &&
           bytes_to_int64(bytes_is_null(text) ? first : text, &options->last_seed) &&
           options->first_seed <= options->last_seed && options->last_seed < INT64_MAX;
}

static bool parse_options(char **arguments, struct options *options)
{
    while (*arguments != NULL) {
        const char *name = *arguments++;
        if (strcmp(name, "--trace") == 0) {
            options->traces = true;
            continue;
        }
        if (strcmp(name, "--until-failure") == 0) {
            options->stops_at_failure = true;
            continue;
        }
        if (*arguments == NULL) {
            return false;
        }
        const struct bytes value = bytes_of(*arguments++);
        const bool is_range = strcmp(name, "--seed") == 0 || strcmp(name, "--seeds") == 0;
        if (is_range ? !parse_range(value, options)
                     : strcmp(name, "--jobs") != 0 || !bytes_to_int64(value, &options->job_count)) {
            return false;
        }
    }
    return options->job_count >= 1 && options->job_count <= JOB_LIMIT;
}

_Noreturn static void run_child(struct slot *slot, const struct options *options)
{
    alarm(HANG_SECONDS);
    const uint64_t seed = (uint64_t)slot->seed;
    const uint64_t hash = run_seed(seed, &slot->coverage);

    /* In the same process, so that the second run meets other addresses and any leftover state. */
    if (seed % REPLAY_INTERVAL == 0 && !options->traces &&
        run_seed(seed, &(struct coverage){0}) != hash) {
        (void)fprintf(stderr, "seed %lu ran differently the second time\n", seed);
        exit(EXIT_FAILURE);
    }
    exit(EXIT_SUCCESS); /* The leak check runs here. */
}

static void start(struct slot *slot, int64_t seed, const struct options *options)
{
    *slot = (struct slot){.seed = seed};
    (void)fflush(stdout);
    const pid_t child = fork();
    ASSERT(child >= 0);
    if (child == 0) {
        run_child(slot, options);
    }
    slot->child = child;
}

/* Waits for any child, frees its slot, and returns whether its seed passed. */
static bool collect(struct slot *slots, struct coverage *total)
{
    int status = 0;
    const pid_t child = wait(&status);
    ASSERT(child > 0);
    struct slot *slot = slots;
    while (slot->child != child) {
        slot++;
    }
    slot->child = 0;
    coverage_add(total, &slot->coverage);
    if (status != 0) {
        printf("failed: simulate --seed %ld --trace\n", slot->seed);
    }
    return status == 0;
}

/* Returns the number that failed. Lowers `last_seed` if it stops early. */
static int64_t run_all(struct options *options, struct coverage *total)
{
    struct slot *slots = mmap(NULL, JOB_LIMIT * sizeof *slots, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ASSERT(slots != MAP_FAILED);
    int64_t failures = 0;
    int64_t running = 0;
    for (int64_t seed = options->first_seed; seed <= options->last_seed || running > 0;) {
        if (seed > options->last_seed || running == options->job_count) {
            failures += !collect(slots, total);
            running--;
            if (failures > 0 && options->stops_at_failure) {
                options->last_seed = seed - 1;
            }
            continue;
        }
        struct slot *slot = slots;
        while (slot->child != 0) {
            slot++;
        }
        start(slot, seed++, options);
        running++;
    }
    (void)munmap(slots, JOB_LIMIT * sizeof *slots);
    return failures;
}

int main(int argc, char **argv)
{
    struct options options = {
        .first_seed = 1, .last_seed = FIXED_SEED_COUNT, .job_count = 1, .is_fixed_set = true};
    if (argc == 2 && strcmp(argv[1], "--help") == 0) {
        (void)fputs(USAGE, stdout);
        return EXIT_SUCCESS;
    }
    if (!parse_options(argv + 1, &options)) {
        (void)fputs(USAGE, stderr);
        return EXIT_USAGE;
    }
    if (options.traces) {
        setenv("SIM_VERBOSE", "1", 1);
    }

    struct coverage total = {0};
    const int64_t failures = run_all(&options, &total);
    const bool falls_short = !coverage_report(&total) && options.is_fixed_set;
    printf("%ld of %ld seeds failed%s\n", failures, options.last_seed - options.first_seed + 1,
           falls_short ? ", and some path was never reached" : "");
    return failures > 0 || falls_short ? EXIT_FAILURE : EXIT_SUCCESS;
}
