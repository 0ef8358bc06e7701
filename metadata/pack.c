#include "metadata/pack.h"

#include "protocol/deflater.h"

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

void pack_finish(struct batch_builder *builder, struct chain *out)
{
    if (builder->record_count > 0) {
        const struct buffer packed = compress(builder);
        struct blob *blob = blob_adopt(memory_resize(packed.data, packed.size, 1), packed.size);
        chain_add(out, (struct slice){blob, {blob->data, blob->size}});
        blob_release(&blob);
    }
    batch_builder_deinit(builder);
}

size_t pack_unload(struct bytes packed, bool (*take)(void *context, const struct record *record),
                   void *context)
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
            left_out -= take(context, &record);
        }
    }
    inflater_close(&inflater);
    return left_out;
}
