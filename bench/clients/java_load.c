/* Has the JVM of ProducerHost.java do the writing. That file describes the conversation. */
#include <inttypes.h>
#include <stdio.h>

#include "bench/clients/producers.h"
#include "common/endian.h"

static bool receive_number(struct connection *host, int64_t *number, struct error *err)
{
    struct bytes frame;
    while (!connection_take_frame(host, &frame)) {
        if (!connection_receive(host, err)) {
            return false;
        }
    }
    if (frame.size != sizeof *number) {
        return error_set(err, "an answer is not a number");
    }
    *number = load_int64(frame.data);
    return true;
}

static bool converse(struct connection *host, const struct producers_plan *plan,
                     const struct topic *topic, int64_t *end_offsets, struct error *err)
{
    dprintf(host->socket,
            "%d %s %d %" PRId64 " %" PRId64 " %" PRId64 " %s %" PRId64 " %" PRId64 " %s\n",
            topic->first_port, topic->name, topic->partition_count, plan->count, plan->value_size,
            plan->transaction_size, plan->codec, plan->buffer_bytes, plan->span_ms,
            plan->corpus_path);
    int64_t records_before = 0;
    if (!receive_number(host, &records_before, err)) {
        return false;
    }
    harness_begin_timing();
    struct load_totals totals = {.records = -records_before};
    if (!receive_number(host, &totals.elapsed_us, err)) {
        return false;
    }
    for (int32_t partition = 0; partition < topic->partition_count; partition++) {
        if (!receive_number(host, &end_offsets[partition], err)) {
            return false;
        }
        totals.records += end_offsets[partition];
    }
    totals.bytes = totals.records * plan->value_size;
    harness_end_timing(totals);
    return true;
}

bool java_load(const struct topic *topic, int64_t *end_offsets, void *context, struct error *err)
{
    const struct producers_plan *plan = context;
    const struct address address = {"127.0.0.1", (uint16_t)plan->host_port};
    struct connection host;
    const bool is_sound =
        connection_init(&host, &address, (int32_t)(plan->span_ms + READY_TIMEOUT_MS), err) &&
        converse(&host, plan, topic, end_offsets, err);
    connection_deinit(&host);
    return is_sound || error_wrap(err, "the Java producers");
}
