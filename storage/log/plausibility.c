#include "storage/log/plausibility.h"

#include "storage/log/producer.h"

/* Compressing again can make a segment longer than any setting, but not by this much. */
#define SEGMENT_SIZE_MAX ((int64_t)1 << 38)

static bool is_within(int64_t number, int64_t lowest, int64_t highest)
{
    return lowest <= number && number <= highest;
}

static bool is_wall_time(int64_t wall_ms)
{
    return is_within(wall_ms, -STORED_NUMBER_MAX, STORED_NUMBER_MAX);
}

/* It ends at `end`. Each batch takes at least one offset. */
static bool segment_is_plausible(const struct segment *segment, int64_t end)
{
    return number_is_plausible(end) && is_within(segment->base_offset, 0, end) &&
           is_within(segment->size, 0, SEGMENT_SIZE_MAX) &&
           (segment->size == 0) == (segment->base_offset == end) &&
           is_within(segment->index_count, 0, segment->size / (int64_t)BATCH_HEADER_SIZE) &&
           is_wall_time(segment->first_append_wall_ms) &&
           is_wall_time(segment->last_append_wall_ms);
}

static bool swap_is_plausible(struct swap swap)
{
    return segment_is_plausible(&swap.segment, swap.end_offset) && swap.segment.size > 0 &&
           number_is_plausible(swap.high_watermark) && number_is_plausible(swap.thinned_end) &&
           number_is_plausible(swap.purged_end);
}

bool entry_is_plausible(const struct entry *entry)
{
    return number_is_plausible(entry->offset) && number_is_plausible(entry->synced_end) &&
           (entry->kind != ENTRY_SWAP || swap_is_plausible(swap_decode(entry->body)));
}

static bool segments_are_plausible(const struct summary *summary)
{
    EACH (segment, summary->segments) {
        if (!segment_is_plausible(segment, summary_segment_end(summary, segment)) ||
            (segment->size == 0 && segment != summary_active(summary))) {
            return false;
        }
    }
    return summary->segments.count > 0;
}

static bool cleanliness_is_plausible(const struct cleanliness *cleanliness)
{
    EACH (grave, cleanliness->graves) {
        if (!number_is_plausible(grave->from) || !number_is_plausible(grave->to) ||
            !is_wall_time(grave->wall_ms)) {
            return false;
        }
    }
    return number_is_plausible(cleanliness->clean_end) &&
           number_is_plausible(cleanliness->thinned_end) &&
           number_is_plausible(cleanliness->purged_end);
}

static bool epochs_are_plausible(const struct epochs *epochs, int64_t end)
{
    struct epoch_start last = {-1, -1};
    EACH (start, *epochs) {
        if (start->epoch <= last.epoch || !is_within(start->offset, last.offset + 1, end)) {
            return false;
        }
        last = *start;
    }
    return true;
}

static bool phase_is_plausible(const struct producer_phase *phase, int64_t end)
{
    return is_within(phase->open_offset, -1, end) && is_within(phase->marker_offset, -1, end);
}

/* No two transactions begin with the same batch. */
static bool producers_are_plausible(const struct producers *producers, int64_t end)
{
    size_t open_count = 0;
    MAP_EACH (entry, &producers->by_id) {
        const struct producer *producer = entry->value;
        if (!is_wall_time(producer->last_append_wall_ms) ||
            !phase_is_plausible(&producer->phase, end)) {
            return false;
        }
        for (size_t i = 0; i < producer->count; i++) {
            if (!is_within(producer->batches[i].base_offset, 0, end)) {
                return false;
            }
        }
        open_count += producer->phase.open_offset >= 0;
    }
    return open_count == producers->by_open_offset.count;
}

static bool endings_are_plausible(const struct endings *endings, int64_t end)
{
    int64_t last = -1;
    EACH (ending, *endings) {
        if (!is_within(ending->offset, last + 1, end) || !is_wall_time(ending->wall_ms) ||
            ending->oldest_open_offset < 0 || !phase_is_plausible(&ending->ended, end)) {
            return false;
        }
        last = ending->offset;
    }
    return number_is_plausible(endings->settled_end) && endings->early_open_offset >= 0;
}

static bool aborts_are_plausible(const struct aborts *aborts)
{
    EACH (file, aborts->files) {
        if (!number_is_plausible(file->end_offset) ||
            !is_within(file->base_offset, 0, file->end_offset) ||
            !is_within(file->first_offset, 0, file->end_offset)) {
            return false;
        }
    }
    EACH (aborted, aborts->unfiled) {
        if (!number_is_plausible(aborted->marker_offset) ||
            !is_within(aborted->first_offset, 0, aborted->marker_offset)) {
            return false;
        }
    }
    return number_is_plausible(aborts->floor);
}

bool summary_is_plausible(const struct summary *summary)
{
    const int64_t end = summary->end_offset;
    return segments_are_plausible(summary) && number_is_plausible(summary->high_watermark) &&
           number_is_plausible(summary->lost_end) && is_within(summary->flaw_offset, -1, end) &&
           number_is_plausible(summary->distrusted_end) &&
           number_is_plausible(summary->deleted_end) &&
           cleanliness_is_plausible(&summary->cleanliness) &&
           epochs_are_plausible(&summary->epochs, end) &&
           producers_are_plausible(&summary->producers, end) &&
           endings_are_plausible(&summary->endings, end) && aborts_are_plausible(&summary->aborts);
}
