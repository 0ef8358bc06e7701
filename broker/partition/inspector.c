#include "broker/partition/inspector.h"

#include <stdatomic.h>

#include "platform/job.h"

/* Inflating this much takes the loop a few milliseconds. */
#define GLANCE_BYTES_MAX (4 * MIB)

struct inspector {
    struct loop *loop;
    struct inflater *inflater;
    struct lane *lane;
    struct inflater *lane_inflater;
};

struct inspection {
    struct job job;
    struct inflater *inflater;
    struct arena arena;
    struct bytes produced;
    struct finding finding;

    struct task *wake;
    bool is_done;
    atomic_bool is_abandoned; /* The job frees it. */
};

struct inspector *inspector_open(struct loop *loop, size_t limit_bytes)
{
    struct inspector *inspector = NEW(struct inspector);
    inspector->loop = loop;
    inspector->inflater = inflater_open(MIN(limit_bytes, GLANCE_BYTES_MAX));
    inspector->lane = lane_open(loop, "inspect");
    inspector->lane_inflater = inflater_open(limit_bytes);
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
    inflater_close(&closing->lane_inflater);
    inflater_close(&closing->inflater);
    memory_free(closing);
}

bool inspector_glance(struct inspector *inspector, struct bytes produced, struct arena *arena,
                      struct finding *finding)
{
    struct batch_header header;
    if (batch_parse_header(produced, &header) == BATCH_OK && header.codec != CODEC_NONE &&
        loop_turn_is_long(inspector->loop)) {
        return false;
    }
    finding->verdict = batch_validate(produced, inspector->inflater, arena, &finding->batch);
    return finding->verdict.error != KAFKA_MESSAGE_TOO_LARGE;
}

static void inspect(void *context)
{
    struct inspection *inspection = context;
    struct finding *finding = &inspection->finding;
    if (!inspection->is_abandoned) {
        finding->verdict = batch_validate(inspection->produced, inspection->inflater,
                                          &inspection->arena, &finding->batch);
    }
}

static void discard(void *context)
{
    struct inspection *inspection = context;
    arena_deinit(&inspection->arena);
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

struct inspection *inspection_open(struct inspector *inspector, struct bytes produced,
                                   struct task *wake)
{
    struct inspection *inspection = NEW(struct inspection);
    inspection->job =
        (struct job){.work = inspect, .done = finish, .discard = discard, .context = inspection};
    inspection->inflater = inspector->lane_inflater;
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
