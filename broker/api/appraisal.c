#include "broker/api/appraisal.h"

enum {
    FIRST_VERSION_WITH_ZSTD = 7,
    EFFORT_PER_INFLATED_BYTE = 4, /* Against copying one. It is about 2 for lz4, and 10 for gzip. */
};

void appraisal_init(struct appraisal *appraisal, struct inspector *inspector,
                    struct request *request)
{
    *appraisal = (struct appraisal){
        .inspector = inspector,
        .request = request,
        .arrival_wall_ms = loop_wall_ms(request_loop(request)),
        .screening = request_preparation(request),
    };
}

void appraisal_deinit(struct appraisal *appraisal)
{
    inspection_close(&appraisal->inspection);
}

/* NULL if the timestamps of a valid batch are within the topic's bounds. */
static const char *find_bad_time(const struct finding *finding,
                                 const struct topic_settings *settings, int64_t now_ms)
{
    if (settings->timestamp_type == TIMESTAMP_LOG_APPEND_TIME) {
        return NULL;
    }
    if (finding->batch.header.max_timestamp_ms - now_ms > settings->timestamp_after_max_ms) {
        return "a record is further ahead of the broker's clock than the topic's "
               "message.timestamp.after.max.ms";
    }
    if (finding->verdict.min_timestamp_ms < now_ms - settings->timestamp_before_max_ms) {
        return "a record is further behind the broker's clock than the topic's "
               "message.timestamp.before.max.ms";
    }
    return NULL;
}

bool appraisal_check(struct appraisal *appraisal, const struct partition *partition,
                     struct bytes produced, struct finding *finding)
{
    struct inspector *inspector = appraisal->inspector;
    struct request *request = appraisal->request;
    const struct topic_settings *settings = partition_settings(partition);
    if (produced.size > (size_t)settings->message_max_bytes) {
        finding->verdict = (struct batch_verdict){
            .error = KAFKA_MESSAGE_TOO_LARGE,
            .reason = "the batch is larger than the topic's max.message.bytes"};
        return true;
    }
    const struct finding *screened =
        appraisal->screening != NULL ? &appraisal->screening->finding : NULL;
    if (appraisal->inspection != NULL) {
        *finding = *inspection_finding(appraisal->inspection);
    } else if (!inspector_glance(inspector, settings, produced, screened, request_arena(request),
                                 finding)) {
        appraisal->inspection =
            inspection_open(inspector, settings, produced, request_wake_task(request));
        return false;
    }
    const size_t effort = EFFORT_PER_INFLATED_BYTE * finding->inflated_size;
    request_note_effort(request, effort);
    if (screened != NULL || appraisal->inspection != NULL) {
        request_bill_effort(request, effort);
    }
    if (finding->verdict.error == KAFKA_NONE && finding->produced_codec == CODEC_ZSTD &&
        request_version(request) < FIRST_VERSION_WITH_ZSTD) {
        finding->verdict =
            (struct batch_verdict){.error = KAFKA_UNSUPPORTED_COMPRESSION_TYPE,
                                   .reason = "zstd needs Produce version 7 or later"};
    }
    /* This refusal is final, so only the leader's clock may cause it. */
    if (finding->verdict.error == KAFKA_NONE) {
        const char *bad_time = find_bad_time(finding, settings, appraisal->arrival_wall_ms);
        if (bad_time != NULL && partition_is_leader(partition)) {
            finding->verdict =
                (struct batch_verdict){.error = KAFKA_INVALID_TIMESTAMP, .reason = bad_time};
        }
    }
    return true;
}

void appraisal_move_on(struct appraisal *appraisal)
{
    inspection_close(&appraisal->inspection);
    if (appraisal->screening != NULL) {
        appraisal->screening = appraisal->screening->next;
    }
}
