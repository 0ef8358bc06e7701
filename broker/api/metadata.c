#include "broker/api/authorized_operations.h"
#include "broker/api/cluster_apis.h"
#include "broker/api/listing.h"
#include "broker/cluster/creation.h"
#include "metadata/topic.h"

/* How long an answer may be held for a better one. Later requests on its connection wait too. */
enum {
    NEWS_HOLD_MS = 5,
    DOUBTED_LEADER_HOLD_MS = 250,
    CREATION_HOLD_MS = 500,
    START_UP_HOLD_MS = 2000,
};

struct lookup {
    struct cluster *cluster;
    const struct image *image;
    struct request *request;
    const struct metadata_request *in;
    struct metadata_response *out;

    bool wants_all;
    bool wants_creation;
    struct metadata_request_topic_array wanted; /* Without repeats. */
    struct creation creation;
    struct cluster_watcher watcher;
    struct timer news;
};

/* A repeat would let a small request ask for an answer of any size. */
static struct metadata_request_topic_array without_repeats(const struct metadata_request *in,
                                                           struct arena *arena)
{
    struct metadata_request_topic_array wanted = {0};
    struct map names = {0};
    struct map ids = {0};
    EACH (topic, in->topics) {
        const void *earlier = uuid_is_none(topic->topic_id)
                                  ? map_put(&names, topic->name, topic)
                                  : map_put(&ids, uuid_bytes(&topic->topic_id), topic);
        if (earlier == NULL) {
            *metadata_request_topic_array_push(&wanted, arena) = *topic;
        }
    }
    map_deinit(&names);
    map_deinit(&ids);
    return wanted;
}

static const struct image_topic *find(const struct image *image,
                                      const struct metadata_request_topic *wanted)
{
    return uuid_is_none(wanted->topic_id) ? image_topic_by_name(image, wanted->name)
                                          : image_topic_by_id(image, wanted->topic_id);
}

static bool may_describe(const struct lookup *lookup, struct bytes name)
{
    return request_may(lookup->request, ACL_DESCRIBE, acl_topic(name));
}

static enum kafka_error why_missing(const struct lookup *lookup,
                                    const struct metadata_request_topic *wanted)
{
    struct error ignored;
    if (!uuid_is_none(wanted->topic_id)) {
        return KAFKA_UNKNOWN_TOPIC_ID;
    }
    if (!may_describe(lookup, wanted->name)) {
        return KAFKA_TOPIC_AUTHORIZATION_FAILED;
    }
    if (lookup->wants_creation && !may_create_topic(lookup->request, wanted->name)) {
        return KAFKA_TOPIC_AUTHORIZATION_FAILED;
    }
    return topic_name_check(wanted->name, &ignored) ? KAFKA_UNKNOWN_TOPIC_OR_PARTITION
                                                    : KAFKA_INVALID_TOPIC_EXCEPTION;
}

/* A topic that does not fit in the request, or in the quota, is made when the client asks again. */
static void create_missing_topics(struct lookup *lookup)
{
    struct creation *creation = &lookup->creation;
    EACH (wanted, lookup->wanted) {
        if (find(lookup->image, wanted) == NULL &&
            why_missing(lookup, wanted) == KAFKA_UNKNOWN_TOPIC_OR_PARTITION) {
            const struct forward_create_topics_request_topic topic =
                creation_default_topic(creation, wanted->name);
            struct error ignored;
            (void)creation_add(creation, &topic, &ignored);
        }
    }
    if (creation->request.topics.count > 0) {
        creation_start(creation, request_wake_task(lookup->request));
    }
}

/* The client hears only that the topic is unknown, which makes it try again, as with Kafka. */
static void report_refused_creation(const struct lookup *lookup)
{
    const struct creation *creation = &lookup->creation;
    for (size_t i = 0; i < creation->results.count; i++) {
        const struct forward_create_topics_response_result *result = &creation->results.items[i];
        if (result->error_code != KAFKA_NONE && result->error_code != KAFKA_TOPIC_ALREADY_EXISTS) {
            struct error err;
            error_set(&err, "topic %.*s cannot be created automatically: %.*s",
                      BYTES_ARG(creation->request.topics.items[i].name),
                      BYTES_ARG(result->error_message));
            request_complain(lookup->request, err.message);
            return;
        }
    }
}

static bool has_doubted_leader(const struct image_topic *topic, const struct doubts *doubts)
{
    for (int32_t index = 0; topic != NULL && index < topic->record.partition_count; index++) {
        if (doubts_include(doubts, topic->partitions[index].leader)) {
            return true;
        }
    }
    return false;
}

static bool would_name_doubted_leader(const struct lookup *lookup)
{
    const struct doubts *doubts = cluster_doubts(lookup->cluster);
    if (doubts->fresh_count == 0) {
        return false;
    }
    if (lookup->wants_all) {
        MAP_EACH (entry, &lookup->image->topics_by_name) {
            if (has_doubted_leader(entry->value, doubts)) {
                return true;
            }
        }
    }
    EACH (wanted, lookup->wanted) {
        if (has_doubted_leader(find(lookup->image, wanted), doubts)) {
            return true;
        }
    }
    return false;
}

/* How long it is worth waiting for a better answer than the present one; 0 if there is none. */
static int64_t hold_ms(const struct lookup *lookup)
{
    if (cluster_metadata_version(lookup->cluster) < 0) {
        return START_UP_HOLD_MS;
    }
    if (!creation_is_settled(&lookup->creation)) {
        return CREATION_HOLD_MS;
    }
    return timer_is_running(&lookup->news) || would_name_doubted_leader(lookup)
               ? DOUBTED_LEADER_HOLD_MS
               : 0;
}

/*
 * A client that is past its start often asks because it has lost a leader, and a dying process may
 * close the client's connection before ours. Told the dead leader, it would not ask again soon.
 */
static void wait_for_news(struct lookup *lookup)
{
    enum {
        CLIENT_START_MS = 100
    };
    if (lookup->image->brokers.count > 1 &&
        request_connection_age_ms(lookup->request) >= CLIENT_START_MS) {
        request_wake_after(lookup->request, &lookup->news, NEWS_HOLD_MS);
    }
}

static void add_topic(const struct lookup *lookup, struct listing *listing,
                      const struct image_topic *topic)
{
    struct metadata_response_topic *described = listing_add_topic(listing, topic);
    if (lookup->in->include_topic_authorized_operations) {
        described->topic_authorized_operations =
            authorized_operations(lookup->request, acl_topic(topic->record.name));
    }
}

static void add_wanted_topic(const struct lookup *lookup, struct listing *listing,
                             const struct metadata_request_topic *wanted)
{
    const struct image_topic *topic = find(lookup->image, wanted);
    if (topic != NULL && may_describe(lookup, topic->record.name)) {
        add_topic(lookup, listing, topic);
        return;
    }
    struct metadata_response_topic *refused =
        metadata_response_topic_array_push(&lookup->out->topics, listing->arena);
    refused->error_code =
        topic != NULL ? KAFKA_TOPIC_AUTHORIZATION_FAILED : why_missing(lookup, wanted);
    refused->topic_id = wanted->topic_id;
    refused->name = uuid_is_none(wanted->topic_id) ? wanted->name : BYTES_NULL;
    if (lookup->in->include_topic_authorized_operations &&
        refused->error_code == KAFKA_UNKNOWN_TOPIC_OR_PARTITION) {
        refused->topic_authorized_operations =
            authorized_operations(lookup->request, acl_topic(wanted->name));
    }
}

static enum api_outcome answer(const struct lookup *lookup)
{
    struct metadata_response *out = lookup->out;
    struct arena *arena = request_arena(lookup->request);
    struct listing listing;
    listing_init(&listing, lookup->image, lookup->request, out);
    if (lookup->wants_all) {
        /* Room for all at once, since an arena keeps every array that has been outgrown. */
        metadata_response_topic_array_alloc(&out->topics, arena,
                                            lookup->image->topics_by_name.count);
        out->topics.count = 0;
        MAP_EACH (entry, &lookup->image->topics_by_name) {
            if (request_could(lookup->request, ACL_DESCRIBE, acl_topic(entry->key))) {
                add_topic(lookup, &listing, entry->value);
            }
        }
    }
    EACH (wanted, lookup->wanted) {
        add_wanted_topic(lookup, &listing, wanted);
    }
    const struct uuid cluster_id = cluster_parts(lookup->cluster)->view->cluster_id;
    out->cluster_id = arena_copy(arena, bytes_of(uuid_format(cluster_id).text));
    out->controller_id =
        cluster_pick_admin_broker(lookup->cluster, request_listener(lookup->request));
    if (lookup->in->include_cluster_authorized_operations) {
        out->cluster_authorized_operations = authorized_cluster_operations(lookup->request);
    }
    report_refused_creation(lookup);

    /* Metadata has no other way to say "ask another broker". */
    return out->brokers.count > 0 && !cluster_is_cut_off(lookup->cluster) ? API_REPLY
                                                                          : API_DISCONNECT;
}

static enum api_outcome resume(void *state, struct request *request)
{
    const struct lookup *lookup = state;
    return hold_ms(lookup) == 0 || request_expired(request) ? answer(lookup)
                                                            : request_keep_waiting(request);
}

static void release(void *state)
{
    struct lookup *lookup = state;
    forward_cancel(&lookup->creation.forward);
    list_remove(&lookup->watcher.node);
    timer_stop(&lookup->news);
}

enum api_outcome api_metadata(struct cluster *cluster, struct request *request,
                              const struct metadata_request *in, struct metadata_response *out)
{
    const struct cluster_parts *parts = cluster_parts(cluster);
    struct arena *arena = request_arena(request);
    struct lookup *lookup = ARENA_NEW(arena, struct lookup);
    *lookup = (struct lookup){
        .cluster = cluster,
        .image = &parts->view->image,
        .request = request,
        .in = in,
        .out = out,
        .wants_all = in->topics.is_null || (request_version(request) == 0 && in->topics.count == 0),
        .wants_creation = in->allow_auto_topic_creation && parts->settings->auto_create_topics,
        .wanted = without_repeats(in, arena),
    };
    creation_init(&lookup->creation, cluster, request);
    if (lookup->wants_creation && !session_is_long_lost(cluster_session(cluster))) {
        create_missing_topics(lookup);
    }

    wait_for_news(lookup);
    const int64_t timeout_ms = hold_ms(lookup);
    if (timeout_ms == 0) {
        return answer(lookup);
    }
    cluster_watch(cluster, &lookup->watcher, request_wake_task(request));
    return request_park(request, (struct parking){resume, release, lookup, timeout_ms});
}
