#include "tests/client/writes.h"

#include <openssl/rand.h>

#include "common/assert.h"
#include "protocol/record.h"
#include "tests/client/clock.h"

#define ACKS_ALL (-1)
#define WRITE_TIMEOUT_MS 60000

struct int32_array writes_one_partition(int32_t partition, struct arena *arena)
{
    struct int32_array partitions = {0};
    *int32_array_push(&partitions, arena) = partition;
    return partitions;
}

struct bytes writes_make_value(size_t size, struct arena *arena)
{
    uint8_t *value = arena_alloc(arena, size, 1);
    ASSERT(RAND_bytes(value, (int)size) == 1);
    return bytes_at(value, size);
}

static struct bytes make_batch(struct batch_shape shape, struct arena *arena)
{
    struct batch_builder builder = {0};
    for (int32_t i = 0; i < shape.record_count; i++) {
        batch_builder_add(&builder, clock_wall_ms(), BYTES_NULL,
                          writes_make_value(shape.value_size, arena));
    }
    const struct bytes batch = arena_copy(arena, batch_builder_finish(&builder, NO_PRODUCER).bytes);
    batch_builder_deinit(&builder);
    return batch;
}

struct produce_request writes_make_request(const struct topic *topic, struct int32_array partitions,
                                           struct batch_shape shape, struct arena *arena)
{
    struct produce_request request = {.acks = ACKS_ALL, .timeout_ms = WRITE_TIMEOUT_MS};
    struct produce_request_topic *target = produce_request_topic_array_push(&request.topics, arena);
    target->name = bytes_of(topic->name);
    EACH (index, partitions) {
        *produce_request_partition_array_push(&target->partitions, arena) =
            (struct produce_request_partition){*index, {.bytes = make_batch(shape, arena)}};
    }
    return request;
}

bool writes_check_response(const struct produce_request *request,
                           const struct produce_response *response, struct error *err)
{
    const struct produce_request_topic *asked = request->topics.items;
    const struct produce_response_topic *answer = response->topics.items;
    if (response->topics.count != 1 || !bytes_equal(answer->name, asked->name) ||
        answer->partitions.count != asked->partitions.count) {
        return error_set(err, "the answer is not about the partitions that were written");
    }
    EACH (partition, answer->partitions) {
        if (partition->error_code != KAFKA_NONE) {
            return error_set(err, "writing to %.*s-%d: %s", BYTES_ARG(answer->name),
                             partition->index, kafka_error_name(partition->error_code));
        }
    }
    return true;
}

bool writes_try(struct connection *connection, const struct address *broker,
                const struct produce_request *request, struct error *err)
{
    if (!connection->is_open && !connection_init(connection, broker, WRITE_TIMEOUT_MS, err)) {
        return false;
    }
    struct arena arena = {0};
    struct produce_response response = {0};
    bool is_written = false;
    if (connection_call(connection, PRODUCE, request, &arena, &response, err)) {
        is_written = writes_check_response(request, &response, err);
    } else {
        connection_deinit(connection);
    }
    arena_deinit(&arena);
    return is_written;
}
