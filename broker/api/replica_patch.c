/* ReplicaPatch: another replica asks for batches that have gone bad on its disk. */
#include "broker/api/log_apis.h"
#include "broker/partition/flaws.h"

#define PATCH_BYTES MIB

enum {
    READ_TIMEOUT_MS = 1000
};

struct replica_patch {
    struct log_read *read;
    struct chain *records;
    struct replica_patch_response *out;
};

static void release(void *state)
{
    struct replica_patch *patch = state;
    log_read_close(&patch->read);
}

static enum api_outcome resume(void *state, struct request *request)
{
    struct replica_patch *patch = state;
    struct log_read_result *result = log_read_result(patch->read);
    if (!result->is_done && !request_expired(request)) {
        return request_keep_waiting(request);
    }
    patch->out->error_code = result->is_done ? result->error : KAFKA_REQUEST_TIMED_OUT;
    chain_take(patch->records, &result->records);
    return API_REPLY;
}

enum api_outcome api_replica_patch(struct partitions *partitions, struct request *request,
                                   const struct replica_patch_request *in,
                                   struct replica_patch_response *out)
{
    struct log *log = partitions_find_log(partitions, (struct log_id){in->topic_id, in->index});
    if (log == NULL || log_is_busy(log)) {
        out->error_code = KAFKA_REPLICA_NOT_AVAILABLE;
        return API_REPLY;
    }
    if (in->offset < log_first_offset(log) || in->offset >= log_end_offset(log)) {
        out->error_code = KAFKA_OFFSET_OUT_OF_RANGE;
        return API_REPLY;
    }

    const struct log_range range = {in->offset, log_end_offset(log), PATCH_BYTES,
                                    .at_least_one = true};
    struct chain *records = request_chain(request);
    int64_t next = 0;
    out->records.shared = records;
    if (log_read_tail(log, range, records, &next)) {
        return API_REPLY;
    }
    struct replica_patch *patch = ARENA_NEW(request_arena(request), struct replica_patch);
    *patch =
        (struct replica_patch){log_read_open(log, range, request_wake_task(request)), records, out};
    return request_park(request, (struct parking){resume, release, patch, READ_TIMEOUT_MS});
}
