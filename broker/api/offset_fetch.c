#include "broker/api/group_apis.h"

#define FIRST_VERSION_WITH_GROUP_ERROR 2
#define FIRST_BATCHED_VERSION 8
#define FIRST_VERSION_WITH_TOPIC_IDS 10

/*
 * A client that is told of an unstable offset backs off, yet the marker is usually on its way. The
 * wait is short, since a consumer's heartbeats queue behind it.
 */
#define MARKER_WAIT_MS 250

struct fetch {
    struct groups *groups;
    struct offset_fetch_request_group_array askers;
    bool requires_stable;
    struct offset_fetch_response *out;
    struct waiter marker;
};

/* One group's part of the response, as it is built. */
struct lookup {
    struct request *request;
    const struct image *image;
    const struct group *group; /* NULL if there is none. */
    bool requires_stable;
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

/* Sets `*topic`, to NULL if there is none or the client may not know of it. */
static enum kafka_error find_topic(const struct lookup *lookup,
                                   const struct offset_fetch_request_topic *asked,
                                   const struct image_topic **topic)
{
    const bool is_by_id = request_version(lookup->request) >= FIRST_VERSION_WITH_TOPIC_IDS;
    *topic = is_by_id ? image_topic_by_id(lookup->image, asked->topic_id)
                      : image_topic_by_name(lookup->image, asked->name);
    if (is_by_id && *topic == NULL) {
        return KAFKA_UNKNOWN_TOPIC_ID;
    }
    const struct bytes name = *topic != NULL ? (*topic)->record.name : asked->name;
    if (!request_may(lookup->request, ACL_DESCRIBE, acl_topic(name))) {
        *topic = NULL;
        return KAFKA_TOPIC_AUTHORIZATION_FAILED;
    }
    return KAFKA_NONE;
}

static bool is_withheld(const struct lookup *lookup, const struct image_topic *topic, int32_t index)
{
    return lookup->requires_stable && lookup->group != NULL && topic != NULL &&
           offset_is_unstable(offsets_entry(&lookup->group->offsets, topic->record.name, index),
                              topic);
}

static void add_asked_topic(struct lookup *lookup, const struct offset_fetch_request_topic *asked,
                            enum kafka_error group_error)
{
    const struct image_topic *topic = NULL;
    const enum kafka_error error =
        group_error != KAFKA_NONE ? group_error : find_topic(lookup, asked, &topic);
    const bool may_have_offsets = lookup->group != NULL && topic != NULL;
    add_topic(lookup, asked->name, asked->topic_id);
    EACH (index, asked->partition_indexes) {
        const struct committed_offset *offset =
            may_have_offsets ? offsets_find(&lookup->group->offsets, topic, *index) : NULL;
        if (is_withheld(lookup, topic, *index)) {
            add_partition(lookup, *index, NULL, KAFKA_UNSTABLE_OFFSET_COMMIT);
        } else if (!repeats_metadata(lookup, offset)) {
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
        if (!request_could(lookup->request, ACL_DESCRIBE, acl_topic(topic_name))) {
            return;
        }
        add_topic(lookup, arena_copy(request_arena(lookup->request), topic_name), offset->topic_id);
    }
    if (is_withheld(lookup, topic, offset->partition)) {
        add_partition(lookup, offset->partition, NULL, KAFKA_UNSTABLE_OFFSET_COMMIT);
    } else {
        add_partition(lookup, offset->partition, offset, KAFKA_NONE);
    }
}

/* Starts `lookup`, with no group if there is an error. */
static enum kafka_error find_group(const struct fetch *fetch, struct request *request,
                                   const struct offset_fetch_request_group *asker,
                                   struct lookup *lookup)
{
    const struct group *found = NULL;
    enum kafka_error error = request_may(request, ACL_DESCRIBE, acl_group(asker->group_id))
                                 ? groups_find(fetch->groups, asker->group_id, &found)
                                 : KAFKA_GROUP_AUTHORIZATION_FAILED;
    if (found != NULL && found->consumers != NULL) {
        const struct member_claim claim = {.member_id = asker->member_id,
                                           .generation = asker->member_epoch};
        error = consumer_group_permit_fetch(found->consumers, &claim);
    }
    *lookup = (struct lookup){
        .request = request,
        .image = groups_image(fetch->groups),
        .group = error == KAFKA_NONE ? found : NULL,
        .requires_stable = fetch->requires_stable,
    };
    return error;
}

static struct offset_fetch_response_group
fetch_group(const struct fetch *fetch, struct request *request,
            const struct offset_fetch_request_group *asker)
{
    struct lookup lookup;
    const enum kafka_error error = find_group(fetch, request, asker, &lookup);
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

static enum api_outcome answer(const struct fetch *fetch, struct request *request)
{
    struct offset_fetch_response *out = fetch->out;
    if (request_version(request) < FIRST_BATCHED_VERSION) {
        const struct offset_fetch_response_group only =
            fetch_group(fetch, request, fetch->askers.items);
        out->topics = only.topics;
        out->error_code = only.error_code;
        return API_REPLY;
    }

    struct map seen = {0};
    EACH (asker, fetch->askers) {
        struct offset_fetch_response_group *group =
            offset_fetch_response_group_array_push(&out->groups, request_arena(request));
        if (map_put(&seen, asker->group_id, asker) == NULL) {
            *group = fetch_group(fetch, request, asker);
        } else {
            group->group_id = asker->group_id;
            group->error_code = KAFKA_INVALID_REQUEST;
        }
    }
    map_deinit(&seen);
    return API_REPLY;
}

/* Waiting for markers */

static bool asks_for_unstable(const struct fetch *fetch, struct request *request,
                              const struct offset_fetch_request_group *asker)
{
    struct lookup lookup;
    if (find_group(fetch, request, asker, &lookup) != KAFKA_NONE || lookup.group == NULL ||
        lookup.group->offsets.pending_count == 0) {
        return false;
    }
    EACH (asked, asker->topics) {
        const struct image_topic *topic = NULL;
        (void)find_topic(&lookup, asked, &topic);
        EACH (index, asked->partition_indexes) {
            if (is_withheld(&lookup, topic, *index)) {
                return true;
            }
        }
    }
    return asker->topics.is_null;
}

/* False if there is none to wait for. */
static bool await_marker(struct fetch *fetch, struct request *request)
{
    EACH (asker, fetch->askers) {
        if (asks_for_unstable(fetch, request, asker)) {
            groups_await_marker(fetch->groups, asker->group_id, &fetch->marker);
            return true;
        }
    }
    return false;
}

static enum api_outcome resume(void *fetch, struct request *request)
{
    return !request_expired(request) && await_marker(fetch, request) ? request_keep_waiting(request)
                                                                     : answer(fetch, request);
}

static void release(void *fetch)
{
    waiter_cancel(&((struct fetch *)fetch)->marker);
}

enum api_outcome api_offset_fetch(struct groups *groups, struct request *request,
                                  const struct offset_fetch_request *in,
                                  struct offset_fetch_response *out)
{
    struct arena *arena = request_arena(request);
    struct fetch *fetch = ARENA_NEW(arena, struct fetch);
    *fetch = (struct fetch){
        .groups = groups,
        .askers = in->groups,
        .requires_stable = in->require_stable,
        .out = out,
        .marker.wake = request_wake_task(request),
    };
    if (request_version(request) < FIRST_BATCHED_VERSION) {
        *offset_fetch_request_group_array_push(&fetch->askers, arena) =
            (struct offset_fetch_request_group){
                .group_id = in->group_id, .member_epoch = -1, .topics = in->topics};
    }
    if (fetch->requires_stable && await_marker(fetch, request)) {
        return request_park(request, (struct parking){resume, release, fetch, MARKER_WAIT_MS});
    }
    return answer(fetch, request);
}
