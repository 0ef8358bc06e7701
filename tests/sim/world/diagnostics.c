/* Every node's diagnostics in one history, with the virtual time and the node's name. */
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

#include "common/crc32c.h"
#include "tests/sim/world/world.h"

enum {
    LINES_AT_ABORT = 60
};

/* A signal handler has no other way to find it. */
static const struct sim *latest;

static void print_last_words(void)
{
    if (latest != NULL) {
        sim_print_diagnostics(latest, latest->verbose ? 0 : LINES_AT_ABORT);
        (void)fprintf(stderr, "seed %" PRIu64 " failed at %" PRId64 " ms\n", latest->seed,
                      sim_elapsed_ms(latest));
    }
}

static void on_abort(int number)
{
    (void)number;
    print_last_words();
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_print_stack_trace();
#endif
}

/* libFuzzer needs the signals and the sanitizers' callback, to save the input that failed. */
#ifdef FUZZING
static const bool is_fuzzing = true;
#else
static const bool is_fuzzing = false;
#endif

void diagnostics_init(struct sim *sim)
{
    sim->verbose = getenv("SIM_VERBOSE") != NULL;
    latest = sim;
    if (is_fuzzing) {
        return;
    }
    (void)sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_abort}, NULL);
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_set_death_callback(print_last_words);
#else
    /* Once, so that the same instruction then ends the process. */
    (void)sigaction(
        SIGSEGV, &(struct sigaction){.sa_handler = on_abort, .sa_flags = (int)SA_RESETHAND}, NULL);
#endif
}

void diagnostics_deinit(struct sim *sim)
{
    if (latest == sim) {
        latest = NULL;
    }
    EACH (line, sim->diagnostics) {
        string_deinit(line);
    }
    ARRAY_DEINIT(sim->diagnostics);
}

static void record(struct sim *sim, const char *source, const char *level, struct bytes text)
{
    world_trace(sim, crc32c(text));
    ARRAY_PUSH(sim->diagnostics,
               string_format("%4" PRId64 ".%06" PRId64 " %-13s %-5s %.*s", sim->now_us / 1000000,
                             sim->now_us % 1000000, source, level, BYTES_ARG(text)));
    if (sim->verbose) {
        sim_print_diagnostics(sim, 1);
    }
}

void diagnostics_write(struct diag *diag, enum diag_level level, struct bytes line)
{
    const struct loop *loop = CONTAINER_OF(diag, struct loop, diag);
    /* What is left of a callback that its process died in has no voice. */
    if (sim_is_running(loop->node)) {
        record(loop->sim, sim_node_name(loop->node), diag_level_name(level), line);
        loop->sim->last_speaker = loop->node;
    }
}

static bool has_speaker(void *context)
{
    const struct sim *sim = context;
    return sim->last_speaker != NULL;
}

struct sim_node *sim_run_until_diagnostic(struct sim *sim, int64_t limit_ms)
{
    sim->last_speaker = NULL;
    sim_run_until(sim, has_speaker, sim, limit_ms);
    return sim->last_speaker;
}

__attribute__((format(printf, 3, 0))) static void note(struct sim *sim, const char *level,
                                                       const char *format, va_list arguments)
{
    char text[2 * KIB];
    (void)vsnprintf(text, sizeof text, format, arguments);
    record(sim, "*", level, bytes_of(text));
}

void sim_note(struct sim *sim, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note(sim, "", format, arguments);
    va_end(arguments);
}

void sim_fail(struct sim *sim, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note(sim, "FAIL", format, arguments);
    va_end(arguments);
    if (is_fuzzing) {
        print_last_words();
    }
    abort();
}

size_t sim_count_diagnostics(const struct sim *sim, const char *text)
{
    size_t count = 0;
    EACH (line, sim->diagnostics) {
        count += strstr(line->data, text) != NULL;
    }
    return count;
}

void sim_print_diagnostics(const struct sim *sim, size_t count)
{
    const size_t total = sim->diagnostics.count;
    for (size_t i = total - MIN(count, total); i < total; i++) {
        (void)fprintf(stderr, "%s\n", sim->diagnostics.items[i].data);
    }
}
