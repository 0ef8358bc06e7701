#include "storage/log/folder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "storage/log/chore.h"
#include "storage/log/plausibility.h"

enum {
    OFFSET_DIGITS = 20,
    TAG_DIGITS = 16,

    /* Past this, one sync of the file system is cheaper than one for each name. */
    SEPARATE_SYNCS_MAX = 64,
};

struct path path_format(const char *format, ...)
{
    struct path path;
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    ASSERT(size >= 0 && (size_t)size < sizeof path.text);
    return path;
}

bool name_has_suffix(struct bytes name, const char *suffix)
{
    const struct bytes end = bytes_of(suffix);
    return name.size >= end.size &&
           bytes_equal(bytes_range(name, name.size - end.size, name.size), end);
}

struct path segment_path(struct segment_name segment, const char *suffix)
{
    return path_format("%s/%0*" PRId64 "%s", segment.folder, OFFSET_DIGITS, segment.base_offset,
                       suffix);
}

bool segment_parse_file_name(struct bytes name, const char *suffix, int64_t *base_offset)
{
    return name.size == OFFSET_DIGITS + strlen(suffix) && name_has_suffix(name, suffix) &&
           bytes_to_int64(bytes_range(name, 0, OFFSET_DIGITS), base_offset) &&
           number_is_plausible(*base_offset);
}

bool segment_parse_name(struct bytes name, int64_t *base_offset)
{
    return segment_parse_file_name(name, SEGMENT_SUFFIX, base_offset);
}

bool segment_file_size(struct segment_name segment, const char *suffix, int64_t *size,
                       struct error *err)
{
    *size = -1;
    struct file *file = file_open(segment.root, segment_path(segment, suffix).text, FILE_READ, err);
    const bool ok = file != NULL ? file_size(file, size, err) : err->code == ENOENT;
    file_close(&file);
    return ok;
}

bool segment_file_truncate(struct segment_name segment, const char *suffix, int64_t size,
                           struct error *err)
{
    struct file *file =
        file_open(segment.root, segment_path(segment, suffix).text, FILE_CREATE, err);
    const bool ok = file != NULL && file_truncate(file, size, err);
    file_close(&file);
    return ok;
}

bool segment_discard(struct segment_name segment, struct error *err)
{
    return folder_erase(segment.root, segment_path(segment, INDEX_SUFFIX).text, false, err) &&
           (dir_rename(segment.root, segment_path(segment, SEGMENT_SUFFIX).text,
                       segment_path(segment, TRASH_SUFFIX).text, err) ||
            err->code == ENOENT);
}

bool sync_failed(struct error *err)
{
    err->code = EIO;
    return false;
}

void sync_set_add_file(struct sync_set *set, const char *path)
{
    ARRAY_PUSH(set->names, (struct dir_entry){string_copy(bytes_of(path)), false});
}

void sync_set_add_folder(struct sync_set *set, const char *path)
{
    ARRAY_PUSH(set->names, (struct dir_entry){string_copy(bytes_of(path)), true});
}

static bool sync_file(struct chore *chore, struct dir *root, const char *path, struct error *err)
{
    struct file *file = file_open(root, path, FILE_WRITE, err);
    if (file == NULL) {
        return false;
    }
    struct name_lock lock = {.name = path};
    name_lock_take(chore->chores->syncing, &lock);
    const bool ok = file_sync(file, err) || sync_failed(err);
    if (!ok) {
        chore_spoil(chore, path);
    }
    name_lock_release(chore->chores->syncing, &lock);
    file_close(&file);
    return ok;
}

static bool sync_everything(struct chores *chores, struct dir *root, struct error *err)
{
    struct name_lock lock = {.name = "."};
    name_lock_take(chores->syncing, &lock);
    const bool ok = dir_sync_everything(root, err) || sync_failed(err);
    if (!ok) {
        chores->must_stop = true;
    }
    name_lock_release(chores->syncing, &lock);
    return ok;
}

static bool sync_each(const struct sync_set *set, struct dir *root, struct error *err)
{
    EACH (entry, set->names) {
        const char *path = entry->name.data;
        if (!(entry->is_dir ? folder_sync(root, path, err)
                            : sync_file(set->chore, root, path, err)) &&
            err->code != ENOENT) {
            return false;
        }
    }
    return true;
}

bool sync_set_try(const struct sync_set *set, struct dir *root, struct error *err)
{
    struct chores *chores = set->chore->chores;
    if (!(set->names.count > SEPARATE_SYNCS_MAX ? sync_everything(chores, root, err)
                                                : sync_each(set, root, err))) {
        return false;
    }
    return set->names.count == 0 || (chores->spoiled_count == 0 && !chores->must_stop) ||
           error_set_errno(err, EAGAIN, "syncing after another sync has failed");
}

bool sync_set_run(struct sync_set *set, struct dir *root, struct error *err)
{
    const bool ok = sync_set_try(set, root, err);
    sync_set_deinit(set);
    return ok;
}

void sync_set_deinit(struct sync_set *set)
{
    dir_listing_deinit(&set->names);
}

struct path folder_name(struct bytes topic_name, int32_t index)
{
    return path_format("%.*s-%" PRId32, BYTES_ARG(topic_name), index);
}

struct path folder_future_name(struct log_id id)
{
    return path_format("%s" FUTURE_SUFFIX, folder_aside_prefix(id).text);
}

bool folder_parse_future_name(struct bytes name, struct log_id *id)
{
    int64_t index = 0;
    struct bytes rest = name;
    if (!uuid_parse(bytes_split(&rest, '.'), &id->topic_id) || bytes_is_null(rest) ||
        !bytes_to_int64(bytes_split(&rest, '.'), &index)) {
        return false;
    }
    id->index = (int32_t)index;
    return bytes_equal(name, bytes_of(folder_future_name(*id).text));
}

bool folder_parse_name(struct bytes name, int32_t *index)
{
    const uint8_t *dash = memrchr(name.data, '-', name.size);
    int64_t number = 0;
    if (dash == NULL || dash == name.data ||
        !bytes_to_int64(bytes_range(name, (size_t)(dash - name.data) + 1, name.size), &number) ||
        number > INT32_MAX) {
        return false;
    }
    *index = (int32_t)number;
    return true;
}

struct path folder_aside_prefix(struct log_id id)
{
    return path_format("%s.%" PRId32 ".", uuid_format(id.topic_id).text, id.index);
}

struct path folder_aside_name(struct log_id id, const char *folder, uint64_t tag)
{
    /* The old name is cut short where a file system would refuse the whole. */
    return path_format("%s%.180s.%016" PRIx64 ASIDE_SUFFIX, folder_aside_prefix(id).text, folder,
                       tag);
}

bool folder_parse_aside_name(struct bytes name, struct bytes *folder)
{
    const size_t ending = strlen(".") + TAG_DIGITS + strlen(ASIDE_SUFFIX);
    struct bytes rest = name;
    for (int prefix_fields = 2; prefix_fields > 0 && !bytes_is_null(rest); prefix_fields--) {
        bytes_split(&rest, '.');
    }
    if (!name_has_suffix(name, ASIDE_SUFFIX) || rest.size <= ending) {
        return false;
    }
    *folder = bytes_range(rest, 0, rest.size - ending);
    return true;
}

bool folder_list(struct dir *root, const char *folder, struct dir_listing *listing,
                 struct error *err)
{
    *listing = (struct dir_listing){0};
    struct dir *dir = dir_open_child(root, folder, err);
    const bool ok = dir != NULL && dir_list(dir, listing, err);
    dir_close(&dir);
    return ok;
}

bool folder_sync(struct dir *root, const char *folder, struct error *err)
{
    struct dir *dir = dir_open_child(root, folder, err);
    const bool ok = dir != NULL && (dir_sync(dir, err) || sync_failed(err));
    dir_close(&dir);
    return ok;
}

bool folder_erase(struct dir *root, const char *path, bool is_dir, struct error *err)
{
    struct dir_listing listing = {0};
    bool ok = !is_dir || folder_list(root, path, &listing, err);
    EACH (entry, listing) {
        struct string inner = string_format("%s/%s", path, entry->name.data);
        ok = ok && folder_erase(root, inner.data, entry->is_dir, err);
        string_deinit(&inner);
    }
    dir_listing_deinit(&listing);
    return (ok && dir_remove(root, path, err)) || err->code == ENOENT;
}
