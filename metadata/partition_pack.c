#include "metadata/partition_pack.h"

#include "metadata/pack.h"

void partition_pack(struct partition_list records, struct chain *out)
{
    struct batch_builder builder = {0};
    struct buffer value = {0};
    EACH (record, records) {
        value.size = 0;
        stored_encode(&partition_record_stored, *record, &value);
        batch_builder_add(&builder, 0, BYTES_NULL, buffer_bytes(&value));
    }
    buffer_deinit(&value);
    pack_finish(&builder, out);
}

static bool unload_record(void *image, const struct record *packed)
{
    struct arena arena = {0};
    struct partition_record record;
    struct error ignored;
    const bool is_taken =
        stored_decode(&partition_record_stored, packed->value, &arena, &record, &ignored) &&
        image_put_partition(image, &record);
    arena_deinit(&arena);
    return is_taken;
}

size_t partition_pack_unload(struct bytes packed, struct image *image)
{
    return pack_unload(packed, unload_record, image);
}
