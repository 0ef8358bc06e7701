/* ApiVersions, answered from a client listener's routes. */
#include "protocol/messages/api_versions.h"

#include "net/server_private.h"

/* Clients that ask with an earlier version cannot decode a range that starts at 0. */
enum {
    FIRST_VERSION_WITH_LEVEL_0 = 4
};

/* Each is in force at its highest level. */
static const struct feature {
    const char *name;
    int16_t min_level;
    int16_t max_level;
} features[] = {
    {"metadata.version", 21, 21},  /* Kafka 3.9's. Tools tell a cluster's release from it. */
    {"transaction.version", 0, 2}, /* At 2, producers that can will use KIP-890's protocol. */
};

static struct api_versions_response_api_key describe(const struct api *api)
{
    return (struct api_versions_response_api_key){
        .api_key = api->key, .min_version = api->min_version, .max_version = api->max_version};
}

static void publish_features(struct api_versions_response *out, struct request *request)
{
    struct arena *arena = request_arena(request);
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        const struct feature *feature = &features[i];
        const struct bytes name = bytes_of(feature->name);
        if (feature->min_level > 0 || request_version(request) >= FIRST_VERSION_WITH_LEVEL_0) {
            *api_versions_response_supported_feature_array_push(&out->supported_features, arena) =
                (struct api_versions_response_supported_feature){.name = name,
                                                                 .min_version = feature->min_level,
                                                                 .max_version = feature->max_level};
        }
        *api_versions_response_finalized_feature_array_push(&out->finalized_features, arena) =
            (struct api_versions_response_finalized_feature){
                .name = name,
                .min_version_level = feature->max_level,
                .max_version_level = feature->max_level};
    }
    out->finalized_features_epoch = 0;
}

/* An address that a client was given may since have passed to another broker (KIP-1242). */
static enum kafka_error check_identity(const struct server_options *own,
                                       const struct api_versions_request *in)
{
    if (bytes_is_null(in->cluster_id) != (in->node_id == -1)) {
        return KAFKA_INVALID_REQUEST;
    }
    const bool is_mistaken =
        in->node_id != -1 &&
        (in->node_id != own->node_id ||
         !bytes_equal(in->cluster_id, bytes_of(uuid_format(own->cluster_id).text)));
    return is_mistaken ? KAFKA_REBOOTSTRAP_REQUIRED : KAFKA_NONE;
}

static enum api_outcome api_api_versions(const struct server *server, struct request *request,
                                         const struct api_versions_request *in,
                                         struct api_versions_response *out)
{
    out->error_code = check_identity(&server->options, in);
    if (out->error_code != KAFKA_NONE) {
        return API_REPLY;
    }
    struct arena *arena = request_arena(request);
    EACH (bound, server->routes) {
        if ((bound->route.flags & ROUTE_UNLISTED) == 0) {
            *api_versions_response_api_key_array_push(&out->api_keys, arena) =
                describe(bound->route.api);
        }
    }
    publish_features(out, request);
    return API_REPLY;
}

ROUTE_ADAPTER(api_versions)

void api_versions_add_route(struct server *server)
{
    server_add_route(server, ROUTE(api_versions, 0), server);
}

void api_versions_refuse(int32_t correlation_id, struct chain *out)
{
    /* Version 0 is the one that every client can read. It asks again within this range. */
    struct api_versions_response_api_key range = describe(&api_versions_api);
    const struct api_versions_response response = {
        .error_code = KAFKA_UNSUPPORTED_VERSION,
        .api_keys = {.items = &range, .count = 1},
    };
    frame_encode_response(&api_versions_api, 0, correlation_id, &response, out);
}
