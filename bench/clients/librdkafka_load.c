#include <inttypes.h>
#include <pthread.h>

#include "bench/clients/producers.h"
#include "bench/corpus.h"
#include "common/assert.h"
#include "tests/client/clock.h"
#include "tests/client/standard.h"

/* Between two looks at the clock and at the answers. */
#define BURST_BYTES (64 * KIB)

/* A client, and the thread that feeds it. */
struct producer {
    const struct producers_plan *plan;
    rd_kafka_t *client;
    rd_kafka_topic_t *topic;
    pthread_t thread;
    struct instant end;
    struct corpus corpus;
    int64_t *acknowledged; /* By partition. */
    int32_t partition_count;
    int32_t next_partition; /* Of a transaction. */
    rd_kafka_resp_err_t failure;
};

struct producers {
    ARRAY_OF(struct producer);
};

static void on_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *context)
{
    (void)client;
    struct producer *producer = context;
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        producer->failure = message->err;
    } else {
        producer->acknowledged[message->partition]++;
    }
}

static void send_record(struct producer *producer, int32_t partition)
{
    const size_t size = (size_t)producer->plan->value_size;
    void *value = (void *)corpus_next_value(&producer->corpus, size).data;
    while (producer->failure == RD_KAFKA_RESP_ERR_NO_ERROR &&
           rd_kafka_produce(producer->topic, partition, 0, value, size, NULL, 0, NULL) != 0) {
        if (rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL) {
            producer->failure = rd_kafka_last_error();
        } else if (rd_kafka_poll(producer->client, SILENCE_TIMEOUT_MS) == 0) {
            producer->failure = RD_KAFKA_RESP_ERR__TIMED_OUT;
        }
    }
}

static void await_answers(struct producer *producer)
{
    if (producer->failure == RD_KAFKA_RESP_ERR_NO_ERROR &&
        rd_kafka_flush(producer->client, READY_TIMEOUT_MS) != RD_KAFKA_RESP_ERR_NO_ERROR) {
        producer->failure = RD_KAFKA_RESP_ERR__TIMED_OUT;
    }
}

/* Takes `error`, which may be NULL. True if nothing has failed yet. */
static bool note_outcome(struct producer *producer, rd_kafka_error_t *error)
{
    if (error != NULL) {
        producer->failure = rd_kafka_error_code(error);
        rd_kafka_error_destroy(error);
    }
    return producer->failure == RD_KAFKA_RESP_ERR_NO_ERROR;
}

static void send_in_turn(struct producer *producer, int64_t record_count)
{
    for (int64_t i = 0; i < record_count; i++) {
        send_record(producer, producer->next_partition++ % producer->partition_count);
    }
}

static void transact(struct producer *producer, int64_t record_count)
{
    if (note_outcome(producer, rd_kafka_begin_transaction(producer->client))) {
        send_in_turn(producer, record_count);
        note_outcome(producer, rd_kafka_commit_transaction(producer->client, READY_TIMEOUT_MS));
    }
}

static void send_burst(struct producer *producer)
{
    for (size_t size = 0; size < BURST_BYTES; size += (size_t)producer->plan->value_size) {
        send_record(producer, RD_KAFKA_PARTITION_UA);
    }
    rd_kafka_poll(producer->client, 0);
}

static void write_to_every_partition(struct producer *producer)
{
    if (producer->plan->transaction_size == 0) {
        send_in_turn(producer, producer->partition_count);
    } else if (note_outcome(producer,
                            rd_kafka_init_transactions(producer->client, READY_TIMEOUT_MS))) {
        transact(producer, producer->partition_count);
    }
}

static void *write_at_full_speed(void *context)
{
    struct producer *producer = context;
    while (producer->failure == RD_KAFKA_RESP_ERR_NO_ERROR &&
           instant_before(clock_now(), producer->end)) {
        if (producer->plan->transaction_size > 0) {
            transact(producer, producer->plan->transaction_size);
        } else {
            send_burst(producer);
        }
    }
    await_answers(producer);
    return NULL;
}

/* Moves the producers' counts to `end_offsets`, and adds their sum to `total`. */
static bool collect(struct producers *producers, const struct topic *topic, int64_t *end_offsets,
                    int64_t *total, struct error *err)
{
    EACH (producer, *producers) {
        if (producer->failure != RD_KAFKA_RESP_ERR_NO_ERROR) {
            return error_set(err, "librdkafka: %s", rd_kafka_err2str(producer->failure));
        }
        for (int32_t partition = 0; partition < topic->partition_count; partition++) {
            end_offsets[partition] += producer->acknowledged[partition];
            *total += producer->acknowledged[partition];
            producer->acknowledged[partition] = 0;
        }
    }
    return true;
}

static bool run(struct producers *producers, const struct producers_plan *plan,
                const struct topic *topic, int64_t *end_offsets, struct error *err)
{
    EACH (producer, *producers) {
        write_to_every_partition(producer);
    }
    EACH (producer, *producers) {
        await_answers(producer);
    }
    if (!collect(producers, topic, end_offsets, &(int64_t){0}, err)) {
        return false;
    }

    harness_begin_timing();
    const struct instant start = clock_now();
    EACH (producer, *producers) {
        producer->end = instant_after(start, plan->span_ms);
        ASSERT(pthread_create(&producer->thread, NULL, write_at_full_speed, producer) == 0);
    }
    EACH (producer, *producers) {
        pthread_join(producer->thread, NULL);
    }
    struct load_totals totals = {.elapsed_us = clock_now().us - start.us};
    if (!collect(producers, topic, end_offsets, &totals.records, err)) {
        return false;
    }
    totals.bytes = totals.records * plan->value_size;
    harness_end_timing(totals);
    return true;
}

static bool open_producers(struct producers *producers, const struct producers_plan *plan,
                           const struct topic *topic, struct bytes corpus, struct arena *arena,
                           struct error *err)
{
    const char *settings[] = {
        (const char *)arena_format(arena, "compression.type=%s", plan->codec).data,
        (const char *)arena_format(arena, "queue.buffering.max.kbytes=%" PRId64,
                                   plan->buffer_bytes / (int64_t)KIB)
            .data,
        NULL, /* The transactional id. */
        NULL,
    };
    ARRAY_RESERVE(*producers, (size_t)plan->count); /* A client keeps its producer's address. */
    for (size_t i = 0; i < (size_t)plan->count; i++) {
        struct producer *producer = &producers->items[i];
        *producer = (struct producer){
            .plan = plan,
            .corpus = {corpus, corpus.size / (size_t)plan->count * i},
            .acknowledged = arena_alloc(arena, (size_t)topic->partition_count, sizeof(int64_t)),
            .partition_count = topic->partition_count,
            .next_partition = (int32_t)i,
        };
        if (plan->transaction_size > 0) {
            settings[2] =
                (const char *)arena_format(arena, "transactional.id=%s-%zu", topic->name, i).data;
        }
        producer->client = standard_producer_open(topic, settings, on_delivery, producer, err);
        if (producer->client == NULL) {
            return false;
        }
        producer->topic = rd_kafka_topic_new(producer->client, topic->name, NULL);
        producers->count++;
    }
    return true;
}

bool librdkafka_load(const struct topic *topic, int64_t *end_offsets, void *context,
                     struct error *err)
{
    const struct producers_plan *plan = context;
    struct corpus corpus = {0};
    if (!corpus_init(&corpus, plan->corpus_path, (size_t)plan->value_size, err)) {
        return false;
    }
    struct arena arena = {0};
    struct producers producers = {0};
    const bool is_sound = open_producers(&producers, plan, topic, corpus.text, &arena, err) &&
                          run(&producers, plan, topic, end_offsets, err);
    EACH (producer, producers) {
        rd_kafka_topic_destroy(producer->topic);
        rd_kafka_destroy(producer->client);
    }
    ARRAY_DEINIT(producers);
    arena_deinit(&arena);
    corpus_deinit(&corpus);
    return is_sound;
}
