#include "broker/api/listing.h"

#include "metadata/endpoint.h"
#include "metadata/topic.h"

enum {
    FIRST_VERSION_WITH_LISTENER_NOT_FOUND = 6
};

static void add_broker(struct listing *listing, const struct broker_record *broker)
{
    const struct endpoint *endpoint = broker_endpoint(broker, request_listener(listing->request));
    *metadata_response_broker_array_push(&listing->out->brokers, listing->arena) =
        (struct metadata_response_broker){
            .node_id = broker->broker_id,
            .host = endpoint->host,
            .port = endpoint->port,
            .rack = broker->rack,
        };
}

void listing_init(struct listing *listing, const struct image *image, struct request *request,
                  struct metadata_response *out)
{
    struct arena *arena = request_arena(request);
    *listing = (struct listing){.image = image, .request = request, .arena = arena, .out = out};
    MAP_EACH (entry, &image->brokers) {
        const struct broker_record *broker = entry->value;
        if (broker_endpoint(broker, request_listener(request)) == NULL) {
            *int32_array_push(&listing->offline, arena) = broker->broker_id;
            *int32_array_push(&listing->hidden, arena) = broker->broker_id;
        } else if (broker->is_fenced) {
            *int32_array_push(&listing->offline, arena) = broker->broker_id;
            *int32_array_push(&listing->unlisted, arena) = broker->broker_id;
        } else {
            add_broker(listing, broker);
        }
    }
}

/*
 * A broker that has only lost its link to the controller is fenced, but goes on leading where
 * nobody can replace it. Its clients need its address.
 */
static void list_if_fenced(struct listing *listing, int32_t leader)
{
    EACH (id, listing->unlisted) {
        if (*id == leader) {
            add_broker(listing, image_broker(listing->image, leader));
            *id = listing->unlisted.items[--listing->unlisted.count];
            return;
        }
    }
}

static void describe_partition(struct listing *listing, const struct partition_record *partition,
                               struct metadata_response_partition *described)
{
    *described = (struct metadata_response_partition){
        .error_code = partition->leader < 0 ? KAFKA_LEADER_NOT_AVAILABLE : KAFKA_NONE,
        .partition_index = partition->index,
        .leader_id = partition->leader,
        .leader_epoch = partition->leader_epoch,
        .replica_nodes = partition->replicas,
        .isr_nodes = partition->isr,
    };
    if (brokers_contain(listing->hidden, partition->leader)) {
        described->leader_id = -1;
        described->error_code =
            request_version(listing->request) >= FIRST_VERSION_WITH_LISTENER_NOT_FOUND
                ? KAFKA_LISTENER_NOT_FOUND
                : KAFKA_LEADER_NOT_AVAILABLE;
    }
    list_if_fenced(listing, partition->leader);
    EACH (id, partition->replicas) {
        if (*id != described->leader_id && brokers_contain(listing->offline, *id)) {
            *int32_array_push(&described->offline_replicas, listing->arena) = *id;
        }
    }
}

struct metadata_response_topic *listing_add_topic(struct listing *listing,
                                                  const struct image_topic *topic)
{
    struct metadata_response_topic *described =
        metadata_response_topic_array_push(&listing->out->topics, listing->arena);
    described->name = topic->record.name;
    described->topic_id = topic->record.topic_id;
    described->is_internal = topic->record.is_internal;
    metadata_response_partition_array_alloc(&described->partitions, listing->arena,
                                            (size_t)topic->record.partition_count);
    for (size_t i = 0; i < described->partitions.count; i++) {
        describe_partition(listing, &topic->partitions[i], &described->partitions.items[i]);
    }
    return described;
}
