#include "tests/sim/checks/replicas.h"

#include "protocol/record.h"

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

static bool are_same_records(const struct record *a, const struct record *b)
{
    return a->timestamp_ms == b->timestamp_ms && bytes_equal(a->key, b->key) &&
           bytes_equal(a->value, b->value) && bytes_is_null(a->value) == bytes_is_null(b->value) &&
           bytes_equal(a->headers, b->headers);
}

static bool share_their_records(const struct batch *a, const struct batch *b)
{
    struct inflater *inflaters[] = {inflater_open(64 * MIB), inflater_open(64 * MIB)};
    struct record_reader of_a;
    struct record_reader of_b;
    struct record in_b = {.offset = -1};
    bool agree = record_reader_init(&of_a, a, inflaters[0]) == KAFKA_NONE &&
                 record_reader_init(&of_b, b, inflaters[1]) == KAFKA_NONE;
    for (struct record in_a; agree && record_reader_next(&of_a, &in_a);) {
        while (in_b.offset < in_a.offset && record_reader_next(&of_b, &in_b)) {
        }
        agree = in_b.offset != in_a.offset || are_same_records(&in_a, &in_b);
    }
    inflater_close(&inflaters[0]);
    inflater_close(&inflaters[1]);
    return agree;
}

/* Of two batches that have an offset in common. */
static bool batches_agree(const struct batch *a, const struct batch *b)
{
    /* Compaction also takes the flag from a committed transaction's batches. */
    if (!batch_is_thinned(&a->header) && !batch_is_thinned(&b->header) &&
        (a->header.is_transactional == b->header.is_transactional || a->header.is_control ||
         b->header.is_control)) {
        return bytes_equal(a->bytes, b->bytes);
    }
    return a->header.leader_epoch == b->header.leader_epoch &&
           (a->header.record_count == 0 || b->header.record_count == 0 ||
            (a->header.base_offset == b->header.base_offset && share_their_records(a, b)));
}

void replica_compare(const struct replica *a, const struct replica *b, struct sim *sim,
                     const char *folder)
{
    struct bytes rest_of_a = buffer_bytes(&a->batches);
    struct bytes rest_of_b = buffer_bytes(&b->batches);
    struct batch of_a = {0};
    struct batch of_b = {0};
    for (int64_t offset = MAX(a->start_offset, b->start_offset);
         (of_a.header.end_offset > offset || take_batch_after(&rest_of_a, offset, &of_a)) &&
         (of_b.header.end_offset > offset || take_batch_after(&rest_of_b, offset, &of_b));
         offset = MIN(of_a.header.end_offset, of_b.header.end_offset)) {
        if (!batches_agree(&of_a, &of_b)) {
            sim_fail(sim, "%s differs at offset %ld: epoch %d on %s, and %d on %s", folder, offset,
                     of_a.header.leader_epoch, a->holder, of_b.header.leader_epoch, b->holder);
        }
    }
}

void replica_deinit(struct replica *replica)
{
    buffer_deinit(&replica->batches);
}
