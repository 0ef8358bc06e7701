/* One run of real producers against a running cluster of three brokers. */
#include "bench/clients/producers.h"

#include "tests/client/clock.h"

enum {
    PARTITION_COUNT = 12,
    PRODUCERS_MAX = 1000,
    VALUE_SIZE_MAX = 900000,
    MARKER_PATIENCE_MS = 10000,

    /* Java's default for one. Many would take as long to empty theirs as the run is to last. */
    BUFFER_BYTES_IN_ALL = 32 << 20,
    BUFFER_BYTES_MIN = 4 << 20,
};

static bool apply(const struct topic *topic, int64_t *end_offsets, void *context, struct error *err)
{
    const struct producers_plan *plan = context;
    load_fn *load = plan->host_port != 0 ? java_load : librdkafka_load;
    if (!topic_await_whole(topic, READY_TIMEOUT_MS, err) ||
        !load(topic, end_offsets, context, err)) {
        return false;
    }
    if (plan->transaction_size == 0) {
        return true;
    }

    /* Each record has a marker of its own, and a commit is answered before they have landed. */
    for (int32_t partition = 0; partition < topic->partition_count; partition++) {
        end_offsets[partition] *= 2;
    }
    const struct instant deadline = instant_after(clock_now(), MARKER_PATIENCE_MS);
    while (!topic_check_end_offsets(topic, end_offsets, err)) {
        if (!clock_pause_before(deadline, 10)) {
            return false;
        }
    }
    return true;
}

static bool prepare(struct load *load, struct arguments *arguments)
{
    struct producers_plan *plan = load->context;
    if (!arguments_take_number(arguments, 1, PRODUCERS_MAX, &plan->count) ||
        !arguments_take_number(arguments, 1, VALUE_SIZE_MAX, &plan->value_size) ||
        !arguments_take_number(arguments, 0, PARTITION_COUNT, &plan->transaction_size) ||
        !arguments_take_word(arguments, &plan->codec) ||
        !arguments_take_word(arguments, &plan->corpus_path)) {
        return false;
    }
    plan->buffer_bytes = MAX(BUFFER_BYTES_IN_ALL / plan->count, BUFFER_BYTES_MIN);
    plan->span_ms = arguments->span_ms;
    arguments_take_number(arguments, 1, UINT16_MAX, &plan->host_port);
    load->apply = apply;
    load->partition_count = PARTITION_COUNT;
    return arguments->operand_count == 0;
}

int main(int argc, char **argv)
{
    const struct load_program program = {
        "producers", "COUNT VALUE_SIZE TRANSACTION_SIZE CODEC CORPUS_FILE [JAVA_HOST_PORT]",
        prepare, .span_ms = 10000};
    return harness_main(&program, &(struct producers_plan){0}, argc, argv);
}
