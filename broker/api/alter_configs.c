#include "broker/api/config_apis.h"
#include "broker/api/config_changes.h"
#include "metadata/overrides.h"

enum api_outcome api_alter_configs(struct cluster *cluster, struct request *request,
                                   const struct alter_configs_request *in,
                                   struct alter_configs_response *out)
{
    struct arena *arena = request_arena(request);
    struct incremental_alter_configs_request changes = {.validate_only = in->validate_only};
    EACH (given, in->resources) {
        struct incremental_alter_configs_request_resource *resource =
            incremental_alter_configs_request_resource_array_push(&changes.resources, arena);
        resource->resource_type = given->resource_type;
        resource->resource_name = given->resource_name;
        incremental_alter_configs_request_config_array_alloc(&resource->configs, arena,
                                                             given->configs.count);
        for (size_t i = 0; i < given->configs.count; i++) {
            resource->configs.items[i] = (struct incremental_alter_configs_request_config){
                given->configs.items[i].name, OPERATION_SET, given->configs.items[i].value};
        }
    }
    return config_changes_submit(cluster, request, &changes, true, &out->responses);
}
