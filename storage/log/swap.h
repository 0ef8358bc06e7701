/*
 * The replacement of neighbouring closed segments by a compacted one, which takes the first one's
 * name. Its files are written under names of their own, and synced. An entry in the journal then
 * decides the swap, and after a crash recovery finishes it.
 */
#pragma once

#include "storage/log/summary.h"

/* Files that no swap has been decided for are removed by recovery. */
#define CLEANED_SUFFIX ".cleaned"

struct swap {
    uint64_t tag; /* In the names of the new files. */
    struct segment segment;
    int64_t end_offset;
    int64_t high_watermark; /* Past every record for whose sake another was removed. */
    int64_t thinned_end; /* These two are at least what the new segment adds to the cleanliness. */
    int64_t purged_end;
};

/* Of the new file that will take `suffix`. */
struct path swap_path(const struct swap *swap, const char *folder, const char *suffix);

void swap_encode(const struct swap *swap, struct buffer *out);
struct swap swap_decode(struct bytes bytes);

/* True if a segment with that base is one of those replaced. */
static inline bool swap_covers(const struct swap *swap, int64_t base_offset)
{
    return base_offset >= swap->segment.base_offset && base_offset < swap->end_offset;
}

/*
 * Blocks, syncs nothing and is safe to repeat. Puts the new files in the place of the first old
 * segment, which goes to the trash. The others are the caller's to remove.
 */
bool swap_files(const struct swap *swap, struct dir *root, const char *folder, struct error *err);

/* False if the summary is so old that none of its segments starts where the replaced ones end. */
static inline bool swap_fits(const struct swap *swap, const struct summary *summary)
{
    return summary_segment_at(summary, swap->end_offset)->base_offset == swap->end_offset;
}

/* A summary that the swap does not fit is taken back to the start of the replaced segments. */
void swap_summary(const struct swap *swap, struct summary *summary);
