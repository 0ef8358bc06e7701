#include "storage/log/log_recovery.h"

#include <errno.h>
#include <inttypes.h>

#include "storage/log/copy.h"
#include "storage/log/scan.h"

struct found_file {
    int64_t base_offset;
    int64_t size;
};

struct found_files {
    ARRAY_OF(struct found_file);
};

static bool replay(struct log_recovery *recovery, struct error *err)
{
    EACH (run, recovery->history->runs) {
        const struct path path =
            segment_path(log_recovery_segment(recovery, run->base_offset), SEGMENT_SUFFIX);
        struct file *file = file_open(recovery->root, path.text, FILE_WRITE, err);
        const bool ok =
            file != NULL ? file_write(file, run->position, run->parts.items, run->parts.count, err)
                         : err->code == ENOENT;
        file_close(&file);
        if (!ok) {
            return false;
        }
        recovery->is_as_stored = false;
    }
    return true;
}

static bool erase_segment(const struct log_recovery *recovery, int64_t base_offset,
                          struct error *err)
{
    const struct segment_name name = log_recovery_segment(recovery, base_offset);
    return folder_erase(name.root, segment_path(name, INDEX_SUFFIX).text, false, err) &&
           folder_erase(name.root, segment_path(name, SEGMENT_SUFFIX).text, false, err);
}

/* Brings the files and the summary past the swaps that the journal has decided. */
static bool finish_swaps(struct log_recovery *recovery, struct error *err)
{
    EACH (swap, recovery->history->swaps) {
        recovery->is_as_stored = false;
        const struct summary *summary = &recovery->summary;
        recovery->has_stale_transactions |=
            !swap_fits(swap, summary) &&
            (summary->producers.by_open_offset.count > 0 || summary->endings.count > 0 ||
             !summary_can_cut(summary, swap->segment.base_offset));
        swap_summary(swap, &recovery->summary);
        if (!swap_files(swap, recovery->root, recovery->folder, err)) {
            return false;
        }
    }
    return true;
}

static bool is_merged_away(const struct log_recovery *recovery, int64_t base_offset)
{
    EACH (swap, recovery->history->swaps) {
        if (swap_covers(swap, base_offset) && base_offset != swap->segment.base_offset) {
            return true;
        }
    }
    return false;
}

/* Lists the segments from `start` on, and removes those that have been given up, and the trash. */
static bool list_files(struct log_recovery *recovery, int64_t start, struct found_files *files,
                       struct error *err)
{
    struct dir_listing listing;
    bool ok = folder_list(recovery->root, recovery->folder, &listing, err);
    for (size_t i = 0; ok && i < listing.count; i++) {
        const struct bytes name = string_bytes(listing.items[i].name);
        struct found_file file = {0};
        if (name_has_suffix(name, TRASH_SUFFIX) || name_has_suffix(name, CLEANED_SUFFIX)) {
            struct string path = string_format("%s/%.*s", recovery->folder, BYTES_ARG(name));
            ok = folder_erase(recovery->root, path.data, listing.items[i].is_dir, err);
            string_deinit(&path);
        } else if (!segment_parse_name(name, &file.base_offset)) {
            recovery->has_abort_files |= name_has_suffix(name, ABORTS_SUFFIX);
        } else if (file.base_offset < start || is_merged_away(recovery, file.base_offset)) {
            ok = erase_segment(recovery, file.base_offset, err);
        } else {
            ok = segment_file_size(log_recovery_segment(recovery, file.base_offset), SEGMENT_SUFFIX,
                                   &file.size, err);
            ARRAY_PUSH(*files, file);
        }
    }
    dir_listing_deinit(&listing);
    return ok;
}

/* Leaves one empty segment at `offset`, as an interrupted reset or creation would have. */
static bool start_afresh(struct log_recovery *recovery, int64_t offset, struct found_files *files,
                         struct error *err)
{
    recovery->is_as_stored = false;
    for (; files->count > 0; files->count--) {
        if (!erase_segment(recovery, ARRAY_LAST(*files).base_offset, err)) {
            return false;
        }
    }
    ARRAY_PUSH(*files, (struct found_file){.base_offset = offset});
    return folder_sync(recovery->root, recovery->folder, err) &&
           segment_file_truncate(log_recovery_segment(recovery, offset), SEGMENT_SUFFIX, 0, err);
}

static bool sizes_agree(const struct summary *summary, const struct found_files *files)
{
    if (files->count < summary->segments.count) {
        return false;
    }
    for (size_t i = 0; i < summary->segments.count; i++) {
        const struct segment *segment = &summary->segments.items[i];
        const struct found_file *file = &files->items[i];
        if (file->base_offset != segment->base_offset || file->size < segment->size ||
            (file->size > segment->size && segment != summary_active(summary))) {
            return false;
        }
    }
    return true;
}

/* Rebuilds an index that is too short, and shortens one that a crash left too long. */
static bool mend_index(struct log_recovery *recovery, struct segment *segment, struct error *err)
{
    const struct segment_name name = log_recovery_segment(recovery, segment->base_offset);
    const int64_t expected = segment->index_count * INDEX_ENTRY_SIZE;
    int64_t size = 0;
    if (!segment_file_size(name, INDEX_SUFFIX, &size, err)) {
        return false;
    }
    if (MAX(size, 0) == expected) {
        return true;
    }
    recovery->has_mended = true;
    if (size > expected) {
        return segment_file_truncate(name, INDEX_SUFFIX, expected, err);
    }
    struct summary scratch;
    summary_init(&scratch, segment->base_offset);
    struct scan scan = scan_into(&scratch);
    const bool ok = scan_active(recovery, &scan, segment->size, err);
    segment->index_count = summary_active(&scratch)->index_count;
    summary_deinit(&scratch);
    return ok;
}

/* Sets aside all that follows the summary's end, and removes the later files. */
static bool set_aside_rest(struct log_recovery *recovery, const struct found_files *files,
                           struct error *err)
{
    const struct segment *active = summary_active(&recovery->summary);
    recovery->has_set_aside = true;
    for (size_t i = files->count; i >= recovery->summary.segments.count; i--) {
        const struct found_file *file = &files->items[i - 1];
        const struct segment_name name = log_recovery_segment(recovery, file->base_offset);
        if (file->base_offset == active->base_offset) {
            return file->size <= active->size ||
                   segment_copy_aside(name, active->size, recovery->aside, err);
        }
        if ((file->size > 0 && !segment_link_aside(name, recovery->aside, err)) ||
            !erase_segment(recovery, file->base_offset, err)) {
            return false;
        }
    }
    return true;
}

/* Without the journal, only the offsets show that a swap has merged the files from `next` on. */
static bool erase_merged(struct log_recovery *recovery, struct found_files *files, size_t next,
                         struct error *err)
{
    const int64_t end_offset = recovery->summary.end_offset;
    while (next + 1 < files->count && files->items[next + 1].base_offset <= end_offset) {
        if (!erase_segment(recovery, files->items[next].base_offset, err)) {
            return false;
        }
        ARRAY_REMOVE(*files, next, next + 1);
    }
    return true;
}

/* Takes the summary to the end of the sound batches. If it overshoots, it changes no segment. */
static bool extend(struct log_recovery *recovery, struct scan *scan, struct found_files *files,
                   int64_t known_end, struct error *err)
{
    struct summary *summary = &recovery->summary;
    for (size_t i = summary->segments.count - 1;; i++) {
        const struct found_file *file = &files->items[i];
        if (file->size > summary_active(summary)->size) {
            recovery->is_as_stored = false;
            if (!scan_active(recovery, scan, file->size, err)) {
                return false;
            }
        }
        if (summary->end_offset > scan->sound_end) {
            return true;
        }
        if (!erase_merged(recovery, files, i + 1, err)) {
            return false;
        }
        const bool goes_on = i + 1 < files->count && file[1].base_offset == summary->end_offset;
        if (!goes_on && summary->end_offset < known_end) {
            diag_error(loop_diag(recovery->loop),
                       "%s is damaged: it ends at offset %" PRId64 ", and had reached %" PRId64,
                       recovery->folder, summary->end_offset, known_end);
            recovery->is_as_stored = false;
            summary->lost_end = MAX(summary->lost_end, known_end);
            if (!set_aside_rest(recovery, files, err)) {
                return false;
            }
        }
        const int64_t size = summary_active(summary)->size;
        if (file->size > size &&
            !segment_file_truncate(log_recovery_segment(recovery, file->base_offset),
                                   SEGMENT_SUFFIX, size, err)) {
            return false;
        }
        if (!goes_on) {
            return true;
        }
        recovery->is_as_stored = false;
        summary_roll(summary);
    }
}

/* Drops the summary, apart from what no batch can tell. */
static void distrust(struct log_recovery *recovery, int64_t start)
{
    struct summary *summary = &recovery->summary;
    const int64_t high_watermark = summary->high_watermark;
    const int64_t lost_end = summary->lost_end;
    const int64_t deleted_end = summary->deleted_end;
    summary_deinit(summary);
    summary_init(summary, start);
    summary->high_watermark = MAX(high_watermark, start);
    summary->lost_end = lost_end;
    summary->deleted_end = deleted_end;
    recovery->is_as_stored = false;
}

/*
 * Puts files of zeroes in the place of missing oldest segments, so that they are patched like any
 * bad batches. To remove a segment that is known to be bad is how an operator gives it up.
 */
static bool stand_in_for_oldest(struct log_recovery *recovery, int64_t start,
                                struct found_files *files, struct error *err)
{
    struct summary *summary = &recovery->summary;
    const int64_t first_found = files->items[0].base_offset;
    if (first_found == start || summary_start(summary) != start ||
        (summary->flaw_offset >= 0 && summary->flaw_offset < first_found)) {
        return true;
    }
    diag_error(loop_diag(recovery->loop),
               "%s lacks its segments from offset %" PRId64 " to %" PRId64
               ", and needs a peer's copy; to give them up, stop the broker and remove them again",
               recovery->folder, start, first_found);
    recovery->is_as_stored = false;
    summary->distrusted_end =
        MAX(summary->distrusted_end, MAX(summary->flaw_offset + 1, first_found));
    summary->flaw_offset = start;

    const struct segment *segments = summary->segments.items;
    const size_t count = (size_t)(summary_segment_at(summary, first_found - 1) - segments) + 1;
    ARRAY_RESERVE(*files, files->count + count);
    memmove(files->items + count, files->items, files->count * sizeof *files->items);
    files->count += count;
    for (size_t i = 0; i < count; i++) {
        files->items[i] = (struct found_file){segments[i].base_offset, segments[i].size};
        if (!segment_file_truncate(log_recovery_segment(recovery, segments[i].base_offset),
                                   SEGMENT_SUFFIX, segments[i].size, err)) {
            return false;
        }
    }
    return true;
}

static bool recover_files(struct log_recovery *recovery, bool has_summary,
                          struct found_files *files, struct error *err)
{
    struct summary *summary = &recovery->summary;
    const int64_t start = MAX(summary_start(summary), recovery->history->start_offset);
    int64_t known_end = MAX(summary->end_offset, recovery->history->synced_end);
    const bool was_reset = has_summary && summary->size == 0 && start == summary_start(summary) &&
                           recovery->history->runs.count == 0;
    if (!finish_swaps(recovery, err) || !replay(recovery, err) ||
        !list_files(recovery, start, files, err)) {
        return false;
    }
    if ((files->count == 0 || (was_reset && files->items[0].base_offset != start)) &&
        !start_afresh(recovery, start, files, err)) {
        return false;
    }
    known_end = MAX(known_end, ARRAY_LAST(*files).base_offset);

    summary_drop_before(summary, start);
    if (has_summary && !stand_in_for_oldest(recovery, start, files, err)) {
        return false;
    }
    if (!sizes_agree(summary, files)) {
        if (has_summary && summary_start(summary) == start) {
            diag_warn(loop_diag(recovery->loop),
                      "the files of %s are not as they were left: reading all of them",
                      recovery->folder);
        }
        distrust(recovery, files->items[0].base_offset);
    } else if (recovery->has_stale_transactions) {
        /* Any flaw that the summary has was mended before the swap, or that would have waited. */
        distrust(recovery, files->items[0].base_offset);
    }
    EACH (segment, summary->segments) {
        if (!mend_index(recovery, segment, err)) {
            return false;
        }
    }
    struct scan scan = scan_into(summary);
    scan.files_aborts = true;
    bool ok = extend(recovery, &scan, files, known_end, err);
    if (ok && summary->end_offset > scan.sound_end) {
        known_end = MAX(known_end, summary->end_offset);
        distrust(recovery, files->items[0].base_offset);
        ok = extend(recovery, &scan, files, known_end, err);
    }
    return ok;
}

/* The watermark is stored lazily, but only what was committed is ever compacted or deleted. */
static void settle_offsets(struct log_recovery *recovery, int64_t stored_end)
{
    const struct log_history *history = recovery->history;
    struct summary *summary = &recovery->summary;
    summary->deleted_end =
        MIN(MAX(summary->deleted_end, history->deleted_end), summary->end_offset);
    summary->high_watermark = MAX(MAX(summary->high_watermark, history->high_watermark),
                                  summary->cleanliness.thinned_end);

    endings_settle(&summary->endings, summary->high_watermark);

    /* What the stored summary lacks may have come from a leader that was less clean. */
    if (summary->end_offset != stored_end) {
        summary->cleanliness.copied_clean_end =
            MIN(summary->cleanliness.copied_clean_end, stored_end);
    }
}

bool log_recover(struct log_recovery *recovery, struct error *err)
{
    const bool has_summary = summary_decode(&recovery->summary, recovery->history->summary);
    if (!has_summary) {
        summary_init(&recovery->summary, 0);
    }
    recovery->is_as_stored = has_summary;
    const int64_t stored_end = recovery->summary.end_offset;
    struct found_files files = {0};
    const bool ok = recover_files(recovery, has_summary, &files, err);
    ARRAY_DEINIT(files);
    settle_offsets(recovery, stored_end);
    recovery->summary.aborts.has_strays = recovery->has_abort_files;
    return ok || error_wrap(err, "recovering %s", recovery->folder);
}
