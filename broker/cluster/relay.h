/* A request that the active controller answers, in the same API as the client's. */
#pragma once

#include "broker/cluster/forward.h"
#include "net/request.h"

struct relay_options {
    const struct api *api;
    int64_t timeout_ms;

    /* What to send, which is safe to repeat and lasts as long as the request. */
    const void *in;
    int32_t *controller_epoch; /* Its field of that name, if it has one. */

    /* The client's response, and a field of it. */
    void *out;
    enum kafka_error *error_code;

    /* Optional. Fills the response if no controller answers. Otherwise that is a timeout. */
    void (*stand_in)(const struct cluster *cluster, const void *in, struct arena *arena, void *out);
};

/* Parks the request. */
enum api_outcome relay_request(struct cluster *cluster, struct request *request,
                               const struct relay_options *options);
