/*
 * End-to-end latency on a running cluster of three brokers, on a topic that it creates and deletes.
 *
 * It prints "flowing" once the clients have caught up with the schedule. It answers each line of
 * standard input with a line of JSON about the records that have come due since the one before, and
 * stops at the end of the input.
 */
#include <stdio.h>
#include <stdlib.h>

#include "bench/clients/traffic.h"
#include "bench/harness.h"
#include "tests/client/clock.h"

enum {
    PARTITION_COUNT = 12,
    RATE_MAX = 10000000,
    LINGER_MAX_MS = 1000,

    /* Connecting holds up the first records, and their backlog the next. */
    LEAD_IN_WINDOWS = 3,
    LEAD_IN_WINDOW_MS = 100,
};

static int compare(const void *left, const void *right)
{
    const int64_t *pair[] = {left, right};
    return (*pair[0] > *pair[1]) - (*pair[0] < *pair[1]);
}

/* The least latency that so many thousandths of the records kept to. */
static double quantile_ms(const struct latencies *sorted, size_t thousandths)
{
    const size_t rank = (sorted->count * thousandths + 999) / 1000;
    return (double)sorted->items[rank - 1] / 1000;
}

static bool end_window(struct traffic *traffic, bool prints, struct error *err)
{
    struct latencies window = {0};
    if (!traffic_take(traffic, &window, err)) {
        return false;
    }
    if (prints) {
        qsort(window.items, window.count, sizeof *window.items, compare);
        printf("{\"records\": %zu, \"p50\": %.3f, \"p99\": %.3f, \"p999\": %.3f, \"max\": %.3f}\n",
               window.count, quantile_ms(&window, 500), quantile_ms(&window, 990),
               quantile_ms(&window, 999), quantile_ms(&window, 1000));
    }
    ARRAY_DEINIT(window);
    return true;
}

static bool measure(const struct topic *topic, int64_t *end_offsets, void *shape, struct error *err)
{
    struct traffic *traffic = topic_await_whole(topic, READY_TIMEOUT_MS, err)
                                  ? traffic_open(topic, *(struct traffic_shape *)shape, err)
                                  : NULL;
    if (traffic == NULL) {
        return false;
    }
    bool is_sound = true;
    for (int i = 0; is_sound && i < LEAD_IN_WINDOWS; i++) {
        clock_sleep_ms(LEAD_IN_WINDOW_MS);
        is_sound = end_window(traffic, false, err);
    }
    if (is_sound) {
        puts("flowing");
    }
    for (int letter; is_sound && (letter = getchar()) != EOF;) {
        is_sound = letter != '\n' || end_window(traffic, true, err);
    }
    traffic_close(&traffic, end_offsets);
    return is_sound;
}

static bool prepare(struct load *load, struct arguments *arguments)
{
    struct traffic_shape *shape = load->context;
    load->apply = measure;
    load->partition_count = PARTITION_COUNT;
    return arguments_take_number(arguments, 1, RATE_MAX, &shape->records_per_second) &&
           arguments_take_number(arguments, 0, LINGER_MAX_MS, &shape->linger_ms) &&
           arguments->operand_count == 0;
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    const struct load_program program = {"latency", "RECORDS_PER_SECOND LINGER_MS", prepare,
                                         .speaks_tls = true};
    return harness_main(&program, &(struct traffic_shape){0}, argc, argv);
}
