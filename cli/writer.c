#include "cli/writer.h"

#include "cli/topics.h"
#include "metadata/overrides.h"
#include "protocol/acks.h"
#include "protocol/deflater.h"
#include "protocol/messages/describe_configs.h"
#include "protocol/messages/init_producer_id.h"
#include "protocol/messages/produce.h"

#define BATCH_MAX_BYTES MIB

/* The most that a record's attributes, deltas and lengths take. */
#define RECORD_OVERHEAD_BYTES ((size_t)36)

struct outbox {
    struct batch_builder builder;
    int32_t next_sequence;
};

struct writer {
    struct route *route;
    struct writer_options options;
    struct deflater *deflater;
    struct producer_stamp stamp;
    size_t batch_max_bytes;

    struct outbox *outboxes; /* By partition. */
    struct int32_array filled;
    int64_t acknowledged;
};

static bool get_producer_id(void *context)
{
    struct writer *writer = context;
    struct router *router = writer->route->router;
    struct arena *arena = &router->invocation->arena;
    const struct init_producer_id_response *response = router_ask_any(
        router, &init_producer_id_api, message_new(init_producer_id_api.request, arena), arena);
    if (response == NULL) {
        return false;
    }
    writer->stamp = (struct producer_stamp){response->producer_id, response->producer_epoch, 0};
    return response->error_code == KAFKA_NONE ||
           router_refused(router, response->error_code, BYTES("no producer id"), BYTES_NULL);
}

/* If the topic's limit cannot be read, a batch that is too large is refused with the reason. */
static bool learn_batch_limit(void *context)
{
    struct writer *writer = context;
    struct router *router = writer->route->router;
    struct bytes name = BYTES("max.message.bytes");
    struct describe_configs_request_resource resource = {
        .resource_type = RESOURCE_TOPIC,
        .resource_name = writer->route->name,
        .configuration_keys = {.items = &name, .count = 1},
    };
    const struct describe_configs_request request = {.resources = {.items = &resource, .count = 1}};
    const struct describe_configs_response *response =
        router_ask_any(router, &describe_configs_api, &request, &router->invocation->arena);
    if (response == NULL) {
        return false;
    }
    EACH (result, response->results) {
        int64_t limit = 0;
        if (result->configs.count == 1 && bytes_to_int64(result->configs.items->value, &limit)) {
            writer->batch_max_bytes = MIN((size_t)limit, BATCH_MAX_BYTES);
        }
    }
    /* Bytes that do not compress grow a little. */
    if (writer->options.codec != CODEC_NONE) {
        writer->batch_max_bytes -= writer->batch_max_bytes / 8;
    }
    return true;
}

struct writer *writer_open(struct route *route, struct writer_options options)
{
    struct arena *arena = &route->router->invocation->arena;
    struct writer *writer = ARENA_NEW(arena, struct writer);
    *writer =
        (struct writer){.route = route, .options = options, .batch_max_bytes = BATCH_MAX_BYTES};
    if (!router_persist(route->router, get_producer_id, writer) ||
        !router_persist(route->router, learn_batch_limit, writer)) {
        return NULL;
    }
    writer->deflater = deflater_open();
    writer->outboxes = arena_alloc(arena, route->count, sizeof *writer->outboxes);
    return writer;
}

static void empty_outboxes(struct writer *writer)
{
    EACH (index, writer->filled) {
        batch_builder_deinit(&writer->outboxes[*index].builder);
    }
    writer->filled.count = 0;
}

void writer_close(struct writer **writer)
{
    empty_outboxes(*writer);
    deflater_close(&(*writer)->deflater);
    *writer = NULL;
}

bool writer_add(struct writer *writer, int32_t index, struct bytes key, struct bytes value)
{
    struct batch_builder *builder = &writer->outboxes[index].builder;
    const size_t size =
        key.size + value.size + writer->options.headers.size + RECORD_OVERHEAD_BYTES;
    if (builder->record_count > 0 && builder->buffer.size + size > writer->batch_max_bytes &&
        !writer_flush(writer)) {
        return false;
    }
    struct invocation *invocation = writer->route->router->invocation;
    if (builder->record_count == 0) {
        *int32_array_push(&writer->filled, &invocation->arena) = index;
        builder->headers = writer->options.headers;
        builder->header_count = writer->options.header_count;
        builder->base_timestamp_ms = loop_wall_ms(invocation->loop);
    }
    batch_builder_add(builder, builder->base_timestamp_ms, key, value);
    return true;
}

static void seal(struct writer *writer, struct outbox *outbox)
{
    struct producer_stamp stamp = writer->stamp;
    stamp.base_sequence = outbox->next_sequence;
    outbox->next_sequence =
        (int32_t)(((int64_t)stamp.base_sequence + outbox->builder.record_count) & INT32_MAX);
    const struct bytes plain = batch_builder_finish(&outbox->builder, stamp).bytes;
    if (writer->options.codec != CODEC_NONE) {
        struct buffer packed = {0};
        deflater_pack(writer->deflater, (struct compression){.codec = writer->options.codec}, plain,
                      bytes_range(plain, BATCH_HEADER_SIZE, plain.size), &packed);
        buffer_deinit(&outbox->builder.buffer);
        outbox->builder.buffer = packed;
    }
}

static const void *ask(void *context, struct int32_array indexes, struct arena *arena)
{
    const struct writer *writer = context;
    struct produce_request *request = message_new(produce_api.request, arena);
    request->acks = ACKS_ALL;
    request->timeout_ms = topics_broker_timeout_ms(&writer->route->router->client);
    struct produce_request_topic *topic = produce_request_topic_array_push(&request->topics, arena);
    topic->topic_id = writer->route->id;
    EACH (index, indexes) {
        *produce_request_partition_array_push(&topic->partitions, arena) =
            (struct produce_request_partition){
                .index = *index,
                .records.bytes = buffer_bytes(&writer->outboxes[*index].builder.buffer)};
    }
    return request;
}

static bool hear(void *context, const void *answer)
{
    struct writer *writer = context;
    const struct produce_response *response = answer;
    EACH (topic, response->topics) {
        EACH (result, topic->partitions) {
            if (route_settle(writer->route, result->index, result->error_code,
                             result->error_message)) {
                writer->acknowledged += writer->outboxes[result->index].builder.record_count;
            }
        }
    }
    return true;
}

bool writer_flush(struct writer *writer)
{
    EACH (index, writer->filled) {
        seal(writer, &writer->outboxes[*index]);
    }
    const bool ok = route_visit(writer->route, writer->filled,
                                &(struct visit){&produce_api, writer, ask, hear});
    empty_outboxes(writer);
    return ok;
}

int64_t writer_acknowledged(const struct writer *writer)
{
    return writer->acknowledged;
}
