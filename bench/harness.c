#include "bench/harness.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool run(const struct arguments *arguments, const struct load *load, struct error *err)
{
    const int32_t partition_count = load->partition_count;
    struct string name = string_format("loadgen-%d", getpid());
    const struct topic topic = {name.data, partition_count, arguments->port, arguments->is_alone,
                                arguments->tls_port};
    int64_t *end_offsets = memory_zeroed((size_t)partition_count, sizeof *end_offsets);

    /* A follower that had dropped out would have made the run look faster than it is. */
    const bool is_sound =
        topic_create(&topic, arguments->settings.items, err) &&
        load->apply(&topic, end_offsets, load->context, err) && topic_check_whole(&topic, err) &&
        topic_check_end_offsets(&topic, end_offsets, err) && topic_delete(&topic, err);
    memory_free(end_offsets);
    string_deinit(&name);
    return is_sound;
}

int harness_main(const struct load_program *program, void *context, int argc, char **argv)
{
    struct arguments arguments = {.port = 9092, .span_ms = program->span_ms};
    ARRAY_PUSH(arguments.settings, "min.insync.replicas=2");
    struct load load = {.context = context};
    struct error err;
    int status = EXIT_SUCCESS;
    const bool is_timed = program->span_ms > 0;
    if (!arguments_parse(&arguments, argc, argv) || (!is_timed && arguments.span_ms != 0) ||
        (!program->speaks_tls && arguments.tls_port != 0) || !program->prepare(&load, &arguments)) {
        fprintf(stderr,
                "usage: %s [--port P] %s[--alone] %s[--set TOPIC_SETTING=VALUE]...\n"
                "    %s\n",
                program->name, program->speaks_tls ? "[--tls P] " : "",
                is_timed ? "[--seconds S] " : "", program->operand_usage);
        status = 2;
    } else if (!run(&arguments, &load, &err)) {
        fprintf(stderr, "%s: %s\n", program->name, err.message);
        status = EXIT_FAILURE;
    }
    ARRAY_DEINIT(arguments.settings);
    return status;
}

void harness_begin_timing(void)
{
    puts("timing");
    fflush(stdout);
}

void harness_end_timing(struct load_totals totals)
{
    printf("{\"requests\": %" PRId64 ", \"records\": %" PRId64 ", \"bytes\": %" PRId64
           ", \"seconds\": %.6f, \"MB/s\": %.1f}\n",
           totals.requests, totals.records, totals.bytes, (double)totals.elapsed_us / 1e6,
           (double)totals.bytes / (double)totals.elapsed_us);
    fflush(stdout);
}
