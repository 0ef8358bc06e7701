#include "storage/log/copier.h"

#include <errno.h>

#include "common/map.h"
#include "storage/log/aborts.h"
#include "storage/log/copy.h"

enum {
    FILES_PER_STEP = 256
};

/* Returns the file's suffix; or NULL if it is not one to copy. */
static const char *parse_name(const struct dir_entry *entry, int64_t *base_offset)
{
    static const char *const suffixes[] = {SEGMENT_SUFFIX, INDEX_SUFFIX, ABORTS_SUFFIX};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (segment_parse_file_name(string_bytes(entry->name), suffixes[i], base_offset)) {
            return suffixes[i];
        }
    }
    return NULL;
}

/* Leaves only those files in the copy that are the beginning of their original. */
static bool prune(const struct copier *copier, struct error *err)
{
    struct map valid = {0};
    EACH (entry, copier->files) {
        int64_t base = 0;
        if (parse_name(entry, &base) != NULL && base < copier->stale_from) {
            map_put(&valid, string_bytes(entry->name), entry);
        }
    }
    struct dir_listing copies;
    bool ok = folder_list(copier->to_root, copier->to.text, &copies, err);
    EACH (entry, copies) {
        if (ok && map_get(&valid, string_bytes(entry->name)) == NULL) {
            struct string path = string_format("%s/%s", copier->to.text, entry->name.data);
            ok = folder_erase(copier->to_root, path.data, entry->is_dir, err);
            string_deinit(&path);
        }
    }
    dir_listing_deinit(&copies);
    map_deinit(&valid);
    return ok;
}

static bool begin_pass(struct copier *copier, struct error *err)
{
    copier->is_in_pass = true;
    if (!folder_list(copier->from_root, copier->from.text, &copier->files, err) ||
        (!dir_make(copier->to_root, copier->to.text, err) && err->code != EEXIST) ||
        !prune(copier, err)) {
        return false;
    }
    if (copier->reached.base_offset >= copier->stale_from) {
        copier->reached = (struct file_place){0};
    }
    copier->stale_from = NOTHING_STALE;
    return true;
}

void copier_end_pass(struct copier *copier)
{
    dir_listing_deinit(&copier->files);
    copier->next = 0;
    copier->is_in_pass = false;
}

static bool extend(struct copier *copier, struct copy *copy, int64_t limit, int64_t size,
                   struct error *err)
{
    int64_t start = 0;
    if (!file_size(copy->to, &start, err)) {
        return false;
    }
    copy->from_position = copy->to_position = start;
    if (!file_copy(copy, start + MIN(limit - start, size), err)) {
        return false;
    }
    if (copy->has_holes) {
        return error_set(err, "a file of %s cannot be read", copier->from.text);
    }
    const int64_t gain = copy->to_position - start;
    copier->copied_size += gain;
    if ((gain > 0 || start == 0) && !file_sync(copy->to, err)) {
        return sync_failed(err);
    }
    if (gain > 0) {
        file_drop_cache(copy->from, start, gain);
        file_drop_cache(copy->to, start, gain);
    }
    return true;
}

static bool copy_file(struct copier *copier, const struct dir_entry *entry, int64_t size,
                      struct error *err)
{
    int64_t base = 0;
    const struct bytes name = string_bytes(entry->name);
    const char *suffix = parse_name(entry, &base);
    if (suffix == NULL ||
        (base > copier->limit.base_offset && !name_has_suffix(name, ABORTS_SUFFIX))) {
        return true;
    }
    const bool is_segment = name_has_suffix(name, SEGMENT_SUFFIX);
    const struct segment_name from = {copier->from_root, copier->from.text, base};
    const struct segment_name to = {copier->to_root, copier->to.text, base};
    struct copy copy = {.from =
                            file_open(from.root, segment_path(from, suffix).text, FILE_READ, err)};
    if (copy.from == NULL) {
        return err->code == ENOENT; /* Retention or a cut has taken it. */
    }
    copy.to = file_open(to.root, segment_path(to, suffix).text, FILE_CREATE, err);
    const bool is_last = is_segment && base == copier->limit.base_offset;
    const bool ok = copy.to != NULL &&
                    extend(copier, &copy, is_last ? copier->limit.position : INT64_MAX, size, err);
    if (ok && is_segment && base >= copier->reached.base_offset) {
        copier->reached = (struct file_place){base, copy.to_position};
    }
    file_close(&copy.to);
    file_close(&copy.from);
    return ok;
}

bool copier_step(struct copier *copier, int64_t size, struct error *err)
{
    copier->copied_size = 0;
    if (!copier->is_in_pass && !begin_pass(copier, err)) {
        return false;
    }
    for (int looks = 0; copier->next < copier->files.count; looks++, copier->next++) {
        if (looks == FILES_PER_STEP) {
            return true;
        }
        if (!copy_file(copier, &copier->files.items[copier->next], size - copier->copied_size,
                       err)) {
            return false;
        }
        if (copier->copied_size == size) {
            return true;
        }
    }
    copier_end_pass(copier);
    return true;
}

bool copier_finish(struct copier *copier, struct folder_label label, struct error *err)
{
    do {
        if (!copier_step(copier, INT64_MAX, err)) {
            return false;
        }
    } while (copier->is_in_pass);
    if (copier->reached.base_offset != copier->limit.base_offset ||
        copier->reached.position != copier->limit.position) {
        return error_set(err, "the last segment of %s is not as long as it was", copier->from.text);
    }
    return folder_replace_label(copier->to_root, copier->to.text, label, err);
}
