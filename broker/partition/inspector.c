#include "broker/partition/inspector.h"

#include <stdatomic.h>

#include "platform/job.h"
#include "protocol/deflater.h"

/* Compressing this much with gzip, the slowest, takes under one. */
#define GLANCE_PACK_BYTES_MAX (32 * KIB)

/* A few compressed bytes can hold many records, and each that is named lengthens the answer. */
#define CULPRITS_MAX 1000

/* What one thread works with. */
struct codecs {
    struct inflater *inflater;
    struct deflater *deflater;
};

struct inspector {
    struct loop *loop;
    struct codecs of_loop;
    struct buffer repacked;
    struct lane *lane;
    struct codecs of_lane;
};

struct inspection {
    struct job job;
    struct codecs codecs;
    struct topic_settings settings;
    struct arena arena;
    struct bytes produced;
    struct buffer repacked;
    struct finding finding;

    struct task *wake;
    bool is_done;
    atomic_bool is_abandoned; /* The job frees it. */
};

static struct codecs open_codecs(size_t limit_bytes)
{
    return (struct codecs){inflater_open(limit_bytes), deflater_open()};
}

static void close_codecs(struct codecs *codecs)
{
    inflater_close(&codecs->inflater);
    deflater_close(&codecs->deflater);
}

struct inspector *inspector_open(struct loop *loop, size_t limit_bytes)
{
    struct inspector *inspector = NEW(struct inspector);
    inspector->loop = loop;
    inspector->of_loop = open_codecs(MIN(limit_bytes, GLANCE_BYTES_MAX));
    inspector->lane = lane_open(loop, "inspect");
    inspector->of_lane = open_codecs(limit_bytes);
    return inspector;
}

void inspector_close(struct inspector **inspector)
{
    struct inspector *closing = *inspector;
    *inspector = NULL;
    if (closing == NULL) {
        return;
    }
    lane_close(&closing->lane);
    close_codecs(&closing->of_lane);
    close_codecs(&closing->of_loop);
    buffer_deinit(&closing->repacked);
    memory_free(closing);
}

static void refuse_keyless(struct arena *arena, struct finding *finding)
{
    const struct batch_header *header = &finding->batch.header;
    struct record_reader reader = {*header, cursor_over(finding->verdict.records),
                                   header->record_count, header->base_offset};
    for (struct record record;
         finding->culprits.count < CULPRITS_MAX && record_reader_next(&reader, &record);) {
        if (bytes_is_null(record.key)) {
            *int32_array_push(&finding->culprits, arena) = (int32_t)record.offset;
        }
    }
    finding->verdict = (struct batch_verdict){
        .error = KAFKA_INVALID_RECORD, .reason = "a compacted topic takes no record without a key"};
}

/* The verdict's records borrow from `inflater`. */
static struct finding examine(struct bytes produced, struct inflater *inflater, struct arena *arena)
{
    struct finding finding = {0};
    finding.verdict = batch_validate(produced, inflater, arena, &finding.batch);
    if (finding.verdict.error == KAFKA_NONE && finding.batch.header.codec != CODEC_NONE) {
        finding.produced_codec = finding.batch.header.codec;
        finding.inflated_size = finding.verdict.records.size;
    }
    return finding;
}

struct finding inspector_screen(struct bytes produced, struct inflater *inflater,
                                struct arena *arena)
{
    struct finding finding = examine(produced, inflater, arena);
    finding.verdict.records = BYTES_NULL;
    return finding;
}

static bool may_hold_oversized_record(const struct topic_settings *settings,
                                      const struct finding *finding)
{
    return finding->inflated_size > (size_t)settings->decompressed_record_max_bytes;
}

static bool lacks_keys(const struct topic_settings *settings, const struct finding *finding)
{
    return finding->verdict.has_keyless_record && (settings->cleanup_policy & CLEANUP_COMPACT) != 0;
}

static void validate(struct codecs codecs, const struct topic_settings *settings,
                     struct bytes produced, struct arena *arena, struct finding *finding)
{
    *finding = examine(produced, codecs.inflater, arena);
    if (may_hold_oversized_record(settings, finding) &&
        records_largest(finding->verdict.records) >
            (size_t)settings->decompressed_record_max_bytes) {
        finding->verdict = (struct batch_verdict){
            .error = KAFKA_INVALID_RECORD,
            .reason = "a record is larger than the topic's max.decompressed.message.bytes"};
    } else if (lacks_keys(settings, finding)) {
        refuse_keyless(arena, finding);
    }
}

static bool needs_other_codec(const struct topic_settings *settings, enum codec codec)
{
    return settings->compression.type != COMPRESSION_OF_PRODUCER &&
           compression_for(&settings->compression, codec).codec != codec;
}

static bool needs_repacking(const struct topic_settings *settings, const struct finding *finding)
{
    return finding->verdict.error == KAFKA_NONE &&
           needs_other_codec(settings, finding->produced_codec);
}

static void repack(struct codecs codecs, const struct topic_settings *settings, struct buffer *out,
                   struct finding *finding)
{
    out->size = 0;
    finding->batch = deflater_pack(codecs.deflater,
                                   compression_for(&settings->compression, finding->produced_codec),
                                   finding->batch.bytes, finding->verdict.records, out);
    if (out->size > (size_t)settings->message_max_bytes) {
        finding->verdict = (struct batch_verdict){
            .error = KAFKA_MESSAGE_TOO_LARGE,
            .reason = "the batch is larger than the topic's max.message.bytes once it has the "
                      "topic's compression.type"};
    }
}

/* Whether the topic asks for more than a screening tells. */
static bool needs_records(const struct topic_settings *settings, const struct finding *screened)
{
    return may_hold_oversized_record(settings, screened) || lacks_keys(settings, screened) ||
           needs_repacking(settings, screened);
}

/* As far as its header tells. */
static bool is_for_the_lane(const struct inspector *inspector,
                            const struct topic_settings *settings, struct bytes produced)
{
    struct batch_header header;
    if (batch_parse_header(produced, &header) != BATCH_OK) {
        return false;
    }
    if (!needs_other_codec(settings, header.codec)) {
        return header.codec != CODEC_NONE && loop_turn_is_long(inspector->loop);
    }
    return produced.size > GLANCE_PACK_BYTES_MAX || loop_turn_is_long(inspector->loop) ||
           !compression_is_quick(compression_for(&settings->compression, header.codec));
}

bool inspector_glance(struct inspector *inspector, const struct topic_settings *settings,
                      struct bytes produced, const struct finding *screened, struct arena *arena,
                      struct finding *finding)
{
    if (screened != NULL && !needs_records(settings, screened)) {
        *finding = *screened;
        return finding->verdict.error != KAFKA_MESSAGE_TOO_LARGE;
    }
    if (is_for_the_lane(inspector, settings, produced)) {
        return false;
    }
    validate(inspector->of_loop, settings, produced, arena, finding);
    if (!needs_repacking(settings, finding)) {
        return finding->verdict.error != KAFKA_MESSAGE_TOO_LARGE;
    }
    if (finding->verdict.records.size > GLANCE_PACK_BYTES_MAX) {
        return false;
    }
    repack(inspector->of_loop, settings, &inspector->repacked, finding);
    return true;
}

static void inspect(void *context)
{
    struct inspection *inspection = context;
    struct finding *finding = &inspection->finding;
    if (inspection->is_abandoned) {
        return;
    }
    validate(inspection->codecs, &inspection->settings, inspection->produced, &inspection->arena,
             finding);
    if (needs_repacking(&inspection->settings, finding)) {
        repack(inspection->codecs, &inspection->settings, &inspection->repacked, finding);
    }
    if (finding->verdict.error != KAFKA_NONE) {
        finding->batch.bytes = BYTES_NULL;
        buffer_deinit(&inspection->repacked); /* It may be far over any batch that is taken. */
    }
    finding->verdict.records = BYTES_NULL;
    inflater_trim(inspection->codecs.inflater);
}

static void discard(void *context)
{
    struct inspection *inspection = context;
    arena_deinit(&inspection->arena);
    buffer_deinit(&inspection->repacked);
    memory_free(inspection);
}

static void finish(void *context)
{
    struct inspection *inspection = context;
    if (inspection->is_abandoned) {
        discard(inspection);
        return;
    }
    inspection->is_done = true;
    task_schedule(inspection->wake);
}

struct inspection *inspection_open(struct inspector *inspector,
                                   const struct topic_settings *settings, struct bytes produced,
                                   struct task *wake)
{
    struct inspection *inspection = NEW(struct inspection);
    inspection->job =
        (struct job){.work = inspect, .done = finish, .discard = discard, .context = inspection};
    inspection->codecs = inspector->of_lane;
    inspection->settings = *settings;
    inspection->produced = arena_copy(&inspection->arena, produced);
    inspection->wake = wake;
    lane_submit(inspector->lane, &inspection->job);
    return inspection;
}

const struct finding *inspection_finding(const struct inspection *inspection)
{
    return inspection->is_done ? &inspection->finding : NULL;
}

void inspection_close(struct inspection **inspection)
{
    struct inspection *closing = *inspection;
    *inspection = NULL;
    if (closing == NULL) {
        return;
    }
    closing->is_abandoned = true;
    if (closing->is_done) {
        discard(closing);
    }
}
