#include "storage/log/folder.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "storage/log/failure.h"

#define COPY_STEP (256 * KIB)

/* Kafka's file, with Kafka's two lines, and a third unless the rank is 0. */
#define LABEL_FILE "partition.metadata"
#define TOPIC_ID_PREFIX "version: 0\ntopic_id: "
#define RANK_PREFIX "rank: "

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
           bytes_to_int64(bytes_range(name, 0, OFFSET_DIGITS), base_offset) && *base_offset >= 0;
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

/* `data` has room for `size` bytes, all of which the file has. */
static bool read_what_is_left(struct copy *copy, uint8_t *data, size_t size, struct error *err)
{
    size_t got = 0;
    memset(data, 0, size);
    if (file_read(copy->from, copy->from_position, data, size, &got, err)) {
        return true;
    }
    for (size_t at = 0; at < size; at += FILE_BLOCK_SIZE) {
        if (!file_read(copy->from, copy->from_position + (int64_t)at, data + at,
                       MIN(FILE_BLOCK_SIZE, size - at), &got, err)) {
            if (!failure_means_loss(err)) {
                return false;
            }
            copy->has_holes = true;
        }
    }
    return true;
}

bool file_copy(struct copy *copy, int64_t limit, struct error *err)
{
    int64_t end = 0;
    bool ok = file_size(copy->from, &end, err);
    end = MIN(end, limit);
    uint8_t *data = memory_alloc(COPY_STEP);
    while (ok && copy->from_position < end) {
        const size_t size = MIN((size_t)(end - copy->from_position), COPY_STEP);
        ok = read_what_is_left(copy, data, size, err) &&
             file_write(copy->to, copy->to_position, &(struct bytes){data, size}, 1, err);
        copy->from_position += (int64_t)size;
        copy->to_position += (int64_t)size;
    }
    memory_free(data);
    return ok;
}

static struct path aside_path(struct segment_name segment, const char *aside)
{
    segment.folder = aside;
    return segment_path(segment, SEGMENT_SUFFIX);
}

static bool make_aside(struct dir *root, const char *aside, struct error *err)
{
    return (dir_make(root, aside, err) || err->code == EEXIST) &&
           (dir_sync(root, err) || sync_failed(err));
}

bool segment_copy_aside(struct segment_name segment, int64_t position, const char *aside,
                        struct error *err)
{
    struct dir *root = segment.root;
    const struct path path = aside_path(segment, aside);
    struct copy copy = {.from_position = position};
    copy.from = file_open(root, segment_path(segment, SEGMENT_SUFFIX).text, FILE_READ, err);
    if (copy.from == NULL) {
        return err->code == ENOENT;
    }
    if (make_aside(root, aside, err)) {
        copy.to = file_open(root, path.text, FILE_CREATE | FILE_EMPTY, err);
    }
    const bool ok = copy.to != NULL && file_copy(&copy, INT64_MAX, err) &&
                    file_sync(copy.to, err) && folder_sync(root, aside, err);
    if (!ok) {
        struct error ignored; /* All that is lost by leaving it is space. */
        (void)dir_remove(root, path.text, &ignored);
    }
    file_close(&copy.to);
    file_close(&copy.from);
    return ok;
}

bool segment_link_aside(struct segment_name segment, const char *aside, struct error *err)
{
    return make_aside(segment.root, aside, err) &&
           (dir_link(segment.root, segment_path(segment, SEGMENT_SUFFIX).text,
                     aside_path(segment, aside).text, err) ||
            err->code == ENOENT || err->code == EEXIST) &&
           folder_sync(segment.root, aside, err);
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

static bool sync_file(const struct sync_set *set, struct dir *root, const char *path,
                      struct error *err)
{
    struct file *file = file_open(root, path, FILE_WRITE, err);
    if (file == NULL) {
        return false;
    }
    const bool ok = file_sync(file, err) || sync_failed(err);
    if (!ok && set->spoiled != NULL) {
        string_set(set->spoiled, bytes_of(path));
    }
    file_close(&file);
    return ok;
}

bool sync_set_try(const struct sync_set *set, struct dir *root, struct error *err)
{
    if (set->names.count > SEPARATE_SYNCS_MAX) {
        return dir_sync_everything(root, err) || sync_failed(err);
    }
    EACH (entry, set->names) {
        const char *path = entry->name.data;
        if (!(entry->is_dir ? folder_sync(root, path, err) : sync_file(set, root, path, err)) &&
            err->code != ENOENT) {
            return false;
        }
    }
    return true;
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

static struct path label_path(const char *folder)
{
    return path_format("%s/" LABEL_FILE, folder);
}

static struct path label_text(struct folder_label label)
{
    const struct path rank = path_format("\n" RANK_PREFIX "%" PRId64, label.rank);
    return path_format(TOPIC_ID_PREFIX "%s%s", uuid_format(label.topic_id).text,
                       label.rank != 0 ? rank.text : "");
}

static bool write_label(struct dir *root, const char *folder, struct folder_label label,
                        struct error *err)
{
    const struct path text = label_text(label);
    const struct bytes content = bytes_of(text.text);
    struct file *file = file_open(root, label_path(folder).text, FILE_CREATE | FILE_EMPTY, err);
    const bool ok = file != NULL && file_write(file, 0, &content, 1, err);
    file_close(&file);
    return ok;
}

bool folder_replace_label(struct dir *root, const char *folder, struct folder_label label,
                          struct error *err)
{
    return file_replace(root, label_path(folder).text, bytes_of(label_text(label).text), 0, err);
}

bool folder_create(struct dir *root, const char *folder, struct folder_label label,
                   struct sync_set *syncs, struct error *err)
{
    const struct segment_name first = {root, folder, 0};
    sync_set_add_file(syncs, label_path(folder).text);
    sync_set_add_file(syncs, segment_path(first, SEGMENT_SUFFIX).text);
    sync_set_add_folder(syncs, folder);
    return (dir_make(root, folder, err) || err->code == EEXIST) &&
           write_label(root, folder, label, err) &&
           segment_file_truncate(first, SEGMENT_SUFFIX, 0, err);
}

/* The rest of the line, if `*text` starts with `prefix`; and `*text` moves past that line. */
static struct bytes take_field(struct bytes *text, struct bytes prefix)
{
    if (!bytes_start_with(*text, prefix)) {
        return BYTES("");
    }
    *text = bytes_range(*text, prefix.size, text->size);
    return bytes_trim(bytes_split(text, '\n'));
}

bool folder_read_label(struct dir *root, const char *folder, struct folder_label *label,
                       struct error *err)
{
    struct buffer content = {0};
    const bool ok = file_load(root, label_path(folder).text, KIB, &content, err) ||
                    err->code == ENOENT || err->code == EFBIG;
    struct bytes text = buffer_bytes(&content);
    if (!uuid_parse(take_field(&text, BYTES(TOPIC_ID_PREFIX)), &label->topic_id)) {
        label->topic_id = (struct uuid){0};
    }
    if (!bytes_to_int64(take_field(&text, BYTES(RANK_PREFIX)), &label->rank) || label->rank < 0 ||
        label->rank > INT64_MAX - INT32_MAX) {
        label->rank = 0;
    }
    buffer_deinit(&content);
    return ok;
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
