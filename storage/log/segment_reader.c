#include "storage/log/segment_reader.h"

#include <inttypes.h>

bool segment_reader_init(struct segment_reader *reader, struct segment_name segment,
                         struct index_entry from, int64_t limit, size_t read_ahead,
                         struct error *err)
{
    *reader = (struct segment_reader){
        .file =
            file_open(segment.root, segment_path(segment, SEGMENT_SUFFIX).text, FILE_DIRECT, err),
        .at = from,
        .limit = limit,
        .read_ahead = read_ahead,
    };
    return reader->file != NULL;
}

void segment_reader_deinit(struct segment_reader *reader)
{
    file_close(&reader->file);
    blob_release(&reader->window);
    blob_release(&reader->spare);
}

static int64_t block_of(int64_t position)
{
    return position - position % (int64_t)FILE_BLOCK_SIZE;
}

static struct bytes buffered(const struct segment_reader *reader)
{
    const size_t skipped = (size_t)(reader->at.position - reader->window_position);
    if (reader->window == NULL || skipped >= reader->window_size) {
        return BYTES("");
    }
    return bytes_at(reader->window->data + skipped, reader->window_size - skipped);
}

/* The whole blocks that the window has from `position`, which starts a block, on. */
static struct bytes blocks_from(const struct segment_reader *reader, int64_t position)
{
    const size_t passed = (size_t)(position - reader->window_position);
    const size_t held = reader->window_size - reader->window_size % FILE_BLOCK_SIZE;
    return reader->window != NULL && passed < held
               ? bytes_at(reader->window->data + passed, held - passed)
               : BYTES("");
}

static struct blob *take_window(struct segment_reader *reader, size_t size)
{
    struct blob *window = reader->spare;
    if (window != NULL && window->size >= size) {
        reader->spare = NULL;
        return window;
    }
    window = reader->window;
    return window != NULL && window->size >= size && window->references == 1
               ? blob_retain(window)
               : blob_adopt(memory_aligned(FILE_BLOCK_SIZE, size), size);
}

/*
 * Moves the window to the next batch's block, with room for `size` bytes, and `kept` as the first.
 */
static void slide(struct segment_reader *reader, size_t size, struct bytes kept)
{
    struct blob *window = take_window(reader, size);
    reader->window_position = block_of(reader->at.position);
    reader->window_size = MIN(kept.size, size);
    memmove(window->data, kept.data, reader->window_size);
    blob_release(&reader->window);
    reader->window = window;
}

/*
 * How much of the file is needed from the next batch's block on, to have `size` bytes of batches.
 */
static size_t span_of(const struct segment_reader *reader, size_t size)
{
    return (size_t)reader->at.position % FILE_BLOCK_SIZE +
           MIN(size, (size_t)(reader->limit - reader->at.position));
}

/* Makes the window `wanted` bytes long, unless the file ends first. It has room for them. */
static bool extend(struct segment_reader *reader, size_t wanted, struct error *err)
{
    const size_t held = reader->window_size - reader->window_size % FILE_BLOCK_SIZE;
    size_t got = 0;
    const bool ok =
        file_read(reader->file, reader->window_position + (int64_t)held,
                  reader->window->data + held, roundup(wanted, FILE_BLOCK_SIZE) - held, &got, err);
    reader->window_size = ok ? MIN(held + got, wanted) : 0;
    return ok;
}

/* Buffers the next `needed` bytes, unless they would pass the limit or the file's end. */
static bool fill(struct segment_reader *reader, size_t needed, struct error *err)
{
    if (buffered(reader).size >= needed || needed > (size_t)(reader->limit - reader->at.position)) {
        return true;
    }
    const int64_t block = block_of(reader->at.position);
    const size_t wanted = span_of(reader, MAX(needed, reader->read_ahead));
    const size_t size = roundup(wanted, FILE_BLOCK_SIZE);
    if (reader->window == NULL || block != reader->window_position || size > reader->window->size) {
        slide(reader, size, blocks_from(reader, block));
    }
    return extend(reader, wanted, err);
}

struct bookmark segment_reader_mark(const struct segment_reader *reader, struct index_entry at)
{
    return (struct bookmark){
        at, {blob_retain(reader->window), blocks_from(reader, block_of(at.position))}};
}

bool segment_reader_resume(struct segment_reader *reader, const struct bookmark *bookmark,
                           struct error *err)
{
    const size_t wanted = span_of(reader, reader->read_ahead);
    slide(reader, roundup(wanted, FILE_BLOCK_SIZE), bookmark->rest.bytes);
    return extend(reader, wanted, err);
}

void segment_reader_expect(struct segment_reader *reader, int64_t end_offset,
                           const struct epochs *epochs)
{
    reader->end_offset = end_offset;
    reader->epochs = epochs;
}

static bool is_expected(const struct segment_reader *reader, const struct batch_header *header)
{
    const struct index_entry *at = &reader->at;
    const bool is_last = at->position + (int64_t)header->size == reader->limit;
    const bool ends_well = is_last ? header->end_offset == reader->end_offset
                                   : header->end_offset < reader->end_offset;
    return header->base_offset == at->offset && (reader->end_offset == 0 || ends_well) &&
           (reader->epochs == NULL ||
            header->leader_epoch == epochs_at(reader->epochs, at->offset));
}

enum scan_status segment_reader_next(struct segment_reader *reader, struct batch *batch,
                                     struct error *err)
{
    struct index_entry *at = &reader->at;
    if (at->position >= reader->limit) {
        return SCAN_END;
    }
    if (!fill(reader, BATCH_HEADER_SIZE, err)) {
        return SCAN_FAILED;
    }
    const bool has_header = batch_parse_header(buffered(reader), &batch->header) == BATCH_OK &&
                            is_expected(reader, &batch->header);
    if (has_header && !fill(reader, batch->header.size, err)) {
        return SCAN_FAILED;
    }
    struct bytes rest = buffered(reader);
    if (!has_header || batch_take(&rest, batch) != BATCH_OK || !batch_crc_holds(batch)) {
        error_set(err, "the batch at offset %" PRId64 ", position %" PRId64 ", is damaged",
                  at->offset, at->position);
        return SCAN_BAD;
    }
    at->offset = batch->header.end_offset;
    at->position += (int64_t)batch->header.size;
    at->max_timestamp_ms = MAX(at->max_timestamp_ms, batch->header.max_timestamp_ms);
    return SCAN_BATCH;
}

bool segment_reader_has_next(const struct segment_reader *reader)
{
    struct bytes rest = buffered(reader);
    struct batch batch;
    return batch_take(&rest, &batch) == BATCH_OK;
}
