#include "metadata/explanation.h"

#include "metadata/endpoint.h"
#include "metadata/topic.h"

static bool is_live(const struct broker_record *broker)
{
    return broker != NULL && !broker->is_fenced && !broker->is_shutting_down;
}

bool explanation_from_image(const struct image *image, const struct explain_partition_request *in,
                            struct arena *arena, struct explain_partition_response *out)
{
    const struct partition_record *record =
        image_partition(image_topic_by_name(image, in->topic), in->index);
    if (record == NULL) {
        return false;
    }
    out->partition = *record;
    EACH (id, record->replicas) {
        const struct broker_record *broker = image_broker(image, *id);
        struct explain_partition_response_replica *replica =
            explain_partition_response_replica_array_push(&out->replicas, arena);
        replica->broker_id = *id;
        replica->trouble = is_live(broker) ? BYTES_NULL : BYTES("is fenced");
        if (broker != NULL) {
            const struct endpoint *near = broker_endpoint(broker, in->listener);
            replica->endpoint = near != NULL ? *near : broker->client_endpoint;
        }
    }
    MAP_EACH (entry, &image->brokers) {
        const struct broker_record *broker = entry->value;
        if (is_live(broker) && !brokers_contain(record->replicas, broker->broker_id) &&
            (int64_t)out->spare_brokers.count < partition_factor(record)) {
            *int32_array_push(&out->spare_brokers, arena) = broker->broker_id;
        }
    }
    return true;
}
