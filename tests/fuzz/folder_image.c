#include "tests/fuzz/folder_image.h"

#include <limits.h>

#include "storage/log/checkpoint.h"
#include "storage/log/entry.h"
#include "storage/log/segment_index.h"
#include "tests/fuzz/batch_mutation.h"

enum {
    FLAG_UNMENDED = 1,
};

struct piece {
    uint8_t flags;
    struct bytes path;
    struct bytes content;
};

static bool is_journal(struct bytes path)
{
    return bytes_start_with(path, BYTES("journal."));
}

static bool has_frames(struct bytes path)
{
    return is_journal(path) || bytes_equal(path, BYTES(CHECKPOINT_FILE)) ||
           bytes_equal(path, BYTES("clean-shutdown"));
}

static bool read_piece(struct bytes part, struct piece *piece)
{
    struct cursor in = cursor_over(part);
    piece->flags = (uint8_t)cursor_int8(&in);
    piece->content = in.rest;
    piece->path = bytes_split(&piece->content, '\0');
    return !bytes_is_null(piece->content) && piece->path.size > 0 && piece->path.size <= NAME_MAX;
}

static void put_piece(const struct piece *piece, struct buffer *part)
{
    buffer_put_int8(part, (int8_t)piece->flags);
    buffer_put(part, piece->path);
    buffer_put_int8(part, '\0');
    buffer_put(part, piece->content);
}

/* Seeds */

static void seed_piece(struct bytes path, struct bytes content)
{
    struct buffer part = {0};
    put_piece(&(struct piece){0, path, content}, &part);
    seed_part(buffer_bytes(&part));
    buffer_deinit(&part);
}

static void seed_file(struct dir *root, struct bytes path)
{
    struct buffer content = {0};
    struct error err;
    ASSERT(file_load(root, (const char *)path.data, 16 * MIB, &content, &err));
    struct bytes rest = buffer_bytes(&content);
    /* Larger ones are blank files that only hold room on the disk. */
    if (!has_frames(path) && rest.size <= INPUT_MAX_SIZE) {
        seed_piece(path, rest);
    }
    for (struct stored_frame frame; has_frames(path) && stored_frame_parse(rest, &frame);) {
        const size_t size = STORED_FRAME_HEADER_SIZE + frame.entries.size;
        seed_piece(path, bytes_range(rest, 0, size));
        const size_t step = is_journal(path) ? roundup(size, FILE_BLOCK_SIZE) : size;
        rest = bytes_range(rest, MIN(step, rest.size), rest.size);
    }
    buffer_deinit(&content);
}

void folder_image_seed(struct dir *root, struct arena *arena)
{
    struct dir_listing listing;
    struct error err;
    ASSERT(dir_list(root, &listing, &err));
    EACH (entry, listing) {
        if (!entry->is_dir) {
            seed_file(root, string_bytes(entry->name));
            continue;
        }
        struct dir_listing files;
        ASSERT(folder_list(root, entry->name.data, &files, &err));
        EACH (file, files) {
            seed_file(root, arena_format(arena, "%s/%s", entry->name.data, file->name.data));
        }
        dir_listing_deinit(&files);
    }
    dir_listing_deinit(&listing);
    seed_end();
}

/* Writing */

static void mend_index(struct buffer *index, struct bytes content)
{
    index->size = 0;
    struct cursor in = cursor_over(content);
    while (in.rest.size >= INDEX_ENTRY_SIZE) {
        struct index_entry entry = {.offset = cursor_int64(&in)};
        entry.max_timestamp_ms = cursor_int64(&in);
        entry.position = cursor_int32(&in);
        (void)cursor_int32(&in);
        index_entry_put(index, entry);
    }
    buffer_put(index, in.rest);
}

static void mend(const struct piece *piece, struct buffer *content)
{
    if (has_frames(piece->path) && content->size >= STORED_FRAME_HEADER_SIZE) {
        const uint8_t *nonce = content->data + STORED_FRAME_HEADER_SIZE - sizeof(int64_t);
        const uint8_t *generation = nonce - sizeof(int64_t);
        stored_frame_seal(content->data, content->size, load_int64(generation), load_int64(nonce));
    } else if (name_has_suffix(piece->path, INDEX_SUFFIX)) {
        mend_index(content, piece->content);
    } else {
        batches_mend(content);
    }
}

static void add_to_file(struct dir *root, struct bytes path, struct bytes content,
                        struct arena *arena)
{
    struct error err;
    struct bytes name = path;
    const struct bytes folder = arena_copy(arena, bytes_split(&name, '/'));
    if (folder.size > 0 && !bytes_is_null(name)) {
        (void)dir_make(root, (const char *)folder.data, &err);
    }
    struct file *file = file_open(root, (const char *)path.data, FILE_CREATE, &err);
    int64_t end = 0;
    if (file != NULL && file_size(file, &end, &err)) {
        end = is_journal(path) ? roundup(end, (int64_t)FILE_BLOCK_SIZE) : end;
        ASSERT(file_write(file, end, &content, 1, &err));
    }
    file_close(&file);
}

void folder_image_write(struct parts parts, struct dir *root, struct arena *arena)
{
    EACH (part, parts) {
        struct piece piece;
        if (!read_piece(*part, &piece)) {
            continue;
        }
        struct buffer content = {0};
        buffer_put(&content, piece.content);
        if ((piece.flags & FLAG_UNMENDED) == 0) {
            mend(&piece, &content);
        }
        add_to_file(root, piece.path, buffer_bytes(&content), arena);
        buffer_deinit(&content);
    }
}

/* Mutation */

/* Stored numbers are not aligned, but most start with two bytes that are all zeroes or all ones. */
static bool mutate_some_number(struct buffer *content)
{
    const size_t size = choose(4) == 0 ? sizeof(int32_t) : sizeof(int64_t);
    for (int tries = 0; tries < 16 && content->size >= size; tries++) {
        uint8_t *at = content->data + choose(content->size - size + 1);
        const int16_t top = load_int16(at);
        if (top == -1 || (top == 0 && (at[size - 1] != 0 || choose(4) == 0))) {
            mutate_stored_number(at, size);
            return true;
        }
    }
    return false;
}

bool folder_image_mutate(struct buffer *part, struct arena *arena)
{
    struct piece piece;
    if (!read_piece(arena_copy(arena, buffer_bytes(part)), &piece)) {
        return false;
    }
    struct buffer content = {0};
    buffer_put(&content, piece.content);
    const size_t way = choose(16);
    if (way == 0) {
        piece.flags ^= FLAG_UNMENDED;
    } else if (way == 1) {
        content.size = choose(content.size + 1);
    } else if (way < 5 ||
               !(name_has_suffix(piece.path, SEGMENT_SUFFIX) ? batches_mutate(&content, arena)
                                                             : mutate_some_number(&content))) {
        mutate_bytes(&content);
    }
    piece.content = buffer_bytes(&content);
    part->size = 0;
    put_piece(&piece, part);
    buffer_deinit(&content);
    return true;
}
