/* Requests about one topic or partition, for tests. What they return belongs to the drill. */
#pragma once

#include "protocol/messages/create_topics.h"
#include "protocol/messages/fetch.h"
#include "protocol/messages/list_offsets.h"
#include "protocol/messages/produce.h"
#include "tests/sim/drill.h"
#include "tests/unit/harness.h"

/* A message's array with these items, which last to the end of the block. */
#define ITEMS(type, ...)                                                                           \
    {                                                                                              \
        .items = (type[]){__VA_ARGS__}, .count = sizeof((type[]){__VA_ARGS__}) / sizeof(type)      \
    }

#define ck_assert_error(actual, expected)                                                          \
    ck_assert_str_eq(kafka_error_name(actual), kafka_error_name(KAFKA_##expected))

const char *text_of(struct drill *drill, struct bytes bytes);

/* Whom to ask, and about what. */
struct ask {
    struct drill *drill;
    struct drill_node *broker;
    struct bytes topic;
    struct uuid topic_id;
    int32_t partition;
};

/* Makes a topic as drill_topic does, and names the leader of its partition 0. */
struct ask ask_new_topic(struct drill *drill, const char *name, const char *spec);

struct ask ask_broker(struct ask ask, int32_t broker_id);
struct ask ask_partition(struct ask ask, int32_t partition);
struct ask ask_topic(struct ask ask, const char *name);

/* Forbids automatic creation. */
struct metadata_request *metadata_for(struct ask ask);
const struct metadata_response_topic *ask_metadata(struct ask ask);
void await_leader(struct ask ask, int32_t broker_id);

/* With acks=all. */
struct produce_request *produce_of(struct ask ask, struct records records);
const struct produce_response_partition *produce_answer(const struct produce_response *response);
const struct produce_response_partition *ask_produce(struct ask ask, struct records records);

/* Fails unless `count` records, with no producer id, are acknowledged. */
void append_records(struct ask ask, int32_t count);

/* One record for each of the timestamps. */
struct records batch_at_times(struct drill *drill, enum codec codec, struct int64_array times_ms);

/* A copy to spoil, with `batch_seal` to give it a right checksum again. */
uint8_t *records_unshare(struct drill *drill, struct records *records);

/* It does not wait, and has no session. */
struct fetch_request *fetch_from(struct ask ask, int64_t offset);
void fetch_add(struct fetch_request *request, struct ask ask, int64_t offset);
const struct fetch_response_partition *fetch_answer(const struct fetch_response *response);
const struct fetch_response *send_fetch(struct ask ask, const struct fetch_request *request);

/* The one that holds `offset`, as a consumer gets it. Fails unless its CRC holds. */
struct batch stored_batch(struct ask ask, int64_t offset);

/* The offset after the last record returned, or -1 if there is none. */
int64_t fetched_end(const struct fetch_response_partition *answer);

struct list_offsets_request *list_offsets_at(struct ask ask, int64_t timestamp_ms);
const struct list_offsets_response_partition *
send_list_offsets(struct ask ask, int16_t version, const struct list_offsets_request *request);
int64_t ask_end_offset(struct ask ask);

/* With the default counts. */
struct create_topics_request_topic topic_named(const char *name);
const struct create_topics_response_topic *ask_create(struct drill_node *broker,
                                                      struct create_topics_request_topic topic);
