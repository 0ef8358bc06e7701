#include "metadata/partition_pack.h"

#include "protocol/deflater.h"
#include "protocol/record.h"

/* Fewer are not worth a compression context. */
#define COMPRESSED_MIN_COUNT 64

/* Several times what the largest cluster needs. */
#define INFLATED_MAX_BYTES (1024 * MIB)

static struct buffer compress(struct batch_builder *builder)
{
    const struct bytes plain = batch_builder_finish(builder, NO_PRODUCER).bytes;
    const struct compression compression = {
        builder->record_count >= COMPRESSED_MIN_COUNT ? CODEC_ZSTD : CODEC_NONE, .level = 1};
    struct buffer packed = {0};
    struct deflater *deflater = deflater_open();
    deflater_pack(deflater, compression, plain, bytes_range(plain, BATCH_HEADER_SIZE, plain.size),
                  &packed);
    deflater_close(&deflater);
    return packed;
}

void partition_pack(struct partition_list records, struct chain *out)
{
    if (records.count == 0) {
        return;
    }
    struct batch_builder builder = {0};
    struct buffer value = {0};
    EACH (record, records) {
        value.size = 0;
        stored_encode(&partition_record_stored, *record, &value);
        batch_builder_add(&builder, 0, BYTES_NULL, buffer_bytes(&value));
    }
    const struct buffer packed = compress(&builder);
    struct blob *blob = blob_adopt(memory_resize(packed.data, packed.size, 1), packed.size);
    chain_add(out, (struct slice){blob, {blob->data, blob->size}});
    blob_release(&blob);
    buffer_deinit(&value);
    batch_builder_deinit(&builder);
}

static bool unload_record(struct bytes value, struct image *image)
{
    struct arena arena = {0};
    struct partition_record record;
    struct error ignored;
    const bool is_taken =
        stored_decode(&partition_record_stored, value, &arena, &record, &ignored) &&
        image_put_partition(image, &record);
    arena_deinit(&arena);
    return is_taken;
}

size_t partition_pack_unload(struct bytes packed, struct image *image)
{
    struct batch batch;
    if (batch_take(&packed, &batch) != BATCH_OK) {
        return packed.size > 0;
    }
    size_t left_out = (size_t)MAX(batch.header.record_count, 1);
    struct inflater *inflater = inflater_open(INFLATED_MAX_BYTES);
    struct record_reader reader;
    if (batch_crc_holds(&batch) && record_reader_init(&reader, &batch, inflater) == KAFKA_NONE) {
        for (struct record record; record_reader_next(&reader, &record);) {
            left_out -= unload_record(record.value, image);
        }
    }
    inflater_close(&inflater);
    return left_out;
}
