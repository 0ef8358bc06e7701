#include "storage/log/segment_index.h"

#include <errno.h>

#include "common/crc32c.h"

enum {
    /* It seeds each checksum, so entries of another version read as missing. */
    INDEX_VERSION = 1,

    AT_OFFSET = 0,
    AT_TIMESTAMP = 8,
    AT_POSITION = 16,
    AT_CRC = 20,
};

static int32_t checksum(const uint8_t *entry)
{
    return (int32_t)crc32c_extend(INDEX_VERSION, bytes_at(entry, AT_CRC));
}

void index_entry_put(struct buffer *out, struct index_entry entry)
{
    uint8_t *at = buffer_extend(out, INDEX_ENTRY_SIZE);
    store_int64(at + AT_OFFSET, entry.offset);
    store_int64(at + AT_TIMESTAMP, entry.max_timestamp_ms);
    store_int32(at + AT_POSITION, (int32_t)entry.position);
    store_int32(at + AT_CRC, checksum(at));
}

bool index_append(struct segment_name segment, int64_t filed, const struct index_entry *entries,
                  size_t count, struct error *err)
{
    struct buffer encoded = {0};
    for (size_t i = 0; i < count; i++) {
        index_entry_put(&encoded, entries[i]);
    }
    const struct bytes bytes = buffer_bytes(&encoded);
    struct file *file =
        file_open(segment.root, segment_path(segment, INDEX_SUFFIX).text, FILE_CREATE, err);
    const bool ok = file != NULL && file_write(file, filed * INDEX_ENTRY_SIZE, &bytes, 1, err);
    file_close(&file);
    buffer_deinit(&encoded);
    return ok;
}

static bool bisect(struct file *file, int64_t base_offset, struct index_key key,
                   struct index_match *match, struct error *err)
{
    int64_t size = 0;
    if (!file_size(file, &size, err)) {
        return false;
    }
    for (int64_t high = size / INDEX_ENTRY_SIZE; match->count < high;) {
        const int64_t middle = (match->count + high) / 2;
        uint8_t at[INDEX_ENTRY_SIZE] = {0};
        size_t got = 0;
        if (!file_read(file, middle * INDEX_ENTRY_SIZE, at, sizeof at, &got, err)) {
            return false;
        }
        const struct index_entry entry = {.offset = load_int64(at + AT_OFFSET),
                                          .position = load_int32(at + AT_POSITION),
                                          .max_timestamp_ms = load_int64(at + AT_TIMESTAMP)};
        if (load_int32(at + AT_CRC) == checksum(at) && entry.offset > base_offset &&
            entry.position > 0 && index_entry_precedes(entry, key)) {
            *match = (struct index_match){entry, middle + 1};
        } else {
            high = middle;
        }
    }
    return true;
}

bool index_find(struct segment_name segment, struct index_key key, struct index_match *match,
                struct error *err)
{
    *match = (struct index_match){.entry = {.offset = segment.base_offset, .max_timestamp_ms = -1}};
    struct file *file =
        file_open(segment.root, segment_path(segment, INDEX_SUFFIX).text, FILE_READ, err);
    const bool ok =
        file != NULL ? bisect(file, segment.base_offset, key, match, err) : err->code == ENOENT;
    file_close(&file);
    return ok;
}
