#include "storage/log/folder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/* Kafka's file, with Kafka's content. */
#define TOPIC_ID_FILE "partition.metadata"
#define TOPIC_ID_PREFIX "version: 0\ntopic_id: "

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

bool segment_parse_name(struct bytes name, int64_t *base_offset)
{
    return name.size == OFFSET_DIGITS + strlen(SEGMENT_SUFFIX) &&
           name_has_suffix(name, SEGMENT_SUFFIX) &&
           bytes_to_int64(bytes_range(name, 0, OFFSET_DIGITS), base_offset) && *base_offset >= 0;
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

static bool copy_from(struct file *from, int64_t position, struct file *to, struct error *err)
{
    const size_t step = 256 * KIB;
    uint8_t *data = memory_alloc(step);
    bool ok = true;
    size_t got = step;
    for (int64_t done = 0; ok && got == step; done += (int64_t)got) {
        ok = file_read(from, position + done, data, step, &got, err) &&
             file_write(to, done, &(struct bytes){data, got}, 1, err);
    }
    memory_free(data);
    return ok;
}

bool segment_copy_aside(struct segment_name segment, int64_t position, uint64_t tag,
                        struct error *err)
{
    const struct path suffix = path_format(".%016" PRIx64 ASIDE_SUFFIX, tag);
    struct file *from =
        file_open(segment.root, segment_path(segment, SEGMENT_SUFFIX).text, FILE_READ, err);
    if (from == NULL) {
        return false;
    }
    struct file *to =
        file_open(segment.root, segment_path(segment, suffix.text).text, FILE_CREATE, err);
    const bool ok = to != NULL && copy_from(from, position, to, err) &&
                    (file_sync(to, err) || sync_failed(err)) &&
                    folder_sync(segment.root, segment.folder, err);
    file_close(&to);
    file_close(&from);
    return ok;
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

static bool sync_file(struct dir *root, const char *path, struct error *err)
{
    struct file *file = file_open(root, path, FILE_WRITE, err);
    const bool ok = file != NULL && file_sync(file, err);
    file_close(&file);
    return ok;
}

bool sync_set_run(struct sync_set *set, struct dir *root, struct error *err)
{
    bool ok = true;
    if (set->names.count > SEPARATE_SYNCS_MAX) {
        ok = dir_sync_everything(root, err);
    } else {
        EACH (entry, set->names) {
            ok = ok && ((entry->is_dir ? folder_sync : sync_file)(root, entry->name.data, err) ||
                        err->code == ENOENT);
        }
    }
    sync_set_deinit(set);
    return ok || sync_failed(err);
}

void sync_set_deinit(struct sync_set *set)
{
    dir_listing_deinit(&set->names);
}

static struct path topic_id_path(const char *folder)
{
    return path_format("%s/" TOPIC_ID_FILE, folder);
}

bool folder_write_topic_id(struct dir *root, const char *folder, struct uuid topic_id,
                           struct error *err)
{
    const struct uuid_text id = uuid_format(topic_id);
    const struct bytes parts[] = {BYTES(TOPIC_ID_PREFIX), bytes_of(id.text)};
    struct file *file = file_open(root, topic_id_path(folder).text, FILE_CREATE | FILE_EMPTY, err);
    const bool ok = file != NULL && file_write(file, 0, parts, COUNT_OF(parts), err);
    file_close(&file);
    return ok;
}

bool folder_create(struct dir *root, const char *folder, struct uuid topic_id,
                   struct sync_set *syncs, struct error *err)
{
    const struct segment_name first = {root, folder, 0};
    sync_set_add_file(syncs, topic_id_path(folder).text);
    sync_set_add_file(syncs, segment_path(first, SEGMENT_SUFFIX).text);
    sync_set_add_folder(syncs, folder);
    return (dir_make(root, folder, err) || err->code == EEXIST) &&
           folder_write_topic_id(root, folder, topic_id, err) &&
           segment_file_truncate(first, SEGMENT_SUFFIX, 0, err);
}

bool folder_read_topic_id(struct dir *root, const char *folder, struct uuid *topic_id,
                          struct error *err)
{
    struct buffer content = {0};
    const bool ok = file_load(root, topic_id_path(folder).text, KIB, &content, err) ||
                    err->code == ENOENT || err->code == EFBIG;
    const struct bytes text = buffer_bytes(&content);
    if (!bytes_start_with(text, BYTES(TOPIC_ID_PREFIX)) ||
        !uuid_parse(bytes_trim(bytes_range(text, strlen(TOPIC_ID_PREFIX), text.size)), topic_id)) {
        *topic_id = (struct uuid){0};
    }
    buffer_deinit(&content);
    return ok;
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
