#include "tests/sim/api/asks.h"

#include "protocol/deflater.h"

enum {
    TIMEOUT_MS = 30000,
    LAST_PRODUCE_BY_NAME = 12,
};

const char *text_of(struct drill *drill, struct bytes bytes)
{
    return (const char *)arena_format(drill_arena(drill), "%.*s", BYTES_ARG(bytes)).data;
}

struct ask ask_new_topic(struct drill *drill, const char *name, const char *spec)
{
    struct drill_topic *topic = drill_topic(drill, name, spec);
    return (struct ask){drill, drill_leader(topic), bytes_of(name), drill_topic_id(topic), 0};
}

struct ask ask_broker(struct ask ask, int32_t broker_id)
{
    ask.broker = drill_broker(ask.drill, broker_id);
    return ask;
}

struct ask ask_partition(struct ask ask, int32_t partition)
{
    ask.partition = partition;
    return ask;
}

struct ask ask_topic(struct ask ask, const char *name)
{
    ask.topic = bytes_of(name);
    ask.topic_id.data[0] ^= 1;
    return ask;
}

struct metadata_request *metadata_for(struct ask ask)
{
    struct arena *arena = drill_arena(ask.drill);
    struct metadata_request *request = message_new(metadata_api.request, arena);
    request->allow_auto_topic_creation = false;
    metadata_request_topic_array_push(&request->topics, arena)->name = ask.topic;
    return request;
}

const struct metadata_response_topic *ask_metadata(struct ask ask)
{
    const struct metadata_response *response =
        drill_request(ask.broker, &metadata_api, metadata_api.max_version, metadata_for(ask));
    ck_assert_ptr_nonnull(response);
    ck_assert_uint_eq(response->topics.count, 1);
    return &response->topics.items[0];
}

struct leader_wait {
    struct ask ask;
    int32_t leader;
};

static bool names_leader(void *context)
{
    const struct leader_wait *wait = context;
    return ask_metadata(wait->ask)->partitions.items[wait->ask.partition].leader_id == wait->leader;
}

void await_leader(struct ask ask, int32_t broker_id)
{
    drill_await(ask.drill, "a broker to name a leader", names_leader,
                &(struct leader_wait){ask, broker_id}, DRILL_PATIENCE_MS);
}

struct produce_request *produce_of(struct ask ask, struct records records)
{
    struct arena *arena = drill_arena(ask.drill);
    struct produce_request *request = message_new(produce_api.request, arena);
    request->acks = ACKS_ALL;
    request->timeout_ms = TIMEOUT_MS;
    struct produce_request_topic *topic = produce_request_topic_array_push(&request->topics, arena);
    topic->name = ask.topic;
    topic->topic_id = ask.topic_id;
    *produce_request_partition_array_push(&topic->partitions, arena) =
        (struct produce_request_partition){ask.partition, records};
    return request;
}

const struct produce_response_partition *produce_answer(const struct produce_response *response)
{
    ck_assert_ptr_nonnull(response);
    ck_assert_uint_eq(response->topics.count, 1);
    return &response->topics.items[0].partitions.items[0];
}

const struct produce_response_partition *ask_produce(struct ask ask, struct records records)
{
    return produce_answer(
        drill_request(ask.broker, &produce_api, LAST_PRODUCE_BY_NAME, produce_of(ask, records)));
}

void append_records(struct ask ask, int32_t count)
{
    ck_assert_error(ask_produce(ask, drill_batch(ask.drill, NO_PRODUCER, count))->error_code, NONE);
}

struct records batch_at_times(struct drill *drill, enum codec codec, struct int64_array times_ms)
{
    struct batch_builder builder = {0};
    EACH (time_ms, times_ms) {
        batch_builder_add(&builder, *time_ms, BYTES_NULL, BYTES("a value"));
    }
    const struct bytes plain = batch_builder_finish(&builder, NO_PRODUCER).bytes;
    struct buffer packed = {0};
    struct deflater *deflater = deflater_open();
    const struct batch batch =
        deflater_pack(deflater, (struct compression){.codec = codec}, plain,
                      bytes_range(plain, BATCH_HEADER_SIZE, plain.size), &packed);
    const struct records records = {.bytes = arena_copy(drill_arena(drill), batch.bytes)};
    deflater_close(&deflater);
    buffer_deinit(&packed);
    batch_builder_deinit(&builder);
    return records;
}

uint8_t *records_unshare(struct drill *drill, struct records *records)
{
    uint8_t *copy = arena_alloc(drill_arena(drill), records->bytes.size, 1);
    records->bytes.data = memcpy(copy, records->bytes.data, records->bytes.size);
    return copy;
}

struct fetch_request *fetch_from(struct ask ask, int64_t offset)
{
    struct fetch_request *request = message_new(fetch_api.request, drill_arena(ask.drill));
    request->min_bytes = 1;
    fetch_add(request, ask, offset);
    return request;
}

void fetch_add(struct fetch_request *request, struct ask ask, int64_t offset)
{
    struct arena *arena = drill_arena(ask.drill);
    struct fetch_request_topic *topic = fetch_request_topic_array_push(&request->topics, arena);
    topic->topic = ask.topic;
    topic->topic_id = ask.topic_id;
    struct fetch_request_partition *partition =
        fetch_request_partition_array_push(&topic->partitions, arena);
    partition->partition = ask.partition;
    partition->fetch_offset = offset;
    partition->partition_max_bytes = MIB;
}

const struct fetch_response_partition *fetch_answer(const struct fetch_response *response)
{
    ck_assert_ptr_nonnull(response);
    ck_assert_error(response->error_code, NONE);
    ck_assert_uint_eq(response->topics.count, 1);
    return &response->topics.items[0].partitions.items[0];
}

const struct fetch_response *send_fetch(struct ask ask, const struct fetch_request *request)
{
    return drill_request(ask.broker, &fetch_api, fetch_api.max_version, request);
}

struct batch stored_batch(struct ask ask, int64_t offset)
{
    struct bytes rest = fetch_answer(send_fetch(ask, fetch_from(ask, offset)))->records.bytes;
    struct batch batch;
    ck_assert_int_eq(batch_take(&rest, &batch), BATCH_OK);
    ck_assert(batch_crc_holds(&batch));
    return batch;
}

int64_t fetched_end(const struct fetch_response_partition *answer)
{
    int64_t end = -1;
    for (struct bytes rest = answer->records.bytes; rest.size > 0;) {
        struct batch batch;
        ck_assert_int_eq(batch_take(&rest, &batch), BATCH_OK);
        ck_assert(batch_crc_holds(&batch));
        end = batch.header.end_offset;
    }
    return end;
}

struct list_offsets_request *list_offsets_at(struct ask ask, int64_t timestamp_ms)
{
    struct arena *arena = drill_arena(ask.drill);
    struct list_offsets_request *request = message_new(list_offsets_api.request, arena);
    request->replica_id = -1;
    struct list_offsets_request_topic *topic =
        list_offsets_request_topic_array_push(&request->topics, arena);
    topic->name = ask.topic;
    struct list_offsets_request_partition *partition =
        list_offsets_request_partition_array_push(&topic->partitions, arena);
    partition->partition_index = ask.partition;
    partition->timestamp = timestamp_ms;
    return request;
}

const struct list_offsets_response_partition *
send_list_offsets(struct ask ask, int16_t version, const struct list_offsets_request *request)
{
    const struct list_offsets_response *response =
        drill_request(ask.broker, &list_offsets_api, version, request);
    ck_assert_ptr_nonnull(response);
    return &response->topics.items[0].partitions.items[0];
}

int64_t ask_end_offset(struct ask ask)
{
    return send_list_offsets(ask, list_offsets_api.max_version, list_offsets_at(ask, -1))->offset;
}

struct create_topics_request_topic topic_named(const char *name)
{
    return (struct create_topics_request_topic){
        .name = bytes_of(name), .num_partitions = -1, .replication_factor = -1};
}

const struct create_topics_response_topic *ask_create(struct drill_node *broker,
                                                      struct create_topics_request_topic topic)
{
    const struct create_topics_request request = {.topics = {.items = &topic, .count = 1},
                                                  .timeout_ms = TIMEOUT_MS};
    const struct create_topics_response *response =
        drill_request(broker, &create_topics_api, create_topics_api.max_version, &request);
    ck_assert_ptr_nonnull(response);
    ck_assert_uint_eq(response->topics.count, 1);
    return &response->topics.items[0];
}
