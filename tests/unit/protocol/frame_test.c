#include "protocol/frame.h"

#include "protocol/messages/api_versions.h"
#include "protocol/messages/describe_groups.h"
#include "protocol/messages/fetch.h"
#include "protocol/messages/heartbeat.h"
#include "protocol/messages/metadata.h"
#include "protocol/varint.h"
#include "tests/unit/harness.h"
#include "tests/unit/protocol/golden.h"

/* A request's header with a null client id. Decoding takes the key and the version as arguments. */
#define HEADER "\0\0\0\0\0\0\0\7\xff\xff"
#define FLEXIBLE_HEADER HEADER "\0"

static void assert_refused(const struct api *api, int16_t version, struct bytes frame,
                           const char *complaint)
{
    struct arena arena = {0};
    struct error err;
    void *request = message_new(api->request, &arena);
    ck_assert(!frame_decode_request(api, version, frame, &arena, request, &err));
    ck_assert_msg(strstr(err.message, complaint) != NULL, "%s", err.message);
    ck_assert_uint_lt(arena.size, KIB);
    arena_deinit(&arena);
}

START_TEST(fields_get_the_values_that_kafka_gave_them)
{
    struct arena arena = {0};
    struct error err;
    struct fetch_request fetch;
    ck_assert(frame_decode_request(&fetch_api, 16, golden_find(&arena, "Fetch-16-request"), &arena,
                                   &fetch, &err));
    ck_assert_bytes_eq(fetch.cluster_id, BYTES("clu"));
    ck_assert_int_eq(fetch.replica_state.replica_epoch, strlen("replica_epoch"));
    ck_assert_int_eq(fetch.max_wait_ms, strlen("max_wait_ms"));
    ck_assert_int_eq(fetch.topics.items[0].topic_id.data[15], strlen("topic_id"));
    ck_assert_int_eq(fetch.topics.items[0].partitions.items[0].fetch_offset,
                     strlen("fetch_offset"));
    arena_deinit(&arena);
}
END_TEST

START_TEST(fields_outside_the_version_get_their_defaults)
{
    struct arena arena = {0};
    struct error err;
    struct fetch_request fetch;
    ck_assert(frame_decode_request(&fetch_api, 4, golden_find(&arena, "Fetch-4-request"), &arena,
                                   &fetch, &err));
    ck_assert(bytes_is_null(fetch.cluster_id));
    ck_assert(!bytes_is_null(fetch.rack_id));
    ck_assert_int_eq(fetch.session_epoch, -1);
    ck_assert_int_eq(fetch.topics.items[0].partitions.items[0].current_leader_epoch, -1);
    arena_deinit(&arena);
}
END_TEST

START_TEST(the_first_requests_of_real_clients_decode)
{
    struct arena arena = {0};
    struct error err;
    struct api_versions_request hello;
    ck_assert(frame_decode_request(&api_versions_api, 3, golden_find(&arena, "kcat-ApiVersions-3"),
                                   &arena, &hello, &err));
    ck_assert_bytes_eq(hello.client_software_name, BYTES("librdkafka"));

    const struct bytes frame = golden_find(&arena, "python-Metadata-0");
    struct request_header header;
    struct metadata_request metadata;
    ck_assert(frame_peek_request(frame, &header));
    ck_assert(bytes_start_with(header.client_id, BYTES("kafka-python")));
    ck_assert(frame_decode_request(&metadata_api, header.version, frame, &arena, &metadata, &err));
    ck_assert(!metadata.topics.is_null && metadata.allow_auto_topic_creation);
    arena_deinit(&arena);
}
END_TEST

START_TEST(unknown_tags_and_trailing_bytes_are_skipped)
{
    struct arena arena = {0};
    struct error err;
    struct heartbeat_request heartbeat;
    const struct bytes frame = BYTES(HEADER "\1\11\2xx"
                                            "\2g\0\0\0\5\2m\0"
                                            "\1\4\1y"
                                            "zzz");
    ck_assert(frame_decode_request(&heartbeat_api, 4, frame, &arena, &heartbeat, &err));
    ck_assert_bytes_eq(heartbeat.member_id, BYTES("m"));
}
END_TEST

START_TEST(impossible_counts_and_lengths_are_refused_by_name)
{
    assert_refused(&metadata_api, 1, BYTES(HEADER "\x7f\xff\xff\xff"),
                   "metadata_request.topics is longer");
    assert_refused(&metadata_api, 9, BYTES(FLEXIBLE_HEADER "\xff\xff\xff\xff\x0f"),
                   "metadata_request.topics is longer");
    assert_refused(&metadata_api, 9, BYTES(FLEXIBLE_HEADER "\xff\xff\xff\xff\xff\x01"),
                   "metadata_request.topics is cut short or malformed");
    assert_refused(&metadata_api, 0, BYTES(HEADER "\xff\xff\xff\xff"), "topics may not be null");
    assert_refused(&heartbeat_api, 0, BYTES(HEADER "\xff\xff"), "group_id may not be null");
    assert_refused(&heartbeat_api, 4, BYTES(HEADER "\xff\xff\xff\xff\x0f"), "the header's tags");
}
END_TEST

START_TEST(a_frame_of_tiny_items_cannot_take_many_times_its_size)
{
    const size_t count = 8 * MIB;
    struct buffer frame = {0};
    buffer_put(&frame, BYTES(FLEXIBLE_HEADER));
    varint_put(&frame, count + 1);
    memset(buffer_extend(&frame, count), 1, count);
    buffer_put(&frame, BYTES("\0\0"));
    assert_refused(&describe_groups_api, 5, buffer_bytes(&frame), "groups has more items");
    buffer_deinit(&frame);
}
END_TEST

START_TEST(an_overlong_string_is_cut_and_a_forbidden_null_is_sent_empty)
{
    struct arena arena = {0};
    struct error err;
    struct chain out = {0};
    struct heartbeat_request heartbeat = {.group_id = {arena_alloc(&arena, 70000, 1), 70000}};
    frame_encode_request(&heartbeat_api, &(struct request_header){.version = 3}, &heartbeat, &out);
    ck_assert(frame_decode_request(&heartbeat_api, 3, golden_flatten(&arena, &out), &arena,
                                   &heartbeat, &err));
    ck_assert_uint_eq(heartbeat.group_id.size, INT16_MAX);
    ck_assert(!bytes_is_null(heartbeat.member_id));
    ck_assert(bytes_is_null(heartbeat.group_instance_id));
    arena_deinit(&arena);
}
END_TEST

START_TEST(large_slices_of_records_are_shared_and_tiny_ones_copied)
{
    struct blob *log = blob_open(4 * KIB);
    memset(log->data, 'r', log->size);
    struct chain records = {0};
    chain_add(&records, (struct slice){log, {log->data, 10}});
    chain_add(&records, (struct slice){log, {log->data + KIB, 3 * KIB}});

    struct arena arena = {0};
    struct fetch_response fetch;
    fetch_response_init(&fetch);
    struct fetch_response_topic *topic = fetch_response_topic_array_push(&fetch.topics, &arena);
    for (int32_t i = 0; i < 5; i++) {
        struct fetch_response_partition *partition =
            fetch_response_partition_array_push(&topic->partitions, &arena);
        partition->partition_index = i;
        partition->records.shared = &records;
    }
    struct chain out = {0};
    frame_encode_response(&fetch_api, 16, 7, &fetch, &out);
    chain_deinit(&records);
    ck_assert_uint_eq(out.count, 11);
    ck_assert_ptr_eq(out.items[1].bytes.data, log->data + KIB);

    struct error err;
    ck_assert(
        frame_decode_response(&fetch_api, 16, golden_flatten(&arena, &out), &arena, &fetch, &err));
    const struct fetch_response_partition *last = &ARRAY_LAST(fetch.topics.items[0].partitions);
    ck_assert_int_eq(last->partition_index, 4);
    ck_assert_bytes_eq(last->records.bytes, bytes_at(log->data, 3 * KIB + 10));
    blob_release(&log);
    arena_deinit(&arena);
}
END_TEST

START_TEST(a_response_too_large_for_a_frame_is_refused)
{
    struct arena arena = {0};
    struct blob *blob = blob_open(64 * MIB);
    struct chain records = {0};
    chain_add(&records, (struct slice){blob, {blob->data, blob->size}});
    struct fetch_response response = {0};
    struct fetch_response_topic *topic = fetch_response_topic_array_push(&response.topics, &arena);
    for (int i = 0; i < 32; i++) {
        fetch_response_partition_array_push(&topic->partitions, &arena)->records.shared = &records;
    }
    struct chain out = {0};
    ck_assert(!frame_encode_response(&fetch_api, 12, 1, &response, &out));
    ck_assert_uint_eq(out.size, 0);
    chain_deinit(&records);
    blob_release(&blob);
    arena_deinit(&arena);
}
END_TEST

SUITE(frame, a_response_too_large_for_a_frame_is_refused,
      fields_get_the_values_that_kafka_gave_them, fields_outside_the_version_get_their_defaults,
      the_first_requests_of_real_clients_decode, unknown_tags_and_trailing_bytes_are_skipped,
      impossible_counts_and_lengths_are_refused_by_name,
      a_frame_of_tiny_items_cannot_take_many_times_its_size,
      an_overlong_string_is_cut_and_a_forbidden_null_is_sent_empty,
      large_slices_of_records_are_shared_and_tiny_ones_copied)
