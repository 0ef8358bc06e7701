#include "storage/log/swap.h"

#include <errno.h>
#include <inttypes.h>

struct path swap_path(const struct swap *swap, const char *folder, const char *suffix)
{
    const struct segment_name name = {.folder = folder, .base_offset = swap->segment.base_offset};
    return segment_path(name, path_format("%s.%016" PRIx64 CLEANED_SUFFIX, suffix, swap->tag).text);
}

void swap_encode(const struct swap *swap, struct buffer *out)
{
    buffer_put_int64(out, (int64_t)swap->tag);
    segment_encode(&swap->segment, out);
    buffer_put_int64(out, swap->end_offset);
    buffer_put_int64(out, swap->high_watermark);
    buffer_put_int64(out, swap->thinned_end);
    buffer_put_int64(out, swap->purged_end);
}

struct swap swap_decode(struct bytes bytes)
{
    struct cursor in = cursor_over(bytes);
    struct swap swap = {.tag = (uint64_t)cursor_int64(&in)};
    swap.segment = segment_decode(&in);
    swap.end_offset = cursor_int64(&in);
    swap.high_watermark = cursor_int64(&in);
    swap.thinned_end = cursor_int64(&in);
    swap.purged_end = cursor_int64(&in);
    return swap;
}

static bool put_in_place(const struct swap *swap, struct segment_name name, const char *suffix,
                         struct error *err)
{
    return dir_rename(name.root, swap_path(swap, name.folder, suffix).text,
                      segment_path(name, suffix).text, err) ||
           err->code == ENOENT;
}

/* Freeing its blocks is slow, so a second name leaves that to the sweeper. */
static bool keep_as_trash(struct segment_name name, struct error *err)
{
    return dir_link(name.root, segment_path(name, SEGMENT_SUFFIX).text,
                    segment_path(name, TRASH_SUFFIX).text, err) ||
           err->code == ENOENT || err->code == EEXIST;
}

bool swap_files(const struct swap *swap, struct dir *root, const char *folder, struct error *err)
{
    const struct segment_name name = {root, folder, swap->segment.base_offset};
    struct file *cleaned =
        file_open(root, swap_path(swap, folder, SEGMENT_SUFFIX).text, FILE_READ, err);

    /* The name never lacks a file, so the log keeps its start even if the journal is lost. */
    const bool ok = cleaned != NULL ? keep_as_trash(name, err) : err->code == ENOENT;
    file_close(&cleaned);
    return ok && put_in_place(swap, name, SEGMENT_SUFFIX, err) &&
           put_in_place(swap, name, INDEX_SUFFIX, err);
}

static void replace(const struct swap *swap, struct summary *summary, struct segment *first)
{
    const struct segment *after = summary_segment_at(summary, swap->end_offset);
    for (const struct segment *old = first; old < after; old++) {
        summary->size -= old->size;
    }
    summary->size += swap->segment.size;
    *first = swap->segment;
    ARRAY_REMOVE(summary->segments, (size_t)(first - summary->segments.items) + 1,
                 (size_t)(after - summary->segments.items));

    struct cleanliness *cleanliness = &summary->cleanliness;
    cleanliness->thinned_end = MAX(cleanliness->thinned_end, swap->thinned_end);
    cleanliness->purged_end = MAX(cleanliness->purged_end, swap->purged_end);
}

void swap_summary(const struct swap *swap, struct summary *summary)
{
    const int64_t base_offset = swap->segment.base_offset;
    const int64_t high_watermark = MAX(summary->high_watermark, swap->high_watermark);
    struct segment *first = summary_segment_at(summary, base_offset);
    if (first->base_offset == base_offset) {
        if (swap_fits(swap, summary)) {
            replace(swap, summary, first);
        } else {
            summary_cut(summary, first, (struct index_entry){base_offset, 0, -1}, 0);
        }
    }
    summary->high_watermark = high_watermark;
    aborts_drop_before(&summary->aborts, swap->purged_end);
}
