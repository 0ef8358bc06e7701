#include "storage/log/renewal.h"

#include "storage/log/catalog.h"
#include "storage/log/copy.h"
#include "storage/log/failure.h"
#include "storage/log/history.h"
#include "storage/log/scrub.h"

struct renewer {
    struct log_store *store;
    struct chore chore;
    struct chore *waiting;
    struct path path;
    struct path folder;
    int64_t base_offset; /* -1 unless the file is a segment. */
};

/* Until a checkpoint has synced a segment, the journal keeps what it confirmed of it. */
static bool add_journaled(const struct renewer *renewer, struct file *file, struct error *err)
{
    struct dir *root = renewer->store->root;
    int32_t index = 0;
    struct folder_label label = {0};
    struct history history = {0};
    bool ok = folder_parse_name(bytes_of(renewer->folder.text), &index) &&
              folder_read_label(root, renewer->folder.text, &label, err) &&
              history_load(&history, root, err);
    const struct log_id id = {label.topic_id, index};
    const struct log_history *log = map_get(&history.by_id, LOG_KEY(id));
    for (size_t i = 0; ok && log != NULL && i < log->runs.count; i++) {
        const struct journaled_run *run = &log->runs.items[i];
        ok = run->base_offset != renewer->base_offset ||
             file_write(file, run->position, run->parts.items, run->parts.count, err);
    }
    history_deinit(&history);
    return ok;
}

static bool renew(void *context, struct error *err)
{
    const struct renewer *renewer = context;
    struct dir *root = renewer->store->root;
    const char *path = renewer->path.text;
    const struct path draft = path_format("%s" TRASH_SUFFIX, path);
    if (!segment_writers_close_all(&renewer->store->disk.writers, err)) {
        return false;
    }
    struct copy copy = {.from = file_open(root, path, FILE_READ, err)};
    if (copy.from == NULL) {
        return err->code == ENOENT;
    }
    copy.to = file_open(root, draft.text, FILE_CREATE | FILE_EMPTY, err);
    const bool is_renamed = copy.to != NULL && file_copy(&copy, INT64_MAX, err) &&
                            (renewer->base_offset < 0 || add_journaled(renewer, copy.to, err)) &&
                            file_sync(copy.to, err) && dir_rename(root, draft.text, path, err);
    if (!is_renamed) {
        struct error ignored; /* The next start removes it. */
        (void)dir_remove(root, draft.text, &ignored);
    }
    file_close(&copy.to);
    file_close(&copy.from);
    return is_renamed && folder_sync(root, renewer->folder.text, err);
}

/* NULL unless the file is a segment of a log that is still there. */
static struct log *find_log(const struct renewer *renewer)
{
    return renewer->base_offset >= 0
               ? catalog_find_folder(renewer->store->catalog, bytes_of(renewer->folder.text))
               : NULL;
}

static void on_renewed(void *context)
{
    struct renewer *renewer = context;
    struct log *log = find_log(renewer);
    if (log != NULL) {
        log_note_rewrite(log, renewer->base_offset);
        scrub_distrust(log, renewer->base_offset); /* A check may have read the old file since. */
        scrub_resume_check(log);
    }
    chore_note_replaced(renewer->waiting);
}

void renewer_plan(struct renewer *renewer)
{
    struct log_store *store = renewer->store;
    if (store->chores.spoiled_count == 0 || chore_is_pending(&renewer->chore)) {
        return;
    }
    renewer->waiting = chores_find_spoiled(&store->chores);
    if (renewer->waiting == NULL) {
        return;
    }
    renewer->path = path_format("%s", renewer->waiting->spoiled.data);
    diag_error(loop_diag(store->loop), "rebuilding %s as a new file: %s", renewer->path.text,
               renewer->waiting->err.message);

    struct bytes name = bytes_of(renewer->path.text);
    const struct bytes folder = bytes_split(&name, '/');
    renewer->folder = path_format("%.*s", BYTES_ARG(folder));
    if (!segment_parse_name(name, &renewer->base_offset)) {
        renewer->base_offset = -1;
    }
    struct log *log = find_log(renewer);
    if (log != NULL) {
        scrub_distrust(log, renewer->base_offset);
    }
    chores_submit(&store->chores, LANE_WRITE, &renewer->chore);
}

struct renewer *renewer_open(struct log_store *store)
{
    struct renewer *renewer = NEW(struct renewer);
    renewer->store = store;
    renewer->chore = (struct chore){.work = renew,
                                    .done = on_renewed,
                                    .context = renewer,
                                    .goes_first = true,
                                    .holds_up_all = true};
    return renewer;
}

void renewer_close(struct renewer **renewer)
{
    memory_free(*renewer);
    *renewer = NULL;
}
