#include <stdio.h>

#include "protocol/decoder.h"
#include "protocol/internal/push.h"
#include "protocol/internal/replica_fetch.h"
#include "protocol/internal/txn_post.h"
#include "protocol/messages/api_versions.h"
#include "tests/sim/api/asks.h"

/* The build gives the real one. */
#ifndef SOURCE_DIR
#define SOURCE_DIR "."
#endif

static const struct api_versions_response *ask_versions(struct drill *drill, int16_t version)
{
    return drill_request(drill_broker(drill, 1), &api_versions_api, version,
                         message_new(api_versions_api.request, drill_arena(drill)));
}

static const struct api_versions_response_api_key *
find_key(const struct api_versions_response *response, int64_t key)
{
    EACH (listed, response->api_keys) {
        if (listed->api_key == key) {
            return listed;
        }
    }
    ck_abort_msg("key %jd is not advertised", (intmax_t)key);
    return NULL;
}

/* The manual's rows read "| KEY | NAME | FIRST-LAST | ...". False for any other line. */
static bool parse_row(struct bytes line, int64_t *key, int64_t *first, int64_t *last)
{
    struct bytes cells[4] = {0};
    for (size_t i = 0; i < COUNT_OF(cells) && !bytes_is_null(line); i++) {
        cells[i] = bytes_trim(bytes_split(&line, '|'));
    }
    return !bytes_is_null(line) && bytes_to_int64(cells[1], key) &&
           bytes_to_int64(bytes_split(&cells[3], '-'), first) && bytes_to_int64(cells[3], last);
}

START_TEST(the_manual_lists_exactly_what_is_advertised)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct api_versions_response *response = ask_versions(drill, 4);
    FILE *manual = fopen(SOURCE_DIR "/docs/compatibility.md", "r");
    ck_assert_ptr_nonnull(manual);
    size_t rows = 0;
    int64_t previous_key = -1;
    for (char line[KIB]; fgets(line, sizeof line, manual) != NULL;) {
        int64_t key = 0;
        int64_t first = 0;
        int64_t last = 0;
        if (parse_row(bytes_of(line), &key, &first, &last)) {
            ck_assert_int_gt(key, previous_key);
            ck_assert_int_eq(find_key(response, key)->min_version, first);
            ck_assert_int_eq(find_key(response, key)->max_version, last);
            previous_key = key;
            rows++;
        }
    }
    ck_assert_int_eq(fclose(manual), 0);
    ck_assert_uint_eq(rows, response->api_keys.count);
    drill_abandon(&drill);
}
END_TEST

/* librdkafka before 2.11.1 turns a feature off unless one particular old version is on offer. */
START_TEST(the_versions_that_clients_infer_features_from_are_advertised)
{
    static const struct {
        int16_t key;
        int16_t version;
        const char *purpose;
    } needs[] = {
        {0, 0, "gzip, snappy and lz4"},
        {0, 3, "record format 2"},
        {0, 7, "zstd"},
        {0, 10, "leader hints"},
        {1, 4, "record format 2"},
        {1, 10, "zstd"},
        {1, 12, "librdkafka 2.6.0"},
        {1, 16, "leader hints"},
        {2, 1, "lookups by time"},
        {3, 12, "fetching by id"},
        {8, 1, "groups"},
        {9, 1, "groups"},
        {10, 0, "lz4 and groups"},
        {11, 0, "groups"},
        {12, 0, "groups"},
        {13, 0, "groups"},
        {14, 0, "groups"},
        {22, 0, "idempotence"},
        {23, 2, "truncation checks"},
        {24, 0, "transactions"},
        {25, 0, "transactions"},
        {26, 0, "transactions"},
        {28, 0, "transactions"},
    };
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    for (int16_t version = 0; version <= api_versions_api.max_version; version++) {
        const struct api_versions_response *response = ask_versions(drill, version);
        for (size_t i = 0; i < COUNT_OF(needs); i++) {
            const struct api_versions_response_api_key *range = find_key(response, needs[i].key);
            ck_assert_msg(range->min_version <= needs[i].version &&
                              needs[i].version <= range->max_version,
                          "key %d lacks the version for %s", needs[i].key, needs[i].purpose);
        }
    }
    drill_abandon(&drill);
}
END_TEST

static void decode_as_version_0(struct decoder *decoder, void *message)
{
    decoder->version = 0;
    decoder->is_flexible = false;
    api_versions_api.response->decode(decoder, message);
}

START_TEST(a_future_api_versions_is_told_the_range_and_keeps_its_connection)
{
    struct message_type oldest = *api_versions_api.response;
    oldest.decode = decode_as_version_0;
    struct api future = api_versions_api;
    future.max_version = 9;
    future.response = &oldest;

    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    struct drill_connection *connection = drill_connect(drill_broker(drill, 1));
    const void *request = message_new(future.request, drill_arena(drill));
    const struct api_versions_response *refusal =
        drill_receive(drill_send(connection, &future, 9, request));
    ck_assert_error(refusal->error_code, UNSUPPORTED_VERSION);
    const int16_t newest = find_key(refusal, future.key)->max_version;

    const struct api_versions_response *response =
        drill_receive(drill_send(connection, &api_versions_api, newest, request));
    ck_assert_error(response->error_code, NONE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_client_that_expects_another_broker_is_told_to_start_over)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    const struct metadata_response *metadata =
        drill_request(orders.broker, &metadata_api, 13, metadata_for(orders));
    const struct {
        struct api_versions_request request;
        enum kafka_error error;
    } cases[] = {
        {{.cluster_id = metadata->cluster_id, .node_id = 1}, KAFKA_NONE},
        {{.cluster_id = metadata->cluster_id, .node_id = 2}, KAFKA_REBOOTSTRAP_REQUIRED},
        {{.cluster_id = BYTES("another"), .node_id = 1}, KAFKA_REBOOTSTRAP_REQUIRED},
        {{.cluster_id = metadata->cluster_id, .node_id = -1}, KAFKA_INVALID_REQUEST},
        {{.node_id = 1}, KAFKA_INVALID_REQUEST},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct api_versions_response *response =
            drill_request(orders.broker, &api_versions_api, 5, &cases[i].request);
        ck_assert_int_eq(response->error_code, cases[i].error);
        ck_assert((response->api_keys.count > 0) == (cases[i].error == KAFKA_NONE));
    }
    drill_abandon(&drill);
}
END_TEST

START_TEST(transactions_are_at_level_2_and_a_range_from_0_is_kept_from_older_clients)
{
    const struct bytes name = BYTES("transaction.version");
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    for (int16_t version = 3; version <= api_versions_api.max_version; version++) {
        const struct api_versions_response *response = ask_versions(drill, version);
        ck_assert_int_ge(response->finalized_features_epoch, 0);
        ck_assert_bytes_eq(ARRAY_LAST(response->finalized_features).name, name);
        ck_assert_int_eq(ARRAY_LAST(response->finalized_features).max_version_level, 2);
        ck_assert_int_eq(bytes_equal(ARRAY_LAST(response->supported_features).name, name),
                         version >= 4);
    }
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_client_cannot_send_what_only_nodes_may)
{
    const struct api *internal[] = {&update_metadata_api,  &leader_and_isr_api, &stop_replica_api,
                                    &replica_log_info_api, &replica_fetch_api,  &txn_post_api};
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    for (size_t i = 0; i < COUNT_OF(internal); i++) {
        ck_assert_ptr_null(drill_request(drill_broker(drill, 1), internal[i], 0,
                                         message_new(internal[i]->request, drill_arena(drill))));
    }
    drill_close(&drill);
}
END_TEST

SUITE(versions, the_manual_lists_exactly_what_is_advertised,
      the_versions_that_clients_infer_features_from_are_advertised,
      a_future_api_versions_is_told_the_range_and_keeps_its_connection,
      a_client_that_expects_another_broker_is_told_to_start_over,
      transactions_are_at_level_2_and_a_range_from_0_is_kept_from_older_clients,
      a_client_cannot_send_what_only_nodes_may)
