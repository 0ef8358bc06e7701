#include "controller/quorum/spare.h"

#include <errno.h>

#define SPARE_FILE "spare"

/* Twice what the write-ahead log grows to before SQLite begins it again. */
#define FULL_SIZE ((int64_t)(8 * MIB))

/* Another program may take what a write leaves of a piece, so there are many. */
#define PIECE_SIZE (FULL_SIZE / 32)

static void measure(struct spare *spare, struct file *file)
{
    struct error ignored;
    int64_t size = 0;
    if (file != NULL && file_size(file, &size, &ignored)) {
        spare->size = size;
    }
}

static void resize(struct spare *spare, int64_t size)
{
    struct error err;
    const bool grows = size > spare->size;
    struct file *file = file_open(spare->dir, SPARE_FILE, grows ? FILE_CREATE : FILE_WRITE, &err);
    if (file != NULL && !(grows ? file_allocate : file_truncate)(file, size, &err)) {
        spare->is_unsupported = err.code == EOPNOTSUPP;
    }
    measure(spare, file);
    file_close(&file);
}

void spare_init(struct spare *spare, struct dir *dir)
{
    *spare = (struct spare){.dir = dir};
    struct error ignored;
    struct file *file = file_open(dir, SPARE_FILE, FILE_READ, &ignored);
    measure(spare, file);
    file_close(&file);
}

void spare_replenish(struct spare *spare)
{
    struct error ignored;
    int64_t free_bytes = 0;
    int64_t total_bytes = 0;
    if (spare->size < FULL_SIZE && !spare->is_unsupported &&
        dir_space(spare->dir, &free_bytes, &total_bytes, &ignored) &&
        free_bytes - (FULL_SIZE - spare->size) >= FULL_SIZE) {
        resize(spare, FULL_SIZE);
    }
}

bool spare_give_piece(struct spare *spare)
{
    const int64_t before = spare->size;
    if (before > 0) {
        resize(spare, MAX(before - PIECE_SIZE, 0));
    }
    return spare->size < before;
}
