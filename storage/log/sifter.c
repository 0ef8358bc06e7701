#include "storage/log/sifter.h"

#include <inttypes.h>

#include "protocol/record.h"

/* As many records of a batch as the map takes at once. */
struct group {
    size_t count;
    struct record records[KEY_GROUP_MAX];
    struct bytes keys[KEY_GROUP_MAX];
    const uint8_t *ends[KEY_GROUP_MAX]; /* Of each record's bytes. */
};

/* Leaves out the records before `from`. False if there are no more. */
static bool take_group(struct record_reader *reader, int64_t from, struct group *group)
{
    size_t count = 0;
    while (count < KEY_GROUP_MAX && record_reader_next(reader, &group->records[count])) {
        group->keys[count] = group->records[count].key;
        group->ends[count] = reader->cursor.rest.data;
        count += group->records[count].offset >= from;
    }
    group->count = count;
    return count > 0;
}

static bool refuse(const struct batch *batch, struct error *err)
{
    return error_set(err, "the records of the batch at offset %" PRId64 " cannot be decoded",
                     batch->header.base_offset);
}

static bool is_exempt(const struct batch_header *header)
{
    return header->record_count == 0 || header->is_control;
}

static bool is_tombstone(const struct record *record)
{
    return bytes_is_null(record->value);
}

static void note_tombstone(struct sifter *sifter, int64_t offset)
{
    sifter->grave.from = sifter->grave.to == 0 ? offset : sifter->grave.from;
    sifter->grave.to = offset + 1;
}

/* True if the tombstone there goes. */
static bool purge(struct sifter *sifter, int64_t offset)
{
    if (offset >= sifter->purge_end) {
        return false;
    }
    sifter->purged_end = MAX(sifter->purged_end, offset + 1);
    return true;
}

static void learn_group(struct sifter *sifter, const struct group *group)
{
    const size_t count = key_map_add(sifter->map, group->keys, group->count);
    for (const struct record *record = group->records; record < group->records + count; record++) {
        if (is_tombstone(record)) {
            note_tombstone(sifter, record->offset);
        }
    }
    if (count < group->count) {
        sifter->is_full = true;
        sifter->learned_end = group->records[count].offset;
    }
}

bool sifter_learn(struct sifter *sifter, const struct batch *batch, struct error *err)
{
    if (batch->header.end_offset <= sifter->dirty_from) {
        return true;
    }
    sifter->learned_end = batch->header.end_offset;
    if (batch->header.is_control) {
        note_tombstone(sifter, batch->header.base_offset);
    }
    if (is_exempt(&batch->header)) {
        return true;
    }
    struct record_reader reader;
    if (record_reader_init(&reader, batch, sifter->inflater) != KAFKA_NONE) {
        return refuse(batch, err);
    }
    for (struct group group; !sifter->is_full && take_group(&reader, sifter->dirty_from, &group);) {
        learn_group(sifter, &group);
    }
    return !reader.cursor.failed || refuse(batch, err);
}

static bool survives(struct sifter *sifter, const struct record *record, bool is_learned_key)
{
    if (record->offset >= sifter->learned_end) {
        return true;
    }
    if (record->offset >= sifter->dirty_from) {
        const size_t number = sifter->next_record++;
        return key_map_count_last(sifter->map, number, number + 1) > 0;
    }
    if (is_learned_key || bytes_is_null(record->key)) {
        return false;
    }
    return !(is_tombstone(record) && purge(sifter, record->offset));
}

/* What survives of one batch. Neighbours are copied together, and only once something has gone. */
struct survivors {
    int32_t count;
    int64_t max_timestamp_ms;
    struct bytes run; /* Not yet in the sifter's `kept`. */
};

static void sift_group(struct sifter *sifter, const struct group *group,
                       struct survivors *survivors)
{
    bool is_learned_key[KEY_GROUP_MAX] = {0};
    if (group->records[0].offset < sifter->dirty_from && key_map_key_count(sifter->map) > 0) {
        key_map_find(sifter->map, group->keys, group->count, is_learned_key);
    }
    for (size_t i = 0; i < group->count; i++) {
        const struct record *record = &group->records[i];
        if (survives(sifter, record, is_learned_key[i])) {
            survivors->count++;
            survivors->max_timestamp_ms = MAX(survivors->max_timestamp_ms, record->timestamp_ms);
            survivors->run.size = (size_t)(group->ends[i] - survivors->run.data);
        } else {
            buffer_put(&sifter->kept, survivors->run);
            survivors->run = bytes_at(group->ends[i], 0);
        }
    }
}

static bool sift_records(struct sifter *sifter, struct batch *batch, struct error *err)
{
    struct record_reader reader;
    if (record_reader_init(&reader, batch, sifter->inflater) != KAFKA_NONE) {
        return refuse(batch, err);
    }
    struct survivors survivors = {0, NO_TIMESTAMP, bytes_at(reader.cursor.rest.data, 0)};
    sifter->kept.size = sifter->packed.size = 0;
    for (struct group group; take_group(&reader, 0, &group);) {
        sift_group(sifter, &group, &survivors);
    }
    if (reader.cursor.failed) {
        return refuse(batch, err);
    }
    if (survivors.count == 0 || survivors.count == batch->header.record_count) {
        batch->header.record_count = survivors.count;
        return true;
    }
    buffer_put(&sifter->kept, survivors.run);
    struct compression_settings levels = sifter->compression;
    levels.type = COMPRESSION_OF_PRODUCER;
    uint8_t header[BATCH_HEADER_SIZE];
    batch_thin_header(batch, survivors.count, survivors.max_timestamp_ms, header);
    *batch = deflater_pack(sifter->deflater, compression_for(&levels, batch->header.codec),
                           bytes_at(header, sizeof header), buffer_bytes(&sifter->kept),
                           &sifter->packed);
    return true;
}

bool sifter_knows(const struct sifter *sifter, const struct batch_header *header)
{
    return !is_exempt(header) && header->base_offset >= sifter->dirty_from &&
           header->end_offset <= sifter->learned_end;
}

bool sifter_pass_over(struct sifter *sifter, size_t count)
{
    if (key_map_count_last(sifter->map, sifter->next_record, sifter->next_record + count) > 0) {
        return false;
    }
    sifter->next_record += count;
    return true;
}

bool sifter_sift(struct sifter *sifter, struct batch *batch, struct error *err)
{
    struct batch_header *header = &batch->header;
    if (header->is_control && purge(sifter, header->base_offset)) {
        header->record_count = 0;
    }
    if (is_exempt(header)) {
        return true;
    }
    if (sifter_knows(sifter, header)) {
        const size_t count = (size_t)header->record_count;
        const size_t last_count =
            key_map_count_last(sifter->map, sifter->next_record, sifter->next_record + count);
        if (last_count == 0 || last_count == count) {
            sifter->next_record += count;
            header->record_count = (int32_t)last_count;
            return true;
        }
    }
    return sift_records(sifter, batch, err);
}

void sifter_deinit(struct sifter *sifter)
{
    key_map_close(&sifter->map);
    inflater_close(&sifter->inflater);
    deflater_close(&sifter->deflater);
    buffer_deinit(&sifter->kept);
    buffer_deinit(&sifter->packed);
}
