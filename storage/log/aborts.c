#include "storage/log/aborts.h"

#include "common/crc32c.h"

#define ENTRY_SIZE ((size_t)24)

static void put_entry(struct buffer *out, const struct aborted_transaction *aborted)
{
    buffer_put_int64(out, aborted->producer_id);
    buffer_put_int64(out, aborted->first_offset);
    buffer_put_int64(out, aborted->marker_offset);
}

static struct aborted_transaction take_entry(struct cursor *in)
{
    struct aborted_transaction aborted = {.producer_id = cursor_int64(in)};
    aborted.first_offset = cursor_int64(in);
    aborted.marker_offset = cursor_int64(in);
    return aborted;
}

static struct path path_of(const char *folder, int64_t base_offset)
{
    return segment_path((struct segment_name){.folder = folder, .base_offset = base_offset},
                        ABORTS_SUFFIX);
}

void aborts_deinit(struct aborts *aborts)
{
    ARRAY_DEINIT(aborts->files);
    ARRAY_DEINIT(aborts->unfiled);
}

/* These two go backwards, since most readers are near the end. */
static size_t count_files_before(const struct aborts *aborts, int64_t offset)
{
    size_t count = aborts->files.count;
    while (count > 0 && aborts->files.items[count - 1].end_offset > offset) {
        count--;
    }
    return count;
}

static size_t count_unfiled_before(const struct aborts *aborts, int64_t offset)
{
    size_t count = aborts->unfiled.count;
    while (count > 0 && aborts->unfiled.items[count - 1].marker_offset >= offset) {
        count--;
    }
    return count;
}

/* A burst, or a scan of the log, must not leave a large array behind. */
static void drop_unfiled_before(struct aborts *aborts, int64_t offset)
{
    struct aborted_transactions rest = {0};
    for (size_t i = count_unfiled_before(aborts, offset); i < aborts->unfiled.count; i++) {
        ARRAY_PUSH(rest, aborts->unfiled.items[i]);
    }
    ARRAY_DEINIT(aborts->unfiled);
    aborts->unfiled = rest;
}

void aborts_drop_before(struct aborts *aborts, int64_t offset)
{
    aborts->floor = MAX(aborts->floor, offset);
    const size_t count = count_files_before(aborts, aborts->floor);
    if (count > 0) {
        ARRAY_REMOVE(aborts->files, 0, count);
        aborts->has_strays = true;
    }
    drop_unfiled_before(aborts, aborts->floor);
}

void aborts_cut(struct aborts *aborts, int64_t offset)
{
    aborts->unfiled.count = count_unfiled_before(aborts, offset);
    aborts->floor = MIN(aborts->floor, offset);
}

static void find_unfiled(const struct aborts *aborts, int64_t from, int64_t to,
                         struct aborted_transactions *found)
{
    for (size_t i = count_unfiled_before(aborts, from); i < aborts->unfiled.count; i++) {
        if (aborts->unfiled.items[i].first_offset < to) {
            ARRAY_PUSH(*found, aborts->unfiled.items[i]);
        }
    }
}

void aborts_copy_part(const struct aborts *aborts, int64_t from, int64_t to, struct aborts *part)
{
    *part = (struct aborts){.floor = aborts->floor};
    from = MAX(from, aborts->floor);
    for (size_t i = count_files_before(aborts, from); i < aborts->files.count; i++) {
        if (aborts->files.items[i].first_offset < to) {
            ARRAY_PUSH(part->files, aborts->files.items[i]);
        }
    }
    find_unfiled(aborts, from, to, &part->unfiled);
}

/* Sets `entries` to the file's. A crash may have left more after them. */
static bool load(const struct abort_file *file, struct dir *root, const char *folder,
                 struct buffer *entries, struct error *err)
{
    const struct path path = path_of(folder, file->base_offset);
    const size_t size = (size_t)file->count * ENTRY_SIZE;
    size_t got = 0;
    entries->size = 0;
    struct file *opened = file_open(root, path.text, FILE_READ, err);
    const bool ok =
        opened != NULL && file_read(opened, 0, buffer_extend(entries, size), size, &got, err);
    file_close(&opened);
    return ok && ((got == size && crc32c(buffer_bytes(entries)) == file->crc) ||
                  error_set(err, "%s fails its checksum", path.text));
}

bool aborts_find(const struct aborts *aborts, struct dir *root, const char *folder, int64_t from,
                 int64_t to, struct aborted_transactions *found, struct error *err)
{
    struct buffer entries = {0};
    bool ok = true;
    from = MAX(from, aborts->floor);
    for (size_t i = count_files_before(aborts, from); ok && i < aborts->files.count; i++) {
        const struct abort_file *file = &aborts->files.items[i];
        if (file->first_offset >= to) {
            continue;
        }
        ok = load(file, root, folder, &entries, err);
        for (struct cursor in = cursor_over(buffer_bytes(&entries)); ok && in.rest.size > 0;) {
            const struct aborted_transaction aborted = take_entry(&in);
            if (aborted.marker_offset >= from && aborted.first_offset < to) {
                ARRAY_PUSH(*found, aborted);
            }
        }
    }
    buffer_deinit(&entries);
    find_unfiled(aborts, from, to, found);
    return ok;
}

bool aborts_verify(const struct aborts *aborts, struct dir *root, const char *folder,
                   struct error *err)
{
    struct buffer entries = {0};
    bool ok = true;
    EACH (file, aborts->files) {
        ok = ok && load(file, root, folder, &entries, err);
    }
    buffer_deinit(&entries);
    return ok;
}

bool aborts_remove_strays(const struct aborts *aborts, struct dir *root, const char *folder,
                          struct error *err)
{
    const struct abort_files *files = &aborts->files;
    struct dir_listing listing;
    bool ok = folder_list(root, folder, &listing, err);
    size_t next = 0; /* Both are in order. */
    EACH (entry, listing) {
        int64_t base_offset = 0;
        if (!segment_parse_file_name(string_bytes(entry->name), ABORTS_SUFFIX, &base_offset)) {
            continue;
        }
        while (next < files->count && files->items[next].base_offset < base_offset) {
            next++;
        }
        if (next == files->count || files->items[next].base_offset != base_offset) {
            ok = ok && folder_erase(root, path_of(folder, base_offset).text, false, err);
        }
    }
    dir_listing_deinit(&listing);
    return ok;
}

bool aborts_are_due(const struct aborts *aborts, int64_t settled_end)
{
    return aborts->unfiled.count >= (size_t)2 * ABORTS_KEPT &&
           aborts->unfiled.items[ABORTS_KEPT - 1].marker_offset < settled_end;
}

struct abort_filing aborts_plan_filing(const struct aborts *aborts, int64_t settled_end)
{
    const struct aborted_transaction *next = aborts->unfiled.items;
    const struct aborted_transaction *kept = next + aborts->unfiled.count - ABORTS_KEPT;
    struct abort_filing filing = {
        .file = {.base_offset = next->marker_offset, .first_offset = INT64_MAX}};
    struct abort_file *file = &filing.file;
    if (aborts->files.count > 0 && ARRAY_LAST(aborts->files).count < ABORTS_PER_FILE) {
        *file = ARRAY_LAST(aborts->files);
    }
    for (; next < kept && next->marker_offset < settled_end && file->count < ABORTS_PER_FILE;
         next++) {
        put_entry(&filing.entries, next);
        file->end_offset = next->marker_offset + 1;
        file->first_offset = MIN(file->first_offset, next->first_offset);
        file->count++;
    }
    file->crc = crc32c_extend(file->crc, buffer_bytes(&filing.entries));
    return filing;
}

bool abort_filing_write(const struct abort_filing *filing, struct dir *root, const char *folder,
                        struct error *err)
{
    const struct bytes entries = buffer_bytes(&filing->entries);
    const int64_t position = (int64_t)((size_t)filing->file.count * ENTRY_SIZE - entries.size);
    const bool is_new = position == 0;
    struct file *file = file_open(root, path_of(folder, filing->file.base_offset).text,
                                  is_new ? FILE_CREATE | FILE_EMPTY : FILE_WRITE, err);
    const bool ok =
        file != NULL && file_write(file, position, &entries, 1, err) && file_sync(file, err);
    file_close(&file);
    return ok && (!is_new || folder_sync(root, folder, err));
}

void aborts_note_filed(struct aborts *aborts, struct abort_file file)
{
    if (aborts->files.count > 0 && ARRAY_LAST(aborts->files).base_offset == file.base_offset) {
        aborts->files.count--;
    }
    ARRAY_PUSH(aborts->files, file);
    ARRAY_REMOVE(aborts->unfiled, 0, count_unfiled_before(aborts, file.end_offset));
    if (aborts->unfiled.count < (size_t)2 * ABORTS_KEPT) {
        aborts_drop_before(aborts, aborts->floor); /* It may have risen since the plan. */
    }
}

bool aborts_file_due(struct aborts *aborts, int64_t settled_end, struct dir *root,
                     const char *folder)
{
    bool ok = true;
    while (ok && aborts_are_due(aborts, settled_end)) {
        struct abort_filing filing = aborts_plan_filing(aborts, settled_end);
        struct error ignored; /* The filer tries again, and reports it. */
        ok = abort_filing_write(&filing, root, folder, &ignored);
        if (ok) {
            aborts_note_filed(aborts, filing.file);
        }
        buffer_deinit(&filing.entries);
    }
    return ok;
}

void aborts_replace_files(struct aborts *aborts, struct aborts *rebuilt)
{
    EACH (aborted, aborts->unfiled) {
        ARRAY_PUSH(rebuilt->unfiled, *aborted);
    }
    aborts_drop_before(rebuilt, aborts->floor);
    aborts_deinit(aborts);
    *aborts = *rebuilt;
    aborts->has_strays = true;
    *rebuilt = (struct aborts){0};
}

void aborts_encode(const struct aborts *aborts, struct buffer *out)
{
    buffer_put_int64(out, aborts->floor);
    buffer_put_int32(out, (int32_t)aborts->files.count);
    EACH (file, aborts->files) {
        buffer_put_int64(out, file->base_offset);
        buffer_put_int64(out, file->end_offset);
        buffer_put_int64(out, file->first_offset);
        buffer_put_int32(out, file->count);
        buffer_put_int32(out, (int32_t)file->crc);
    }
    buffer_put_int32(out, (int32_t)aborts->unfiled.count);
    EACH (aborted, aborts->unfiled) {
        put_entry(out, aborted);
    }
}

void aborts_decode(struct aborts *aborts, struct cursor *in)
{
    aborts->floor = cursor_int64(in);
    for (int32_t left = cursor_int32(in); left > 0 && !in->failed; left--) {
        struct abort_file file = {.base_offset = cursor_int64(in)};
        file.end_offset = cursor_int64(in);
        file.first_offset = cursor_int64(in);
        file.count = cursor_int32(in);
        file.crc = (uint32_t)cursor_int32(in);
        ARRAY_PUSH(aborts->files, file);
        if (file.count <= 0 || file.count > ABORTS_PER_FILE) {
            cursor_fail(in);
        }
    }
    for (int32_t left = cursor_int32(in); left > 0 && !in->failed; left--) {
        const struct aborted_transaction aborted = take_entry(in);
        ARRAY_PUSH(aborts->unfiled, aborted);
    }
}
