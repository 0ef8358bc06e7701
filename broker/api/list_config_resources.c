#include "broker/api/config_apis.h"
#include "broker/cluster/services.h"
#include "metadata/overrides.h"

/* Each type's number is a bit of its own. */
enum {
    KNOWN_TYPES = RESOURCE_TOPIC | RESOURCE_BROKER | RESOURCE_BROKER_LOGGER |
                  RESOURCE_CLIENT_METRICS | RESOURCE_GROUP,
};

static bool is_known(unsigned type)
{
    return (type & KNOWN_TYPES) != 0 && (type & (type - 1)) == 0;
}

static void add(struct list_config_resources_response *out, enum resource_type type,
                struct bytes name, struct arena *arena)
{
    *list_config_resources_response_resource_array_push(&out->config_resources, arena) =
        (struct list_config_resources_response_resource){name, (int8_t)type};
}

static void list(const struct image *image, unsigned types, struct arena *arena,
                 struct list_config_resources_response *out)
{
    if ((types & RESOURCE_GROUP) != 0) {
        MAP_EACH (entry, &image->groups_by_name) {
            add(out, RESOURCE_GROUP, entry->key, arena);
        }
    }
    MAP_EACH (entry, &image->brokers) {
        const struct broker_record *broker = entry->value;
        if ((types & RESOURCE_BROKER) != 0 && !broker->is_fenced) {
            add(out, RESOURCE_BROKER, arena_format(arena, "%d", broker->broker_id), arena);
        }
    }
    if ((types & RESOURCE_TOPIC) != 0) {
        MAP_EACH (entry, &image->topics_by_name) {
            add(out, RESOURCE_TOPIC, entry->key, arena);
        }
    }
}

enum api_outcome api_list_config_resources(struct cluster *cluster, struct request *request,
                                           const struct list_config_resources_request *in,
                                           struct list_config_resources_response *out)
{
    if (!request_may(request, ACL_DESCRIBE_CONFIGS, acl_cluster())) {
        out->error_code = KAFKA_CLUSTER_AUTHORIZATION_FAILED;
        return API_REPLY;
    }
    unsigned types = request_version(request) == 0 ? RESOURCE_CLIENT_METRICS : 0;
    EACH (type, in->resource_types) {
        if (!is_known((uint8_t)*type)) {
            out->error_code = KAFKA_UNSUPPORTED_VERSION;
            return API_REPLY;
        }
        types |= (uint8_t)*type;
    }
    list(&cluster_parts(cluster)->view->image, types != 0 ? types : KNOWN_TYPES,
         request_arena(request), out);
    return API_REPLY;
}
