#include "tests/sim/drill/damage.h"

#include "storage/log/folder.h"
#include "tests/sim/drill/private.h"

static struct dir *open_data(struct drill_node *broker)
{
    struct error err;
    struct dir *data =
        dir_open(sim_node_loop(broker->machine), drill_data_path(broker), false, &err);
    ASSERT(data != NULL);
    return data;
}

static bool flip(struct dir *data, const char *path, int64_t percent, struct error *err)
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
    return ok;
}

void drill_flip_bit(struct drill_node *broker, const char *path, int64_t percent)
{
    struct error err;
    struct dir *data = open_data(broker);
    if (!flip(data, path, percent, &err)) {
        sim_fail(broker->drill->sim, "cannot flip a bit: %s", err.message);
    }
    dir_close(&data);
}

bool drill_flip_old_bit(struct drill_node *broker, const char *folder)
{
    struct sim *sim = broker->drill->sim;
    struct error err;
    struct dir *data = open_data(broker);
    struct dir_listing listing;
    struct int64_array bases = {0};
    if (folder_list(data, folder, &listing, &err)) {
        EACH (entry, listing) {
            int64_t base = 0;
            if (segment_parse_name(string_bytes(entry->name), &base)) {
                *int64_array_push(&bases, &broker->drill->arena) = base;
            }
        }
    }
    dir_listing_deinit(&listing);

    bool is_flipped = false;
    if (bases.count > 1) {
        const struct segment_name name = {data, folder,
                                          bases.items[sim_random_below(sim, bases.count - 1)]};
        is_flipped = flip(data, segment_path(name, SEGMENT_SUFFIX).text,
                          (int64_t)sim_random_below(sim, 100), &err);
    }
    dir_close(&data);
    return is_flipped;
}
