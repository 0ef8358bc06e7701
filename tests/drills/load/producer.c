#include "tests/drills/load/producer.h"

#include <inttypes.h>

#include "tests/client/clock.h"
#include "tests/client/standard.h"
#include "tests/drills/load/worker.h"

#define RECORDS_PER_STEP 6
#define STEP_PAUSE_MS 1
#define FLUSH_TIMEOUT_MS 60000

struct numbered_producer {
    const struct topic *topic;
    const struct timeline *timeline;
    struct progress *progress;
    rd_kafka_t *client;
    _Atomic int64_t *sent_counts;
    struct worker worker;
};

/* Every call and delivery fails after a fatal error, and none of them says what it was. */
static void fail_if_fatal(const struct numbered_producer *producer)
{
    char reason[1024];
    if (rd_kafka_fatal_error(producer->client, reason, sizeof reason) !=
        RD_KAFKA_RESP_ERR_NO_ERROR) {
        timeline_fail(producer->timeline, "the producer gave up: %s", reason);
    }
}

static void on_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *context)
{
    (void)client;
    struct numbered_producer *producer = context;
    int64_t number = -1;
    ASSERT(bytes_to_int64(bytes_at(message->payload, message->len), &number));
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        fail_if_fatal(producer);
        timeline_fail(producer->timeline, "writing record %" PRId64 ": %s", number,
                      rd_kafka_err2str(message->err));
    }

    /*
     * A write that timed out is reported with no offset when a later one's success vouches for it.
     */
    if (message->offset != number && message->offset != RD_KAFKA_OFFSET_INVALID) {
        timeline_fail(producer->timeline, "record %" PRId64 " was acknowledged at offset %" PRId64,
                      number, message->offset);
    }
    progress_advance(&producer->progress[message->partition]);
}

static void send_record(struct numbered_producer *producer, int32_t partition)
{
    struct string value = string_format("%" PRId64, producer->sent_counts[partition]);
    const rd_kafka_resp_err_t code =
        rd_kafka_producev(producer->client, RD_KAFKA_V_TOPIC(producer->topic->name),
                          RD_KAFKA_V_PARTITION(partition), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
                          RD_KAFKA_V_VALUE(value.data, value.size), RD_KAFKA_V_END);
    string_deinit(&value);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
        producer->sent_counts[partition]++;
    } else if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL) {
        fail_if_fatal(producer);
        timeline_fail(producer->timeline, "the producer gave up: %s", rd_kafka_err2str(code));
    }
}

static void send_records(void *context)
{
    struct numbered_producer *producer = context;
    for (int32_t i = 0; i < RECORDS_PER_STEP; i++) {
        send_record(producer, i % producer->topic->partition_count);
    }
    rd_kafka_poll(producer->client, 0);
    clock_sleep_ms(STEP_PAUSE_MS);
}

struct numbered_producer *numbered_producer_open(const struct topic *topic,
                                                 const char *const *settings,
                                                 const struct timeline *timeline,
                                                 struct progress *progress)
{
    struct numbered_producer *producer = NEW(struct numbered_producer);
    *producer =
        (struct numbered_producer){.topic = topic, .timeline = timeline, .progress = progress};
    producer->sent_counts = memory_zeroed((size_t)topic->partition_count, sizeof(int64_t));
    struct error err;
    producer->client = standard_producer_open(topic, settings, on_delivery, producer, &err);
    if (producer->client == NULL) {
        timeline_fail(timeline, "%s", err.message);
    }
    worker_start(&producer->worker, send_records, producer);
    return producer;
}

int64_t numbered_producer_sent_count(const struct numbered_producer *producer, int32_t partition)
{
    return producer->sent_counts[partition];
}

void numbered_producer_close(struct numbered_producer **producer)
{
    worker_stop(&(*producer)->worker);
    if (rd_kafka_flush((*producer)->client, FLUSH_TIMEOUT_MS) != RD_KAFKA_RESP_ERR_NO_ERROR) {
        timeline_fail((*producer)->timeline, "the last records were never acknowledged");
    }
    rd_kafka_destroy((*producer)->client);
    memory_free((void *)(*producer)->sent_counts);
    memory_free(*producer);
    *producer = NULL;
}
