#include "protocol/frame.h"

#include "protocol/messages/add_offsets_to_txn.h"
#include "protocol/messages/add_partitions_to_txn.h"
#include "protocol/messages/api_versions.h"
#include "protocol/messages/consumer_group_describe.h"
#include "protocol/messages/consumer_group_heartbeat.h"
#include "protocol/messages/create_topics.h"
#include "protocol/messages/delete_groups.h"
#include "protocol/messages/delete_topics.h"
#include "protocol/messages/describe_cluster.h"
#include "protocol/messages/describe_configs.h"
#include "protocol/messages/describe_groups.h"
#include "protocol/messages/describe_transactions.h"
#include "protocol/messages/end_txn.h"
#include "protocol/messages/fetch.h"
#include "protocol/messages/find_coordinator.h"
#include "protocol/messages/heartbeat.h"
#include "protocol/messages/init_producer_id.h"
#include "protocol/messages/join_group.h"
#include "protocol/messages/leave_group.h"
#include "protocol/messages/list_groups.h"
#include "protocol/messages/list_offsets.h"
#include "protocol/messages/list_transactions.h"
#include "protocol/messages/metadata.h"
#include "protocol/messages/offset_commit.h"
#include "protocol/messages/offset_delete.h"
#include "protocol/messages/offset_fetch.h"
#include "protocol/messages/offset_for_leader_epoch.h"
#include "protocol/messages/produce.h"
#include "protocol/messages/sync_group.h"
#include "protocol/messages/txn_offset_commit.h"
#include "protocol/messages/write_txn_markers.h"
#include "tests/unit/harness.h"
#include "tests/unit/protocol/golden.h"

static const struct api *const apis[] = {
    &add_offsets_to_txn_api,
    &add_partitions_to_txn_api,
    &api_versions_api,
    &consumer_group_describe_api,
    &consumer_group_heartbeat_api,
    &create_topics_api,
    &delete_groups_api,
    &delete_topics_api,
    &describe_cluster_api,
    &describe_configs_api,
    &describe_groups_api,
    &describe_transactions_api,
    &end_txn_api,
    &fetch_api,
    &find_coordinator_api,
    &heartbeat_api,
    &init_producer_id_api,
    &join_group_api,
    &leave_group_api,
    &list_groups_api,
    &list_offsets_api,
    &list_transactions_api,
    &metadata_api,
    &offset_commit_api,
    &offset_delete_api,
    &offset_fetch_api,
    &offset_for_leader_epoch_api,
    &produce_api,
    &sync_group_api,
    &txn_offset_commit_api,
    &write_txn_markers_api,
};

START_TEST(every_version_encodes_again_to_the_bytes_that_kafka_made)
{
    const struct api *api = apis[_i];
    for (int16_t version = api->min_version; version <= api->max_version; version++) {
        struct arena arena = {0};
        struct error err = {0};
        struct chain out = {0};

        struct bytes frame = golden_find(&arena, "%s-%d-request", api->name, version);
        struct request_header header;
        ck_assert(frame_peek_request(frame, &header));
        void *request = message_new(api->request, &arena);
        ck_assert_msg(frame_decode_request(api, version, frame, &arena, request, &err), "%s",
                      err.message);
        frame_encode_request(api, &header, request, &out);
        ck_assert_msg(bytes_equal(golden_flatten(&arena, &out), frame), "%s %d request", api->name,
                      version);

        frame = golden_find(&arena, "%s-%d-response", api->name, version);
        int32_t correlation_id = 0;
        ck_assert(frame_peek_response(frame, &correlation_id));
        void *response = message_new(api->response, &arena);
        ck_assert_msg(frame_decode_response(api, version, frame, &arena, response, &err), "%s",
                      err.message);
        frame_encode_response(api, version, correlation_id, response, &out);
        ck_assert_msg(bytes_equal(golden_flatten(&arena, &out), frame), "%s %d response", api->name,
                      version);
        arena_deinit(&arena);
    }
}
END_TEST

typedef bool frame_decoder(const struct api *api, int16_t version, struct bytes frame,
                           struct arena *arena, void *message, struct error *err);

/* Each copy has its exact size, so that the sanitizer sees a read past the end. */
static void damage(frame_decoder *decode, const struct api *api, int16_t version,
                   struct bytes frame, void *message)
{
    ck_assert_uint_gt(frame.size, 0);
    struct arena arena = {0};
    struct error err;
    size_t accepted_cuts = 0;
    for (size_t size = 0; size < frame.size; size++) {
        uint8_t *copy = memcpy(memory_alloc(size + 1), frame.data, size + 1);
        memmove(copy + 1, copy, size);
        accepted_cuts += decode(api, version, bytes_at(copy + 1, size), &arena, message, &err);
        memory_free(copy);

        copy = memcpy(memory_alloc(frame.size), frame.data, frame.size);
        copy[size] ^= 0xff;
        (void)decode(api, version, bytes_at(copy, frame.size), &arena, message, &err);
        memory_free(copy);
    }
    ck_assert_msg(accepted_cuts == 0, "%s %d", api->name, version);
    arena_deinit(&arena);
}

START_TEST(a_frame_cut_anywhere_is_refused_and_none_is_read_past_its_end)
{
    const struct api *api = apis[_i];
    struct arena arena = {0};
    for (int16_t version = api->min_version; version <= api->max_version; version++) {
        damage(frame_decode_request, api, version,
               golden_find(&arena, "%s-%d-request", api->name, version),
               message_new(api->request, &arena));
        damage(frame_decode_response, api, version,
               golden_find(&arena, "%s-%d-response", api->name, version),
               message_new(api->response, &arena));
    }
    arena_deinit(&arena);
}
END_TEST

LOOP_SUITE(golden_frames, COUNT_OF(apis), every_version_encodes_again_to_the_bytes_that_kafka_made,
           a_frame_cut_anywhere_is_refused_and_none_is_read_past_its_end)
