#include "broker/cluster/relay.h"

#include "protocol/frame.h"

struct relay {
    struct relay_options options;
    struct errand_type errand;
    struct forward forward;
    struct arena *arena;
};

static const void *prepare(void *context, int32_t controller_epoch, struct arena *scratch)
{
    (void)scratch;
    const struct relay *relay = context;
    if (relay->options.controller_epoch != NULL) {
        *relay->options.controller_epoch = controller_epoch;
    }
    return relay->options.in;
}

static enum errand_verdict keep_answer(void *context, const void *answer)
{
    struct relay *relay = context;
    const struct relay_options *options = &relay->options;
    if (!frame_copy_response(options->api, answer, relay->arena, options->out) ||
        *options->error_code == KAFKA_NOT_CONTROLLER ||
        *options->error_code == KAFKA_REQUEST_TIMED_OUT) {
        return ERRAND_AGAIN;
    }
    return forward_finish(&relay->forward, -1);
}

static enum api_outcome resume(void *state, struct request *request)
{
    const struct relay *relay = state;
    const struct relay_options *options = &relay->options;
    if (relay->forward.is_answered) {
        return API_REPLY;
    }
    if (!request_expired(request)) {
        return request_keep_waiting(request);
    }
    options->api->response->init(options->out);
    *options->error_code = KAFKA_REQUEST_TIMED_OUT;
    if (options->stand_in != NULL) {
        options->stand_in(relay->forward.cluster, options->in, relay->arena, options->out);
    }
    return API_REPLY;
}

static void release(void *state)
{
    struct relay *relay = state;
    forward_cancel(&relay->forward);
}

enum api_outcome relay_request(struct cluster *cluster, struct request *request,
                               const struct relay_options *options)
{
    struct relay *relay = ARENA_NEW(request_arena(request), struct relay);
    *relay = (struct relay){.options = *options,
                            .errand = {options->api, prepare, keep_answer},
                            .arena = request_arena(request)};
    forward_start(&relay->forward, cluster, &relay->errand, relay, request_wake_task(request));
    return request_park(request, (struct parking){resume, release, relay, options->timeout_ms});
}
