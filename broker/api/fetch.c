/* Fetch, for consumers. Followers use ReplicaFetch, on the internal listener. */
#include "broker/api/log_apis.h"
#include "broker/partition/target.h"
#include "metadata/topic.h"

enum {
    FIRST_VERSION_WITH_HINTS = 16, /* Earlier ones could name the leader, but not its address. */
    FIRST_VERSION_WITH_TOP_ERROR = 7,
    FIRST_VERSION_WITH_TOPIC_IDS = 13,

    /* On an answer with only an empty batch, kafka-python 2.0 raises an IndexError, and kafka-go's
     * Reader goes back to offset 1. */
    VERSION_OF_KAFKA_PYTHON = 4,
    VERSION_OF_KAFKA_GO = 10,

    /* How long past its wait a fetch may stay for the disk. Its reads end with it. */
    COLD_GRACE_MS = 10000,
};

#define USUAL_BATCH_BYTES MIB

struct fetch {
    struct log_access *access;
    const struct fetch_request *in;
    struct fetch_response *out;
    struct fetch_session *session;
    struct bytes rack;
    struct timer wait;
    bool is_throttled;
};

static bool may_read(void *request, struct bytes topic_name)
{
    return request_may(request, ACL_READ, acl_topic(topic_name));
}

static void take_changes(struct reading *reading, const struct fetch_request *in)
{
    EACH (topic, in->topics) {
        EACH (asked, topic->partitions) {
            reading_set(reading,
                        (struct source_name){topic->topic_id, topic->topic, asked->partition},
                        (struct source_position){.offset = asked->fetch_offset,
                                                 .max_bytes = asked->partition_max_bytes,
                                                 .leader_epoch = asked->current_leader_epoch,
                                                 .last_epoch = asked->last_fetched_epoch});
        }
    }
    EACH (topic, in->forgotten_topics_data) {
        EACH (index, topic->partitions) {
            reading_forget(reading, (struct source_name){topic->topic_id, topic->topic, *index});
        }
    }
}

static struct fetch_response_partition *add_answer(struct fetch_response *out, struct arena *arena,
                                                   struct source_name name)
{
    struct fetch_response_topic *topic = out->topics.count > 0 ? &ARRAY_LAST(out->topics) : NULL;
    if (topic == NULL || !uuid_equal(topic->topic_id, name.topic_id) ||
        !bytes_equal(topic->topic, name.topic_name)) {
        topic = fetch_response_topic_array_push(&out->topics, arena);
        topic->topic_id = name.topic_id;
        topic->topic = arena_copy(arena, name.topic_name);
    }
    struct fetch_response_partition *answer =
        fetch_response_partition_array_push(&topic->partitions, arena);
    answer->partition_index = name.index;
    return answer;
}

static void report(struct fetch *fetch, struct request *request, struct source *source)
{
    struct arena *arena = request_arena(request);
    struct fetch_response_partition *answer = add_answer(fetch->out, arena, source->name);
    const struct source_state *state = &source->state;
    answer->error_code = state->error;
    answer->high_watermark = state->high_watermark;
    answer->last_stable_offset = state->stable_end;
    answer->log_start_offset = state->log_start_offset;
    answer->diverging_epoch.epoch = state->diverging.epoch;
    answer->diverging_epoch.end_offset = state->diverging.end_offset;
    answer->preferred_read_replica = state->preferred_replica;

    struct chain *records = request_chain(request);
    source_send(source, records);
    answer->records.shared = records;

    const bool is_unknown =
        state->error == KAFKA_UNKNOWN_TOPIC_OR_PARTITION || state->error == KAFKA_UNKNOWN_TOPIC_ID;
    answer->aborted_transactions.is_null = !source->reading->is_committed_only && !is_unknown;
    EACH (aborted, source->aborted) {
        *fetch_response_aborted_transaction_array_push(&answer->aborted_transactions, arena) =
            (struct fetch_response_aborted_transaction){aborted->producer_id,
                                                        aborted->first_offset};
    }

    const struct leader_hint hint =
        state->error == KAFKA_NONE || request_version(request) < FIRST_VERSION_WITH_HINTS
            ? (struct leader_hint){0}
            : target_hint(fetch->access->image, source_topic(source), source->name.index,
                          state->error, request_listener(request));
    if (hint.leader != NULL) {
        answer->current_leader.leader_id = hint.leader->broker_id;
        answer->current_leader.leader_epoch = hint.leader_epoch;
        ADD_HINTED_ENDPOINT(fetch_response_endpoint, fetch->out->node_endpoints, hint, arena);
    }
}

static void answer(struct fetch *fetch, struct request *request)
{
    struct reading *reading = &fetch->session->reading;
    if (fetch->is_throttled && !fetch->session->is_incremental) {
        /* A client takes an empty answer to a full fetch for none, and sends another. */
        fetch_sessions_disown(fetch->access->sessions, fetch->session);
    }
    fetch->out->session_id = fetch->session->id;
    if (fetch->is_throttled) {
        return; /* What was not reported is looked at again by the session's next fetch. */
    }
    if (fetch->session->is_incremental) {
        LIST_EACH (source, &reading->reportable, struct source, reportable) {
            report(fetch, request, source);
        }
    } else {
        LIST_EACH (source, &reading->sources, struct source, member) {
            report(fetch, request, source);
        }
    }
}

/* True if it is time to answer. */
static bool gather(struct fetch *fetch, struct request *request, bool has_waited)
{
    const size_t allowance = request_fetch_allowance(request);
    fetch->is_throttled = allowance == 0;
    if (fetch->is_throttled) {
        return true;
    }
    const size_t room = MIN(allowance, request_reply_room(request));
    const int32_t max_bytes = MIN(fetch->in->max_bytes, fetch->access->settings->fetch_max_bytes);
    const struct reading_limits limits = {
        .min_bytes = (size_t)MAX(fetch->in->min_bytes, 0),
        .max_bytes = MIN((size_t)MAX(max_bytes, 0), room),
        .has_waited = has_waited,
        .rack = fetch->rack,
        .hides_last_gap = request_version(request) == VERSION_OF_KAFKA_PYTHON ||
                          request_version(request) == VERSION_OF_KAFKA_GO,
        .may_read = may_read,
        .context = request,
    };
    struct reading *reading = &fetch->session->reading;
    if (reading_gather(reading, &limits)) {
        return true;
    }
    /* A read for which there is no room still brings one batch. */
    const size_t expected = MIN(reading->cold_bytes, MAX(limits.max_bytes, USUAL_BATCH_BYTES));
    request_note_weight(request, reading->weight);
    request_promise(request, reading->gathered_bytes + expected);
    return false;
}

static void release(void *state)
{
    struct fetch *fetch = state;
    timer_stop(&fetch->wait);
    fetch_sessions_put(fetch->access->sessions, &fetch->session);
}

static enum api_outcome resume(void *state, struct request *request)
{
    struct fetch *fetch = state;
    if (!gather(fetch, request, !timer_is_running(&fetch->wait)) && !request_expired(request)) {
        return request_keep_waiting(request);
    }
    answer(fetch, request);
    return API_REPLY;
}

static enum kafka_error check_request(struct request *request, const struct fetch_request *in)
{
    if (in->replica_id >= 0 || in->replica_state.replica_id >= 0) {
        request_complain(request, "a replica's Fetch is not accepted on the client listener");
        return KAFKA_CLUSTER_AUTHORIZATION_FAILED;
    }
    /* Each partition keeps a copy of its topic's name. */
    size_t longest = 0;
    EACH (topic, in->topics) {
        longest = MAX(longest, topic->topic.size);
    }
    EACH (topic, in->forgotten_topics_data) {
        longest = MAX(longest, topic->topic.size);
    }
    if (longest > TOPIC_NAME_MAX) {
        request_complain(request, "a Fetch gives a name that is too long for any topic");
        return KAFKA_INVALID_REQUEST;
    }
    return KAFKA_NONE;
}

enum api_outcome api_fetch(struct log_access *access, struct request *request,
                           const struct fetch_request *in, struct fetch_response *out)
{
    struct fetch *fetch = ARENA_NEW(request_arena(request), struct fetch);
    *fetch = (struct fetch){.access = access, .in = in, .out = out, .rack = in->rack_id};
    out->error_code = check_request(request, in);
    if (out->error_code == KAFKA_NONE) {
        const struct asker asker = request_asker(request);
        out->error_code = fetch_sessions_take(
            access->sessions, &asker, in->session_id, in->session_epoch,
            request_version(request) >= FIRST_VERSION_WITH_TOPIC_IDS, &fetch->session);
    }
    if (out->error_code != KAFKA_NONE) {
        return request_version(request) >= FIRST_VERSION_WITH_TOP_ERROR ? API_REPLY
                                                                        : API_DISCONNECT;
    }

    take_changes(&fetch->session->reading, in);
    reading_begin(&fetch->session->reading, in->isolation_level == READ_COMMITTED,
                  request_wake_task(request));
    const int64_t wait_ms = MAX(in->max_wait_ms, 0);
    if (gather(fetch, request, wait_ms == 0)) {
        answer(fetch, request);
        release(fetch);
        return API_REPLY;
    }
    fetch->rack = arena_copy(request_arena(request), fetch->rack);
    request_release_frame(request); /* The session has its own copies of the names. */
    request_wake_after(request, &fetch->wait, wait_ms);
    return request_park(request, (struct parking){resume, release, fetch, wait_ms + COLD_GRACE_MS});
}
