#include "broker/api/screening.h"

#include "protocol/messages/produce.h"

/* A request that inflates past this leaves its other batches to the inspector. */
#define INFLATED_BYTES_MAX (32 * MIB)

const void *screen_batches(const void *in, struct workbench *bench)
{
    const struct produce_request *request = in;
    const struct screening *first = NULL;
    const struct screening **link = &first;
    EACH (topic, request->topics) {
        EACH (partition, topic->partitions) {
            struct screening *screening = ARENA_NEW(bench->arena, struct screening);
            screening->finding =
                inspector_screen(partition->records.bytes, bench->inflater, bench->arena);
            *link = screening;
            link = &screening->next;

            /* What a bad batch has cost is unknown, so it counts as the most that it can. */
            const bool is_bad = screening->finding.verdict.error != KAFKA_NONE;
            bench->inflated_bytes += is_bad ? GLANCE_BYTES_MAX : screening->finding.inflated_size;
            if (bench->inflated_bytes >= INFLATED_BYTES_MAX) {
                return first;
            }
        }
    }
    return first;
}
