/* Runs seeds, each in a process of its own, so that a failure ends only its own run. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/sim/chaos/run.h"

/* The sanitizers make a seed several times slower, so their few seeds need not reach every path. */
#ifdef __SANITIZE_ADDRESS__
#define FIXED_SEED_COUNT 12
#define FIXED_SET_COVERS false
#else
#define FIXED_SEED_COUNT 500
#define FIXED_SET_COVERS true
#endif

enum {
    REPLAY_INTERVAL = 16, /* Every so many seeds, one is run twice. */
    JOB_LIMIT = 256,
    HANG_CPU_SECONDS = 300,
    EXIT_USAGE = 2,
};

static const char USAGE[] =
    "usage: simulate [--seed N | --seeds A-B] [--minutes N] [--jobs N] [--trace]\n"
    "                [--until-failure]\n"
    "Runs a whole cluster under load and random faults, once for each seed.\n"
    "With no seeds it runs a fixed set, which must also reach all but the rare paths.\n"
    "  --minutes N       start no more seeds after N minutes; with no seeds, count up from 1\n"
    "  --jobs N          run N seeds at a time\n"
    "  --trace           print every node's diagnostics, and the faults, as they come\n"
    "  --until-failure   start no more seeds once one has failed\n";

struct options {
    int64_t first_seed;
    int64_t last_seed;
    int64_t job_count;
    int64_t minutes; /* 0 for no limit. */
    bool has_seeds;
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
    options->has_seeds = true;
    return bytes_to_int64(first, &options->first_seed) &&
           bytes_to_int64(bytes_is_null(text) ? first : text, &options->last_seed) &&
           options->first_seed <= options->last_seed && options->last_seed < INT64_MAX;
}

static bool parse_value(const char *name, struct bytes value, struct options *options)
{
    if (strcmp(name, "--jobs") == 0) {
        return bytes_to_int64(value, &options->job_count) && options->job_count >= 1 &&
               options->job_count <= JOB_LIMIT;
    }
    if (strcmp(name, "--minutes") == 0) {
        return bytes_to_int64(value, &options->minutes) && options->minutes >= 1;
    }
    return (strcmp(name, "--seed") == 0 || strcmp(name, "--seeds") == 0) &&
           parse_range(value, options);
}

static bool parse_options(char **arguments, struct options *options)
{
    while (*arguments != NULL) {
        const char *name = *arguments++;
        if (strcmp(name, "--trace") == 0) {
            options->traces = true;
        } else if (strcmp(name, "--until-failure") == 0) {
            options->stops_at_failure = true;
        } else if (*arguments == NULL || !parse_value(name, bytes_of(*arguments++), options)) {
            return false;
        }
    }
    if (!options->has_seeds) {
        options->first_seed = 1;
        options->last_seed = options->minutes > 0 ? INT64_MAX - 1 : FIXED_SEED_COUNT;
    }
    return true;
}

static int64_t now_seconds(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

_Noreturn static void run_child(struct slot *slot, const struct options *options)
{
    (void)setrlimit(RLIMIT_CPU, &(struct rlimit){HANG_CPU_SECONDS, HANG_CPU_SECONDS});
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
    const int64_t began = now_seconds();
    int64_t failures = 0;
    int64_t running = 0;
    for (int64_t seed = options->first_seed; seed <= options->last_seed || running > 0;) {
        if (seed > options->last_seed || running == options->job_count) {
            failures += !collect(slots, total);
            running--;
            if ((failures > 0 && options->stops_at_failure) ||
                (options->minutes > 0 && (now_seconds() - began) / 60 >= options->minutes)) {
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
    struct options options = {.job_count = 1};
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
    const struct coverage_gaps gaps = coverage_report(&total);
    const bool is_fixed_set = !options.has_seeds && options.minutes == 0;
    const bool falls_short = FIXED_SET_COVERS && is_fixed_set && gaps.common > 0;
    printf("%ld of %ld seeds failed; never reached: %zu common paths, and %zu rare ones\n",
           failures, options.last_seed - options.first_seed + 1, gaps.common, gaps.rare);
    return failures > 0 || falls_short ? EXIT_FAILURE : EXIT_SUCCESS;
}
