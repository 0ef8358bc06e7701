#include "tests/drills/load/consumer.h"

#include <inttypes.h>

#include "tests/client/standard.h"
#include "tests/drills/load/worker.h"

#define POLL_TIMEOUT_MS 20

struct numbered_consumer {
    const struct timeline *timeline;
    struct progress *progress;
    rd_kafka_t *client;
    struct worker worker;
};

static void check_record(struct numbered_consumer *consumer, const rd_kafka_message_t *record)
{
    const struct bytes value = bytes_at(record->payload, record->len);
    int64_t number = -1;
    if (!bytes_to_int64(value, &number) || number != record->offset) {
        timeline_fail(consumer->timeline, "the consumer read record %.*s at offset %" PRId64,
                      BYTES_ARG(value), record->offset);
    }

    /* A member that rejoins its group goes back to its last commit, so an old number is fine. */
    struct progress *progress = &consumer->progress[record->partition];
    const int64_t expected = progress_count(progress);
    if (number > expected) {
        timeline_fail(consumer->timeline, "the consumer read %" PRId64 " in place of %" PRId64,
                      number, expected);
    }
    if (number == expected) {
        progress_advance(progress);
    }
}

static void read_record(void *context)
{
    struct numbered_consumer *consumer = context;
    rd_kafka_message_t *message = rd_kafka_consumer_poll(consumer->client, POLL_TIMEOUT_MS);
    if (message == NULL) {
        return;
    }
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
        check_record(consumer, message);
    } else {
        timeline_note(consumer->timeline, "the consumer reports: %s",
                      rd_kafka_message_errstr(message));
    }
    rd_kafka_message_destroy(message);
}

struct numbered_consumer *numbered_consumer_open(const struct topic *topic,
                                                 const char *const *settings,
                                                 const struct timeline *timeline,
                                                 struct progress *progress)
{
    struct numbered_consumer *consumer = NEW(struct numbered_consumer);
    *consumer = (struct numbered_consumer){.timeline = timeline, .progress = progress};
    struct error err;
    consumer->client = standard_consumer_open(topic, settings, "drill", &err);
    if (consumer->client == NULL) {
        timeline_fail(timeline, "%s", err.message);
    }
    worker_start(&consumer->worker, read_record, consumer);
    return consumer;
}

void numbered_consumer_close(struct numbered_consumer **consumer)
{
    worker_stop(&(*consumer)->worker);
    rd_kafka_consumer_close((*consumer)->client);
    rd_kafka_destroy((*consumer)->client);
    memory_free(*consumer);
    *consumer = NULL;
}
