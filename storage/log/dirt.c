#include "storage/log/dirt.h"

#include "storage/log/calendar.h"

/* If not, has the log looked at again when it is. */
static bool has_come(int64_t due_wall_ms, const struct dirt_facts *facts, struct dirt *dirt)
{
    if (due_wall_ms > facts->wall_ms) {
        dirt->due_wall_ms = MIN(dirt->due_wall_ms, due_wall_ms);
    }
    return due_wall_ms <= facts->wall_ms;
}

/* Whether it is closed and committed, and so are the markers of its transactions. */
static bool is_settled(const struct segment *segment, const struct dirt_facts *facts,
                       struct dirt *dirt)
{
    if (segment->base_offset >= facts->closed_end) {
        return false;
    }
    if (summary_segment_end(facts->summary, segment) > summary_stable_offset(facts->summary)) {
        dirt->due_wall_ms = DUE_AT_ONCE;
        return false;
    }
    return true;
}

static bool may_clean(const struct segment *segment, const struct dirt_facts *facts,
                      struct dirt *dirt)
{
    const int64_t lag_ms = facts->settings->min_compaction_lag_ms;
    return is_settled(segment, facts, dirt) &&
           (lag_ms == 0 || has_come(due_after(segment_newest_ms(segment), lag_ms), facts, dirt));
}

static bool has_waited_too_long(const struct segment *segment, const struct dirt_facts *facts,
                                struct dirt *dirt)
{
    const int64_t lag_ms = facts->settings->max_compaction_lag_ms;
    return segment->size > 0 &&
           has_come(due_after(segment->first_append_wall_ms, lag_ms), facts, dirt);
}

static void assess_keys(const struct dirt_facts *facts, struct dirt *dirt)
{
    const struct summary *summary = facts->summary;
    const struct segment *first = summary_segment_at(summary, summary->cleanliness.clean_end);
    int64_t clean_size = 0;
    for (const struct segment *segment = summary->segments.items; segment < first; segment++) {
        clean_size += segment->size;
    }
    int64_t dirty_size = 0;
    const struct segment *after = first;
    for (; may_clean(after, facts, dirt); after++) {
        dirty_size += after->size;
    }
    const double tolerated = facts->settings->min_dirty_ratio * (double)(clean_size + dirty_size);
    if (dirty_size > 0 && (facts->is_unfinished || (double)dirty_size > tolerated ||
                           has_waited_too_long(first, facts, dirt))) {
        dirt->dirty_end = after->base_offset;
    }
}

static void assess_tombstones(const struct dirt_facts *facts, struct dirt *dirt)
{
    const int64_t retention_ms = facts->settings->delete_retention_ms;
    EACH (grave, facts->summary->cleanliness.graves) {
        if (!has_come(due_after(grave->wall_ms, retention_ms), facts, dirt)) {
            return;
        }
        /* After a cut, its segment may have been written to again. */
        if (!is_settled(summary_segment_at(facts->summary, grave->to - 1), facts, dirt)) {
            return;
        }
        if (grave->to > facts->pinned_end) {
            dirt->due_wall_ms = DUE_AT_ONCE;
            return;
        }
        dirt->purge_end = grave->to;
    }
}

static int64_t find_aged_end(const struct dirt_facts *facts, int64_t purge_end)
{
    const struct cleanliness *cleanliness = &facts->summary->cleanliness;
    int64_t end = MIN(cleanliness->clean_end, facts->pinned_end);
    EACH (grave, cleanliness->graves) {
        if (grave->to > purge_end) {
            end = MIN(end, grave->from);
        }
    }
    return end;
}

struct dirt dirt_assess(const struct dirt_facts *facts)
{
    struct dirt dirt = {.due_wall_ms = DUE_NEVER};
    assess_keys(facts, &dirt);
    assess_tombstones(facts, &dirt);
    dirt.aged_end = find_aged_end(facts, dirt.purge_end);
    dirt.must_roll = has_waited_too_long(summary_active(facts->summary), facts, &dirt);
    return dirt;
}
