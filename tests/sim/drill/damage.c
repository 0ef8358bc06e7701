#include "tests/sim/drill/damage.h"

#include "common/crc32c.h"
#include "storage/log/folder.h"
#include "tests/sim/drill/private.h"

/* 0 if the file cannot be read. */
static uint32_t checksum_around(struct dir *data, const char *path, int64_t position)
{
    uint8_t bytes[64];
    size_t got = 0;
    struct error err;
    struct file *file = file_open(data, path, FILE_READ, &err);
    const bool ok = file != NULL && file_read(file, MAX(position - (int64_t)sizeof bytes / 2, 0),
                                              bytes, sizeof bytes, &got, &err);
    file_close(&file);
    return ok ? crc32c(bytes_at(bytes, got)) : 0;
}

static bool is_in_epoch(struct dir *data, const char *path, int64_t position)
{
    enum {
        LENGTH_AT = 8,
        EPOCH_AT = 12,
        EPOCH_END = 16,
    };
    struct error err;
    struct file *file = file_open(data, path, FILE_READ, &err);
    int64_t batch_at = 0;
    uint8_t length[sizeof(int32_t)];
    size_t got = 0;
    while (file != NULL && batch_at + EPOCH_END <= position &&
           file_read(file, batch_at + LENGTH_AT, length, sizeof length, &got, &err) &&
           got == sizeof length) {
        batch_at += EPOCH_AT + (int64_t)(uint32_t)load_int32(length);
    }
    file_close(&file);
    return position >= batch_at + EPOCH_AT && position < batch_at + EPOCH_END;
}

/* Returns the position, or -1. */
static int64_t flip_at(struct dir *data, const char *path, int64_t percent, struct error *err)
{
    struct file *file = file_open(data, path, FILE_WRITE, err);
    int64_t size = 0;
    uint8_t byte = 0;
    size_t got = 0;
    bool ok = file != NULL && file_size(file, &size, err) &&
              file_read(file, size * percent / 100, &byte, 1, &got, err) &&
              (got == 1 || error_set(err, "%s is empty", path));
    byte ^= 1;
    ok = ok && file_write(file, size * percent / 100, &(struct bytes){&byte, 1}, 1, err) &&
         file_sync(file, err);
    file_close(&file);
    return ok ? size * percent / 100 : -1;
}

void drill_flip_bit(struct drill_node *broker, const char *path, int64_t percent)
{
    struct error err;
    struct dir *data = node_open_home(broker, path);
    if (flip_at(data, path, percent, &err) < 0) {
        sim_fail(broker->drill->sim, "cannot flip a bit: %s", err.message);
    }
    dir_close(&data);
}

/* Their base offsets, oldest first. */
static struct int64_array list_segments(struct dir *data, const char *folder, struct arena *arena)
{
    struct error err;
    struct dir_listing listing;
    struct int64_array bases = {0};
    if (folder_list(data, folder, &listing, &err)) {
        EACH (entry, listing) {
            int64_t base = 0;
            if (segment_parse_name(string_bytes(entry->name), &base)) {
                *int64_array_push(&bases, arena) = base;
            }
        }
    }
    dir_listing_deinit(&listing);
    return bases;
}

struct flip drill_flip_old_bit(struct drill_node *broker, const char *folder)
{
    struct sim *sim = broker->drill->sim;
    struct error err;
    struct dir *data = node_open_home(broker, folder);
    const struct int64_array bases = list_segments(data, folder, &broker->drill->arena);
    struct flip flip = {0};
    if (bases.count > 1) {
        const struct segment_name name = {data, folder,
                                          bases.items[sim_random_below(sim, bases.count - 1)]};
        const struct path path = segment_path(name, SEGMENT_SUFFIX);
        flip.position = flip_at(data, path.text, (int64_t)sim_random_below(sim, 100), &err);
        if (flip.position >= 0) {
            flip.path = (const char *)arena_copy(&broker->drill->arena, bytes_of(path.text)).data;
            flip.checksum = checksum_around(data, flip.path, flip.position);
            flip.is_in_epoch = is_in_epoch(data, flip.path, flip.position);
        }
    }
    dir_close(&data);
    return flip;
}

bool drill_flip_remains(struct drill_node *broker, struct flip flip)
{
    struct dir *data = node_open_home(broker, flip.path);
    const bool remains = checksum_around(data, flip.path, flip.position) == flip.checksum;
    dir_close(&data);
    return remains;
}

static bool lose_tail(struct drill *drill, struct dir *data, const char *folder, struct error *err)
{
    const struct int64_array bases = list_segments(data, folder, &drill->arena);
    if (bases.count == 0) {
        return true;
    }
    const struct segment_name name = {data, folder, ARRAY_LAST(bases)};
    struct file *file = file_open(data, segment_path(name, SEGMENT_SUFFIX).text, FILE_WRITE, err);
    int64_t size = 0;
    const bool ok = file != NULL && file_size(file, &size, err) &&
                    file_truncate(file, size * site_pick(&drill->site, 0, 100) / 100, err);
    file_close(&file);
    return ok;
}

static void lose_tails(struct drill *drill, struct dir *data)
{
    struct error err;
    struct dir_listing listing;
    bool ok = dir_list(data, &listing, &err);
    EACH (entry, listing) {
        const char *name = entry->name.data;
        int32_t index = 0;
        if (folder_parse_name(bytes_of(name), &index)) {
            ok = ok && lose_tail(drill, data, name, &err);
        } else if (strcmp(name, "checkpoint") == 0 || strstr(name, "journal.") == name) {
            ok = ok && dir_remove(data, name, &err);
        }
    }
    if (!ok || !dir_sync_everything(data, &err)) {
        sim_fail(drill->sim, "cannot cut the logs: %s", err.message);
    }
    dir_listing_deinit(&listing);
}

void drill_lose_tails(struct drill_node *broker)
{
    broker->drill->site.has_lost_checkpoint = true;
    sim_note(broker->drill->sim, "cut the logs of broker %d without a trace", broker->id);
    sim_restart(broker->machine);
    for (int32_t i = 0; i < broker->folder_count; i++) {
        struct dir *data = node_open_folder(broker, i);
        lose_tails(broker->drill, data);
        dir_close(&data);
    }
    sim_crash(broker->machine);
}
