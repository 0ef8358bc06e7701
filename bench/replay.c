#include "bench/replay.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>

#include "bench/corpus.h"
#include "tests/client/clock.h"

#define RETRY_PAUSE_MS 20

/* One connection and its request. */
struct stream {
    struct address broker;
    struct connection connection;
    struct produce_request request;
    struct buffer frame;
    struct bytes unsent; /* What the socket has not taken yet of the latest request. */
    int32_t begun;       /* Counts requests, and so gives their correlation ids. */
    int32_t answered;
};

struct replay {
    struct topic topic;
    struct shape shape;
    struct corpus corpus;
    struct arena arena;
    struct {
        ARRAY_OF(struct stream);
    } streams;
    int64_t *end_offsets;
};

/* The connections to a broker take its partitions in turn. */
static void add_streams(struct replay *replay, int32_t broker)
{
    struct int32_array led = {0};
    for (int32_t partition = 0; partition < replay->topic.partition_count; partition++) {
        if (topic_preferred_leader(&replay->topic, partition) == broker) {
            *int32_array_push(&led, &replay->arena) = partition;
        }
    }
    size_t turn = 0;
    for (int32_t i = 0; led.count > 0 && i < replay->shape.connections_per_broker; i++) {
        struct int32_array partitions = {0};
        while (partitions.count < MIN((size_t)replay->shape.batches_per_request, led.count)) {
            *int32_array_push(&partitions, &replay->arena) = led.items[turn++ % led.count];
        }
        struct stream stream = {
            .broker = topic_load_address(&replay->topic, broker),
            .request = writes_make_request(&replay->topic, partitions, replay->shape.batch,
                                           &replay->arena),
        };
        if (replay->shape.corpus_path != NULL) {
            EACH (partition, stream.request.topics.items->partitions) {
                partition->records.bytes = corpus_make_batch(&replay->corpus, replay->shape.batch,
                                                             replay->shape.codec, &replay->arena);
            }
        }
        request_encode(PRODUCE, &stream.request, &stream.frame);
        ARRAY_PUSH(replay->streams, stream);
    }
}

static bool open_if_closed(const struct replay *replay, struct stream *stream, struct error *err)
{
    struct connection *connection = &stream->connection;
    return connection->is_open ||
           (connection_init(connection, &stream->broker, SILENCE_TIMEOUT_MS, err) &&
            (replay->topic.first_tls_port == 0 || connection_secure(connection, err)));
}

static bool try_every_stream(struct replay *replay, struct error *err)
{
    EACH (stream, replay->streams) {
        if (!open_if_closed(replay, stream, err) ||
            !writes_try(&stream->connection, &stream->broker, &stream->request, err)) {
            return false;
        }
    }
    return true;
}

/* The ISR is checked after the writes too, since a slow follower may have left it meanwhile. */
static bool is_ready(struct replay *replay, struct error *err)
{
    return topic_check_whole(&replay->topic, err) && try_every_stream(replay, err) &&
           topic_check_whole(&replay->topic, err) &&
           topic_end_offsets(&replay->topic, replay->end_offsets, err);
}

static bool await_ready(struct replay *replay, struct error *err)
{
    const struct instant deadline = instant_after(clock_now(), READY_TIMEOUT_MS);
    while (!is_ready(replay, err)) {
        if (!clock_pause_before(deadline, RETRY_PAUSE_MS)) {
            return error_wrap(err, "waiting for every partition to take a write");
        }
    }
    return true;
}

/* Each request gets a system call of its own, as it does in real clients. */
static bool send_requests(struct stream *stream, int32_t max_in_flight, struct error *err)
{
    for (;;) {
        if (stream->unsent.size == 0) {
            if (stream->begun - stream->answered >= max_in_flight) {
                return true;
            }
            request_set_correlation_id(&stream->frame, stream->begun++);
            stream->unsent =
                connection_wire_form(&stream->connection, buffer_bytes(&stream->frame));
        }
        const struct bytes rest = stream->unsent;
        const ssize_t sent =
            send(stream->connection.socket, rest.data, rest.size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0) {
            return errno == EAGAIN || error_set_errno(err, errno, "sending a request");
        }
        stream->unsent = bytes_range(rest, (size_t)sent, rest.size);
        if (stream->unsent.size > 0) {
            return true;
        }
    }
}

static bool count_records(struct replay *replay, const struct produce_response *response,
                          struct load_totals *totals, struct error *err)
{
    EACH (partition, response->topics.items->partitions) {
        if (partition->index < 0 || partition->index >= replay->topic.partition_count ||
            partition->base_offset < 0) {
            return error_set(err, "an answer gives offset %" PRId64 " of partition %d",
                             partition->base_offset, partition->index);
        }
        replay->end_offsets[partition->index] += replay->shape.batch.record_count;
        totals->records += replay->shape.batch.record_count;
    }
    totals->requests++;
    return true;
}

static bool take_answer(struct replay *replay, struct stream *stream, struct bytes frame,
                        struct load_totals *totals, struct error *err)
{
    int32_t correlation_id = -1;
    if (!frame_peek_response(frame, &correlation_id) || correlation_id != stream->answered) {
        return error_set(err, "answer %d came in place of %d", correlation_id, stream->answered);
    }
    stream->answered++;

    struct arena arena = {0};
    struct produce_response response = {0};
    const bool is_good =
        frame_decode_response(PRODUCE.api, PRODUCE.version, frame, &arena, &response, err) &&
        writes_check_response(&stream->request, &response, err) &&
        count_records(replay, &response, totals, err);
    arena_deinit(&arena);
    return is_good;
}

static bool take_answers(struct replay *replay, struct stream *stream, struct load_totals *totals,
                         struct error *err)
{
    bool is_good = connection_receive(&stream->connection, err);
    struct bytes frame;
    while (is_good && connection_take_frame(&stream->connection, &frame)) {
        is_good = take_answer(replay, stream, frame, totals, err);
    }
    return is_good;
}

static bool run(struct replay *replay, const struct replay_plan *plan, struct load_totals *totals,
                struct error *err)
{
    const size_t count = replay->streams.count;
    struct pollfd *watches = arena_alloc(&replay->arena, count, sizeof *watches);
    for (size_t i = 0; i < count; i++) {
        watches[i] = (struct pollfd){replay->streams.items[i].connection.socket, 0, POLLOUT};
    }

    const struct instant start = clock_now();
    for (;;) {
        const bool may_begin = instant_before(clock_now(), instant_after(start, plan->span_ms));
        const int32_t max_in_flight = may_begin ? replay->shape.max_in_flight : 0;
        bool awaits_answers = false;
        for (size_t i = 0; i < count; i++) {
            struct stream *stream = &replay->streams.items[i];
            const short ready = watches[i].revents;
            if (((ready & ~POLLOUT) != 0 && !take_answers(replay, stream, totals, err)) ||
                (ready != 0 && !send_requests(stream, max_in_flight, err))) {
                return error_wrap(err, "at %s", address_format(&stream->broker).text);
            }
            watches[i].events = stream->unsent.size > 0 ? POLLIN | POLLOUT : POLLIN;
            awaits_answers = awaits_answers || stream->answered < stream->begun;
        }
        if (plan->pace != NULL && !plan->pace(plan->pace_context, !awaits_answers, err)) {
            return false;
        }
        if (!awaits_answers) {
            totals->bytes = totals->records * (int64_t)replay->shape.batch.value_size;
            totals->elapsed_us = clock_now().us - start.us;
            return true;
        }
        const int ready_count = poll(watches, count, SILENCE_TIMEOUT_MS);
        if (ready_count <= 0) {
            return error_set_errno(err, ready_count == 0 ? ETIMEDOUT : errno, "awaiting answers");
        }
    }
}

bool replay_load(const struct topic *topic, int64_t *end_offsets, void *context, struct error *err)
{
    const struct replay_plan *plan = context;
    struct replay replay = {.topic = *topic, .shape = plan->shape};
    replay.end_offsets = end_offsets;
    const struct shape *shape = &replay.shape;
    if (shape->corpus_path != NULL &&
        !corpus_init(&replay.corpus, shape->corpus_path, shape->batch.value_size, err)) {
        return false;
    }
    for (int32_t broker = 1; broker <= BROKER_COUNT; broker++) {
        add_streams(&replay, broker);
    }
    corpus_deinit(&replay.corpus);

    bool is_sound = await_ready(&replay, err);
    struct load_totals totals = {0};
    if (is_sound) {
        harness_begin_timing();
        is_sound = run(&replay, plan, &totals, err);
    }
    if (is_sound) {
        harness_end_timing(totals);
    }

    EACH (stream, replay.streams) {
        connection_deinit(&stream->connection);
        buffer_deinit(&stream->frame);
    }
    ARRAY_DEINIT(replay.streams);
    arena_deinit(&replay.arena);
    return is_sound;
}

bool replay_plan_parse(struct replay_plan *plan, const struct arguments *arguments,
                       int32_t *partition_count)
{
    const bool is_valid = shape_parse(&plan->shape, arguments);
    plan->span_ms = arguments->span_ms;
    *partition_count = plan->shape.partition_count;
    return is_valid;
}
