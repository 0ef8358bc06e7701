/*
 * Consumers that each read all of a topic while a replayed load writes it, on a running cluster of
 * three brokers. The writers wait whenever they are too far ahead of the slowest consumer, so the
 * rate is the one at which every consumer keeps up.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "bench/clients/readers.h"
#include "bench/replay.h"
#include "common/assert.h"
#include "tests/client/clock.h"

enum {
    CONSUMERS_MAX = 1000,
    LEAD_MAX_MB = 1000000,
    BYTES_PER_MB = 1000000,
};

struct tail {
    struct replay_plan plan;
    int64_t consumer_count;
    int64_t lead_mb;

    const struct topic *topic;
    const int64_t *end_offsets;
    struct readers *readers;
    pthread_t thread;
    atomic_bool is_stopping;
    _Atomic int64_t least_read;
    atomic_bool has_failed;
    struct error failure;
};

static void *consume(void *context)
{
    struct tail *tail = context;
    while (!tail->is_stopping && !tail->has_failed) {
        tail->has_failed = !readers_step(tail->readers, &tail->failure);
        tail->least_read = readers_least_read(tail->readers);
    }
    return NULL;
}

static bool await_consumers(void *context, bool is_last, struct error *err)
{
    struct tail *tail = context;
    if (tail->readers == NULL) {
        tail->readers = readers_open(tail->topic, (int32_t)tail->consumer_count, err);
        if (tail->readers == NULL) {
            return false;
        }
        ASSERT(pthread_create(&tail->thread, NULL, consume, tail) == 0);
    }
    const int64_t lead = tail->lead_mb * BYTES_PER_MB / (int64_t)tail->plan.shape.batch.value_size;
    int64_t due = is_last ? 0 : -lead;
    for (int32_t partition = 0; partition < tail->topic->partition_count; partition++) {
        due += tail->end_offsets[partition];
    }
    const struct instant deadline = instant_after(clock_now(), SILENCE_TIMEOUT_MS);
    while (!tail->has_failed && tail->least_read < due) {
        if (!clock_pause_before(deadline, 1)) {
            return error_set(err, "a consumer has not been given what was acknowledged");
        }
    }
    return !tail->has_failed || error_set(err, "%s", tail->failure.message);
}

static bool apply(const struct topic *topic, int64_t *end_offsets, void *context, struct error *err)
{
    struct tail *tail = context;
    tail->topic = topic;
    tail->end_offsets = end_offsets;
    tail->plan.pace = await_consumers;
    tail->plan.pace_context = tail;
    const bool is_sound = replay_load(topic, end_offsets, &tail->plan, err);
    if (tail->readers != NULL) {
        tail->is_stopping = true;
        pthread_join(tail->thread, NULL);
        readers_close(&tail->readers);
    }
    return is_sound;
}

static bool prepare(struct load *load, struct arguments *arguments)
{
    struct tail *tail = load->context;
    load->apply = apply;
    return arguments_take_number(arguments, 1, CONSUMERS_MAX, &tail->consumer_count) &&
           arguments_take_number(arguments, 0, LEAD_MAX_MB, &tail->lead_mb) &&
           replay_plan_parse(&tail->plan, arguments, &load->partition_count);
}

int main(int argc, char **argv)
{
    const struct load_program program = {"tail", "CONSUMERS LEAD_MB\n    " SHAPE_USAGE, prepare,
                                         .span_ms = 10000};
    return harness_main(&program, &(struct tail){0}, argc, argv);
}
