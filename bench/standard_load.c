#include "bench/load.h"
#include "tests/client/clock.h"
#include "tests/client/standard.h"

/* Records between two looks at the clock and at the answers. */
#define BURST 256

struct run {
    const struct load *load;
    rd_kafka_t *client;
    rd_kafka_topic_t *topic;
    struct bytes value;
    int64_t acknowledged;
    rd_kafka_resp_err_t failure;
};

static void on_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *context)
{
    (void)client;
    struct run *run = context;
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        run->failure = message->err;
        return;
    }
    run->load->end_offsets[message->partition]++;
    run->acknowledged++;
}

static void send_record(struct run *run, int32_t partition)
{
    while (run->failure == RD_KAFKA_RESP_ERR_NO_ERROR &&
           rd_kafka_produce(run->topic, partition, 0, (void *)run->value.data, run->value.size,
                            NULL, 0, NULL) != 0) {
        if (rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL) {
            run->failure = rd_kafka_last_error();
        } else if (rd_kafka_poll(run->client, SILENCE_TIMEOUT_MS) == 0) {
            run->failure = RD_KAFKA_RESP_ERR__TIMED_OUT;
        }
    }
}

static bool await_answers(struct run *run, int timeout_ms, struct error *err)
{
    if (run->failure == RD_KAFKA_RESP_ERR_NO_ERROR &&
        rd_kafka_flush(run->client, timeout_ms) != RD_KAFKA_RESP_ERR_NO_ERROR) {
        run->failure = RD_KAFKA_RESP_ERR__TIMED_OUT;
    }
    return run->failure == RD_KAFKA_RESP_ERR_NO_ERROR ||
           error_set(err, "librdkafka: %s", rd_kafka_err2str(run->failure));
}

static bool write_to_every_partition(struct run *run, struct error *err)
{
    for (int32_t partition = 0; partition < run->load->topic->partition_count; partition++) {
        send_record(run, partition);
    }
    return await_answers(run, READY_TIMEOUT_MS, err);
}

/* Bursts go to the partitions in turn, so that each run spreads its bytes alike. */
static bool write_at_full_speed(struct run *run, struct load_totals *totals, struct error *err)
{
    run->acknowledged = 0;
    run->load->on_timing();
    const struct instant start = clock_now();
    const struct instant end = instant_after(start, run->load->span_ms);
    int32_t partition = 0;
    while (run->failure == RD_KAFKA_RESP_ERR_NO_ERROR && instant_before(clock_now(), end)) {
        for (int i = 0; i < BURST; i++) {
            send_record(run, partition);
        }
        partition = (partition + 1) % run->load->topic->partition_count;
        rd_kafka_poll(run->client, 0);
    }
    const bool is_sound = await_answers(run, SILENCE_TIMEOUT_MS, err);
    *totals =
        (struct load_totals){.records = run->acknowledged, .elapsed_us = clock_now().us - start.us};
    return is_sound;
}

bool standard_load(const struct load *load, struct load_totals *totals, struct error *err)
{
    if (!topic_await_whole(load->topic, READY_TIMEOUT_MS, err)) {
        return false;
    }
    struct run run = {.load = load};
    run.client = standard_producer_open(load->topic, NULL, on_delivery, &run, err);
    if (run.client == NULL) {
        return false;
    }
    struct arena arena = {0};
    run.value = writes_make_value(load->workload->batch.value_size, &arena);
    run.topic = rd_kafka_topic_new(run.client, load->topic->name, NULL);

    const bool is_sound =
        write_to_every_partition(&run, err) && write_at_full_speed(&run, totals, err);

    rd_kafka_topic_destroy(run.topic);
    rd_kafka_destroy(run.client);
    arena_deinit(&arena);
    return is_sound;
}
