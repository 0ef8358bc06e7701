/*
 * Validates the batches that clients produce, and gives them their topic's codec. Loop thread only.
 *
 * Most are judged at once. A few compressed bytes can take long to inflate, so a batch that turns
 * out large, is slow to compress again, or comes when the loop has no time to spare, is inspected
 * on a lane.
 */
#pragma once

#include "common/settings/topic_settings.h"
#include "platform/loop.h"
#include "protocol/message_array.h"
#include "protocol/record.h"

struct inspector;
struct inspection;

/* A batch that would inflate past `limit_bytes` is refused. */
struct inspector *inspector_open(struct loop *loop, size_t limit_bytes);

/* Every inspection must have been closed. Accepts NULL. */
void inspector_close(struct inspector **inspector);

struct finding {
    struct batch_verdict verdict;
    enum codec produced_codec;
    struct int32_array
        culprits; /* With an error: the first records that cause it, if it names any. */

    /* To be stored. Borrows from what was produced, the arena, the inspection, or the inspector
     * until its next glance. */
    struct batch batch;
};

/* As batch_validate, and by the topic's settings. False if the batch needs an inspection. */
bool inspector_glance(struct inspector *inspector, const struct topic_settings *settings,
                      struct bytes produced, struct arena *arena, struct finding *finding);

/* Copies `settings` and `produced`. `wake` is scheduled when there is a finding. */
struct inspection *inspection_open(struct inspector *inspector,
                                   const struct topic_settings *settings, struct bytes produced,
                                   struct task *wake);

/* NULL until it is done. */
const struct finding *inspection_finding(const struct inspection *inspection);

/* At any time. Accepts NULL. */
void inspection_close(struct inspection **inspection);
