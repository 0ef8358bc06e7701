/* One run of one produce workload against a running cluster of three brokers, or of one. */
#include "bench/replay.h"

static bool prepare(struct load *load, struct arguments *arguments)
{
    load->apply = replay_load;
    return replay_plan_parse(load->context, arguments, &load->partition_count);
}

int main(int argc, char **argv)
{
    const struct load_program program = {"loadgen", SHAPE_USAGE, prepare, .span_ms = 10000,
                                         .speaks_tls = true};
    return harness_main(&program, &(struct replay_plan){0}, argc, argv);
}
