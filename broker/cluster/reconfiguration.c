#include "broker/cluster/reconfiguration.h"

#include "metadata/overrides.h"

static const void *prepare(void *context, int32_t controller_epoch, struct arena *scratch)
{
    (void)scratch;
    struct reconfiguration *reconfiguration = context;
    reconfiguration->request.controller_epoch = controller_epoch;
    return &reconfiguration->request;
}

static enum errand_verdict keep_results(void *context, const void *answer)
{
    struct reconfiguration *reconfiguration = context;
    const struct forward_alter_configs_response *response = answer;
    if (response->error_code != KAFKA_NONE ||
        response->results.count != reconfiguration->request.resources.count) {
        return ERRAND_AGAIN;
    }
    struct arena *arena = reconfiguration->arena;
    EACH (result, response->results) {
        *forward_alter_configs_response_result_array_push(&reconfiguration->results, arena) =
            (struct forward_alter_configs_response_result){
                result->error_code, arena_copy(arena, result->error_message)};
    }
    return forward_finish(&reconfiguration->forward, response->metadata_version);
}

static const struct errand_type reconfiguration_errand = {&forward_alter_configs_api, prepare,
                                                          keep_results};

void reconfiguration_start(struct reconfiguration *reconfiguration, struct task *wake)
{
    forward_start(&reconfiguration->forward, reconfiguration->cluster, &reconfiguration_errand,
                  reconfiguration, wake);
}

/* The topic of that resource, if its durability may have changed and it still exists. */
static const struct image_topic *switched_topic(const struct reconfiguration *reconfiguration,
                                                size_t index)
{
    const struct forward_alter_configs_request_resource *resource =
        &reconfiguration->request.resources.items[index];
    if (reconfiguration->request.validate_only || resource->type != RESOURCE_TOPIC ||
        reconfiguration->results.items[index].error_code != KAFKA_NONE) {
        return NULL;
    }
    bool may_switch = reconfiguration->request.is_replacement;
    EACH (change, resource->changes) {
        may_switch |= bytes_equal(change->name, BYTES("durability"));
    }
    const struct image *image = &cluster_parts(reconfiguration->cluster)->view->image;
    return may_switch ? image_topic_by_name(image, resource->name) : NULL;
}

/* Moves `*index` to the next partition that is syncing. False if there is none. */
static bool find_syncing(const struct image_topic *topic, int32_t *index)
{
    for (; image_partition(topic, *index) != NULL; (*index)++) {
        if (topic->partitions[*index].is_syncing) {
            return true;
        }
    }
    return false;
}

bool reconfiguration_settle(struct reconfiguration *reconfiguration)
{
    if (!forward_is_overtaken(&reconfiguration->forward)) {
        return false;
    }
    for (size_t *at = &reconfiguration->settled_count; *at < reconfiguration->results.count;
         (*at)++) {
        if (find_syncing(switched_topic(reconfiguration, *at), &reconfiguration->synced_count)) {
            return false;
        }
        reconfiguration->synced_count = 0;
    }
    return true;
}

struct forward_alter_configs_response_result
reconfiguration_outcome(const struct reconfiguration *reconfiguration, size_t index)
{
    if (!reconfiguration->forward.is_answered) {
        return (struct forward_alter_configs_response_result){
            KAFKA_REQUEST_TIMED_OUT, BYTES("no controller answered; the change may yet be made")};
    }
    const struct image_topic *topic = switched_topic(reconfiguration, index);
    int32_t partition = 0;
    if (topic != NULL &&
        (!forward_is_overtaken(&reconfiguration->forward) || find_syncing(topic, &partition))) {
        return (struct forward_alter_configs_response_result){
            KAFKA_REQUEST_TIMED_OUT,
            arena_format(reconfiguration->arena,
                         "the change is stored, but partition %d has yet to confirm that "
                         "min.insync.replicas replicas have synced; repeat it to wait again",
                         partition)};
    }
    return reconfiguration->results.items[index];
}
