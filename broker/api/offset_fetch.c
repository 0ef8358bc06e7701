#include "broker/api/group_apis.h"

#define FIRST_VERSION_WITH_GROUP_ERROR 2
#define FIRST_BATCHED_VERSION 8
#define FIRST_VERSION_WITH_TOPIC_IDS 10

/* One group's part of the response, as it is built. */
struct lookup {
    struct request *request;
    const struct image *image;
    const struct group *group; /* NULL if there is none. */
    struct offset_fetch_response_topic_array topics;

    /* Metadata is sent once, however often it is asked for, so that asking cannot multiply it. */
    struct map sent_metadata;
};

static void add_topic(struct lookup *lookup, struct bytes name, struct uuid topic_id)
{
    *offset_fetch_response_topic_array_push(&lookup->topics, request_arena(lookup->request)) =
        (struct offset_fetch_response_topic){.name = name, .topic_id = topic_id};
}

/* To the last topic. `offset` is NULL if there is none. */
static void add_partition(struct lookup *lookup, int32_t index,
                          const struct committed_offset *offset, enum kafka_error error)
{
    struct arena *arena = request_arena(lookup->request);
    struct offset_fetch_response_partition *partition =
        offset_fetch_response_partition_array_push(&ARRAY_LAST(lookup->topics).partitions, arena);
    *partition = (struct offset_fetch_response_partition){
        .partition_index = index,
        .committed_offset = offset != NULL ? offset->offset : -1,
        .committed_leader_epoch = offset != NULL ? offset->leader_epoch : -1,
        .metadata = BYTES(""),
        .error_code = error,
    };
    if (offset != NULL && offset->metadata.size > 0) {
        partition->metadata = arena_copy(arena, string_bytes(offset->metadata));
    }
}

static bool repeats_metadata(struct lookup *lookup, const struct committed_offset *offset)
{
    const uintptr_t identity = (uintptr_t)offset;
    return offset != NULL && offset->metadata.size > 0 &&
           map_put(&lookup->sent_metadata, bytes_at(&identity, sizeof identity), lookup) != NULL;
}

static void add_asked_topic(struct lookup *lookup, const struct offset_fetch_request_topic *asked,
                            enum kafka_error error)
{
    const bool is_by_id = request_version(lookup->request) >= FIRST_VERSION_WITH_TOPIC_IDS;
    const struct image_topic *topic = is_by_id ? image_topic_by_id(lookup->image, asked->topic_id)
                                               : image_topic_by_name(lookup->image, asked->name);
    const struct bytes name = topic != NULL ? topic->record.name : asked->name;
    if (error == KAFKA_NONE && is_by_id && topic == NULL) {
        error = KAFKA_UNKNOWN_TOPIC_ID;
    } else if (error == KAFKA_NONE &&
               !request_may(lookup->request, ACL_DESCRIBE, acl_topic(name))) {
        error = KAFKA_TOPIC_AUTHORIZATION_FAILED;
    }
    const bool may_have_offsets = error == KAFKA_NONE && lookup->group != NULL && topic != NULL;
    add_topic(lookup, asked->name, asked->topic_id);
    EACH (index, asked->partition_indexes) {
        const struct committed_offset *offset =
            may_have_offsets ? offsets_find(&lookup->group->offsets, topic, *index) : NULL;
        if (!repeats_metadata(lookup, offset)) {
            add_partition(lookup, *index, offset, error);
        }
    }
}

static void add_stored_offset(void *context, struct bytes topic_name,
                              const struct image_topic *topic,
                              const struct committed_offset *offset)
{
    struct lookup *lookup = context;
    if (!offset_belongs_to(offset, topic)) {
        return;
    }
    if (lookup->topics.count == 0 || !bytes_equal(ARRAY_LAST(lookup->topics).name, topic_name)) {
        if (!request_may(lookup->request, ACL_DESCRIBE, acl_topic(topic_name))) {
            return;
        }
        add_topic(lookup, arena_copy(request_arena(lookup->request), topic_name), offset->topic_id);
    }
    add_partition(lookup, offset->partition, offset, KAFKA_NONE);
}

static enum kafka_error find_group(const struct groups *groups, const struct request *request,
                                   const struct offset_fetch_request_group *asker,
                                   const struct group **group)
{
    const struct group *found = NULL;
    enum kafka_error error = request_may(request, ACL_DESCRIBE, acl_group(asker->group_id))
                                 ? groups_find(groups, asker->group_id, &found)
                                 : KAFKA_GROUP_AUTHORIZATION_FAILED;
    if (found != NULL && found->consumers != NULL) {
        const struct member_claim claim = {.member_id = asker->member_id,
                                           .generation = asker->member_epoch};
        error = consumer_group_permit_fetch(found->consumers, &claim);
    }
    *group = error == KAFKA_NONE ? found : NULL;
    return error;
}

static struct offset_fetch_response_group
fetch_group(const struct groups *groups, struct request *request,
            const struct offset_fetch_request_group *asker)
{
    struct lookup lookup = {.request = request, .image = groups_image(groups)};
    const enum kafka_error error = find_group(groups, request, asker, &lookup.group);
    const struct offset_fetch_request_topic_array asked = asker->topics;

    if (asked.is_null && lookup.group != NULL) {
        offsets_visit(&lookup.group->offsets, lookup.image, add_stored_offset, &lookup);
    } else if (error == KAFKA_NONE || request_version(request) < FIRST_VERSION_WITH_GROUP_ERROR) {
        EACH (topic, asked) {
            add_asked_topic(&lookup, topic, error);
        }
    }
    map_deinit(&lookup.sent_metadata);
    return (struct offset_fetch_response_group){asker->group_id, lookup.topics, error};
}

enum api_outcome api_offset_fetch(struct groups *groups, struct request *request,
                                  const struct offset_fetch_request *in,
                                  struct offset_fetch_response *out)
{
    if (request_version(request) < FIRST_BATCHED_VERSION) {
        const struct offset_fetch_request_group asker = {
            .group_id = in->group_id, .member_epoch = -1, .topics = in->topics};
        const struct offset_fetch_response_group only = fetch_group(groups, request, &asker);
        out->topics = only.topics;
        out->error_code = only.error_code;
        return API_REPLY;
    }

    struct map seen = {0};
    EACH (asked, in->groups) {
        struct offset_fetch_response_group *answer =
            offset_fetch_response_group_array_push(&out->groups, request_arena(request));
        if (map_put(&seen, asked->group_id, asked) == NULL) {
            *answer = fetch_group(groups, request, asked);
        } else {
            answer->group_id = asked->group_id;
            answer->error_code = KAFKA_INVALID_REQUEST;
        }
    }
    map_deinit(&seen);
    return API_REPLY;
}
