#include "storage/log/salvage.h"

#include "common/map.h"
#include "protocol/marker.h"
#include "storage/log/folder.h"

#define READ_AHEAD MIB

/* Stray bytes seldom spell an offset below this, so few of them get as far as a CRC. */
#define PLAUSIBLE_OFFSET_MAX ((int64_t)1 << 48)

static bool add_file(struct dir *root, struct string path, struct bytes folder,
                     struct aside_files *files, struct error *err)
{
    ARRAY_PUSH(*files, (struct aside_file){.path = path, .folder = string_copy(folder)});
    struct file *file = file_open(root, path.data, FILE_READ, err);
    const bool ok = file != NULL && file_size(file, &ARRAY_LAST(*files).size, err);
    file_close(&file);
    return ok;
}

static bool list_folder(struct dir *root, struct string name, struct aside_files *files,
                        struct error *err)
{
    struct bytes folder;
    if (!folder_parse_aside_name(string_bytes(name), &folder)) {
        return true;
    }
    struct dir_listing listing;
    bool ok = folder_list(root, name.data, &listing, err);
    EACH (entry, listing) {
        if (ok && name_has_suffix(string_bytes(entry->name), SEGMENT_SUFFIX)) {
            ok = add_file(root, string_format("%s/%s", name.data, entry->name.data), folder, files,
                          err);
        }
    }
    dir_listing_deinit(&listing);
    return ok;
}

bool salvage_list(struct dir *root, struct aside_files *files, struct error *err)
{
    *files = (struct aside_files){0};
    struct dir_listing listing;
    bool ok = dir_list(root, &listing, err);
    EACH (entry, listing) {
        ok = ok && (!entry->is_dir || list_folder(root, entry->name, files, err));
    }
    dir_listing_deinit(&listing);
    return ok;
}

void aside_files_deinit(struct aside_files *files)
{
    EACH (file, *files) {
        string_deinit(&file->path);
        string_deinit(&file->folder);
    }
    ARRAY_DEINIT(*files);
}

struct sieve {
    struct file *file;
    int64_t position;
    int64_t size;
    struct buffer window;
    struct bytes rest; /* The part of the window from `position` on. */
};

static bool fill(struct sieve *sieve, size_t needed, struct error *err)
{
    if (sieve->rest.size >= needed || (int64_t)needed > sieve->size - sieve->position) {
        return true;
    }
    const size_t size = MAX(needed, READ_AHEAD);
    sieve->window.size = 0;
    uint8_t *data = buffer_extend(&sieve->window, size);
    sieve->rest.data = data;
    return file_read(sieve->file, sieve->position, data, size, &sieve->rest.size, err);
}

static bool sift(struct sieve *sieve, struct salvage_visitor visitor, int64_t *skipped,
                 struct error *err)
{
    while (sieve->position < sieve->size) {
        struct batch batch;
        if (!fill(sieve, BATCH_HEADER_SIZE, err)) {
            return false;
        }
        const bool is_plausible = batch_parse_header(sieve->rest, &batch.header) == BATCH_OK &&
                                  batch.header.base_offset < PLAUSIBLE_OFFSET_MAX;
        if (is_plausible && !fill(sieve, batch.header.size, err)) {
            return false;
        }
        struct bytes after = sieve->rest;
        size_t step = 1;
        if (is_plausible && batch_take(&after, &batch) == BATCH_OK && batch_crc_holds(&batch)) {
            visitor.visit(visitor.context, &batch);
            step = batch.header.size;
        } else {
            ++*skipped;
        }
        sieve->position += (int64_t)step;
        sieve->rest = bytes_range(sieve->rest, MIN(step, sieve->rest.size), sieve->rest.size);
    }
    return true;
}

bool salvage_read(struct dir *root, const char *path, struct salvage_visitor visitor,
                  int64_t *skipped, struct error *err)
{
    struct sieve sieve = {.file = file_open(root, path, FILE_READ, err), .rest = BYTES("")};
    const bool ok = sieve.file != NULL && file_size(sieve.file, &sieve.size, err) &&
                    sift(&sieve, visitor, skipped, err);
    file_close(&sieve.file);
    buffer_deinit(&sieve.window);
    return ok;
}

struct survey {
    struct aborted_transactions *aborted;
    struct map open; /* The first offset of each producer's transaction. */
    int64_t next_offset;
    bool is_past_file; /* Then it only looks for the markers of those. */
};

static void forget_open(struct survey *survey)
{
    MAP_EACH (entry, &survey->open) {
        memory_free(entry->value);
    }
    map_deinit(&survey->open);
}

static void survey_batch(void *context, const struct batch *batch)
{
    struct survey *survey = context;
    const struct batch_header *header = &batch->header;
    if (header->base_offset != survey->next_offset) {
        forget_open(survey);
    }
    survey->next_offset = header->end_offset;

    const struct bytes key = bytes_at(&header->producer_id, sizeof header->producer_id);
    int64_t *first_offset = map_get(&survey->open, key);
    struct marker marker;
    if (first_offset != NULL && marker_read(batch, &marker)) {
        if (!marker.is_commit) {
            ARRAY_PUSH(*survey->aborted,
                       (struct aborted_transaction){header->producer_id, *first_offset,
                                                    header->base_offset});
        }
        memory_free(map_remove(&survey->open, key));
    } else if (first_offset == NULL && header->is_transactional && !header->is_control &&
               !survey->is_past_file) {
        first_offset = NEW(int64_t);
        *first_offset = header->base_offset;
        map_put(&survey->open, key, first_offset);
    }
}

static bool share_folder(const struct aside_file *one, const struct aside_file *other)
{
    return strncmp(one->path.data, other->path.data, strcspn(one->path.data, "/") + 1) == 0;
}

void salvage_find_aborted(struct dir *root, const struct aside_files *files,
                          const struct aside_file *file, struct aborted_transactions *aborted)
{
    struct survey survey = {.aborted = aborted};
    const struct aside_file *next = file;
    do {
        int64_t skipped = 0;
        struct error ignored;
        if (!salvage_read(root, next->path.data, (struct salvage_visitor){survey_batch, &survey},
                          &skipped, &ignored)) {
            break;
        }
        survey.is_past_file = true;
    } while (survey.open.count > 0 && ++next < files->items + files->count &&
             share_folder(file, next));
    forget_open(&survey);
    aborted_sort(aborted);
}
