#include "broker/api/config_apis.h"
#include "broker/api/config_changes.h"

enum api_outcome api_incremental_alter_configs(struct cluster *cluster, struct request *request,
                                               const struct incremental_alter_configs_request *in,
                                               struct incremental_alter_configs_response *out)
{
    return config_changes_submit(cluster, request, in, false, &out->responses);
}
