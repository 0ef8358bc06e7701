/*
 * Validates the batches that clients produce, and gives them their topic's codec. Loop thread only.
 *
 * Most are judged at once. A few compressed bytes can take long to inflate, so a batch that turns
 * out large, is slow to compress again, or comes when the loop has no time to spare, is inspected
 * on a lane. What does not depend on the topic may have been found before, by a screening.
 */
#pragma once

#include "common/settings/topic_settings.h"
#include "platform/loop.h"
#include "protocol/message_array.h"
#include "protocol/record.h"

struct inspector;
struct inspection;

/* The most that a glance or a screening inflates. It takes a few milliseconds. */
#define GLANCE_BYTES_MAX (4 * MIB)

/* A batch that would inflate past `limit_bytes` is refused. */
struct inspector *inspector_open(struct loop *loop, size_t limit_bytes);

/* Every inspection must have been closed. Accepts NULL. */
void inspector_close(struct inspector **inspector);

struct finding {
    struct batch_verdict verdict;
    enum codec produced_codec;
    size_t inflated_size; /* Of its records, if they are compressed and valid. */
    struct int32_array
        culprits; /* With an error: the first records that cause it, if it names any. */

    /* To be stored. Borrows from what was produced, the arena, the inspection, or the inspector
     * until its next glance. */
    struct batch batch;
};

/* As batch_validate, whatever the topic. Any thread. `inflater` has the limit of a glance. */
struct finding inspector_screen(struct bytes produced, struct inflater *inflater,
                                struct arena *arena);

/*
 * As batch_validate, and by the topic's settings. `screened` is optional. False if the batch needs
 * an inspection.
 */
bool inspector_glance(struct inspector *inspector, const struct topic_settings *settings,
                      struct bytes produced, const struct finding *screened, struct arena *arena,
                      struct finding *finding);

/* Copies `settings` and `produced`. `wake` is scheduled when there is a finding. */
struct inspection *inspection_open(struct inspector *inspector,
                                   const struct topic_settings *settings, struct bytes produced,
                                   struct task *wake);

/* NULL until it is done. */
const struct finding *inspection_finding(const struct inspection *inspection);

/* At any time. Accepts NULL. */
void inspection_close(struct inspection **inspection);
