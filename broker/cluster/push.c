#include "broker/cluster/push.h"

#include "metadata/partition_pack.h"

enum kafka_error push_check(const struct push_header *header, uint64_t connection_id,
                            const struct cluster_view *view, struct push_source newest)
{
    if (!uuid_equal(header->cluster_id, view->cluster_id)) {
        return KAFKA_INCONSISTENT_CLUSTER_ID;
    }
    if (header->controller_epoch < newest.controller_epoch) {
        return KAFKA_STALE_CONTROLLER_EPOCH;
    }
    if (view->broker_epoch < 0 || header->broker_epoch != view->broker_epoch) {
        return KAFKA_STALE_BROKER_EPOCH;
    }
    /* Bytes of an abandoned connection can be read after those of its successor. A full push among
     * them would take away whatever has been created since. */
    if (header->controller_epoch == newest.controller_epoch &&
        connection_id < newest.connection_id) {
        return KAFKA_NETWORK_EXCEPTION;
    }
    return KAFKA_NONE;
}

int64_t push_own_epoch(const struct update_metadata_request *push, int32_t broker_id,
                       struct uuid incarnation_id)
{
    EACH (broker, push->brokers) {
        if (broker->broker_id == broker_id && uuid_equal(broker->incarnation_id, incarnation_id)) {
            return broker->broker_epoch;
        }
    }
    return -1;
}

size_t push_update_image(const struct update_metadata_request *push, struct image *image)
{
    if (push->is_full) {
        image_clear_topology(image);
    }
    size_t left_out = 0;
    EACH (broker, push->brokers) {
        image_put_broker(image, broker);
    }
    EACH (overrides, push->broker_overrides) {
        image_put_broker_overrides(image, overrides);
    }
    EACH (overrides, push->group_overrides) {
        image_put_group_overrides(image, overrides);
    }
    EACH (topic, push->topics) {
        left_out += !image_put_topic(image, topic);
    }
    left_out += partition_pack_unload(push->partitions.bytes, image);
    left_out += entitlements_unload(image, push->entitlements.bytes, push->is_full);
    EACH (topic_id, push->deleted_topics) {
        image_remove_topic(image, *topic_id);
    }
    return left_out;
}
