#include "tests/sim/checks/replicas.h"

#include "protocol/batch.h"

static bool parse_segment_name(struct bytes name, int64_t *base_offset)
{
    const struct bytes digits = bytes_split(&name, '.');
    return bytes_equal(name, BYTES("log")) && bytes_to_int64(digits, base_offset);
}

static void check_segment(struct replica *replica, struct sim *sim, const char *folder,
                          struct bytes content)
{
    while (content.size > 0) {
        struct batch batch;
        if (batch_take(&content, &batch) != BATCH_OK || !batch_crc_holds(&batch) ||
            batch.header.base_offset != replica->end_offset) {
            sim_fail(sim, "%s on %s has no sound batch for offset %ld", folder, replica->holder,
                     replica->end_offset);
        }
        replica->end_offset = batch.header.end_offset;
    }
}

void replica_load(struct replica *replica, struct sim *sim, struct dir *data, const char *holder,
                  const char *folder)
{
    *replica = (struct replica){.holder = holder, .start_offset = -1};
    struct error err;
    struct dir_listing listing = {0};
    struct dir *dir = dir_open_child(data, folder, &err);
    if (dir == NULL || !dir_list(dir, &listing, &err)) {
        sim_fail(sim, "%s lacks a replica: %s", holder, err.message);
    }
    EACH (entry, listing) {
        int64_t base_offset = 0;
        if (!parse_segment_name(string_bytes(entry->name), &base_offset)) {
            continue;
        }
        if (replica->start_offset < 0) {
            replica->start_offset = replica->end_offset = base_offset;
        }
        if (base_offset != replica->end_offset) {
            sim_fail(sim, "%s on %s has %s after offset %ld", folder, holder, entry->name.data,
                     replica->end_offset);
        }
        const size_t position = replica->batches.size;
        if (!file_load(dir, entry->name.data, SIZE_MAX / 2, &replica->batches, &err)) {
            sim_fail(sim, "%s: %s", holder, err.message);
        }
        check_segment(
            replica, sim, folder,
            bytes_range(buffer_bytes(&replica->batches), position, replica->batches.size));
    }
    replica->start_offset = MAX(replica->start_offset, 0);
    dir_listing_deinit(&listing);
    dir_close(&dir);
}

/* Takes the next batch that ends after `offset`. */
static bool take_batch_after(struct bytes *rest, int64_t offset, struct batch *batch)
{
    while (batch_take(rest, batch) == BATCH_OK) {
        if (batch->header.end_offset > offset) {
            return true;
        }
    }
    return false;
}

void replica_compare(const struct replica *a, const struct replica *b, struct sim *sim,
                     const char *folder)
{
    const int64_t start = MAX(a->start_offset, b->start_offset);
    struct bytes rest_of_a = buffer_bytes(&a->batches);
    struct bytes rest_of_b = buffer_bytes(&b->batches);
    struct batch of_a;
    struct batch of_b;
    while (take_batch_after(&rest_of_a, start, &of_a) &&
           take_batch_after(&rest_of_b, start, &of_b)) {
        if (!bytes_equal(of_a.bytes, of_b.bytes)) {
            sim_fail(sim, "%s differs at offset %ld: epoch %d on %s, and %d on %s", folder,
                     of_a.header.base_offset, of_a.header.leader_epoch, a->holder,
                     of_b.header.leader_epoch, b->holder);
        }
    }
}

void replica_deinit(struct replica *replica)
{
    buffer_deinit(&replica->batches);
}
