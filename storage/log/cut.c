#include "storage/log/cut.h"

#include <inttypes.h>

#include "storage/log/abort_filer.h"
#include "storage/log/abort_search.h"
#include "storage/log/catalog.h"
#include "storage/log/checkpoint.h"
#include "storage/log/cleaner.h"
#include "storage/log/copy.h"
#include "storage/log/failure.h"
#include "storage/log/flush.h"
#include "storage/log/keeper.h"
#include "storage/log/read.h"
#include "storage/log/rescan.h"
#include "storage/log/retention.h"
#include "storage/log/scrub.h"
#include "storage/log/segment_reader.h"
#include "storage/log/sweeper.h"

#define LOCATE_READ_AHEAD (64 * KIB)

struct cut {
    struct log *log;
    struct segment kept; /* The segment that will be the active one. */
    int64_t kept_end;    /* Its end before the cut. */
    struct index_match end;
    bool met_damage; /* And so `end` lies too low. */
    struct segments removed;
};

struct cutter {
    struct log_store *store;
    struct list queue;
    struct chore locating;
    struct chore shortening;
    struct {
        ARRAY_OF(struct cut);
    } cuts;
    struct buffer entries;
};

static void begin(struct log *log, int64_t offset, bool is_reset, bool set_aside)
{
    ASSERT(!log_is_busy(log));
    log->cutting = (struct log_cutting){
        .is_under_way = true, .offset = offset, .is_reset = is_reset, .set_aside = set_aside};
    log->cutting.asked_offset = offset;
    log->cutting.aside_tag = loop_random_below(log->store->loop, UINT64_MAX);
    log_overtake_reads(log, INT64_MAX);
    log_overtake_abort_searches(log);
    cleaner_forget(log);
    abort_filer_forget(log);
    flush_request_all(log);
}

void log_cut(struct log *log, int64_t offset, bool set_aside)
{
    if (offset < log_end_offset(log)) {
        begin(log, offset, offset < log_first_offset(log), set_aside);
    }
}

void log_expect_loss(struct log *log, int64_t end)
{
    log->summary.lost_end = MAX(log->summary.lost_end, end);
}

void log_reset(struct log *log, int64_t offset)
{
    begin(log, offset, true, false);
}

struct path cut_aside_folder(const struct log *log)
{
    return folder_aside_name(log->id, log->folder.data, log->cutting.aside_tag);
}

void cut_note_flushed(struct log *log)
{
    if (log_is_busy(log) && log_is_established(log)) {
        list_append(&log->store->cutter->queue, &log->cutting.in_queue);
    }
}

void cut_note_rescanned(struct log *log, struct rescan **rescan)
{
    struct log_cutting *cutting = &log->cutting;
    cutting->rescan = *rescan;
    *rescan = NULL;
    if (rescan_reached(cutting->rescan) < cutting->rescan->to) {
        cutting->offset = rescan_reached(cutting->rescan);
        cutting->is_kept = false;
    }
    cut_note_flushed(log);
    task_schedule(&log->store->plan);
}

void cutter_plan(struct cutter *cutter)
{
    if (cutter->cuts.count > 0 || list_is_empty(&cutter->queue)) {
        return;
    }
    while (!list_is_empty(&cutter->queue)) {
        struct log *log = LIST_POP(&cutter->queue, struct log, cutting.in_queue);
        const struct segment *kept = summary_segment_at(&log->summary, log->cutting.offset);
        ARRAY_PUSH(cutter->cuts,
                   (struct cut){.log = log,
                                .kept = *kept,
                                .kept_end = summary_segment_end(&log->summary, kept)});
    }
    chores_submit(&cutter->store->chores, LANE_WRITE, &cutter->locating);
}

/* A bad batch on the way hides where the later ones start, so the log must end there. */
static bool locate(struct cut *cut, struct error *err)
{
    const int64_t offset = cut->log->cutting.offset;
    const struct segment_name name = log_segment_name(cut->log, cut->kept.base_offset);
    if (!index_find(name, INDEX_KEY_AT(offset), &cut->end, err) && !failure_means_loss(err)) {
        return false;
    }
    const struct index_match start = {.entry = {name.base_offset, 0, -1}};
    if (cut->end.entry.position >= cut->kept.size) {
        cut->end = start;
    }
    struct segment_reader reader;
    enum scan_status status = SCAN_FAILED;
    if (segment_reader_init(&reader, name, cut->end.entry, cut->kept.size, LOCATE_READ_AHEAD,
                            err)) {
        segment_reader_expect(&reader, cut->kept_end, NULL);
        struct batch batch;
        while ((status = segment_reader_next(&reader, &batch, err)) == SCAN_BATCH &&
               batch.header.end_offset <= offset) {
            cut->end.entry = reader.at;
        }
    } else {
        cut->end = start;
    }
    segment_reader_deinit(&reader);
    cut->met_damage =
        ((status == SCAN_BAD || status == SCAN_FAILED) && cut->end.entry.offset < offset) ||
        offset < cut->log->cutting.asked_offset;
    return status != SCAN_FAILED || failure_means_loss(err);
}

static bool locate_all(void *context, struct error *err)
{
    struct cutter *cutter = context;
    EACH (cut, cutter->cuts) {
        /* As for the scrub, only what fails twice is damage. */
        if (!cut->log->cutting.is_reset &&
            (!locate(cut, err) || (cut->met_damage && !locate(cut, err)))) {
            return false;
        }
    }
    return true;
}

static void report_damage(struct log *log, int64_t high_watermark)
{
    const int64_t offset = log->cutting.asked_offset;
    diag_error(loop_diag(log->store->loop),
               "%s is damaged: a cut at offset %" PRId64 " met a bad batch at %" PRId64,
               log->folder.data, offset, log_end_offset(log));
    log->summary.lost_end = MAX(log->summary.lost_end, offset);
    log->summary.high_watermark = MIN(high_watermark, offset);
    log->cutting.set_aside = true;
}

static void take_rescan(struct log *log)
{
    struct summary *rescanned = &log->cutting.rescan->summary;
    aborts_drop_before(&rescanned->aborts, log->summary.aborts.floor);
    rescanned->aborts.has_strays = true;
    summary_trade_producers(&log->summary, rescanned);
    rescan_close(&log->cutting.rescan);
}

static void shorten_summary(struct cut *cut)
{
    struct log *log = cut->log;
    struct summary *summary = &log->summary;
    const int64_t offset = log->cutting.offset;
    const int64_t kept_base = log->cutting.is_reset ? offset : cut->kept.base_offset;
    EACH (segment, summary->segments) {
        if (log->cutting.is_reset ? segment->base_offset != kept_base
                                  : segment->base_offset > kept_base) {
            ARRAY_PUSH(cut->removed, *segment);
        }
    }
    if (log->cutting.is_reset) {
        const int64_t lost_end = summary->lost_end;
        const bool has_strays = summary->aborts.has_strays || summary->aborts.files.count > 0;
        summary_deinit(summary);
        summary_init(summary, offset);
        summary->aborts.has_strays = has_strays;
        summary->lost_end = lost_end > offset ? lost_end : 0;
    } else {
        const int64_t high_watermark = summary->high_watermark;
        summary_cut(summary, summary_segment_at(summary, offset), cut->end.entry, cut->end.count);
        if (log->cutting.rescan != NULL) {
            take_rescan(log);
        }
        if (cut->met_damage) {
            report_damage(log, high_watermark);
        }
    }
    summary->deleted_end = MIN(summary->deleted_end, summary->end_offset);
    log->expiring.durable_deleted_end = summary->deleted_end;
    cut->kept = *summary_active(summary);
    log_restart_tail(log);
    scrub_note_shortened(log);
    checkpoint_note_change(log);
}

static bool must_rescan_first(const struct cut *cut)
{
    const struct log_cutting *cutting = &cut->log->cutting;
    const int64_t end = cut->end.entry.offset;
    return cutting->rescan != NULL
               ? rescan_reached(cutting->rescan) != end
               : !cutting->is_reset && !summary_can_cut(&cut->log->summary, end);
}

static bool must_keep_first(const struct cut *cut)
{
    const struct log_cutting *cutting = &cut->log->cutting;
    return !cutting->is_reset && (cutting->set_aside || cut->met_damage) &&
           cut->end.entry.position < (cutting->is_kept ? cutting->kept_from : cut->kept.size);
}

static void on_located(void *context)
{
    struct cutter *cutter = context;
    size_t count = 0;
    EACH (cut, cutter->cuts) {
        if (!log_is_established(cut->log)) {
            continue; /* Its folder is about to go. */
        }
        if (cut->log->cutting.set_aside || cut->met_damage) {
            catalog_adopt_aside(cutter->store->catalog, bytes_of(cut_aside_folder(cut->log).text));
        }
        if (must_rescan_first(cut)) {
            rescan_close(&cut->log->cutting.rescan);
            abort_filer_rescan(cut->log, cut->end.entry.offset);
        } else if (must_keep_first(cut)) {
            keeper_keep(cut->log, cut->end.entry.position);
        } else {
            shorten_summary(cut);
            checkpoint_put_summary(&cutter->entries, cut->log);
            cutter->cuts.items[count++] = *cut;
        }
    }
    cutter->cuts.count = count;
    if (count > 0) {
        chores_submit(&cutter->store->chores, LANE_WRITE, &cutter->shortening);
    }
}

static bool link_aside(const struct cut *cut, struct error *err)
{
    const struct log *log = cut->log;
    EACH (segment, cut->removed) {
        if (!segment_link_aside(log_segment_name(log, segment->base_offset),
                                cut_aside_folder(log).text, err)) {
            return false;
        }
    }
    return true;
}

static bool shorten_files(struct cut *cut, struct sync_set *syncs, struct error *err)
{
    struct log *log = cut->log;
    const struct segment_name kept = log_segment_name(log, cut->kept.base_offset);
    segment_writer_close(&log->writer);
    for (size_t i = cut->removed.count; i > 0; i--) {
        if (!segment_discard(log_segment_name(log, cut->removed.items[i - 1].base_offset), err) ||
            !folder_sync(kept.root, kept.folder, err)) {
            return false;
        }
    }
    sync_set_add_file(syncs, segment_path(kept, SEGMENT_SUFFIX).text);
    sync_set_add_file(syncs, segment_path(kept, INDEX_SUFFIX).text);
    sync_set_add_folder(syncs, kept.folder);
    return segment_file_truncate(kept, INDEX_SUFFIX, cut->kept.index_count * INDEX_ENTRY_SIZE,
                                 err) &&
           segment_file_truncate(kept, SEGMENT_SUFFIX, cut->kept.size, err);
}

static bool shorten_all(void *context, struct error *err)
{
    struct cutter *cutter = context;
    struct log_store *store = cutter->store;
    struct sync_set syncs = {.chore = &cutter->shortening};
    bool ok = true;
    EACH (cut, cutter->cuts) {
        ok = ok && (!cut->log->cutting.set_aside || link_aside(cut, err));
    }
    ok = ok && journal_commit(&store->disk.journal, buffer_bytes(&cutter->entries), err);
    EACH (cut, cutter->cuts) {
        ok = ok && shorten_files(cut, &syncs, err);
    }
    ok = ok && sync_set_run(&syncs, store->root, err);
    sync_set_deinit(&syncs);
    return ok;
}

static void clear(struct cutter *cutter)
{
    EACH (cut, cutter->cuts) {
        ARRAY_DEINIT(cut->removed);
    }
    ARRAY_DEINIT(cutter->cuts);
    buffer_deinit(&cutter->entries);
}

static void on_shortened(void *context)
{
    struct cutter *cutter = context;
    EACH (cut, cutter->cuts) {
        struct log *log = cut->log;
        EACH (segment, cut->removed) {
            sweep_segment(log, segment->base_offset);
        }
        log->cutting.is_under_way = false;
        log_note_rewrite(log, cut->kept.base_offset);
        retention_review(log);
        cleaner_review(log);
        abort_filer_review(log);
        log_tell_watcher(log);
    }
    clear(cutter);
}

struct cutter *cutter_open(struct log_store *store)
{
    struct cutter *cutter = NEW(struct cutter);
    cutter->store = store;
    cutter->locating = (struct chore){.work = locate_all, .done = on_located, .context = cutter};
    cutter->shortening =
        (struct chore){.work = shorten_all, .done = on_shortened, .context = cutter};
    return cutter;
}

void cutter_close(struct cutter **cutter)
{
    clear(*cutter);
    memory_free(*cutter);
    *cutter = NULL;
}
