#include "broker/api/authorized_operations.h"
#include "broker/api/cluster_apis.h"
#include "broker/cluster/services.h"
#include "metadata/endpoint.h"

enum endpoint_type {
    ENDPOINT_BROKERS = 1,
    ENDPOINT_CONTROLLERS = 2,
};

static void list_brokers(const struct image *image, bool include_fenced, struct request *request,
                         struct describe_cluster_response *out)
{
    MAP_EACH (entry, &image->brokers) {
        const struct broker_record *broker = entry->value;
        const struct endpoint *endpoint = broker_endpoint(broker, request_listener(request));
        if (endpoint != NULL && (include_fenced || !broker->is_fenced)) {
            *describe_cluster_response_broker_array_push(&out->brokers, request_arena(request)) =
                (struct describe_cluster_response_broker){
                    .broker_id = broker->broker_id,
                    .host = endpoint->host,
                    .port = endpoint->port,
                    .rack = broker->rack,
                    .is_fenced = broker->is_fenced,
                };
        }
    }
}

enum api_outcome api_describe_cluster(struct cluster *cluster, struct request *request,
                                      const struct describe_cluster_request *in,
                                      struct describe_cluster_response *out)
{
    if (in->endpoint_type != ENDPOINT_BROKERS) {
        out->error_code = in->endpoint_type == ENDPOINT_CONTROLLERS
                              ? KAFKA_MISMATCHED_ENDPOINT_TYPE
                              : KAFKA_UNSUPPORTED_ENDPOINT_TYPE;
        out->error_message = BYTES("a broker describes only the brokers' endpoints");
        return API_REPLY;
    }
    const struct cluster_view *view = cluster_parts(cluster)->view;
    struct arena *arena = request_arena(request);
    out->cluster_id = arena_copy(arena, bytes_of(uuid_format(view->cluster_id).text));
    out->controller_id = cluster_pick_admin_broker(cluster, request_listener(request));
    list_brokers(&view->image, in->include_fenced_brokers, request, out);
    if (in->include_cluster_authorized_operations) {
        out->cluster_authorized_operations = authorized_cluster_operations(request);
    }
    return API_REPLY;
}
