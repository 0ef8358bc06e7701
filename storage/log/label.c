#include "storage/log/label.h"

#include <errno.h>
#include <inttypes.h>

/* Kafka's file, with Kafka's two lines, one for a rank other than 0, and one during a move. */
#define LABEL_FILE "partition.metadata"
#define TOPIC_ID_PREFIX "version: 0\ntopic_id: "
#define RANK_PREFIX "rank: "
#define MOVING_PREFIX "moving: "

static struct path label_path(const char *folder)
{
    return path_format("%s/" LABEL_FILE, folder);
}

static struct path label_text(struct folder_label label)
{
    const struct path rank = path_format("\n" RANK_PREFIX "%" PRId64, label.rank);
    return path_format(TOPIC_ID_PREFIX "%s%s%s", uuid_format(label.topic_id).text,
                       label.rank != 0 ? rank.text : "",
                       label.is_moving ? "\n" MOVING_PREFIX "true" : "");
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
    label->is_moving = bytes_equal(take_field(&text, BYTES(MOVING_PREFIX)), BYTES("true"));
    buffer_deinit(&content);
    return ok;
}
