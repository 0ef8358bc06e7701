/*
 * Random keyed appends, transactions, cuts, deletions and changes of settings on a log that is
 * compacted all the while, with the process or the power lost at any file operation, those of
 * recovery included.
 */
#include <stdlib.h>

#include "tests/unit/storage/log/book.h"

enum {
    SEEDS = 16,
    LIVES = 5,
    STEPS_PER_LIFE = 150,
    COPY_STEPS = 1200,
};

struct trial {
    struct rig *rig;
    struct log *log;
    struct book book;
    int32_t key_count;
    int32_t producer_count; /* Of those that write in transactions. */
    bool has_tombstones;    /* Their rules would make up for a fault in those of markers. */
    int64_t committed_end;
    int64_t deleted_end; /* As far as it is known to be durable. */
    bool is_cutting;
};

static int32_t below(const struct trial *trial, int64_t bound)
{
    return (int32_t)sim_random_below(trial->rig->sim, (uint64_t)bound);
}

static void configure(struct trial *trial)
{
    struct topic_settings *settings = &trial->rig->settings.topic_defaults;
    settings->cleanup_policy = below(trial, 10) > 0 ? CLEANUP_COMPACT : 0;
    settings->segment_bytes = 1024 + below(trial, 6000);
    settings->index_interval_bytes = below(trial, 1000);
    settings->min_dirty_ratio = below(trial, 4) / 10.0;
    settings->delete_retention_ms = below(trial, 2) * below(trial, 500);
    settings->max_compaction_lag_ms = below(trial, 3) == 0 ? 200 : INT64_MAX;
    log_configure(trial->log, settings);
}

static void append(struct trial *trial)
{
    const struct producer_stamp producer = {.id = below(trial, trial->producer_count + 1) - 1};
    if (producer.id >= 0 && below(trial, 5) < 2) {
        book_end(&trial->book, trial->rig, trial->log, producer,
                 below(trial, 3) == 0 ? BOOK_ABORT : BOOK_COMMIT);
        return;
    }
    trial->book.is_transactional = producer.id >= 0;
    trial->book.producer = producer.id >= 0 ? &producer : NULL;
    struct book_entry entries[40];
    const size_t count = 1 + (size_t)below(trial, below(trial, 5) == 0 ? COUNT_OF(entries) : 3);
    for (size_t i = 0; i < count; i++) {
        entries[i] =
            (struct book_entry){.key = below(trial, trial->key_count + 1) - 1,
                                .is_tombstone = trial->has_tombstones && below(trial, 4) == 0,
                                .timestamp_ms = 1 + below(trial, 100000)};
    }
    trial->book.codec = below(trial, 2) == 0 ? CODEC_NONE : CODEC_LZ4;
    trial->book.leader_epoch += below(trial, 20) == 0;
    book_append(&trial->book, trial->rig, trial->log, entries, count);
    trial->book.producer = NULL;
}

/* No record that is surely there may be a better answer. */
static void check_search(struct trial *trial)
{
    const struct book *book = &trial->book;
    if (book->items == NULL) {
        return;
    }
    const int64_t start = log_start_offset(trial->log);
    const int64_t end = log_end_offset(trial->log);
    const bool wants_latest = below(trial, 2) == 0;
    const int64_t wanted = wants_latest ? LOG_LATEST_TIMESTAMP : 90000 + below(trial, 10000);
    const struct log_read_result found =
        rig_await(trial->rig, log_search_open(trial->log, wanted, end, &trial->rig->idle));
    if (!sim_is_running(trial->rig->node) || found.error == KAFKA_OFFSET_OUT_OF_RANGE) {
        return;
    }
    ck_assert_int_eq(found.error, KAFKA_NONE);
    ck_assert(found.offset < 0 ||
              (found.offset >= start && (wants_latest || found.timestamp_ms >= wanted) &&
               book->items[found.offset].timestamp_ms == found.timestamp_ms));
    bool is_replaced[BOOK_KEYS] = {0};
    for (int64_t offset = end - 1; offset >= start; offset--) {
        const struct book_entry *entry = &book->items[offset];
        if (entry->key == NO_KEY || book_outcome(book, offset) == BOOK_ABORT) {
            continue;
        }
        const bool is_better = wants_latest ? entry->timestamp_ms > found.timestamp_ms
                                            : entry->timestamp_ms >= wanted &&
                                                  (found.offset < 0 || offset < found.offset);
        if (is_better && !is_replaced[entry->key] && !entry->is_tombstone) {
            ck_abort_msg("a search found offset %ld, not %ld", found.offset, offset);
        }
        is_replaced[entry->key] = true;
    }
}

static void step(struct trial *trial)
{
    struct log *log = trial->log;
    if (trial->is_cutting && !log_is_busy(log)) {
        trial->is_cutting = false;
        trial->book.count = (size_t)log_end_offset(log);
    }
    trial->deleted_end = MAX(trial->deleted_end, log_durable_deleted_end(log));
    ck_assert(!log_is_flawed(log));
    const int32_t roll = trial->is_cutting ? 99 : below(trial, 100);
    if (roll < 45) {
        append(trial);
    } else if (roll < 60) {
        trial->committed_end = log_durable_end(log);
        log_set_high_watermark(log, trial->committed_end);
    } else if (roll < 62) {
        log_cut(log, trial->committed_end, false);
        trial->is_cutting = true;
    } else if (roll < 63) {
        const int64_t offset = log_start_offset(log) + below(trial, 60);
        log_delete_before(log, MIN(offset, log_high_watermark(log)));
    } else if (roll < 65) {
        configure(trial);
    } else if (roll < 67) {
        book_check(&trial->book, trial->rig, log, &(struct census){0});
    } else if (roll < 72) {
        check_search(trial);
    } else {
        sim_run_for(trial->rig->sim, below(trial, 10) == 0 ? below(trial, 1200) : below(trial, 12));
    }
}

static void arm_fault(struct trial *trial, int64_t within)
{
    const uint64_t operation = 1 + (uint64_t)below(trial, within);
    (below(trial, 3) == 0 ? sim_crash_at : sim_power_cut_at)(trial->rig->node, operation);
}

static void live_and_recover(struct trial *trial)
{
    struct rig *rig = trial->rig;
    arm_fault(trial, 1500);
    for (size_t i = 0; i < STEPS_PER_LIFE && sim_is_running(rig->node); i++) {
        step(trial);
    }
    const bool is_clean = sim_is_running(rig->node) && below(trial, 2) == 0 &&
                          log_store_shut_down(rig->store, 7, &rig->err);
    rig_stop(rig, below(trial, 2) == 0 ? sim_power_cut : sim_crash);
    const bool is_disturbed = below(trial, 3) == 0;
    if (is_disturbed) {
        arm_fault(trial, 80);
        rig_try_start(rig);
        rig_stop(rig, sim_power_cut);
    }
    rig_start(rig);
    ck_assert(is_disturbed || !is_clean || log_store_clean_epoch(rig->store) == 7);

    struct log *log = trial->log = rig_find(rig, rig_id(0, 0));
    ck_assert(!log_is_damaged(log));
    ck_assert_int_ge(log_end_offset(log), trial->committed_end);
    ck_assert_int_ge(log_start_offset(log), trial->deleted_end);
    ck_assert_int_ge(log_high_watermark(log), log_start_offset(log));
    ck_assert_int_le(log_high_watermark(log), trial->committed_end);
    trial->is_cutting = false;
    trial->book.count = (size_t)log_end_offset(log);
    ck_assert(book_check(&trial->book, rig, log, &(struct census){0}));
}

static struct trial begin_trial(int index)
{
    /* For a longer search than a test run has time for. */
    const char *first_seed = getenv("LOG_MODEL_FIRST_SEED");
    const uint64_t seed =
        (uint64_t)index + (first_seed != NULL ? strtoul(first_seed, NULL, 10) : 0);
    struct trial trial = {.rig = rig_open(seed), .producer_count = (int32_t)(seed % 4)};
    trial.has_tombstones = trial.producer_count == 0 || seed % 8 < 4;
    trial.key_count = 2 + below(&trial, 100);
    trial.rig->settings.cleaner_backoff_ms = 10;
    trial.rig->settings.cleaner_buffer_bytes = KIB << below(&trial, 4);
    trial.rig->settings.scrub_interval_ms = 100;
    trial.rig->settings.scrub_bytes_per_second = 50 * MIB;
    rig_stop(trial.rig, sim_crash);
    rig_start(trial.rig);
    trial.log = rig_create(trial.rig, rig_id(0, 0));
    configure(&trial);
    return trial;
}

static void end_trial(struct trial *trial)
{
    ARRAY_DEINIT(trial->book);
    rig_close(&trial->rig);
}

START_TEST(a_compacted_log_keeps_the_last_of_each_key_through_crashes)
{
    struct trial trial = begin_trial(_i);
    for (size_t life = 0; life < LIVES; life++) {
        live_and_recover(&trial);
    }
    end_trial(&trial);
}
END_TEST

/* Copies the trial's log by the rules of replication. */
struct replica {
    struct log *log;
    struct log_pin pin; /* While it is connected. */
    int64_t source_clean_end;
};

static void connect_replica(struct trial *trial, struct replica *replica)
{
    const struct log_compaction source = log_compaction(trial->log);
    if (source.purged_end >
        MAX(log_end_offset(replica->log), log_compaction(replica->log).copied_clean_end)) {
        log_reset(replica->log, 0);
    }
    replica->source_clean_end = source.clean_end;
    log_pin(trial->log, &replica->pin, log_end_offset(replica->log));
    rig_settle(trial->rig, replica->log);
}

static void copy_some(struct trial *trial, struct replica *replica)
{
    if (!list_is_linked(&replica->pin.node)) {
        connect_replica(trial, replica);
    }
    const struct log_range range = {log_end_offset(replica->log), log_high_watermark(trial->log),
                                    (size_t)below(trial, 1500), .at_least_one = true};
    struct log_read_result result = rig_read(trial->rig, trial->log, range);
    log_note_source(replica->log, replica->source_clean_end);
    EACH (slice, result.records) {
        struct batch batch;
        for (struct bytes rest = slice->bytes; batch_take(&rest, &batch) == BATCH_OK;) {
            uint8_t fitted[BATCH_HEADER_SIZE];
            if (batch.header.base_offset < log_end_offset(replica->log)) {
                batch.header.base_offset = log_end_offset(replica->log);
                batch = batch_make_empty(&batch.header, fitted);
            }
            log_append(replica->log, &batch);
        }
    }
    chain_deinit(&result.records);
    log_set_high_watermark(replica->log, log_end_offset(replica->log));
    log_pin(trial->log, &replica->pin, log_end_offset(replica->log));
}

static void commit_all(struct trial *trial)
{
    rig_settle(trial->rig, trial->log);
    log_set_high_watermark(trial->log, log_end_offset(trial->log));
}

START_TEST(a_replica_that_comes_and_goes_during_compaction_ends_with_the_same_keys)
{
    struct trial trial = begin_trial(_i);
    struct replica replica = {.log = rig_create(trial.rig, rig_id(0, 1))};
    for (size_t i = 0; i < COPY_STEPS; i++) {
        const int32_t roll = below(&trial, 100);
        if (roll < 45) {
            append(&trial);
        } else if (roll < 55) {
            commit_all(&trial);
        } else if (roll < 75) {
            copy_some(&trial, &replica);
        } else if (roll < 83) {
            list_remove(&replica.pin.node);
        } else if (roll < 99) {
            sim_run_for(trial.rig->sim, below(&trial, 60));
        } else {
            configure(&trial);
        }
    }
    for (int64_t id = 0; id < trial.producer_count; id++) {
        book_end(&trial.book, trial.rig, trial.log, (struct producer_stamp){.id = id}, BOOK_ABORT);
    }
    commit_all(&trial);
    while (log_end_offset(replica.log) < log_end_offset(trial.log)) {
        copy_some(&trial, &replica);
    }
    ck_assert(book_check(&trial.book, trial.rig, replica.log, &(struct census){0}));
    list_remove(&replica.pin.node);
    end_trial(&trial);
}
END_TEST

LOOP_SUITE(cleaner_model, SEEDS, a_compacted_log_keeps_the_last_of_each_key_through_crashes)

LOOP_SUITE(cleaner_replica, SEEDS,
           a_replica_that_comes_and_goes_during_compaction_ends_with_the_same_keys)
