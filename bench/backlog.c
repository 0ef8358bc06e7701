/*
 * Keeps a topic on a running cluster of three brokers for as long as its input is open. Each line
 * of the input is a command, which is answered with a line of JSON.
 */
#include <stdio.h>

#include "bench/clients/readers.h"
#include "bench/replay.h"
#include "tests/client/clock.h"

#define USAGE                                                                                      \
    SHAPE_USAGE "\n"                                                                               \
                "commands:\n"                                                                      \
                "    write          at full speed, for S seconds\n"                                \
                "    flood          at full speed, until a broker fails\n"                         \
                "    read           all of the topic, as one consumer\n"                           \
                "    whole TOPIC    wait until every ISR of that topic is whole"

enum {
    FLOOD_MS = 60000,
    POLL_MS = 2,
    LINE_SIZE = 512,
};

static bool read_all(const struct topic *topic, const struct shape *shape, int64_t *end_offsets,
                     struct error *err)
{
    if (!topic_end_offsets(topic, end_offsets, err)) {
        return false;
    }
    struct load_totals totals = {0};
    for (int32_t partition = 0; partition < topic->partition_count; partition++) {
        totals.records += end_offsets[partition];
    }
    totals.bytes = totals.records * (int64_t)shape->batch.value_size;

    harness_begin_timing();
    const struct instant start = clock_now();
    struct readers *readers = readers_open(topic, 1, err);
    if (readers == NULL) {
        return false;
    }
    bool is_sound = true;
    while (is_sound && readers_least_read(readers) < totals.records) {
        is_sound = readers_step(readers, err);
    }
    totals.elapsed_us = clock_now().us - start.us;
    readers_close(&readers);
    if (is_sound) {
        harness_end_timing(totals);
    }
    return is_sound;
}

static bool flood(const struct topic *topic, struct replay_plan plan, int64_t *end_offsets,
                  struct error *err)
{
    plan.span_ms = FLOOD_MS;
    if (replay_load(topic, end_offsets, &plan, err)) {
        return error_set(err, "no broker has failed");
    }
    puts("{}");
    return true;
}

static bool await_whole(struct topic topic, const char *name, struct error *err)
{
    topic.name = name;
    const struct instant deadline = instant_after(clock_now(), READY_TIMEOUT_MS);
    while (!topic_check_whole(&topic, err)) {
        if (!clock_pause_before(deadline, POLL_MS)) {
            return false;
        }
    }
    puts("{}");
    return true;
}

static bool obey(const struct topic *topic, int64_t *end_offsets, void *context, struct error *err)
{
    struct replay_plan *plan = context;
    bool is_sound = true;
    bool knows_ends = true;
    puts(topic->name);
    for (char line[LINE_SIZE]; is_sound && fgets(line, sizeof line, stdin) != NULL;) {
        line[strcspn(line, "\n")] = '\0';
        if (strcmp(line, "write") == 0) {
            is_sound = replay_load(topic, end_offsets, plan, err);
            knows_ends = true;
        } else if (strcmp(line, "flood") == 0) {
            is_sound = flood(topic, *plan, end_offsets, err);
            knows_ends = false; /* Some of its answers were lost. */
        } else if (strcmp(line, "read") == 0) {
            is_sound = read_all(topic, &plan->shape, end_offsets, err);
        } else if (bytes_start_with(bytes_of(line), BYTES("whole "))) {
            is_sound = await_whole(*topic, line + strlen("whole "), err);
        } else {
            is_sound = error_set(err, "there is no command '%s'", line);
        }
    }
    return is_sound && (knows_ends || topic_end_offsets(topic, end_offsets, err));
}

static bool prepare(struct load *load, struct arguments *arguments)
{
    load->apply = obey;
    return replay_plan_parse(load->context, arguments, &load->partition_count);
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    const struct load_program program = {"backlog", USAGE, prepare, .span_ms = 1000};
    return harness_main(&program, &(struct replay_plan){0}, argc, argv);
}
