#include "bench/clients/traffic.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>

#include "common/assert.h"
#include "common/endian.h"
#include "tests/client/clock.h"
#include "tests/client/standard.h"
#include "tests/client/writes.h"

enum {
    VALUE_SIZE = 1024, /* It starts with the record's number. */
    TICK_US = 1000,    /* The records of one tick are due together. */
    TICKS_PER_SECOND = 1000,
    STOP_CHECK_MS = 100,
    STRAGGLER_PAUSE_MS = 5,
    STRAGGLER_TIMEOUT_MS = 90000,
};

struct traffic {
    const struct topic *topic;
    int64_t rate;
    struct instant start;
    rd_kafka_t *producer;
    rd_kafka_t *consumer;
    pthread_t sender;
    int64_t sent; /* The sender's own. */
    pthread_t receiver;
    atomic_bool is_stopping;

    pthread_mutex_t mutex; /* Over the rest. */
    int64_t *awaited;      /* The number of each partition's next record. */
    int64_t taken;         /* The number of the first of `latencies`. */
    struct latencies latencies;
    bool has_failed;
    struct error failure;
};

static struct instant due_at(const struct traffic *traffic, int64_t number)
{
    return (struct instant){traffic->start.us +
                            number * TICKS_PER_SECOND / traffic->rate * TICK_US};
}

static void fail(struct traffic *traffic, const char *client, rd_kafka_resp_err_t code)
{
    pthread_mutex_lock(&traffic->mutex);
    traffic->has_failed = true;
    error_set(&traffic->failure, "the %s: %s", client, rd_kafka_err2str(code));
    pthread_mutex_unlock(&traffic->mutex);
}

static void on_failed_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *traffic)
{
    (void)client;
    fail(traffic, "producer", message->err);
}

static void *send_records(void *context)
{
    struct traffic *traffic = context;
    rd_kafka_topic_t *topic = rd_kafka_topic_new(traffic->producer, traffic->topic->name, NULL);
    struct arena arena = {0};
    uint8_t value[VALUE_SIZE];
    memcpy(value, writes_make_value(sizeof value, &arena).data, sizeof value);
    while (!traffic->is_stopping) {
        const int64_t number = traffic->sent;
        clock_sleep_until(due_at(traffic, number));
        store_int64(value, number);
        if (rd_kafka_produce(topic, (int32_t)(number % traffic->topic->partition_count),
                             RD_KAFKA_MSG_F_COPY, value, sizeof value, NULL, 0, NULL) == 0) {
            traffic->sent++;
        } else if (rd_kafka_last_error() == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
            clock_sleep_ms(1);
        } else {
            fail(traffic, "producer", rd_kafka_last_error());
            break;
        }
    }
    rd_kafka_topic_destroy(topic);
    arena_deinit(&arena);
    return NULL;
}

static void on_record(rd_kafka_message_t *message, void *context)
{
    struct traffic *traffic = context;
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        fail(traffic, "consumer", message->err);
        return;
    }
    const struct instant now = clock_now();
    pthread_mutex_lock(&traffic->mutex);
    const int64_t number = traffic->awaited[message->partition];
    if (message->len == VALUE_SIZE && load_int64(message->payload) == number) {
        const size_t index = (size_t)(number - traffic->taken);
        while (traffic->latencies.count <= index) {
            ARRAY_PUSH(traffic->latencies, 0);
        }
        traffic->latencies.items[index] = now.us - due_at(traffic, number).us;
        traffic->awaited[message->partition] += traffic->topic->partition_count;
    } else if (!traffic->has_failed) {
        traffic->has_failed = true;
        error_set(&traffic->failure, "offset %" PRId64 " of partition %d is not record %" PRId64,
                  message->offset, message->partition, number);
    }
    pthread_mutex_unlock(&traffic->mutex);
}

static void *receive_records(void *context)
{
    struct traffic *traffic = context;
    rd_kafka_topic_t *topic = rd_kafka_topic_new(traffic->consumer, traffic->topic->name, NULL);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(traffic->consumer);
    for (int32_t partition = 0; partition < traffic->topic->partition_count; partition++) {
        ASSERT(rd_kafka_consume_start_queue(topic, partition, 0, queue) == 0);
    }
    while (!traffic->is_stopping) {
        rd_kafka_consume_callback_queue(queue, STOP_CHECK_MS, on_record, traffic);
    }
    for (int32_t partition = 0; partition < traffic->topic->partition_count; partition++) {
        rd_kafka_consume_stop(topic, partition);
    }
    rd_kafka_queue_destroy(queue);
    rd_kafka_topic_destroy(topic);
    return NULL;
}

static bool open_clients(struct traffic *traffic, int64_t linger_ms, struct error *err)
{
    /* Otherwise the client's own kernel holds a small request until the last one is answered. */
    const char *const at_once = "socket.nagle.disable=true";
    struct string linger = string_format("linger.ms=%" PRId64, linger_ms);
    traffic->producer = standard_producer_open(
        traffic->topic,
        (const char *const[]){at_once, linger.data, "delivery.report.only.error=true", NULL},
        on_failed_delivery, traffic, err);
    string_deinit(&linger);
    if (traffic->producer == NULL) {
        return false;
    }
    traffic->consumer =
        standard_reader_open(traffic->topic, (const char *const[]){at_once, NULL}, err);
    if (traffic->consumer == NULL) {
        rd_kafka_destroy(traffic->producer);
    }
    return traffic->consumer != NULL;
}

struct traffic *traffic_open(const struct topic *topic, struct traffic_shape shape,
                             struct error *err)
{
    struct traffic *traffic = NEW(struct traffic);
    traffic->topic = topic;
    traffic->rate = shape.records_per_second;
    if (!open_clients(traffic, shape.linger_ms, err)) {
        memory_free(traffic);
        return NULL;
    }
    traffic->awaited = memory_zeroed((size_t)topic->partition_count, sizeof *traffic->awaited);
    for (int32_t partition = 0; partition < topic->partition_count; partition++) {
        traffic->awaited[partition] = partition;
    }
    pthread_mutex_init(&traffic->mutex, NULL);
    traffic->start = clock_now();
    ASSERT(pthread_create(&traffic->sender, NULL, send_records, traffic) == 0);
    ASSERT(pthread_create(&traffic->receiver, NULL, receive_records, traffic) == 0);
    return traffic;
}

void traffic_close(struct traffic **traffic, int64_t *end_offsets)
{
    struct traffic *closing = *traffic;
    *traffic = NULL;
    closing->is_stopping = true;
    pthread_join(closing->sender, NULL);
    pthread_join(closing->receiver, NULL);
    rd_kafka_flush(closing->producer, STRAGGLER_TIMEOUT_MS);
    const int32_t count = closing->topic->partition_count;
    for (int32_t partition = 0; partition < count; partition++) {
        end_offsets[partition] += closing->sent / count + (partition < closing->sent % count);
    }
    rd_kafka_destroy(closing->producer);
    rd_kafka_destroy(closing->consumer);
    pthread_mutex_destroy(&closing->mutex);
    memory_free(closing->awaited);
    ARRAY_DEINIT(closing->latencies);
    memory_free(closing);
}

/* Under the mutex. False if a record numbered below `end` has yet to arrive. */
static bool hand_over(struct traffic *traffic, int64_t end, struct latencies *out)
{
    for (int32_t partition = 0; partition < traffic->topic->partition_count; partition++) {
        if (traffic->awaited[partition] < end) {
            return false;
        }
    }
    const size_t count = (size_t)(end - traffic->taken);
    *out = traffic->latencies;
    traffic->latencies = (struct latencies){0};
    for (size_t i = count; i < out->count; i++) {
        ARRAY_PUSH(traffic->latencies, out->items[i]);
    }
    out->count = count;
    traffic->taken = end;
    return true;
}

bool traffic_take(struct traffic *traffic, struct latencies *out, struct error *err)
{
    const struct instant now = clock_now();
    const int64_t due = (now.us - traffic->start.us) / TICK_US * traffic->rate / TICKS_PER_SECOND;
    const int64_t end = MAX(due, traffic->taken + traffic->topic->partition_count);
    do {
        rd_kafka_poll(traffic->producer, 0);
        pthread_mutex_lock(&traffic->mutex);
        const bool has_failed = traffic->has_failed;
        const bool is_taken = !has_failed && hand_over(traffic, end, out);
        *err = traffic->failure;
        pthread_mutex_unlock(&traffic->mutex);
        if (has_failed || is_taken) {
            return is_taken;
        }
    } while (clock_pause_before(instant_after(now, STRAGGLER_TIMEOUT_MS), STRAGGLER_PAUSE_MS));
    return error_set(err, "records have not arrived %d ms after they were due",
                     STRAGGLER_TIMEOUT_MS);
}
