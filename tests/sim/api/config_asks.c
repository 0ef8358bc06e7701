#include "tests/sim/api/config_asks.h"

#include "protocol/messages/describe_log_dirs.h"

const struct alteration_result *
send_alteration(struct drill_node *broker, const struct incremental_alter_configs_request *request)
{
    const struct incremental_alter_configs_response *response =
        drill_request(broker, &incremental_alter_configs_api, 1, request);
    ck_assert_ptr_nonnull(response);
    ck_assert_uint_eq(response->responses.count, request->resources.count);
    return response->responses.items;
}

static void alter(struct ask ask, int8_t type, const char *name, const char *changes)
{
    const struct alteration_result *result =
        send_alteration(ask.broker, alteration_of(ask.drill, type, name, changes));
    ck_assert_msg(result->error_code == KAFKA_NONE, "%s: %s", changes,
                  text_of(ask.drill, result->error_message));
}

void alter_topic_settings(struct ask ask, const char *changes)
{
    alter(ask, TOPIC, text_of(ask.drill, ask.topic), changes);
}

void alter_broker_settings(struct ask ask, const char *broker_name, const char *changes)
{
    alter(ask, BROKER, broker_name, changes);
}

void alter_group_settings(struct ask ask, const char *group_id, const char *changes)
{
    alter(ask, GROUP, group_id, changes);
}

const struct describe_configs_response_config *ask_config(struct ask ask, int8_t type,
                                                          const char *name, const char *key)
{
    const struct describe_configs_request request = {
        .resources = ITEMS(struct describe_configs_request_resource,
                           {type, bytes_of(name), ITEMS(struct bytes, bytes_of(key))}),
        .include_synonyms = true,
    };
    const struct describe_configs_response *response =
        drill_request(ask.broker, &describe_configs_api, 4, &request);
    ck_assert_uint_eq(response->results.items[0].configs.count, 1);
    return response->results.items[0].configs.items;
}

int64_t ask_log_size(struct ask ask)
{
    const struct describe_log_dirs_request request = {
        ITEMS(struct describe_log_dirs_request_topic, {ask.topic, ITEMS(int32_t, ask.partition)})};
    const struct describe_log_dirs_response *response =
        drill_request(ask.broker, &describe_log_dirs_api, 4, &request);
    if (response == NULL || response->results.items[0].topics.count == 0) {
        return -1;
    }
    return response->results.items[0].topics.items[0].partitions.items[0].partition_size;
}
