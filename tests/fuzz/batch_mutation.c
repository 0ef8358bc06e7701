#include "tests/fuzz/batch_mutation.h"

#include "protocol/batch_layout.h"
#include "protocol/deflater.h"

static void pack(enum codec codec, struct bytes header, struct bytes records, struct buffer *out)
{
    struct deflater *deflater = deflater_open();
    deflater_pack(deflater, (struct compression){.codec = codec}, header, records, out);
    deflater_close(&deflater);
}

struct bytes batch_sample(enum codec codec, struct producer_stamp producer, bool is_transactional,
                          struct arena *arena)
{
    const int64_t time_ms = 1800000000000; /* When the simulator's calendar starts. */
    struct buffer headers = {0};
    record_put_header(&headers, (struct record_header){BYTES("trace"), BYTES("1")});
    record_put_header(&headers, (struct record_header){BYTES("none"), BYTES_NULL});
    struct batch_builder builder = {.is_transactional = is_transactional};
    batch_builder_add(&builder, time_ms, BYTES("key"), BYTES("again and again and again"));
    batch_builder_add(&builder, time_ms + 9, BYTES("key"), BYTES_NULL);
    builder.headers = buffer_bytes(&headers);
    builder.header_count = 2;
    batch_builder_add(&builder, time_ms - 9, codec == CODEC_GZIP ? BYTES_NULL : BYTES("k"),
                      BYTES(""));
    const struct bytes plain = batch_builder_finish(&builder, producer).bytes;

    struct buffer packed = {0};
    pack(codec, plain, bytes_range(plain, BATCH_HEADER_SIZE, plain.size), &packed);
    const struct bytes sample = arena_copy(arena, buffer_bytes(&packed));
    buffer_deinit(&packed);
    buffer_deinit(&headers);
    batch_builder_deinit(&builder);
    return sample;
}

void batches_mend(struct buffer *batches)
{
    struct bytes rest = buffer_bytes(batches);
    for (struct batch batch; batch_take(&rest, &batch) == BATCH_OK;) {
        batch_seal((uint8_t *)batch.bytes.data, batch.bytes.size);
    }
}

void mutate_stored_number(uint8_t *at, size_t size)
{
    uint8_t wide[sizeof(int64_t)] = {0};
    memcpy(wide + sizeof wide - size, at, size);
    store_int64(wide, mutate_number(load_int64(wide)));
    memcpy(at, wide + sizeof wide - size, size);
}

static void mutate_header(uint8_t *header)
{
    static const size_t starts[] = {
        BATCH_AT_BASE_OFFSET,
        BATCH_AT_LENGTH,
        BATCH_AT_LEADER_EPOCH,
        BATCH_AT_FORMAT,
        BATCH_AT_CRC,
        BATCH_AT_ATTRIBUTES,
        BATCH_AT_LAST_OFFSET_DELTA,
        BATCH_AT_BASE_TIMESTAMP,
        BATCH_AT_MAX_TIMESTAMP,
        BATCH_AT_PRODUCER_ID,
        BATCH_AT_PRODUCER_EPOCH,
        BATCH_AT_BASE_SEQUENCE,
        BATCH_AT_RECORD_COUNT,
        BATCH_HEADER_SIZE,
    };
    const size_t field = choose(COUNT_OF(starts) - 1);
    if (starts[field] == BATCH_AT_ATTRIBUTES || starts[field] == BATCH_AT_CRC) {
        header[BATCH_AT_ATTRIBUTES + 1] ^= (uint8_t)(1U << choose(8));
    } else {
        mutate_stored_number(header + starts[field], starts[field + 1] - starts[field]);
    }
}

/* Adds `batch` with other records, or with other compressed bytes. */
static void put_changed(const struct batch *batch, struct buffer *out)
{
    struct inflater *inflater = inflater_open(MIB);
    struct record_reader reader;
    struct buffer body = {0};
    if (choose(2) == 0 && record_reader_init(&reader, batch, inflater) == KAFKA_NONE) {
        buffer_put(&body, reader.cursor.rest);
        mutate_bytes(&body);
        pack(choose(4) == 0 ? (enum codec)choose(CODEC_ZSTD + 1) : batch->header.codec,
             batch->bytes, buffer_bytes(&body), out);
    } else {
        buffer_put(&body, bytes_range(batch->bytes, BATCH_HEADER_SIZE, batch->bytes.size));
        mutate_bytes(&body);
        struct batch_header header = batch->header;
        header.size = BATCH_HEADER_SIZE + body.size;
        uint8_t *at = buffer_extend(out, BATCH_HEADER_SIZE);
        batch_stamp(&header, memcpy(at, batch->bytes.data, BATCH_HEADER_SIZE));
        buffer_put(out, buffer_bytes(&body));
    }
    buffer_deinit(&body);
    inflater_close(&inflater);
}

bool batches_mutate(struct buffer *batches, struct arena *arena)
{
    const struct bytes all = arena_copy(arena, buffer_bytes(batches));
    struct bytes rest = all;
    struct batch chosen = {0};
    size_t count = 0;
    for (struct batch batch; batch_take(&rest, &batch) == BATCH_OK;) {
        if (choose(++count) == 0) {
            chosen = batch;
        }
    }
    if (chosen.bytes.data == NULL) {
        return false;
    }
    const size_t position = (size_t)(chosen.bytes.data - all.data);
    if (choose(2) == 0) {
        mutate_header(batches->data + position);
        return true;
    }
    batches->size = position;
    put_changed(&chosen, batches);
    buffer_put(batches, bytes_range(all, position + chosen.bytes.size, all.size));
    return true;
}
