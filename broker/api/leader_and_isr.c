#include "broker/api/cluster_apis.h"
#include "broker/cluster/services.h"

enum api_outcome api_leader_and_isr(struct cluster *cluster, struct request *request,
                                    const struct leader_and_isr_request *in,
                                    struct leader_and_isr_response *out)
{
    out->error_code = cluster_admit_push(cluster, &in->header, request_connection_id(request));
    /* A log that the image lacks would be moved aside. */
    if (out->error_code == KAFKA_NONE && cluster_metadata_version(cluster) < 0) {
        out->error_code = KAFKA_INVALID_REQUEST;
    }
    if (out->error_code == KAFKA_NONE) {
        partitions_apply(cluster_parts(cluster)->partitions, in);
    }
    return API_REPLY;
}
