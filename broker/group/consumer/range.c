#include <stdlib.h>

#include "broker/group/consumer/assignor.h"
#include "common/array.h"

int compare_indexes(const void *first, const void *second)
{
    const int32_t a = *(const int32_t *)first;
    const int32_t b = *(const int32_t *)second;
    return (a > b) - (a < b);
}

static void split(const struct shared_topic *topic, const int32_t *members, size_t member_count)
{
    const size_t quota = topic->owners.count / member_count;
    const size_t extra = topic->owners.count % member_count;
    size_t partition = 0;
    for (size_t i = 0; partition < topic->owners.count; i++) {
        for (const size_t end = partition + quota + (i < extra); partition < end; partition++) {
            topic->owners.items[partition] = members[i];
        }
    }
}

void assign_ranges(const struct share_out *share_out)
{
    int32_t *members = arena_alloc(share_out->arena, share_out->member_count, sizeof *members);
    for (size_t i = 0; i < share_out->topic_count; i++) {
        const struct shared_topic *topic = &share_out->topics[i];

        /* With more subscribers than partitions only the first get any, so the rest can wait. */
        size_t count = 0;
        EACH (index, topic->cohorts) {
            const struct int32_array *cohort = &share_out->cohorts[*index];
            const size_t taken = MIN(cohort->count, topic->owners.count);
            memcpy(members + count, cohort->items, taken * sizeof *members);
            count += taken;
        }
        if (count > 0) {
            qsort(members, count, sizeof *members, compare_indexes);
            split(topic, members, count);
        }
    }
}
