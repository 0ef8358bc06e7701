/* Writing and reading records, and waiting for that to finish. */
#include "protocol/messages/fetch.h"
#include "protocol/messages/list_offsets.h"
#include "tests/sim/clients/producer.h"
#include "tests/sim/drill/private.h"

enum {
    CALL_TIMEOUT_MS = 1000,
    ASK_LATEST = -1,
    ASK_EARLIEST = -2,
};

struct records drill_batch(struct drill *drill, struct producer_stamp producer, int32_t count)
{
    struct batch_builder builder = {0};
    for (int32_t i = 0; i < count; i++) {
        const struct uuid value = loop_random_uuid(drill->site.loop);
        batch_builder_add(&builder, loop_wall_ms(drill->site.loop), BYTES_NULL, uuid_bytes(&value));
    }
    const struct bytes bytes =
        arena_copy(&drill->arena, batch_builder_finish(&builder, producer).bytes);
    batch_builder_deinit(&builder);
    return (struct records){.bytes = bytes};
}

static bool has_produced(void *context)
{
    return producer_is_done(context);
}

void drill_produce(struct drill_topic *topic, enum acks acks, int64_t count)
{
    struct drill *drill = topic->drill;
    const struct producer_habits habits = {
        .acks = (int16_t)acks,
        .is_idempotent = acks == ACKS_ALL,
        .partition_count = 1,
        .record_limit = count,
        .pause_max_ms = 2,
        .batch_max_records = 10,
        .padding_max_bytes = 100,
        .timeout_ms = 500,
    };
    sim_note(drill->sim, "produce %ld to %s with acks=%d", count, topic->ledger.name.data, acks);
    struct producer *producer = producer_open(&drill->site, &topic->ledger, habits);
    if (!sim_run_until(drill->sim, has_produced, producer, DRILL_PATIENCE_MS)) {
        sim_fail(drill->sim, "waited %d ms for records to be acknowledged", DRILL_PATIENCE_MS);
    }
    producer_close(&producer);
}

struct reading {
    struct drill_topic *topic;
    int32_t partition;
    enum isolation isolation;
    struct drill_node *leader;
    int64_t start;
    int64_t end;
    struct fetch_response_partition_array answers;
};

int64_t records_list_offset(struct drill_node *leader, struct bytes topic, int32_t partition,
                            int64_t timestamp, enum isolation isolation)
{
    struct list_offsets_request_partition question = {
        .partition_index = partition, .current_leader_epoch = -1, .timestamp = timestamp};
    struct list_offsets_request_topic asked = {.name = topic,
                                               .partitions = {.items = &question, .count = 1}};
    const struct list_offsets_request request = {.replica_id = -1,
                                                 .isolation_level = (int8_t)isolation,
                                                 .topics = {.items = &asked, .count = 1}};
    const struct list_offsets_response *response =
        call_within(leader, &list_offsets_api, &request, CALL_TIMEOUT_MS);
    return response != NULL ? response->topics.items[0].partitions.items[0].offset : -1;
}

static int64_t list_offset(const struct reading *reading, int64_t timestamp)
{
    return records_list_offset(reading->leader, string_bytes(reading->topic->ledger.name),
                               reading->partition, timestamp, reading->isolation);
}

/* Returns the offset after what it read. */
static int64_t fetch_once(struct reading *reading, int64_t offset)
{
    struct ledger *ledger = &reading->topic->ledger;
    struct arena *arena = &reading->topic->drill->arena;
    struct fetch_request *request = message_new(fetch_api.request, arena);
    struct fetch_request_topic *topic = fetch_request_topic_array_push(&request->topics, arena);
    struct fetch_request_partition *asked =
        fetch_request_partition_array_push(&topic->partitions, arena);
    request->isolation_level = (int8_t)reading->isolation;
    topic->topic_id = ledger->topic_id;
    asked->partition = reading->partition;
    asked->fetch_offset = offset;
    asked->partition_max_bytes = 128 * KIB; /* In time on the slowest network. */

    const struct fetch_response *response =
        call_within(reading->leader, &fetch_api, request, CALL_TIMEOUT_MS);
    if (response == NULL || response->topics.count == 0) {
        return offset;
    }
    const struct fetch_response_partition *answer = &response->topics.items[0].partitions.items[0];
    *fetch_response_partition_array_push(&reading->answers, arena) = *answer;
    return ledger_consume(ledger, reading->partition, offset, answer->records.bytes,
                          answer->high_watermark);
}

static bool read_through(struct reading *reading)
{
    reading->answers = (struct fetch_response_partition_array){0};
    reading->start = list_offset(reading, ASK_EARLIEST);
    reading->end = list_offset(reading, ASK_LATEST);
    if (reading->start < 0 || reading->end < 0) {
        return false;
    }
    for (int64_t offset = reading->start; offset < reading->end;) {
        const int64_t next = fetch_once(reading, offset);
        if (next == offset) {
            return false;
        }
        offset = next;
        reading->end = MAX(reading->end, next);
    }
    return true;
}

static bool read_from_leader(void *context)
{
    struct reading *reading = context;
    if (reading->leader == NULL) {
        reading->leader = survey_await_leader(reading->topic, reading->partition);
    }
    const bool is_read = read_through(reading);
    reading->leader = NULL;
    return is_read;
}

static void await_reading(struct reading *reading)
{
    struct drill *drill = reading->topic->drill;
    const struct bytes what = arena_format(&drill->arena, "all of %s-%d to be read",
                                           reading->topic->ledger.name.data, reading->partition);
    drill_await(drill, (const char *)what.data, read_from_leader, reading, DRILL_PATIENCE_MS);
}

struct fetch_response_partition_array records_read_stable(struct drill_topic *topic,
                                                          int32_t partition)
{
    struct reading reading = {topic, partition, .isolation = ISOLATION_COMMITTED};
    await_reading(&reading);
    return reading.answers;
}

int64_t records_read_all(struct drill_topic *topic, int32_t partition, struct drill_node *leader)
{
    struct txn_subject *subject = topic->ledger.subject;
    struct reading reading = {topic, partition,
                              subject != NULL ? ISOLATION_COMMITTED : ISOLATION_UNCOMMITTED,
                              .leader = leader};
    await_reading(&reading);
    ledger_settle(&topic->ledger, partition, reading.start, reading.end);
    if (subject != NULL) {
        txn_ledger_settle(subject, partition, reading.start, reading.answers);
    }
    return reading.end - reading.start;
}

int64_t drill_consume_all(struct drill_topic *topic)
{
    return records_read_all(topic, 0, NULL);
}
