#include "storage/log/copy.h"

#include "storage/log/failure.h"

#define COPY_STEP (256 * KIB)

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
