/* The calls of file.h that are made of the others, so that the simulator can stop them midway. */
#include "platform/file.h"

#include <errno.h>

void dir_listing_deinit(struct dir_listing *listing)
{
    EACH (entry, *listing) {
        string_deinit(&entry->name);
    }
    ARRAY_DEINIT(*listing);
}

/* Reads to the end, since a size under /proc says nothing, but at most `limit` + 1. */
static bool read_up_to(struct file *file, size_t limit, struct buffer *content, struct error *err)
{
    const size_t start = content->size;
    for (size_t loaded = 0; loaded <= limit; loaded = content->size - start) {
        const size_t wanted = MIN(MAX(loaded, 16 * KIB), limit - loaded) + 1;
        size_t got = 0;
        if (!file_read(file, (int64_t)loaded, buffer_extend(content, wanted), wanted, &got, err)) {
            return false;
        }
        content->size -= wanted - got;
        if (got < wanted) {
            break;
        }
    }
    return true;
}

bool file_load(struct dir *dir, const char *name, size_t limit, struct buffer *content,
               struct error *err)
{
    struct file *file = file_open(dir, name, FILE_READ, err);
    if (file == NULL) {
        return false;
    }
    const size_t start = content->size;
    bool loaded = read_up_to(file, limit, content, err);
    file_close(&file);
    if (loaded && content->size - start > limit) {
        loaded = error_set_errno(err, EFBIG, "%s/%s is longer than %zu bytes", dir_path(dir), name,
                                 limit);
    }
    if (!loaded) {
        content->size = start;
    }
    return loaded;
}

static bool sync_folder_of(struct dir *dir, const char *name, struct error *err)
{
    const char *slash = strrchr(name, '/');
    if (slash == NULL) {
        return dir_sync(dir, err);
    }
    struct string path = string_copy(bytes_at(name, (size_t)(slash - name) + 1));
    struct dir *folder = dir_open_child(dir, path.data, err);
    const bool synced = folder != NULL && dir_sync(folder, err);
    dir_close(&folder);
    string_deinit(&path);
    return synced;
}

bool file_replace(struct dir *dir, const char *name, struct bytes content, unsigned mode,
                  struct error *err)
{
    struct string draft_name = string_format("%s.draft", name);
    struct file *draft = file_open(dir, draft_name.data, mode | FILE_CREATE | FILE_EMPTY, err);
    const bool renamed = draft != NULL && file_write(draft, 0, &content, 1, err) &&
                         file_sync(draft, err) && dir_rename(dir, draft_name.data, name, err);
    if (draft != NULL && !renamed) {
        struct error ignored; /* A draft that stays is overwritten by the next attempt. */
        (void)dir_remove(dir, draft_name.data, &ignored);
    }
    file_close(&draft);
    string_deinit(&draft_name);

    /* Until the folder is synced, a power cut can undo the rename. */
    return renamed && sync_folder_of(dir, name, err);
}
