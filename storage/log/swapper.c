#include "storage/log/swapper.h"

#include <errno.h>

#include "storage/log/checkpoint.h"
#include "storage/log/read.h"
#include "storage/log/scrub.h"
#include "storage/log/sweeper.h"

static struct segment_name name_of(const struct swapper *swapper, const struct segment *segment)
{
    return (struct segment_name){swapper->store->root, swapper->folder.data, segment->base_offset};
}

void swapper_begin(struct swapper *swapper, struct log *log, const struct swap *swap)
{
    swapper->log = log;
    swapper->swap = *swap;
    swapper->swap.high_watermark = MIN(log_high_watermark(log), log_end_offset(log));
    string_set(&swapper->folder, string_bytes(log->folder));
    chores_submit(&swapper->store->chores, LANE_CHECKPOINT, &swapper->syncing);
}

void swapper_call_off(struct swapper *swapper)
{
    if (swapper->log != NULL) {
        log_release_reads(swapper->log);
    }
    swapper->log = NULL;
}

static bool sync_names(void *context, struct error *err)
{
    const struct swapper *swapper = context;
    return folder_sync(swapper->store->root, swapper->folder.data, err) || err->code == ENOENT;
}

/*
 * The summary changes now, and not when the files have: any checkpoint that takes it from here on
 * follows the renames on their lane, and makes the journal's entry needless.
 */
static void decide(struct swapper *swapper)
{
    struct log *log = swapper->log;
    const struct swap *swap = &swapper->swap;
    for (const struct segment *old = summary_segment_at(&log->summary, swap->segment.base_offset);
         swap_covers(swap, old->base_offset); old++) {
        ARRAY_PUSH(swapper->replaced, *old);
    }
    struct buffer body = {0};
    swap_encode(swap, &body);
    entry_put(&swapper->entry,
              &(struct entry){.kind = ENTRY_SWAP, .id = log->id, .body = buffer_bytes(&body)});
    buffer_deinit(&body);

    swap_summary(swap, &log->summary);
    tail_drop_before(&log->tail, swap->end_offset);
    scrub_note_replaced(log, swap->segment.base_offset, swap->end_offset);
    log_hold_reads(log, swap->end_offset);
    checkpoint_note_change(log);
    chores_submit(&swapper->store->chores, LANE_WRITE, &swapper->renaming);
}

static void on_synced(void *context)
{
    struct swapper *swapper = context;
    const struct log *log = swapper->log;
    if (log == NULL || log_is_flawed(log) || swapper->swap.purged_end > log_pinned_end(log)) {
        swapper->log = NULL;
        swapper->done(swapper->context, false);
    } else {
        decide(swapper);
    }
}

static bool rename_files(void *context, struct error *err)
{
    struct swapper *swapper = context;
    struct log_store *store = swapper->store;
    bool ok = journal_commit(&store->disk.journal, buffer_bytes(&swapper->entry), err) &&
              swap_files(&swapper->swap, store->root, swapper->folder.data, err);
    for (size_t i = 1; ok && i < swapper->replaced.count; i++) {
        ok = segment_discard(name_of(swapper, &swapper->replaced.items[i]), err);
    }
    return ok && folder_sync(store->root, swapper->folder.data, err);
}

static void on_renamed(void *context)
{
    struct swapper *swapper = context;
    EACH (old, swapper->replaced) {
        sweep_path(swapper->store->sweeper, segment_path(name_of(swapper, old), TRASH_SUFFIX).text,
                   false);
    }
    ARRAY_DEINIT(swapper->replaced);
    buffer_deinit(&swapper->entry);
    swapper_call_off(swapper);
    swapper->done(swapper->context, true);
}

void swapper_init(struct swapper *swapper, struct log_store *store,
                  void (*done)(void *context, bool is_made), void *context)
{
    *swapper = (struct swapper){
        .store = store,
        .done = done,
        .context = context,
        .syncing = {.work = sync_names, .done = on_synced, .context = swapper},
        .renaming = {.work = rename_files, .done = on_renamed, .context = swapper},
    };
}

void swapper_deinit(struct swapper *swapper)
{
    string_deinit(&swapper->folder);
    ARRAY_DEINIT(swapper->replaced);
    buffer_deinit(&swapper->entry);
}
