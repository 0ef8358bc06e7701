#include "storage/log/patch.h"

#include "storage/log/scrub.h"

struct patcher {
    struct chore chore;
    struct log *log;
    int64_t base_offset;
    int64_t position;
    struct buffer batches;
};

/* The first of `batches` that are surely the ones that the log had, and that lie in one file. */
static struct bytes fitting_part(const struct log *log, struct bytes batches)
{
    struct index_entry at = log->scrubbing.check.at;
    const struct segment *segment = summary_segment_at(&log->summary, at.offset);
    const int64_t end = MIN(summary_segment_end(&log->summary, segment), log->tail.written_end);
    if (at.offset < log->summary.cleanliness.thinned_end) {
        return BYTES(""); /* No copy is known to have the size of what lay there. */
    }
    size_t size = 0;
    struct batch batch;
    for (struct bytes rest = batches; batch_take(&rest, &batch) == BATCH_OK;) {
        const struct batch_header *header = &batch.header;
        at.position += (int64_t)header->size;
        if (header->base_offset != at.offset || header->end_offset > end ||
            header->leader_epoch != log_epoch_at(log, at.offset) || at.position > segment->size ||
            batch_is_thinned(header) || !batch_crc_holds(&batch)) {
            break;
        }
        at.offset = header->end_offset;
        size += header->size;
    }
    return bytes_range(batches, 0, size);
}

int64_t log_patch_wanted(const struct log *log)
{
    return log->scrubbing.awaits_patch && !log_is_busy(log) ? log->summary.flaw_offset : -1;
}

bool log_patch(struct log *log, struct bytes batches)
{
    struct patcher *patcher = log->store->patcher;
    if (log_patch_wanted(log) < 0 || chore_is_pending(&patcher->chore)) {
        return false;
    }
    buffer_put(&patcher->batches, fitting_part(log, batches));
    if (patcher->batches.size == 0) {
        log_tell_watcher(log);
        return false;
    }
    const struct index_entry at = log->scrubbing.check.at;
    patcher->log = log;
    patcher->base_offset = summary_segment_at(&log->summary, at.offset)->base_offset;
    patcher->position = at.position;
    log->scrubbing.awaits_patch = false;
    chores_submit(&log->store->chores, LANE_WRITE, &patcher->chore);
    return true;
}

/* Good batches among them are written with the bytes that they have, so a crash tears nothing. */
static bool write_batches(void *context, struct error *err)
{
    struct patcher *patcher = context;
    struct log *log = patcher->log;
    const struct segment_name name = log_segment_name(log, patcher->base_offset);
    const struct path path = segment_path(name, SEGMENT_SUFFIX);
    const struct bytes batches = buffer_bytes(&patcher->batches);

    /* The writer may have taken its copy of the last block from the bad bytes. */
    if (!segment_writer_finish(&log->writer, err)) {
        return false;
    }

    struct file *file = file_open(name.root, path.text, FILE_CREATE, err);
    const bool ok = file != NULL && file_write(file, patcher->position, &batches, 1, err);
    file_close(&file);
    if (!ok) {
        return false;
    }
    struct sync_set syncs = {.chore = &patcher->chore};
    sync_set_add_file(&syncs, path.text);
    sync_set_add_folder(&syncs, name.folder);
    return sync_set_run(&syncs, name.root, err);
}

static void on_written(void *context)
{
    struct patcher *patcher = context;
    buffer_deinit(&patcher->batches);
    log_note_rewrite(patcher->log, patcher->base_offset);
    scrub_resume_check(patcher->log);
}

struct patcher *patcher_open(void)
{
    struct patcher *patcher = NEW(struct patcher);
    patcher->chore = (struct chore){.work = write_batches, .done = on_written, .context = patcher};
    return patcher;
}

void patcher_close(struct patcher **patcher)
{
    buffer_deinit(&(*patcher)->batches);
    memory_free(*patcher);
    *patcher = NULL;
}
