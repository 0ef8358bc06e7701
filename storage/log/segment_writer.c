#include "storage/log/segment_writer.h"

#define STAGE_SIZE (512 * KIB)

/* Below this, the trip to the disk costs more than the page cache does. See docs/storage.md. */
#define DIRECT_MIN (64 * KIB)

bool segment_writer_unpad(struct segment_writer *writer, struct error *err)
{
    writer->is_padded = writer->is_padded && !file_truncate(writer->file, writer->size, err);
    return !writer->is_padded;
}

void segment_writer_close(struct segment_writer *writer)
{
    list_remove(&writer->in_open);
    file_close(&writer->file);
    memory_free(writer->last_block);
    *writer = (struct segment_writer){0};
}

void segment_writers_deinit(struct segment_writers *writers)
{
    ASSERT(list_is_empty(&writers->open));
    memory_free(writers->stage);
    ARRAY_DEINIT(writers->vectors);
}

bool segment_writer_finish(struct segment_writer *writer, struct error *err)
{
    if (!segment_writer_unpad(writer, err)) {
        return false;
    }
    segment_writer_close(writer);
    return true;
}

bool segment_writers_close_idle(struct segment_writers *writers, struct error *err)
{
    LIST_EACH (writer, &writers->open, struct segment_writer, in_open) {
        if (!writer->is_in_use && !segment_writer_finish(writer, err)) {
            return false;
        }
        writer->is_in_use = false;
    }
    return true;
}

bool segment_writers_close_all(struct segment_writers *writers, struct error *err)
{
    LIST_EACH (writer, &writers->open, struct segment_writer, in_open) {
        writer->is_in_use = false;
    }
    return segment_writers_close_idle(writers, err);
}

static bool make_room(struct segment_writers *writers, struct error *err)
{
    return writers->open.count < writers->open_limit ||
           segment_writer_finish(LIST_FRONT(&writers->open, struct segment_writer, in_open), err);
}

static bool load_last_block(struct segment_writer *writer, struct error *err)
{
    writer->last_block = memory_aligned(FILE_BLOCK_SIZE, FILE_BLOCK_SIZE);
    const size_t used = (size_t)writer->size % FILE_BLOCK_SIZE;
    size_t got = 0;
    return used == 0 || (file_read(writer->file, writer->size - (int64_t)used, writer->last_block,
                                   FILE_BLOCK_SIZE, &got, err) &&
                         (got >= used || error_set(err, "a segment has been shortened")));
}

static bool reopen(struct segment_writers *writers, struct segment_writer *writer,
                   struct segment_name segment, int64_t size, bool direct, struct error *err)
{
    segment_writer_close(writer);
    if (!make_room(writers, err)) {
        return false;
    }
    writer->size = size;
    writer->file = file_open(segment.root, segment_path(segment, SEGMENT_SUFFIX).text,
                             direct ? FILE_WRITE | FILE_DIRECT : FILE_WRITE, err);
    if (writer->file == NULL || (direct && !load_last_block(writer, err))) {
        segment_writer_close(writer);
        return false;
    }
    return true;
}

/* A direct write being put together, from aligned bytes where they lie and copies of the rest. */
struct gather {
    struct segment_writers *writers;
    struct file *file;
    int64_t position; /* Of the first vector. */
    size_t listed;    /* How much of the stage the vectors cover. */
    size_t staged;
};

static void list_staged(struct gather *gather)
{
    ARRAY_PUSH(gather->writers->vectors,
               bytes_at(gather->writers->stage + gather->listed, gather->staged - gather->listed));
    gather->listed = gather->staged;
}

static bool write_gathered(struct gather *gather, struct error *err)
{
    list_staged(gather);
    struct byte_parts *vectors = &gather->writers->vectors;
    const bool ok = file_write(gather->file, gather->position, vectors->items, vectors->count, err);
    EACH (vector, *vectors) {
        gather->position += (int64_t)vector->size;
    }
    vectors->count = 0;
    gather->listed = gather->staged = 0;
    return ok;
}

static bool stage(struct gather *gather, struct bytes bytes, struct error *err)
{
    while (bytes.size > 0) {
        if (gather->staged == STAGE_SIZE && !write_gathered(gather, err)) {
            return false;
        }
        const size_t size = MIN(bytes.size, STAGE_SIZE - gather->staged);
        memcpy(gather->writers->stage + gather->staged, bytes.data, size);
        gather->staged += size;
        bytes = bytes_range(bytes, size, bytes.size);
    }
    return true;
}

static bool gather_part(struct gather *gather, struct bytes part, struct error *err)
{
    const size_t phase = gather->staged % FILE_BLOCK_SIZE;
    if (part.size < SEGMENT_UNCOPIED_MIN || (uintptr_t)part.data % FILE_BLOCK_SIZE != phase) {
        return stage(gather, part, err);
    }
    const size_t from = (FILE_BLOCK_SIZE - phase) % FILE_BLOCK_SIZE;
    const size_t to = part.size - (part.size - from) % FILE_BLOCK_SIZE;
    if (!stage(gather, bytes_range(part, 0, from), err)) {
        return false;
    }
    if (gather->staged > gather->listed) {
        list_staged(gather);
    }
    ARRAY_PUSH(gather->writers->vectors, bytes_range(part, from, to));
    return stage(gather, bytes_range(part, to, part.size), err);
}

/* The last block is written again with the same first bytes, so tearing it loses nothing. */
static bool append_direct(struct segment_writers *writers, struct segment_writer *writer,
                          const struct bytes *parts, size_t count, struct error *err)
{
    if (writers->stage == NULL) {
        writers->stage = memory_aligned(FILE_BLOCK_SIZE, STAGE_SIZE);
    }
    const size_t head = (size_t)writer->size % FILE_BLOCK_SIZE;
    struct gather gather = {writers, writer->file, .position = writer->size - (int64_t)head};
    bool ok = stage(&gather, bytes_at(writer->last_block, head), err);
    for (size_t i = 0; ok && i < count; i++) {
        ok = gather_part(&gather, parts[i], err);
    }
    const size_t used = gather.staged % FILE_BLOCK_SIZE;
    writer->is_padded = used > 0;
    if (writer->is_padded) {
        memcpy(writer->last_block, writers->stage + gather.staged - used, used);
        memset(writers->stage + gather.staged, 0, FILE_BLOCK_SIZE - used);
        gather.staged += FILE_BLOCK_SIZE - used;
    }
    return ok && write_gathered(&gather, err);
}

bool segment_writer_append(struct segment_writers *writers, struct segment_writer *writer,
                           struct segment_name segment, int64_t position, const struct bytes *parts,
                           size_t count, enum write_path path, struct error *err)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size += parts[i].size;
    }
    if (writer->file != NULL && writer->size != position) {
        /* This append has been tried before. Undo what it left. */
        if (!file_truncate(writer->file, position, err)) {
            return false;
        }
        segment_writer_close(writer);
    }
    /* Going back to the page cache would have it read the padded block first. */
    const bool direct = path != WRITE_CACHED && (size >= DIRECT_MIN || writer->is_padded);
    if (!direct && !segment_writer_unpad(writer, err)) {
        return false;
    }
    if ((writer->file == NULL || direct != (writer->last_block != NULL)) &&
        !reopen(writers, writer, segment, position, direct, err)) {
        return false;
    }
    list_remove(&writer->in_open);
    list_append(&writers->open, &writer->in_open);
    writer->is_in_use = true;

    const bool ok = direct ? append_direct(writers, writer, parts, count, err)
                           : file_write(writer->file, position, parts, count, err);
    writer->size += (int64_t)size;
    return ok;
}
