#include "storage/log/history.h"

#include <errno.h>

#include "storage/log/checkpoint.h"
#include "storage/log/plausibility.h"

static void forget(struct history *history, struct bytes key)
{
    struct log_history *log = map_remove(&history->by_id, key);
    if (log != NULL) {
        EACH (run, log->runs) {
            ARRAY_DEINIT(run->parts);
        }
        ARRAY_DEINIT(log->runs);
        ARRAY_DEINIT(log->swaps);
        memory_free(log);
    }
}

static void forget_all(struct history *history)
{
    MAP_EACH (entry, &history->by_id) {
        forget(history, entry->key);
    }
}

static struct log_history *find_or_add(struct history *history, struct log_id id)
{
    struct log_history *log = map_get(&history->by_id, LOG_KEY(id));
    if (log == NULL) {
        log = NEW(struct log_history);
        log->id = id;
        map_put(&history->by_id, LOG_KEY(id), log);
    }
    return log;
}

static void add_data(struct log_history *log, const struct entry *entry)
{
    const struct journaled_run *last = log->runs.count > 0 ? &ARRAY_LAST(log->runs) : NULL;
    if (last == NULL || last->base_offset != entry->offset ||
        last->position + last->size != entry->position) {
        ARRAY_PUSH(log->runs, (struct journaled_run){.base_offset = entry->offset,
                                                     .position = entry->position});
    }
    struct journaled_run *run = &ARRAY_LAST(log->runs);
    ARRAY_PUSH(run->parts, entry->body);
    run->size += (int64_t)entry->body.size;
    log->synced_end = MAX(log->synced_end, entry->synced_end);
}

static void add_swap(struct log_history *log, struct swap swap)
{
    size_t count = 0;
    EACH (run, log->runs) {
        if (swap_covers(&swap, run->base_offset)) {
            ARRAY_DEINIT(run->parts);
        } else {
            log->runs.items[count++] = *run;
        }
    }
    log->runs.count = count;
    ARRAY_PUSH(log->swaps, swap);
}

static void add_deletion(struct log_history *log, const struct entry *entry)
{
    log->deleted_end = entry->offset;
    log->high_watermark = entry->synced_end;
}

static void apply(struct history *history, struct bytes entries)
{
    struct cursor in = cursor_over(entries);
    for (struct entry entry; entry_take(&in, &entry);) {
        if (!entry_is_plausible(&entry)) {
            continue;
        }
        switch (entry.kind) {
        case ENTRY_DATA:
            add_data(find_or_add(history, entry.id), &entry);
            break;
        case ENTRY_START:
            find_or_add(history, entry.id)->start_offset = entry.offset;
            break;
        case ENTRY_SWAP:
            add_swap(find_or_add(history, entry.id), swap_decode(entry.body));
            break;
        case ENTRY_DELETED:
            add_deletion(find_or_add(history, entry.id), &entry);
            break;
        case ENTRY_SUMMARY: {
            forget(history, LOG_KEY(entry.id));
            struct log_history *log = find_or_add(history, entry.id);
            log->folder = bytes_split(&entry.body, '\0');
            log->summary = entry.body;
            break;
        }
        case ENTRY_GONE:
            forget(history, LOG_KEY(entry.id));
            break;
        }
    }
}

static bool check_version(const struct stored_frame *frame, struct dir *root, struct error *err)
{
    return frame->version <= STORED_FRAME_VERSION ||
           error_set(err, "the logs in %s have format %d, newer than this build's %d",
                     dir_path(root), frame->version, STORED_FRAME_VERSION);
}

static bool load_checkpoint(struct history *history, struct dir *root, struct error *err)
{
    if (!file_load(root, CHECKPOINT_FILE, SIZE_MAX / 2, &history->checkpoint, err)) {
        return err->code == ENOENT;
    }
    struct bytes rest = buffer_bytes(&history->checkpoint);
    for (struct stored_frame frame; stored_frame_parse(rest, &frame);) {
        if (!check_version(&frame, root, err)) {
            return false;
        }
        apply(history, frame.entries);
        history->checkpoint_generation = frame.generation;
        rest = bytes_range(rest, STORED_FRAME_HEADER_SIZE + frame.entries.size, rest.size);
    }
    return true;
}

bool history_load(struct history *history, struct dir *root, struct error *err)
{
    *history = (struct history){0};
    if (!load_checkpoint(history, root, err)) {
        return false;
    }
    for (int i = 0; i < JOURNAL_FILES; i++) {
        if (!journal_image_load(&history->journal[i], root, i, history->checkpoint_generation,
                                err) ||
            !check_version(&history->journal[i].header, root, err)) {
            return false;
        }
    }
    const int newer = history->journal[1].header.generation > history->journal[0].header.generation;
    const int64_t newest = history->journal[newer].header.generation;
    history->next_generation = MAX(newest, history->checkpoint_generation) + 1;

    /* The journal gets this far only after a later checkpoint, so the file has lost that one. */
    if (newest > history->checkpoint_generation + 1) {
        history->checkpoint_generation = 0;
        forget_all(history);
    }
    struct journal_image *in_order[] = {&history->journal[!newer], &history->journal[newer]};
    for (size_t i = 0; i < COUNT_OF(in_order); i++) {
        for (struct bytes entries; in_order[i]->header.generation >= newest - 1 &&
                                   journal_image_next(in_order[i], &entries);) {
            apply(history, entries);
        }
    }
    MAP_EACH (entry, &history->by_id) {
        struct log_history *log = entry->value;
        if (!bytes_is_null(log->folder)) {
            map_put(&history->by_folder, log->folder, log);
        }
    }
    return true;
}

void history_deinit(struct history *history)
{
    forget_all(history);
    map_deinit(&history->by_folder);
    buffer_deinit(&history->checkpoint);
    for (int i = 0; i < JOURNAL_FILES; i++) {
        buffer_deinit(&history->journal[i].content);
    }
}
