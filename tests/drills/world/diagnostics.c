/* Every daemon's diagnostics in one history, which is also kept in the cluster's folder. */
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/drills/world/system.h"
#include "tests/drills/world/world.h"

#define LINES_AT_FAILURE 60
#define TIME_STAMP_SIZE (sizeof "2000-01-01T00:00:00.000Z " - 1)

void diagnostics_init(struct sim *sim)
{
    struct string path = string_format("%s/diagnostics", sim->folder.data);
    sim->diagnostics.file = fopen(path.data, "we");
    system_require(sim->diagnostics.file != NULL, path.data);
    setlinebuf(sim->diagnostics.file);
    string_deinit(&path);
}

void diagnostics_deinit(struct sim *sim)
{
    EACH (line, sim->diagnostics) {
        string_deinit(line);
    }
    fclose(sim->diagnostics.file);
    ARRAY_DEINIT(sim->diagnostics);
}

static const char *record(struct sim *sim, const char *source, struct bytes text)
{
    const struct string line = string_format(
        "%8.3f s  %-13s %.*s", (double)sim_elapsed_us(sim) / 1e6, source, BYTES_ARG(text));
    ARRAY_PUSH(sim->diagnostics, line);
    fprintf(sim->diagnostics.file, "%s\n", line.data);
    return line.data;
}

/* What the controllers decide, and what anyone warns of, tells a drill's story. */
static bool is_notable(const char *line)
{
    static const char *const marks[] = {" office", "fenced: ", " ISR ", " WARN ", " ERROR "};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (strstr(line, marks[i]) != NULL) {
            return strstr(line, "__consumer_offsets") == NULL &&
                   strstr(line, "__transaction_state") == NULL;
        }
    }
    return false;
}

void diagnostics_add(struct sim_node *speaker, struct bytes line)
{
    struct sim *sim = speaker->sim;
    if (line.size > TIME_STAMP_SIZE && line.data[TIME_STAMP_SIZE - 2] == 'Z') {
        line = bytes_range(line, TIME_STAMP_SIZE, line.size);
    }
    const char *recorded = record(sim, speaker->name.data, line);
    if (getenv("SIM_VERBOSE") != NULL || (!sim->diagnostics.is_terse && is_notable(recorded))) {
        puts(recorded);
    }
    sim->diagnostics.last_speaker = speaker;
}

static bool has_speaker(void *context)
{
    const struct diagnostics *diagnostics = context;
    return diagnostics->last_speaker != NULL;
}

struct sim_node *sim_run_until_diagnostic(struct sim *sim, int64_t limit_ms)
{
    sim->diagnostics.last_speaker = NULL;
    sim_run_until(sim, has_speaker, &sim->diagnostics, limit_ms);
    return sim->diagnostics.last_speaker;
}

__attribute__((format(printf, 3, 0))) static const char *note(struct sim *sim, const char *source,
                                                              const char *format, va_list arguments)
{
    char text[2 * KIB];
    vsnprintf(text, sizeof text, format, arguments);
    return record(sim, source, bytes_of(text));
}

void sim_note(struct sim *sim, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    puts(note(sim, "*", format, arguments));
    va_end(arguments);
}

void sim_fail(struct sim *sim, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note(sim, "FAILED:", format, arguments);
    va_end(arguments);
    fprintf(stderr, "\nThe end of %s/diagnostics:\n", sim->folder.data);
    sim_print_diagnostics(sim, LINES_AT_FAILURE);
    _exit(EXIT_FAILURE);
}

size_t sim_count_diagnostics(const struct sim *sim, const char *text)
{
    /* The drill may have seen an effect before the loop has read the line about it. */
    EACH (node, sim->nodes) {
        machine_read_output(*node);
    }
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
        fprintf(stderr, "%s\n", sim->diagnostics.items[i].data);
    }
}
