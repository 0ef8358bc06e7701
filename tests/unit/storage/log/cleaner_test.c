#include <errno.h>

#include "tests/unit/storage/log/book.h"

#define CLEANED "is cleaned up to"
#define VALUE(number) ((struct book_entry){.key = (number)})
#define TOMBSTONE(number) ((struct book_entry){.key = (number), .is_tombstone = true})
#define APPEND(...) BOOK_APPEND(&book, rig, subject, __VA_ARGS__)
#define WRITE(producer, ...) (use_transaction(producer), APPEND(__VA_ARGS__), use_transaction(NULL))

enum {
    HOUR_MS = 3600 * 1000,
    CHECKS_MS = 700, /* Several checks and their work. */
    SEALING_KEY = BOOK_KEYS - 1,
};

static struct rig *rig;
static struct topic_settings *settings;
static struct log *subject;
static struct book book;

static void begin_with_seed(uint64_t seed)
{
    rig = rig_open(seed);
    settings = &rig->settings.topic_defaults;
    settings->cleanup_policy = CLEANUP_COMPACT;
    settings->segment_bytes = 2000;
    settings->index_interval_bytes = 300;
    settings->min_dirty_ratio = 0;
    subject = rig_create(rig, rig_id(0, 0));
    book = (struct book){0};
}

static void begin(void)
{
    begin_with_seed(1);
}

static void end(void)
{
    ARRAY_DEINIT(book);
    rig_close(&rig);
}

/* Puts one record in a new active segment. */
static void seal(void)
{
    struct topic_settings tiny = *settings;
    tiny.segment_bytes = 1;
    log_configure(subject, &tiny);
    APPEND(VALUE(SEALING_KEY));
    log_configure(subject, settings);
    rig_settle(rig, subject);
}

static void commit(void)
{
    seal();
    log_set_high_watermark(subject, log_end_offset(subject));
}

static void use_transaction(const struct producer_stamp *producer)
{
    book.producer = producer;
    book.is_transactional = producer != NULL;
}

static void finish(const struct producer_stamp *producer, enum book_role outcome)
{
    book_end(&book, rig, subject, *producer, outcome);
}

/* Key after key, in batches of three. */
static void append_rounds(int32_t rounds, int32_t key_count)
{
    for (int32_t i = 0; i < rounds * key_count; i += 3) {
        APPEND(VALUE(i % key_count), VALUE((i + 1) % key_count), VALUE((i + 2) % key_count));
    }
}

static struct census census_after(int64_t span_ms)
{
    sim_run_for(rig->sim, span_ms);
    struct census census;
    ck_assert(book_check(&book, rig, subject, &census));
    return census;
}

static size_t passes(void)
{
    return sim_count_diagnostics(rig->sim, CLEANED);
}

static void restart(void (*how)(struct sim_node *node))
{
    rig_stop(rig, how);
    rig_start(rig);
    subject = rig_find(rig, rig_id(0, 0));
}

static void start_without_summaries(void)
{
    rig_remove(rig, "checkpoint");
    rig_remove(rig, "journal.0");
    rig_remove(rig, "journal.1");
    restart(sim_crash);
}

static void restart_without_summaries(void)
{
    rig_shut_down(rig, 1);
    start_without_summaries();
}

START_TEST(each_key_keeps_its_last_record_in_its_own_codec)
{
    for (enum codec codec = CODEC_NONE; codec <= CODEC_ZSTD; codec++) {
        begin();
        book.codec = codec;
        append_rounds(9, 10);
        commit();
        const struct census census = census_after(CHECKS_MS);
        ck_assert_uint_eq(census.records, 10 + 1);
        ck_assert_uint_eq(census.codecs, 1U << CODEC_NONE | 1U << codec);
        ck_assert_uint_eq(passes(), 1);
        ck_assert_int_eq(log_start_offset(subject), 0);
        ck_assert_uint_eq(rig_count_names(rig, "t-0", ".deleted"), 0);
        end();
    }
}
END_TEST

START_TEST(small_segments_are_merged_and_their_gaps_joined_within_each_epoch)
{
    begin();
    for (book.leader_epoch = 0; book.leader_epoch < 3; book.leader_epoch++) {
        append_rounds(20, 3);
    }
    commit();
    ck_assert_uint_gt(rig_count_names(rig, "t-0", ".log"), 10);
    sim_run_for(rig->sim, CHECKS_MS);
    commit();
    ck_assert_uint_eq(census_after(CHECKS_MS).empty_batches, 3);
    ck_assert_uint_eq(rig_count_names(rig, "t-0", ".log"), 2);
    ck_assert_uint_eq(rig_count_names(rig, "t-0", ".seek"), 1);

    const struct log_range range = {0, 120, MIB, .at_least_one = true, .skips_empty = true};
    struct log_read_result result = rig_read(rig, subject, range);
    ck_assert(result.records.size == BATCH_HEADER_SIZE && result.next == 120);
    chain_deinit(&result.records);
    end();
}
END_TEST

START_TEST(a_segment_that_loses_nothing_is_not_written_again)
{
    begin();
    append_rounds(1, 300);
    commit();
    sim_run_for(rig->sim, CHECKS_MS);
    commit();
    const uint64_t written = sim_disk_counts(rig->node).bytes_written;
    ck_assert_uint_eq(census_after(CHECKS_MS).records, 302);
    ck_assert_uint_eq(passes(), 2);
    ck_assert_uint_lt(sim_disk_counts(rig->node).bytes_written - written, 16 * KIB);
    end();
}
END_TEST

START_TEST(nothing_past_the_watermark_goes_or_replaces_anything)
{
    begin();
    append_rounds(1, 3);
    commit();
    append_rounds(30, 3);
    seal();
    ck_assert_uint_eq(census_after(CHECKS_MS).records, book.count);
    log_set_high_watermark(subject, log_end_offset(subject));
    ck_assert_uint_eq(census_after(CHECKS_MS).records, 3 + 2);
    end();
}
END_TEST

START_TEST(a_tombstone_stays_for_its_retention_from_its_first_cleaning_across_restarts)
{
    begin();
    settings->delete_retention_ms = HOUR_MS;
    APPEND(VALUE(1), VALUE(2), VALUE(NO_KEY));
    APPEND({.key = 1, .is_tombstone = true, .timestamp_ms = 1}, VALUE(3));
    commit();
    ck_assert_uint_eq(census_after(2000).records, 4);
    sim_shift_wall_clock(rig->node, HOUR_MS - 10000);
    restart(sim_power_cut);
    ck_assert_uint_eq(census_after(CHECKS_MS).tombstones, 1);
    ck_assert_int_eq(log_compaction(subject).purged_end, 0);

    ck_assert_uint_eq(census_after(10000).records, 3);
    ck_assert_int_eq(log_compaction(subject).purged_end, 4);
    sim_run_for(rig->sim, CHECKS_MS);
    ck_assert_uint_eq(passes(), 2);
    end();
}
END_TEST

START_TEST(tombstones_go_in_time_however_often_the_log_is_cleaned)
{
    begin();
    settings->delete_retention_ms = 8000;
    for (int32_t key = 0; key < 80; key++) {
        APPEND(TOMBSTONE(key));
        commit();
        sim_run_for(rig->sim, 200);
    }
    const size_t tombstones = census_after(0).tombstones;
    ck_assert(tombstones >= 38 && tombstones <= 48);
    end();
}
END_TEST

START_TEST(a_pin_keeps_the_tombstones_ahead_of_it_even_if_it_comes_during_the_pass)
{
    for (int64_t delay_ms = 0; delay_ms < 12; delay_ms++) {
        begin();
        settings->delete_retention_ms = 1000;
        rig->settings.cleaner_backoff_ms = 1;
        APPEND(VALUE(1), TOMBSTONE(1));
        commit();
        while (passes() == 0) {
            sim_run_for(rig->sim, 1);
        }
        sim_run_for(rig->sim, 998 + delay_ms);
        struct log_pin pin = {0};
        log_pin(subject, &pin, 1);
        const bool was_purged = log_compaction(subject).purged_end > 0;
        ck_assert_uint_eq(census_after(50).tombstones, !was_purged);
        log_pin(subject, &pin, 2);
        ck_assert_uint_eq(census_after(50).tombstones, 0);
        end();
    }
}
END_TEST

START_TEST(a_log_is_cleaned_when_dirty_enough_and_old_enough)
{
    begin();
    settings->min_dirty_ratio = 0.5;
    settings->min_compaction_lag_ms = 5000;
    append_rounds(2, 30);
    commit();
    ck_assert_uint_eq(census_after(4000).records, 61);
    ck_assert_uint_eq(census_after(2000).records, 31);

    append_rounds(1, 21);
    commit();
    ck_assert_uint_eq(census_after(6000).records, 53);
    append_rounds(1, 21);
    commit();
    ck_assert_uint_eq(census_after(6000).records, 32);
    end();
}
END_TEST

START_TEST(the_longest_lag_closes_an_idle_segment_and_overrides_the_ratio)
{
    begin();
    settings->min_dirty_ratio = 1;
    settings->max_compaction_lag_ms = 5000;
    log_configure(subject, settings);
    sim_run_for(rig->sim, CHECKS_MS);
    APPEND(VALUE(1), VALUE(1), VALUE(1));
    log_set_high_watermark(subject, 3);
    ck_assert_uint_eq(census_after(4000).records, 3);
    ck_assert_uint_eq(census_after(2000).records, 1);
    end();
}
END_TEST

START_TEST(more_keys_than_the_map_holds_take_several_passes_even_within_a_batch)
{
    begin();
    rig->settings.cleaner_buffer_bytes = KIB;
    settings->min_dirty_ratio = 0.9;
    struct book_entry entries[200];
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        entries[i] = VALUE((int32_t)i % 100);
    }
    book_append(&book, rig, subject, entries, COUNT_OF(entries));
    append_rounds(1, 60);
    commit();
    ck_assert_uint_eq(census_after(CHECKS_MS).records, 101);
    ck_assert_uint_gt(passes(), 5);
    end();
}
END_TEST

START_TEST(the_rate_limit_paces_a_pass_and_a_change_of_policy_ends_it)
{
    begin();
    rig->settings.cleaner_bytes_per_second = 10000;
    append_rounds(100, 3);
    commit();
    sim_run_for(rig->sim, 2500);
    ck_assert_uint_eq(passes(), 0);
    settings->cleanup_policy = CLEANUP_DELETE;
    log_configure(subject, settings);
    ck_assert_uint_gt(census_after(10000).records, 4);
    ck_assert_uint_eq(rig_count_names(rig, "t-0", ".cleaned"), 0);

    settings->cleanup_policy = CLEANUP_COMPACT | CLEANUP_DELETE;
    log_configure(subject, settings);
    ck_assert_uint_eq(census_after(10000).records, 4);
    settings->retention_ms = 1;
    log_configure(subject, settings);
    ck_assert_uint_eq(census_after(3000).records, 0);
    end();
}
END_TEST

START_TEST(a_segment_that_has_lost_every_record_expires_with_the_next)
{
    begin();
    APPEND({.key = 1, .timestamp_ms = 1});
    commit();
    struct book_entry entries[20];
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        entries[i] = (struct book_entry){.key = (int32_t)i, .timestamp_ms = 1};
    }
    entries[0].key = SEALING_KEY;
    book_append(&book, rig, subject, entries, COUNT_OF(entries));
    commit();
    sim_run_for(rig->sim, CHECKS_MS);
    settings->cleanup_policy |= CLEANUP_DELETE;
    settings->retention_ms = HOUR_MS;
    log_configure(subject, settings);
    ck_assert_uint_eq(census_after(3000).records, 1);
    end();
}
END_TEST

START_TEST(producers_and_epochs_can_be_rebuilt_from_a_compacted_log)
{
    begin();
    struct producer_stamp producer = {.id = 7};
    book.producer = &producer;
    for (; producer.base_sequence < 30; producer.base_sequence++) {
        APPEND(VALUE(1));
    }
    book.producer = NULL;
    book.leader_epoch = 4;
    APPEND(VALUE(1));
    commit();
    ck_assert_uint_eq(census_after(2000).empty_batches, 10 + 1);

    restart_without_summaries();
    const struct batch_header retry = {.producer_id = 7, .base_sequence = 27, .end_offset = 1};
    ck_assert_int_eq(log_check_sequence(subject, &retry).base_offset, 27);
    ck_assert_int_eq(log_epoch_end(subject, 0).end_offset, 30);
    ck_assert_int_ge(log_high_watermark(subject), 30);
    ck_assert_int_eq(log_compaction(subject).purged_end, 30);
    end();
}
END_TEST

START_TEST(a_bad_batch_stops_the_cleaner_and_takes_no_patch_where_the_log_was_compacted)
{
    begin();
    APPEND(VALUE(1), VALUE(2), VALUE(1));
    commit();
    sim_run_for(rig->sim, CHECKS_MS);
    struct log_read_result copy =
        rig_read(rig, subject, (struct log_range){0, 3, .max_bytes = MIB});
    rig_flip_byte(rig, "t-0/00000000000000000000.log", 100);
    commit();
    sim_run_for(rig->sim, CHECKS_MS);
    ck_assert_uint_eq(sim_count_diagnostics(rig->sim, "cannot compact t-0"), 1);
    ck_assert_int_eq(log_patch_wanted(subject), 0);
    ck_assert(!log_patch(subject, copy.records.items[0].bytes));
    ck_assert_uint_eq(rig_count_names(rig, "t-0", ".cleaned"), 0);
    chain_deinit(&copy.records);
    end();
}
END_TEST

START_TEST(a_shutdown_at_any_moment_of_a_swap_starts_no_read_that_waited_for_it)
{
    bool is_cleaned = false;
    for (int64_t span_ms = 0; !is_cleaned; span_ms++) {
        begin();
        sim_conditions(rig->sim)->job_delay_us = 5000;
        append_rounds(3, 10);
        commit();
        sim_run_for(rig->sim, span_ms);
        is_cleaned = passes() > 0;
        struct log_read *read =
            log_read_open(subject, (struct log_range){0, 3, .max_bytes = MIB}, &rig->idle);
        ck_assert(log_store_shut_down(rig->store, 1, &rig->err));
        log_read_close(&read);
        restart(sim_power_cut);
        ck_assert_int_eq(log_store_clean_epoch(rig->store), 1);
        census_after(0);
        end();
    }
}
END_TEST

START_TEST(reads_and_searches_during_swaps_give_what_the_log_holds)
{
    begin();
    sim_conditions(rig->sim)->job_delay_us = 3000;
    for (int32_t i = 1; i <= 150; i++) {
        APPEND({.key = 0, .timestamp_ms = 1000 - i}, {.key = i, .timestamp_ms = i});
    }
    commit();
    while (passes() == 0) {
        const int64_t wanted = 1 + (int64_t)sim_random_below(rig->sim, 150);
        struct log_read *search = log_search_open(subject, wanted, 300, &rig->idle);
        const struct log_range range = {2 * wanted - 1, 300, 1, .at_least_one = true};
        struct log_read_result read = rig_await(rig, log_read_open(subject, range, &rig->idle));
        ck_assert(read.error == KAFKA_NONE && read.next == 2 * wanted);
        chain_deinit(&read.records);
        const struct log_read_result found = rig_await(rig, search);
        ck_assert(found.error == KAFKA_NONE && found.offset >= 0 && found.offset < 2 * wanted);
    }
    const struct log_read_result latest =
        rig_await(rig, log_search_open(subject, LOG_LATEST_TIMESTAMP, 300, &rig->idle));
    ck_assert(latest.offset == 298 && latest.timestamp_ms == 850);
    ck_assert_uint_eq(sim_count_diagnostics(rig->sim, "cannot read"), 0);
    end();
}
END_TEST

static const struct producer_stamp first = {.id = 7};
static const struct producer_stamp second = {.id = 8};

START_TEST(committed_records_compact_in_their_own_codec_and_aborted_ones_replace_nothing)
{
    for (enum codec codec = CODEC_NONE; codec <= CODEC_ZSTD; codec++) {
        begin();
        book.codec = codec;
        APPEND(VALUE(1), VALUE(2), VALUE(3));
        for (int32_t i = 0; i < 12; i++) {
            WRITE(&first, VALUE(1), VALUE(4 + i));
            WRITE(&second, VALUE(1), TOMBSTONE(2), VALUE(100 + i));
        }
        finish(&first, BOOK_COMMIT);
        finish(&second, BOOK_ABORT);
        WRITE(&second, VALUE(3));
        finish(&second, BOOK_COMMIT);
        commit();
        const struct census census = census_after(CHECKS_MS);
        ck_assert_uint_eq(census.records, 3 + 12 + 1);
        ck_assert(census.transactional == 0 && census.markers == 3);
        ck_assert_uint_eq(census.codecs, 1U << CODEC_NONE | 1U << codec);
        end();
    }
}
END_TEST

START_TEST(an_open_transaction_holds_the_cleaner_back_until_its_marker_is_committed)
{
    begin();
    append_rounds(2, 3);
    commit();
    WRITE(&first, VALUE(0));
    append_rounds(10, 3);
    commit();
    ck_assert_uint_eq(census_after(CHECKS_MS).records, book.count - 3);
    finish(&first, BOOK_COMMIT);
    ck_assert_uint_eq(census_after(CHECKS_MS).transactional, 1);
    log_set_high_watermark(subject, log_end_offset(subject));
    ck_assert_uint_eq(census_after(CHECKS_MS).records, 3 + 2);
    end();
}
END_TEST

START_TEST(a_transaction_is_resolved_in_parts_if_it_spans_passes_and_the_active_segment)
{
    for (enum book_role outcome = BOOK_COMMIT; outcome <= BOOK_ABORT; outcome++) {
        begin();
        rig->settings.cleaner_buffer_bytes = KIB;
        use_transaction(&first);
        append_rounds(1, 150);
        use_transaction(NULL);
        seal();
        WRITE(&first, VALUE(200));
        finish(&first, outcome);
        log_set_high_watermark(subject, log_end_offset(subject));
        struct census census = census_after(CHECKS_MS);
        ck_assert_uint_eq(census.records, outcome == BOOK_COMMIT ? 152 : 2);
        ck_assert_uint_eq(census.transactional, 1);
        ck_assert_int_eq(log_compaction(subject).thinned_end, 150);

        restart_without_summaries();
        log_set_high_watermark(subject, log_end_offset(subject));
        ck_assert_uint_eq(census_after(0).records, census.records);
        end();
    }
}
END_TEST

START_TEST(a_marker_goes_as_a_tombstone_does_and_its_abort_hides_no_later_commit)
{
    begin();
    settings->delete_retention_ms = 5000;
    WRITE(&first, VALUE(1));
    finish(&first, BOOK_ABORT);
    WRITE(&first, VALUE(2));
    finish(&first, BOOK_COMMIT);
    commit();
    WRITE(&first, VALUE(3));
    finish(&first, BOOK_COMMIT);
    log_set_high_watermark(subject, log_end_offset(subject));
    ck_assert_uint_eq(census_after(4000).markers, 3);

    struct log_pin pin = {0};
    log_pin(subject, &pin, 1);
    ck_assert_uint_eq(census_after(2000).markers, 3);
    list_remove(&pin.node);
    const struct census census = census_after(CHECKS_MS);
    ck_assert(census.markers == 1 && census.records == 3 && census.transactional == 1);
    ck_assert_int_eq(log_compaction(subject).purged_end, 4);
    struct aborted_transactions aborted = {0};
    ck_assert_int_eq(rig_find_aborts(rig, subject, 0, log_end_offset(subject), &aborted),
                     KAFKA_NONE);
    ck_assert_uint_eq(aborted.count, 0);
    end();
}
END_TEST

START_TEST(a_producers_last_marker_and_batches_outlast_a_rescan_and_open_nothing)
{
    begin();
    settings->delete_retention_ms = 0;
    struct producer_stamp producer = {.id = 7, .epoch = 3};
    for (; producer.base_sequence < 3; producer.base_sequence++) {
        WRITE(&producer, VALUE(1));
        finish(&producer, producer.base_sequence == 1 ? BOOK_COMMIT : BOOK_ABORT);
    }
    commit();
    ck_assert_uint_eq(census_after(2000).markers, 1);

    restart_without_summaries();
    ck_assert_uint_eq(log_open_transaction_count(subject), 0);
    const struct marker late = {
        .producer_id = 7, .producer_epoch = 3, .timestamp_ms = book.items[5].timestamp_ms};
    ck_assert(log_check_marker(subject, &late).is_repeat);
    const struct batch_header retry = {.producer_id = 7,
                                       .producer_epoch = 3,
                                       .base_sequence = 2,
                                       .end_offset = 1,
                                       .is_transactional = true};
    ck_assert_int_eq(log_check_sequence(subject, &retry).base_offset, 4);
    end();
}
END_TEST

START_TEST(a_marker_that_was_kept_for_its_producer_goes_in_a_later_pass)
{
    begin();
    settings->delete_retention_ms = 1000;
    WRITE(&first, VALUE(1));
    finish(&first, BOOK_COMMIT);
    commit();
    ck_assert_uint_eq(census_after(2000).markers, 1);
    finish(&first, BOOK_ABORT);
    commit();
    ck_assert_uint_eq(census_after(CHECKS_MS).markers, 1);
    ck_assert_int_eq(log_compaction(subject).purged_end, 2);
    end();
}
END_TEST

START_TEST(a_damaged_file_of_aborts_is_rebuilt_before_anything_is_resolved)
{
    begin();
    settings->segment_bytes = 100 * KIB;
    settings->min_compaction_lag_ms = 3000;
    log_configure(subject, settings);
    for (int32_t i = 0; i < 900; i++) {
        WRITE(&first, VALUE(i));
        finish(&first, i % 9 == 0 ? BOOK_COMMIT : BOOK_ABORT);
    }
    commit();
    sim_run_for(rig->sim, 2000);
    ck_assert_uint_eq(rig_count_names(rig, "t-0", ".aborts"), 1);
    rig_flip_byte(rig, "t-0/00000000000000000003.aborts", 7);
    sim_run_for(rig->sim, 2000);
    ck_assert_uint_eq(sim_count_diagnostics(rig->sim, "cannot compact t-0"), 1);
    ck_assert_uint_eq(census_after(10000).records, 100 + 1);
    end();
}
END_TEST

static bool has_purged_or_ended(void *context)
{
    (void)context;
    return !sim_is_running(rig->node) || log_store_has_failed(rig->store) || passes() >= 2;
}

/* False once the operation lies past the end of the cleaning. */
static bool survives_fault_at(uint64_t operation, int kind)
{
    begin_with_seed(operation);
    settings->delete_retention_ms = 0;
    append_rounds(6, 6);
    APPEND(TOMBSTONE(1), VALUE(2));
    WRITE(&first, VALUE(1));
    WRITE(&second, VALUE(3));
    seal();
    finish(&first, BOOK_ABORT);
    finish(&second, BOOK_COMMIT);
    finish(&first, BOOK_COMMIT);
    finish(&second, BOOK_ABORT);
    commit();
    if (kind >= 4) {
        log_set_high_watermark(subject, 0);
        sim_run_for(rig->sim, 1500); /* So that a checkpoint knows the segments. */
        log_set_high_watermark(subject, log_end_offset(subject));
    }
    const uint64_t last = sim_disk_counts(rig->node).operations + operation;
    if (kind == 0 || kind == 4) {
        sim_power_cut_at(rig->node, operation);
    } else if (kind == 1) {
        sim_crash_at(rig->node, operation);
    } else {
        sim_fail_at(rig->node, operation, kind == 2 ? ENOSPC : EIO);
    }
    ck_assert(sim_run_until(rig->sim, has_purged_or_ended, NULL, 30000));
    const bool was_reached = sim_disk_counts(rig->node).operations >= last;
    restart(kind == 1 ? sim_crash : sim_power_cut);

    ck_assert(!log_is_damaged(subject) && log_end_offset(subject) == (int64_t)book.count);
    ck_assert_uint_eq(sim_count_diagnostics(rig->sim, "not as they were left"), 0);
    ck_assert_uint_eq(rig_count_names(rig, "t-0", ".cleaned"), 0);
    const bool is_purged = census_after(0).tombstones == 0;
    const bool is_thinned = log_compaction(subject).thinned_end > 0;
    ck_assert(!is_thinned || log_high_watermark(subject) == (int64_t)book.count);
    ck_assert(!is_purged || log_compaction(subject).purged_end >= 37);
    log_set_high_watermark(subject, log_end_offset(subject));
    ck_assert_uint_eq(census_after(CHECKS_MS).records, 5 + 2);
    end();
    return was_reached;
}

START_TEST(a_fault_at_any_operation_of_a_cleaning_loses_and_revives_nothing)
{
    uint64_t operation = 1;
    while (survives_fault_at(operation, _i)) {
        operation++;
    }
    ck_assert_uint_gt(operation, 50);
}
END_TEST

START_TEST(a_crash_in_a_swap_leaves_the_log_whole_even_if_the_journal_is_lost)
{
    for (uint64_t operation = 1; operation <= 100; operation++) {
        begin_with_seed(operation);
        append_rounds(6, 6);
        commit();
        sim_crash_at(rig->node, operation);
        sim_run_for(rig->sim, CHECKS_MS);
        rig_stop(rig, sim_crash);
        start_without_summaries();
        ck_assert_int_eq(log_start_offset(subject), 0);
        ck_assert(!log_is_damaged(subject));
        ck_assert_int_eq(log_end_offset(subject), (int64_t)book.count);
        log_set_high_watermark(subject, log_end_offset(subject));
        census_after(0);
        end();
    }
}
END_TEST

SUITE(cleaner, a_crash_in_a_swap_leaves_the_log_whole_even_if_the_journal_is_lost,
      each_key_keeps_its_last_record_in_its_own_codec,
      small_segments_are_merged_and_their_gaps_joined_within_each_epoch,
      a_segment_that_loses_nothing_is_not_written_again,
      nothing_past_the_watermark_goes_or_replaces_anything,
      a_tombstone_stays_for_its_retention_from_its_first_cleaning_across_restarts,
      tombstones_go_in_time_however_often_the_log_is_cleaned,
      a_pin_keeps_the_tombstones_ahead_of_it_even_if_it_comes_during_the_pass,
      a_log_is_cleaned_when_dirty_enough_and_old_enough,
      the_longest_lag_closes_an_idle_segment_and_overrides_the_ratio,
      more_keys_than_the_map_holds_take_several_passes_even_within_a_batch,
      the_rate_limit_paces_a_pass_and_a_change_of_policy_ends_it,
      a_segment_that_has_lost_every_record_expires_with_the_next,
      producers_and_epochs_can_be_rebuilt_from_a_compacted_log,
      a_bad_batch_stops_the_cleaner_and_takes_no_patch_where_the_log_was_compacted,
      a_shutdown_at_any_moment_of_a_swap_starts_no_read_that_waited_for_it,
      reads_and_searches_during_swaps_give_what_the_log_holds)

SUITE(cleaner_transactions,
      committed_records_compact_in_their_own_codec_and_aborted_ones_replace_nothing,
      an_open_transaction_holds_the_cleaner_back_until_its_marker_is_committed,
      a_transaction_is_resolved_in_parts_if_it_spans_passes_and_the_active_segment,
      a_marker_goes_as_a_tombstone_does_and_its_abort_hides_no_later_commit,
      a_producers_last_marker_and_batches_outlast_a_rescan_and_open_nothing,
      a_marker_that_was_kept_for_its_producer_goes_in_a_later_pass,
      a_damaged_file_of_aborts_is_rebuilt_before_anything_is_resolved)

LOOP_SUITE(cleaner_faults, 5, a_fault_at_any_operation_of_a_cleaning_loses_and_revives_nothing)
