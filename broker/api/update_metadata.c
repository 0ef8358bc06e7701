#include "broker/api/cluster_apis.h"
#include "broker/cluster/services.h"

enum api_outcome api_update_metadata(struct cluster *cluster, struct request *request,
                                     const struct update_metadata_request *in,
                                     struct update_metadata_response *out)
{
    out->error_code = cluster_update_metadata(cluster, in, request_connection_id(request));
    return API_REPLY;
}
