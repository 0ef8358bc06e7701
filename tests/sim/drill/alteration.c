#include "tests/sim/drill/alteration.h"

static struct incremental_alter_configs_request_config parse_change(struct bytes text)
{
    struct incremental_alter_configs_request_config change = {.value = text};
    change.name = bytes_split(&change.value, '=');
    const uint8_t last = change.name.data[change.name.size - 1];
    if (bytes_is_null(change.value)) {
        change.config_operation = 1;
    } else if (last == '+' || last == '-') {
        change.config_operation = last == '+' ? 2 : 3;
        change.name.size--;
    }
    return change;
}

struct incremental_alter_configs_request *alteration_of(struct drill *drill, int8_t type,
                                                        const char *name, const char *changes)
{
    struct arena *arena = drill_arena(drill);
    struct incremental_alter_configs_request *request =
        message_new(incremental_alter_configs_api.request, arena);
    struct incremental_alter_configs_request_resource *resource =
        incremental_alter_configs_request_resource_array_push(&request->resources, arena);
    resource->resource_type = type;
    resource->resource_name = bytes_of(name);
    for (struct bytes rest = bytes_of(changes); rest.size > 0;) {
        *incremental_alter_configs_request_config_array_push(&resource->configs, arena) =
            parse_change(bytes_split(&rest, ' '));
    }
    return request;
}
