#include "bench/clients/readers.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>

#include "protocol/batch.h"
#include "protocol/messages/fetch.h"

#define FETCH ((struct dialect){&fetch_api, 12})

enum {
    WAIT_MS = 500,
    RESPONSE_BYTES = 50 << 20,
    PARTITION_BYTES = 1 << 20,
    SILENCE_MS = 90000,
};

/* One consumer's connection to one broker. */
struct session {
    struct connection connection;
    int32_t broker;
    int32_t id;
    int32_t epoch;
    int64_t *offsets; /* Its consumer's, by partition. */
    int64_t *read_count;
};

struct readers {
    const struct topic *topic;
    struct arena arena;
    int32_t count;
    int64_t *read_counts;
    struct {
        ARRAY_OF(struct session);
    } sessions;
    struct pollfd *watches;
};

/* Names `partitions` with their offsets. The session remembers the others. */
static bool ask(const struct readers *readers, struct session *session,
                struct int32_array partitions, struct arena *arena, struct error *err)
{
    struct fetch_request request;
    fetch_request_init(&request);
    request.max_wait_ms = WAIT_MS;
    request.min_bytes = 1;
    request.max_bytes = RESPONSE_BYTES;
    request.session_id = session->id;
    request.session_epoch = session->epoch++;
    struct fetch_request_topic topic = {.topic = bytes_of(readers->topic->name)};
    EACH (index, partitions) {
        struct fetch_request_partition *asked =
            fetch_request_partition_array_push(&topic.partitions, arena);
        asked->partition = *index;
        asked->fetch_offset = session->offsets[*index];
        asked->partition_max_bytes = PARTITION_BYTES;
    }
    if (partitions.count > 0) {
        *fetch_request_topic_array_push(&request.topics, arena) = topic;
    }
    return connection_send(&session->connection, FETCH, &request, err);
}

static bool take_records(const struct readers *readers, struct session *session,
                         const struct fetch_response_partition *answer, struct error *err)
{
    const int32_t index = answer->partition_index;
    if (index < 0 || index >= readers->topic->partition_count) {
        return error_set(err, "the answer names the unknown partition %d", index);
    }
    if (answer->error_code != KAFKA_NONE) {
        return error_set(err, "partition %d: %s", index, kafka_error_name(answer->error_code));
    }
    int64_t *offset = &session->offsets[index];
    struct bytes rest = answer->records.bytes;
    struct batch batch;
    enum batch_status status;
    while ((status = batch_take(&rest, &batch)) == BATCH_OK &&
           batch.header.base_offset == *offset && batch_crc_holds(&batch)) {
        *offset = batch.header.end_offset;
        *session->read_count += batch.header.record_count;
    }
    /* Kafka cuts the last batch off at the limit. */
    return status == BATCH_SHORT ||
           error_set(err, "partition %d has no sound batch at offset %" PRId64, index, *offset);
}

static bool take_answer(const struct readers *readers, struct session *session, struct bytes frame,
                        struct arena *arena, struct error *err)
{
    struct fetch_response response = {0};
    if (!frame_decode_response(FETCH.api, FETCH.version, frame, arena, &response, err)) {
        return false;
    }
    if (response.error_code != KAFKA_NONE || response.session_id == 0) {
        return error_set(err, "no fetch session: %s", kafka_error_name(response.error_code));
    }
    session->id = response.session_id;
    struct int32_array moved = {0};
    EACH (topic, response.topics) {
        EACH (answer, topic->partitions) {
            if (!take_records(readers, session, answer, err)) {
                return false;
            }
            if (answer->records.bytes.size > 0) {
                *int32_array_push(&moved, arena) = answer->partition_index;
            }
        }
    }
    return ask(readers, session, moved, arena, err);
}

static bool receive(const struct readers *readers, struct session *session, struct error *err)
{
    struct arena arena = {0};
    struct bytes frame;
    const bool is_sound = connection_receive(&session->connection, err) &&
                          (!connection_take_frame(&session->connection, &frame) ||
                           take_answer(readers, session, frame, &arena, err));
    arena_deinit(&arena);
    return is_sound || error_wrap(err, "reading from broker %d", session->broker);
}

bool readers_step(struct readers *readers, struct error *err)
{
    const int ready_count = poll(readers->watches, readers->sessions.count, SILENCE_MS);
    if (ready_count <= 0) {
        return error_set_errno(err, ready_count == 0 ? ETIMEDOUT : errno, "awaiting records");
    }
    for (size_t i = 0; i < readers->sessions.count; i++) {
        if (readers->watches[i].revents != 0 &&
            !receive(readers, &readers->sessions.items[i], err)) {
            return false;
        }
    }
    return true;
}

int64_t readers_least_read(const struct readers *readers)
{
    int64_t least = INT64_MAX;
    for (int32_t i = 0; i < readers->count; i++) {
        least = MIN(least, readers->read_counts[i]);
    }
    return least;
}

static bool add_consumer(struct readers *readers, int32_t number, struct error *err)
{
    const struct topic *topic = readers->topic;
    int64_t *offsets =
        arena_alloc(&readers->arena, (size_t)topic->partition_count, sizeof *offsets);
    for (int32_t broker = 1; broker <= MIN(topic_broker_count(topic), topic->partition_count);
         broker++) {
        struct int32_array led = {0};
        for (int32_t partition = 0; partition < topic->partition_count; partition++) {
            if (topic_preferred_leader(topic, partition) == broker) {
                *int32_array_push(&led, &readers->arena) = partition;
            }
        }
        ARRAY_PUSH(readers->sessions,
                   (struct session){.broker = broker,
                                    .offsets = offsets,
                                    .read_count = &readers->read_counts[number]});
        struct session *session = &ARRAY_LAST(readers->sessions);
        const struct address address = topic_broker_address(topic, broker);
        if (!connection_init(&session->connection, &address, SILENCE_MS, err) ||
            !ask(readers, session, led, &readers->arena, err)) {
            return false;
        }
        readers->watches[readers->sessions.count - 1] =
            (struct pollfd){.fd = session->connection.socket, .events = POLLIN};
    }
    return true;
}

struct readers *readers_open(const struct topic *topic, int32_t count, struct error *err)
{
    struct readers *readers = NEW(struct readers);
    readers->topic = topic;
    readers->count = count;
    readers->read_counts = arena_alloc(&readers->arena, (size_t)count, sizeof(int64_t));
    readers->watches =
        arena_alloc(&readers->arena, (size_t)count * BROKER_COUNT, sizeof(struct pollfd));
    for (int32_t i = 0; readers != NULL && i < count; i++) {
        if (!add_consumer(readers, i, err)) {
            readers_close(&readers);
        }
    }
    return readers;
}

void readers_close(struct readers **readers)
{
    struct readers *closing = *readers;
    *readers = NULL;
    EACH (session, closing->sessions) {
        connection_deinit(&session->connection);
    }
    ARRAY_DEINIT(closing->sessions);
    arena_deinit(&closing->arena);
    memory_free(closing);
}
