#include "storage/log/journal.h"

#include <errno.h>

#include "storage/log/folder.h"

#define FRAME_TARGET_SIZE MIB

/* A synced write that grows a file is slow, so it brings this many zeroes along for later ones. */
#define GROWTH_STEP (256 * KIB)

static struct path file_name(int number)
{
    return path_format("journal.%d", number);
}

/* Adds `size` bytes to the frame for the caller to fill. */
static uint8_t *extend(struct journal *journal, size_t size)
{
    if (journal->frame_size + size > journal->frame_capacity) {
        journal->frame_capacity = MAX(2 * FRAME_TARGET_SIZE, 2 * (journal->frame_size + size));
        uint8_t *larger = memory_aligned(FILE_BLOCK_SIZE, journal->frame_capacity);
        if (journal->frame != NULL) {
            memcpy(larger, journal->frame, journal->frame_size);
        }
        memory_free(journal->frame);
        journal->frame = larger;
    }
    journal->frame_size += size;
    return journal->frame + journal->frame_size - size;
}

static void add_zeroes(struct journal *journal, size_t size)
{
    memset(extend(journal, size), 0, size);
}

static bool open_file(struct journal *journal, struct dir *root, int number, struct error *err)
{
    struct journal_file *file = &journal->files[number];
    const struct path name = file_name(number);
    file->cached = file_open(root, name.text, FILE_CREATE, err);
    if (file->cached == NULL) {
        return false;
    }
    file->synced = file_open(root, name.text, FILE_WRITE | FILE_DIRECT | FILE_SYNCED, err);
    return file->synced != NULL &&
           file_write(file->synced, 0, &(struct bytes){journal->frame, FILE_BLOCK_SIZE}, 1, err) &&
           file_size(file->cached, &file->size, err);
}

bool journal_init(struct journal *journal, struct dir *root, int64_t generation, int64_t nonce,
                  struct error *err)
{
    *journal = (struct journal){.generation = generation, .nonce = nonce};
    add_zeroes(journal, FILE_BLOCK_SIZE);
    journal->frame_size = STORED_FRAME_HEADER_SIZE;
    return open_file(journal, root, 0, err) && open_file(journal, root, 1, err) &&
           dir_sync(root, err);
}

void journal_deinit(struct journal *journal)
{
    for (int i = 0; i < JOURNAL_FILES; i++) {
        file_close(&journal->files[i].synced);
        file_close(&journal->files[i].cached);
    }
    memory_free(journal->frame);
}

void journal_add(struct journal *journal, struct entry entry, const struct bytes *parts,
                 size_t count)
{
    for (size_t i = 0; i < count; i++) {
        entry.body.size += parts[i].size;
    }
    uint8_t *at = extend(journal, ENTRY_HEADER_SIZE + entry.body.size);
    entry_encode_header(&entry, at);
    at += ENTRY_HEADER_SIZE;
    for (size_t i = 0; i < count; i++) {
        at = mempcpy(at, parts[i].data, parts[i].size);
    }
}

bool journal_frame_is_full(const struct journal *journal)
{
    return journal->frame_size >= FRAME_TARGET_SIZE;
}

/* A generation's first block is an empty frame that names it. */
static bool write_header(struct journal *journal, struct journal_file *file, struct error *err)
{
    _Alignas(FILE_BLOCK_SIZE) uint8_t block[FILE_BLOCK_SIZE] = {0};
    stored_frame_seal(block, STORED_FRAME_HEADER_SIZE, journal->generation, journal->nonce);
    const bool ok = file_write(file->synced, 0, &(struct bytes){block, sizeof block}, 1, err);
    journal->position = ok ? (int64_t)sizeof block : 0;
    return ok;
}

static bool write_frame(struct journal *journal, bool sync, struct error *err)
{
    struct journal_file *file = &journal->files[journal->generation % JOURNAL_FILES];
    if (journal->position == 0 && !write_header(journal, file, err)) {
        return false;
    }
    stored_frame_seal(journal->frame, journal->frame_size, journal->generation, journal->nonce);
    add_zeroes(journal, roundup(journal->frame_size, FILE_BLOCK_SIZE) - journal->frame_size);

    const int64_t end = journal->position + (int64_t)journal->frame_size;
    if (sync && end > file->size && journal->frame_size < GROWTH_STEP / 4) {
        add_zeroes(journal, GROWTH_STEP);
    }
    const struct bytes blocks = {journal->frame, journal->frame_size};
    if (!file_write(sync ? file->synced : file->cached, journal->position, &blocks, 1, err)) {
        return false;
    }
    file->size = MAX(file->size, journal->position + (int64_t)blocks.size);
    journal->position = end;
    return true;
}

bool journal_write(struct journal *journal, bool sync, struct error *err)
{
    const bool ok =
        journal->frame_size == STORED_FRAME_HEADER_SIZE || write_frame(journal, sync, err);
    journal->frame_size = STORED_FRAME_HEADER_SIZE;
    return ok;
}

bool journal_commit(struct journal *journal, struct bytes entries, struct error *err)
{
    memcpy(extend(journal, entries.size), entries.data, entries.size);
    return journal_write(journal, true, err);
}

void journal_turn(struct journal *journal)
{
    if (journal->position > 0) {
        journal->generation++;
        journal->position = 0;
    }
}

static bool load_image(struct journal_image *image, struct file *file, int64_t oldest,
                       struct error *err)
{
    uint8_t header[STORED_FRAME_HEADER_SIZE];
    size_t got = 0;
    if (!file_read(file, 0, header, sizeof header, &got, err)) {
        return false;
    }
    if (!stored_frame_parse(bytes_at(header, got), &image->header) ||
        image->header.generation < oldest) {
        return true;
    }
    /* Replay acts on these frames, so a second attempt at it must find them too. */
    int64_t size = 0;
    return (file_sync(file, err) || sync_failed(err)) && file_size(file, &size, err) &&
           file_read(file, 0, buffer_extend(&image->content, (size_t)size), (size_t)size,
                     &image->content.size, err);
}

bool journal_image_load(struct journal_image *image, struct dir *root, int number, int64_t oldest,
                        struct error *err)
{
    *image = (struct journal_image){.position = FILE_BLOCK_SIZE};
    struct file *file = file_open(root, file_name(number).text, FILE_WRITE, err);
    const bool ok = file != NULL ? load_image(image, file, oldest, err) : err->code == ENOENT;
    file_close(&file);
    return ok;
}

bool journal_image_next(struct journal_image *image, struct bytes *entries)
{
    const struct bytes content = buffer_bytes(&image->content);
    for (; image->position < content.size; image->position += FILE_BLOCK_SIZE) {
        struct stored_frame frame;
        if (stored_frame_parse(bytes_range(content, image->position, content.size), &frame) &&
            frame.generation == image->header.generation && frame.nonce == image->header.nonce) {
            image->position +=
                roundup(STORED_FRAME_HEADER_SIZE + frame.entries.size, FILE_BLOCK_SIZE);
            *entries = frame.entries;
            return true;
        }
    }
    return false;
}
