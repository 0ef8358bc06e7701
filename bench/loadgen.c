/*
 * One run of one produce workload against a running cluster of three brokers, on a topic that it
 * creates and deletes.
 *
 * It prints "timing" as the measured part begins, and the totals as a line of JSON as it ends, so
 * that bench/run can sample the servers at both moments.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench/load.h"
#include "tests/client/arguments.h"

static const struct workload workloads[] = {
    /* name, client, partitions, {records, value size}, batches, connections */
    {"bulk", replay_load, 12, {256, 1024}, 1, 4},
    {"typical", replay_load, 12, {15, 1024}, 4, 4},
    {"single", replay_load, 1, {15, 1024}, 1, 1},
    {"small", replay_load, 12, {1, 100}, 1, 16},
    {"wide", replay_load, 999, {1, 1024}, 333, 1},
    {"librdkafka-1k", standard_load, 12, {0, 1024}, 0, 0},
    {"librdkafka-100", standard_load, 12, {0, 100}, 0, 0},
};

static const struct workload *find_workload(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(workloads); i++) {
        if (strcmp(workloads[i].name, name) == 0) {
            return &workloads[i];
        }
    }
    return NULL;
}

static int print_usage(void)
{
    fputs("usage: loadgen [--port P] [--seconds S] [--set TOPIC_SETTING=VALUE]... WORKLOAD\n"
          "workloads:",
          stderr);
    for (size_t i = 0; i < COUNT_OF(workloads); i++) {
        fprintf(stderr, " %s", workloads[i].name);
    }
    fputs("\n", stderr);
    return 2;
}

static void announce_timing(void)
{
    puts("timing");
}

static void print_totals(const struct workload *workload, struct load_totals totals)
{
    const int64_t bytes = totals.records * (int64_t)workload->batch.value_size;
    printf("{\"requests\": %" PRId64 ", \"records\": %" PRId64 ", \"bytes\": %" PRId64
           ", \"seconds\": %.6f, \"MB/s\": %.1f}\n",
           totals.requests, totals.records, bytes, (double)totals.elapsed_us / 1e6,
           (double)bytes / (double)totals.elapsed_us);
}

static bool measure(const struct topic *topic, const struct workload *workload, int64_t span_ms,
                    struct error *err)
{
    int64_t *end_offsets = memory_zeroed((size_t)topic->partition_count, sizeof *end_offsets);
    const struct load load = {topic, workload, span_ms, announce_timing, end_offsets};
    struct load_totals totals = {0};
    bool is_sound = workload->apply(&load, &totals, err);
    if (is_sound) {
        print_totals(workload, totals);

        /* A follower that had dropped out would have made the run look faster than it is. */
        is_sound =
            topic_check_whole(topic, err) && topic_check_end_offsets(topic, end_offsets, err);
    }
    memory_free(end_offsets);
    return is_sound;
}

int main(int argc, char **argv)
{
    struct arguments arguments = {.port = 9092, .span_ms = 10000};
    ARRAY_PUSH(arguments.settings, "min.insync.replicas=2");
    const struct workload *workload =
        arguments_parse(&arguments, argc, argv) && arguments.operand_count == 1
            ? find_workload(arguments.operands[0])
            : NULL;
    if (workload == NULL) {
        ARRAY_DEINIT(arguments.settings);
        return print_usage();
    }

    setlinebuf(stdout);
    struct string name = string_format("loadgen-%d", getpid());
    const struct topic topic = {name.data, workload->partition_count, arguments.port};
    struct error err;
    const bool is_sound = topic_create(&topic, arguments.settings.items, &err) &&
                          measure(&topic, workload, arguments.span_ms, &err) &&
                          topic_delete(&topic, &err);
    if (!is_sound) {
        fprintf(stderr, "loadgen: %s\n", err.message);
    }
    string_deinit(&name);
    ARRAY_DEINIT(arguments.settings);
    return is_sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
