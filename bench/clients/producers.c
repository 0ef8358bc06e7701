/* One run of real producers against a running cluster of three brokers. */
#include "bench/clients/producers.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    PARTITION_COUNT = 12,
    PRODUCERS_MAX = 1000,
    VALUE_SIZE_MAX = 900000,

    /* Java's default for one. Many would take as long to empty theirs as the run is to last. */
    BUFFER_BYTES_IN_ALL = 32 << 20,
    BUFFER_BYTES_MIN = 4 << 20,
};

static bool parse_plan(struct producers_plan *plan, struct arguments *arguments)
{
    if (!arguments_take_number(arguments, 1, PRODUCERS_MAX, &plan->count) ||
        !arguments_take_number(arguments, 1, VALUE_SIZE_MAX, &plan->value_size) ||
        !arguments_take_word(arguments, &plan->codec) ||
        !arguments_take_word(arguments, &plan->corpus_path)) {
        return false;
    }
    plan->buffer_bytes = MAX(BUFFER_BYTES_IN_ALL / plan->count, BUFFER_BYTES_MIN);
    plan->span_ms = arguments->span_ms;
    arguments_take_number(arguments, 1, UINT16_MAX, &plan->host_port);
    return arguments->operand_count == 0;
}

int main(int argc, char **argv)
{
    struct arguments arguments = {.port = 9092, .span_ms = 10000};
    ARRAY_PUSH(arguments.settings, "min.insync.replicas=2");
    struct producers_plan plan = {0};
    int status = EXIT_SUCCESS;
    if (arguments_parse(&arguments, argc, argv) && parse_plan(&plan, &arguments)) {
        load_fn *load = plan.host_port != 0 ? java_load : librdkafka_load;
        struct error err;
        if (!harness_run(&arguments, PARTITION_COUNT, load, &plan, &err)) {
            fprintf(stderr, "producers: %s\n", err.message);
            status = EXIT_FAILURE;
        }
    } else {
        fputs("usage: producers [--port P] [--seconds S] [--set TOPIC_SETTING=VALUE]...\n"
              "    COUNT VALUE_SIZE CODEC CORPUS_FILE [JAVA_HOST_PORT]\n",
              stderr);
        status = 2;
    }
    ARRAY_DEINIT(arguments.settings);
    return status;
}
