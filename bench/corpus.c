#include "bench/corpus.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "protocol/deflater.h"
#include "protocol/record.h"
#include "tests/client/clock.h"

bool corpus_init(struct corpus *corpus, const char *path, size_t value_size, struct error *err)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return error_set_errno(err, errno, "opening %s", path);
    }
    const off_t size = lseek(file, 0, SEEK_END);
    const void *data = size >= (off_t)value_size ? mmap(NULL, (size_t)size, PROT_READ,
                                                        MAP_PRIVATE | MAP_POPULATE, file, 0)
                                                 : MAP_FAILED;
    close(file);
    if (data == MAP_FAILED) {
        return error_set(err, "cannot read a value from %s", path);
    }
    *corpus = (struct corpus){.text = bytes_at(data, (size_t)size)};
    return true;
}

void corpus_deinit(struct corpus *corpus)
{
    if (corpus->text.size > 0) {
        munmap((void *)corpus->text.data, corpus->text.size);
    }
    *corpus = (struct corpus){0};
}

struct bytes corpus_next_value(struct corpus *corpus, size_t size)
{
    const size_t start = corpus->position + size <= corpus->text.size ? corpus->position : 0;
    corpus->position = start + size;
    return bytes_range(corpus->text, start, start + size);
}

struct bytes corpus_make_batch(struct corpus *corpus, struct batch_shape shape, enum codec codec,
                               struct arena *arena)
{
    struct batch_builder builder = {0};
    for (int32_t i = 0; i < shape.record_count; i++) {
        batch_builder_add(&builder, clock_wall_ms(), BYTES_NULL,
                          corpus_next_value(corpus, shape.value_size));
    }
    const struct bytes plain = batch_builder_finish(&builder, NO_PRODUCER).bytes;
    struct deflater *deflater = deflater_open();
    struct buffer packed = {0};
    deflater_pack(deflater, (struct compression){.codec = codec}, plain,
                  bytes_range(plain, BATCH_HEADER_SIZE, plain.size), &packed);
    const struct bytes batch = arena_copy(arena, buffer_bytes(&packed));
    buffer_deinit(&packed);
    deflater_close(&deflater);
    batch_builder_deinit(&builder);
    return batch;
}
