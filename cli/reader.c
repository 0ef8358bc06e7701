#include "cli/reader.h"

#include <inttypes.h>

#include "cli/aborts.h"
#include "cli/position.h"
#include "protocol/messages/fetch.h"

enum {
    /* A round lasts until every leader has answered, so only an idle reader lets them wait. */
    IDLE_WAIT_MS = 50,

    PARTITION_MAX_BYTES = 1 << 20,
    RESPONSE_MAX_BYTES = 8 << 20,
};

struct round {
    struct reader *reader;
    int32_t wait_ms;
};

static const void *ask(void *context, struct int32_array indexes, struct arena *arena)
{
    const struct round *round = context;
    const struct reader *reader = round->reader;
    struct fetch_request *request = message_new(fetch_api.request, arena);
    request->max_wait_ms = round->wait_ms;
    request->min_bytes = 1;
    request->isolation_level = reader->reads_committed ? 1 : 0;
    request->max_bytes = RESPONSE_MAX_BYTES;
    struct fetch_request_topic *topic = fetch_request_topic_array_push(&request->topics, arena);
    topic->topic_id = reader->route->id;

    /* The first can fill the response, so each has its chance to be first. */
    const size_t first = loop_random_below(reader->route->router->client.loop, indexes.count);
    for (size_t i = 0; i < indexes.count; i++) {
        struct fetch_request_partition *partition =
            fetch_request_partition_array_push(&topic->partitions, arena);
        partition->partition = indexes.items[(first + i) % indexes.count];
        partition->fetch_offset = reader->offsets[partition->partition];
        partition->partition_max_bytes = PARTITION_MAX_BYTES;
    }
    return request;
}

static bool unreadable(const struct reader *reader, int32_t index)
{
    error_set(&reader->route->router->failure,
              "%.*s-%d: the batch at offset %" PRId64 " is unreadable",
              BYTES_ARG(reader->route->name), index, reader->offsets[index]);
    return router_fail(reader->route->router, EXIT_FAILED);
}

static bool read_batch(struct reader *reader, int32_t index, const struct batch *batch,
                       struct aborts *aborts)
{
    int64_t *offset = &reader->offsets[index];
    struct record_reader records;
    if (!batch_crc_holds(batch) ||
        record_reader_init(&records, batch, reader->inflater) != KAFKA_NONE) {
        return unreadable(reader, index);
    }
    const bool is_hidden = aborts_hide(aborts, &batch->header);
    for (struct record record; !is_hidden && record_reader_next(&records, &record);) {
        if (record.offset < *offset) {
            continue;
        }
        *offset = record.offset;
        if (reader->records_left == 0 || record.offset >= reader->ends[index]) {
            return true;
        }
        if (!reader->deliver(reader->context, index, &record)) {
            return false;
        }
        reader->records_left--;
        ++*offset;
    }
    if (records.cursor.failed) {
        return unreadable(reader, index);
    }
    *offset = MAX(*offset, batch->header.end_offset);
    return true;
}

static bool read_partition(struct reader *reader, const struct fetch_response_partition *answer)
{
    const int32_t index = answer->partition_index;
    const bool is_astray = answer->error_code == KAFKA_OFFSET_OUT_OF_RANGE;
    if (!route_settle(reader->route, index, is_astray ? KAFKA_NONE : answer->error_code,
                      BYTES_NULL)) {
        return true;
    }
    if (is_astray) {
        *int32_array_push(&reader->strays, &reader->route->router->invocation->arena) = index;
    }
    struct bytes rest = answer->records.bytes;
    struct aborts aborts;
    aborts_init(&aborts, answer);
    bool ok = true;
    for (struct batch batch; ok && reader->records_left > 0 &&
                             reader->offsets[index] < reader->ends[index] &&
                             batch_take(&rest, &batch) == BATCH_OK;) {
        reader->is_idle = false;
        ok = read_batch(reader, index, &batch, &aborts);
    }
    aborts_deinit(&aborts);
    return ok;
}

static bool hear(void *context, const void *answer)
{
    struct reader *reader = ((struct round *)context)->reader;
    const struct fetch_response *response = answer;
    if (response->error_code != KAFKA_NONE) {
        return router_refused(reader->route->router, response->error_code, reader->route->name,
                              BYTES_NULL);
    }
    EACH (topic, response->topics) {
        EACH (partition, topic->partitions) {
            if (!read_partition(reader, partition)) {
                return false;
            }
        }
    }
    return true;
}

static bool bring_back(struct reader *reader, int32_t index)
{
    const int64_t lost = reader->offsets[index];
    if (!position_resolve((struct position){POSITION_OFFSET, .value = lost}, reader->route,
                          (struct int32_array){.items = &index, .count = 1}, reader->offsets)) {
        return false;
    }
    struct error notice;
    error_set(&notice, "%.*s-%d no longer has offset %" PRId64 "; going on from %" PRId64,
              BYTES_ARG(reader->route->name), index, lost, reader->offsets[index]);
    console_complain("ballast", notice.message);
    reader->ends[index] = reader->offsets[index] < lost && reader->ends[index] != INT64_MAX
                              ? reader->offsets[index]
                              : reader->ends[index];
    return true;
}

bool reader_read(struct reader *reader, struct int32_array indexes)
{
    struct round round = {reader, reader->is_idle ? IDLE_WAIT_MS : 0};
    reader->is_idle = true;
    reader->strays.count = 0;
    bool ok = route_visit(reader->route, indexes, &(struct visit){&fetch_api, &round, ask, hear});
    EACH (index, reader->strays) {
        ok = ok && bring_back(reader, *index);
    }
    return ok;
}
