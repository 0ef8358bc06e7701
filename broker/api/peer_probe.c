#include "broker/api/cluster_apis.h"
#include "broker/cluster/services.h"

enum api_outcome api_peer_probe(struct cluster *cluster, struct request *request,
                                const struct peer_probe_request *in,
                                struct peer_probe_response *out)
{
    (void)request;
    (void)in;
    out->has_controller = session_is_healthy(cluster_session(cluster));
    return API_REPLY;
}
