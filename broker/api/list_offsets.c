/* ListOffsets. Searches by time read the disk, so a request runs them one after another. */
#include "broker/api/log_apis.h"
#include "broker/partition/target.h"

enum {
    ASK_LATEST = -1,
    ASK_EARLIEST = -2,
    ASK_MAX_TIMESTAMP = -3,
    ASK_EARLIEST_LOCAL = -4, /* Nothing is tiered, so that is the start... */
    ASK_LATEST_TIERED = -5,  /* ...and these two have no answer. */
    ASK_EARLIEST_PENDING_UPLOAD = -6,

    FIRST_VERSION_WITH_OFFSET_NOT_AVAILABLE = 5,
    SEARCH_TIMEOUT_MS = 30000,
};

struct list_offsets {
    struct log_access *access;
    const struct list_offsets_request *in;
    struct list_offsets_response *out;

    /* The question in hand. */
    size_t topic;
    size_t partition;
    struct log_read *search;
};

static void give_offset(struct request *request, const struct log *log, int64_t offset,
                        struct list_offsets_response_partition *answer)
{
    answer->offset = offset;
    if (offset >= 0) {
        answer->leader_epoch = offset < log_end_offset(log) ? log_epoch_at(log, offset) : -1;
        *int64_array_push(&answer->old_style_offsets, request_arena(request)) = offset;
    }
}

/*
 * Until the watermark reaches this leadership's own records, it may be lower than was shown before.
 */
static enum kafka_error check_watermark(struct request *request, const struct partition *partition)
{
    if (partition_high_watermark(partition) >= partition_epoch_start(partition)) {
        return KAFKA_NONE;
    }
    return request_version(request) >= FIRST_VERSION_WITH_OFFSET_NOT_AVAILABLE
               ? KAFKA_OFFSET_NOT_AVAILABLE
               : KAFKA_LEADER_NOT_AVAILABLE;
}

static int64_t readable_end(const struct list_offsets *state, const struct partition *partition)
{
    return partition_readable_end(partition, state->in->isolation_level == READ_COMMITTED);
}

/* False while the search runs. */
static bool search(struct list_offsets *state, struct request *request,
                   const struct partition *partition, int64_t timestamp_ms,
                   struct list_offsets_response_partition *answer)
{
    struct log *log = partition_log(partition);
    if (request_expired(request)) {
        answer->error_code = KAFKA_REQUEST_TIMED_OUT;
        return true;
    }
    if (state->search == NULL) {
        state->search = log_search_open(log, timestamp_ms, readable_end(state, partition),
                                        request_wake_task(request));
    }
    const struct log_read_result *result = log_read_result(state->search);
    if (!result->is_done) {
        return false;
    }
    if (result->error == KAFKA_OFFSET_OUT_OF_RANGE) {
        /* Retention took a segment from under it. Clients retry this error. */
        answer->error_code = KAFKA_LEADER_NOT_AVAILABLE;
    } else if (result->error != KAFKA_NONE) {
        answer->error_code = result->error;
    } else if (result->offset >= 0) {
        answer->timestamp = result->timestamp_ms;
        give_offset(request, log, result->offset, answer);
    }
    return true;
}

static int64_t lowest_question(int16_t version)
{
    switch (version) {
    case 7:
        return ASK_MAX_TIMESTAMP;
    case 8:
        return ASK_EARLIEST_LOCAL;
    case 9:
    case 10:
        return ASK_LATEST_TIERED;
    default:
        return version < 7 ? ASK_EARLIEST : ASK_EARLIEST_PENDING_UPLOAD;
    }
}

/* False if it must be called again. */
static bool answer_question(struct list_offsets *state, struct request *request, struct bytes name,
                            const struct list_offsets_request_partition *question,
                            struct list_offsets_response_partition *answer)
{
    const struct target target =
        target_find(state->access->partitions, image_topic_by_name(state->access->image, name),
                    question->partition_index, question->current_leader_epoch);
    const int64_t asked =
        question->timestamp == ASK_EARLIEST_LOCAL ? ASK_EARLIEST : question->timestamp;
    const bool is_about_tiers = asked <= ASK_LATEST_TIERED;
    answer->partition_index = question->partition_index;
    if (!request_may(request, ACL_DESCRIBE, acl_topic(name))) {
        answer->error_code = KAFKA_TOPIC_AUTHORIZATION_FAILED;
    } else if (question->timestamp < lowest_question(request_version(request))) {
        answer->error_code = KAFKA_UNSUPPORTED_VERSION;
    } else if (target.error != KAFKA_NONE) {
        answer->error_code = target.error;
    } else if (asked != ASK_EARLIEST && !is_about_tiers) {
        answer->error_code = check_watermark(request, target.partition);
    }
    if (answer->error_code != KAFKA_NONE || is_about_tiers) {
        return true;
    }

    if (asked != ASK_EARLIEST && asked != ASK_LATEST) {
        return search(state, request, target.partition,
                      asked == ASK_MAX_TIMESTAMP ? LOG_LATEST_TIMESTAMP
                                                 : MIN(asked, LOG_LATEST_TIMESTAMP - 1),
                      answer);
    }
    const struct log *log = partition_log(target.partition);
    give_offset(request, log,
                asked == ASK_LATEST ? readable_end(state, target.partition) : log_start_offset(log),
                answer);
    if (asked == ASK_LATEST || answer->leader_epoch < 0) {
        answer->leader_epoch = partition_leader_epoch(target.partition);
    }
    return true;
}

/* True when every question has its answer. */
static bool advance(struct list_offsets *state, struct request *request)
{
    for (; state->topic < state->in->topics.count; state->topic++, state->partition = 0) {
        const struct list_offsets_request_topic *asked = &state->in->topics.items[state->topic];
        struct list_offsets_response_topic *answers = &state->out->topics.items[state->topic];
        if (answers->partitions.count == 0) {
            answers->name = asked->name;
            list_offsets_response_partition_array_alloc(
                &answers->partitions, request_arena(request), asked->partitions.count);
        }
        for (; state->partition < asked->partitions.count; state->partition++) {
            if (!answer_question(state, request, asked->name,
                                 &asked->partitions.items[state->partition],
                                 &answers->partitions.items[state->partition])) {
                return false;
            }
            log_read_close(&state->search);
        }
    }
    return true;
}

static enum api_outcome resume(void *state, struct request *request)
{
    return advance(state, request) ? API_REPLY : request_keep_waiting(request);
}

static void release(void *state)
{
    struct list_offsets *ending = state;
    log_read_close(&ending->search);
}

enum api_outcome api_list_offsets(struct log_access *access, struct request *request,
                                  const struct list_offsets_request *in,
                                  struct list_offsets_response *out)
{
    struct list_offsets *state = ARENA_NEW(request_arena(request), struct list_offsets);
    *state = (struct list_offsets){.access = access, .in = in, .out = out};
    list_offsets_response_topic_array_alloc(&out->topics, request_arena(request), in->topics.count);
    if (advance(state, request)) {
        return API_REPLY;
    }
    return request_park(request, (struct parking){resume, release, state, SEARCH_TIMEOUT_MS});
}
