#include "tests/sim/drill/recover.h"

#include "tests/sim/drill/private.h"

struct exchange {
    struct drill_node *broker;
    const struct api *api;
    const void *request;
    const void *response;
};

static bool is_answered(void *context)
{
    struct exchange *exchange = context;
    exchange->response = drill_request(exchange->broker, exchange->api, 0, exchange->request);
    return exchange->response != NULL;
}

static bool is_explained(void *context)
{
    const struct exchange *exchange = context;
    if (!is_answered(context)) {
        return false;
    }
    const struct explain_partition_response *view = exchange->response;
    return view->error_code != KAFKA_NOT_CONTROLLER && !view->is_inquiring;
}

static const void *ask_until(struct exchange exchange, bool (*holds)(void *context))
{
    drill_await(exchange.broker->drill, exchange.api->name, holds, &exchange, DRILL_PATIENCE_MS);
    return exchange.response;
}

const struct explain_partition_response *drill_explain(struct drill_node *broker, const char *topic,
                                                       int32_t index)
{
    const struct explain_partition_request request = {.topic = bytes_of(topic), .index = index};
    return ask_until((struct exchange){broker, &explain_partition_api, &request, NULL},
                     is_explained);
}

const struct describe_replica_response *drill_position(struct drill_node *broker,
                                                       struct drill_topic *topic)
{
    const struct describe_replica_request request = {drill_topic_id(topic), 0};
    return ask_until((struct exchange){broker, &describe_replica_api, &request, NULL}, is_answered);
}

enum kafka_error drill_recover(struct drill_node *broker,
                               const struct explain_partition_response *preview, int32_t leader)
{
    const struct recover_partition_request request = {.grounds = preview->grounds,
                                                      .leader = leader};
    const struct recover_partition_response *response =
        ask_until((struct exchange){broker, &recover_partition_api, &request, NULL}, is_answered);
    return response->error_code;
}
