/* An id's records, as they are written and after any compaction. */
#include "broker/txn/stored.h"

#include "broker/txn/transactions.h"
#include "tests/sim/sim.h"
#include "tests/unit/harness.h"

#define ID BYTES("billing")

struct replica {
    struct txn_state state;
    struct partition_set partitions;
};

static struct arena arena;
static struct replica live;
static struct {
    ARRAY_OF(struct record);
} records;

static void apply(struct replica *replica, const struct record *record)
{
    struct txn_record read;
    struct error err;
    ck_assert(txn_record_read(record, &arena, &read, &err));
    if (!bytes_is_null(read.id)) {
        partition_set_overwrite(&replica->partitions, read.position, read.partitions);
        replica->state = read.has_state ? read.state : replica->state;
    }
}

/* Adds `count` partitions that were never used before. Returns the size of the records. */
static size_t store(struct txn_state next, bool keeps_partitions, size_t count)
{
    static int32_t index;
    struct txn_change change = {.next = next, .keeps_partitions = keeps_partitions};
    for (size_t i = 0; i < count; i++) {
        partition_set_add(&change.added, (struct txn_partition){{{1}}, index++});
    }
    const size_t expected = count + (keeps_partitions ? live.partitions.count : 0);
    struct draft draft = {0};
    txn_change_draft(&change, ID, &live.partitions, &draft);
    struct cursor cursor = cursor_over(arena_copy(&arena, buffer_bytes(&draft.bytes)));
    EACH (part, draft) {
        struct record record = {.key = cursor_take(&cursor, part->key_size)};
        record.value = part->value_size > 0 ? cursor_take(&cursor, part->value_size) : BYTES_NULL;
        ARRAY_PUSH(records, record);
        apply(&live, &record);
    }
    ck_assert_uint_eq(live.partitions.count, expected);
    const size_t size = draft.bytes.size;
    draft_deinit(&draft);
    partition_set_deinit(&change.added);
    return size;
}

static bool is_superseded(const struct record *record)
{
    for (const struct record *later = record + 1; later < records.items + records.count; later++) {
        if (bytes_equal(later->key, record->key)) {
            return true;
        }
    }
    return false;
}

static void end(void)
{
    partition_set_deinit(&live.partitions);
    ARRAY_DEINIT(records);
    arena_deinit(&arena);
}

static const struct txn_state ongoing = {.phase = TXN_ONGOING};

START_TEST(a_state_comes_back_whole)
{
    store((struct txn_state){TXN_PREPARE_ABORT, {1, 2}, 3, {4, 5}, 6, 7, 8, 9, 10}, false, 0);
    const struct txn_state *got = &live.state;
    const int64_t fields[] = {
        got->producer.id,    got->producer.epoch,   got->next_producer_id, got->previous.id,
        got->previous.epoch, got->timeout_ms,       got->started_ms,       got->updated_ms,
        got->decision_ms,    got->metadata_version,
    };
    ck_assert_int_eq(got->phase, TXN_PREPARE_ABORT);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        ck_assert_int_eq(fields[i], (int64_t)i + 1);
    }
    end();
}
END_TEST

START_TEST(a_wide_transaction_grows_by_small_records_and_leaves_none_behind)
{
    store(ongoing, false, (size_t)20 * TXN_PAGE_PARTITIONS - 2);
    for (int i = 0; i < 4; i++) {
        ck_assert_uint_lt(store(ongoing, true, 1), 6000);
    }
    store(TXN_STATE_DEAD, false, 0);
    EACH (record, records) {
        ck_assert(bytes_is_null(record->value) || is_superseded(record));
    }
    end();
}
END_TEST

START_TEST(the_largest_change_fits_in_a_batch)
{
    static const uint8_t id[TXN_ID_MAX_BYTES];
    struct txn_change change = {.next = {TXN_PREPARE_ABORT, {1, 2}, 3, {4, 5}, 6, 7, 8, 9, 10}};
    for (int32_t i = 0; i < TXN_MAX_PARTITIONS; i++) {
        partition_set_add(&change.added, (struct txn_partition){{{1}}, i});
    }
    struct draft draft = {0};
    txn_change_draft(&change, bytes_at(id, sizeof id), &live.partitions, &draft);

    /* With room to spare for one that has a page's tombstone and a longer state instead. */
    ck_assert_uint_lt(BATCH_HEADER_SIZE + draft_size(&draft), TXN_BATCH_MAX_BYTES - 8 * KIB);
    draft_deinit(&draft);
    partition_set_deinit(&change.added);
}
END_TEST

START_TEST(any_compaction_leaves_the_same_partitions)
{
    struct sim *sim = sim_open((uint64_t)_i);
    for (int i = 0; i < 12; i++) {
        store(ongoing, sim_random_below(sim, 3) > 0,
              sim_random_below(sim, (uint64_t)2 * TXN_PAGE_PARTITIONS));
    }
    struct replica loaded = {0};
    EACH (record, records) {
        if (!is_superseded(record) || sim_random_below(sim, 2) == 0) {
            apply(&loaded, record);
        }
    }
    const struct partition_set *got = &loaded.partitions;
    ck_assert_uint_eq(got->index.count, live.partitions.count);
    ck_assert(bytes_equal(bytes_at(got->items, got->count * sizeof *got->items),
                          bytes_at(live.partitions.items, got->index.count * sizeof *got->items)));
    partition_set_deinit(&loaded.partitions);
    sim_close(&sim);
    end();
}
END_TEST

START_TEST(a_strange_kind_of_record_is_skipped_and_a_damaged_one_refused)
{
    struct txn_record read;
    struct error err;
    ck_assert(txn_record_read(&(struct record){.key = BYTES("\0\7")}, &arena, &read, &err));
    ck_assert(bytes_is_null(read.id));

    store(ongoing, false, 1);
    records.items[0].value.size--;
    ck_assert(!txn_record_read(&records.items[0], &arena, &read, &err));
    end();
}
END_TEST

SUITE(txn_records, a_state_comes_back_whole, the_largest_change_fits_in_a_batch,
      a_wide_transaction_grows_by_small_records_and_leaves_none_behind,
      a_strange_kind_of_record_is_skipped_and_a_damaged_one_refused)
LOOP_SUITE(txn_compaction, 20, any_compaction_leaves_the_same_partitions)
