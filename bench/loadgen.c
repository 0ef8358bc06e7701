/* One run of one produce workload against a running cluster of three brokers, or of one. */
#include <stdio.h>
#include <stdlib.h>

#include "bench/replay.h"

int main(int argc, char **argv)
{
    struct arguments arguments = {.port = 9092, .span_ms = 10000};
    ARRAY_PUSH(arguments.settings, "min.insync.replicas=2");
    struct replay_plan plan = {0};
    int status = EXIT_SUCCESS;
    if (arguments_parse(&arguments, argc, argv) && shape_parse(&plan.shape, &arguments)) {
        plan.span_ms = arguments.span_ms;
        struct error err;
        if (!harness_run(&arguments, plan.shape.partition_count, replay_load, &plan, &err)) {
            fprintf(stderr, "loadgen: %s\n", err.message);
            status = EXIT_FAILURE;
        }
    } else {
        fputs("usage: loadgen [--port P] [--alone] [--seconds S] [--set TOPIC_SETTING=VALUE]...\n"
              "    " SHAPE_USAGE "\n",
              stderr);
        status = 2;
    }
    ARRAY_DEINIT(arguments.settings);
    return status;
}
