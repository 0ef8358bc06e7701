/* Opening a folder whose files were harmed while no process ran. */
#include "common/crc32c.h"
#include "storage/log/entry.h"
#include "storage/log/segment_index.h"
#include "tests/unit/storage/log/rig.h"

#define SEGMENT_0 "t-0/00000000000000000000.log"
#define SEGMENT_10 "t-0/00000000000000000010.log"
#define SEGMENT_20 "t-0/00000000000000000020.log"
#define INDEX_0 "t-0/00000000000000000000.seek"
#define INDEX_10 "t-0/00000000000000000010.seek"
#define INDEX_20 "t-0/00000000000000000020.seek"

enum {
    BROKER_EPOCH = 42
};

static struct rig *rig;
static struct log *subject;
static struct model model;
static int64_t batch_size;

static void append(int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        const int32_t offset = (int32_t)log_end_offset(subject);
        const struct producer_stamp producer = {.id = 5, .base_sequence = offset};
        model_append(&model, rig, subject,
                     (struct batch_shape){
                         .value_size = 5000, .leader_epoch = offset / 7, .producer = &producer});
    }
    rig_settle(rig, subject);
}

/* Leaves a stopped store, whose one log has 25 batches in segments of ten. */
static void begin(void)
{
    rig = rig_open(1);
    rig->settings.topic_defaults.segment_bytes = 52000;
    subject = rig_create(rig, rig_id(0, 0));
    append(25);
    batch_size = (int64_t)model.items[0].bytes.size;
    log_set_high_watermark(subject, 23);
    rig_shut_down(rig, BROKER_EPOCH);
}

static void start(void)
{
    rig_start(rig);
    subject = rig_find(rig, rig_id(0, 0));
}

static void check_log(int64_t end_offset, bool is_damaged)
{
    ck_assert_int_eq(log_end_offset(subject), end_offset);
    ck_assert_int_eq(log_is_damaged(subject), is_damaged);
    model_cut(&model, end_offset);
    model_check_log(&model, rig, subject);
    ck_assert_int_eq(log_last_epoch(subject), (end_offset - 1) / 7);
    ck_assert(log_check_sequence(subject, &ARRAY_LAST(model).header).is_duplicate);
}

static void end(void)
{
    model_deinit(&model);
    rig_close(&rig);
}

START_TEST(a_clean_shutdown_is_believed_once_and_no_segment_is_read)
{
    begin();
    const uint64_t before = sim_disk_counts(rig->node).bytes_read;
    start();
    ck_assert_uint_lt(sim_disk_counts(rig->node).bytes_read - before, 2000);
    ck_assert_int_eq(log_store_clean_epoch(rig->store), BROKER_EPOCH);
    ck_assert_int_eq(log_high_watermark(subject), 23);
    check_log(25, false);

    rig_stop(rig, sim_power_cut);
    start();
    ck_assert_int_eq(log_store_clean_epoch(rig->store), -1);
    end();
}
END_TEST

START_TEST(a_missing_log_is_not_an_empty_one)
{
    begin();
    ck_assert(dir_rename(rig->dir, "t-0", "elsewhere", &rig->err));
    rig_start(rig);
    ck_assert_ptr_null(log_store_find(rig->store, rig_id(0, 0)));
    ck_assert_int_eq(log_store_clean_epoch(rig->store), -1);
    end();
}
END_TEST

START_TEST(a_torn_tail_is_dropped_and_is_no_damage)
{
    begin();
    rig_truncate(rig, SEGMENT_20, 5 * batch_size + 300);
    start();
    check_log(25, false);
    ck_assert_int_eq(rig_file_size(rig, SEGMENT_20), 5 * batch_size);
    end();
}
END_TEST

START_TEST(a_log_cut_at_a_batch_boundary_is_damaged_until_it_grows_back)
{
    begin();
    rig_truncate(rig, SEGMENT_20, 3 * batch_size);
    start();
    ck_assert_int_eq(log_store_clean_epoch(rig->store), -1);
    check_log(23, true);

    rig_stop(rig, sim_power_cut);
    start();
    append(1);
    check_log(24, true);
    append(1);
    check_log(25, false);
    end();
}
END_TEST

START_TEST(what_lies_behind_a_gap_is_set_aside)
{
    begin();
    rig_remove(rig, SEGMENT_10);
    start();
    check_log(10, true);
    ck_assert_uint_eq(rig_count_names(rig, NULL, ".aside"), 1);
    ck_assert_uint_eq(rig_count_names(rig, "t-0", ".log"), 1);

    /* The old index of the missing segment must not mislead a new one. */
    rig->settings.topic_defaults.index_interval_bytes = INT32_MAX;
    log_configure(subject, &rig->settings.topic_defaults);
    for (int i = 0; i < 15; i++) {
        model_append(
            &model, rig, subject,
            (struct batch_shape){.value_size = 2500, .extra_records = 1, .leader_epoch = 9});
    }
    rig_settle(rig, subject);
    sim_run_for(rig->sim, 100000);
    struct log_read_result result =
        rig_read(rig, subject, (struct log_range){16, 18, MIB, .at_least_one = true});
    ck_assert_int_eq(result.error, KAFKA_NONE);
    model_check_records(&model, &result.records, 16, 18);
    chain_deinit(&result.records);
    end();
}
END_TEST

static void patch_from(int64_t offset)
{
    sim_run_for(rig->sim, 1000);
    ck_assert_int_eq(log_patch_wanted(subject), offset);
    struct buffer batches = {0};
    for (size_t i = (size_t)offset; i < model.count; i++) {
        buffer_put(&batches, model.items[i].bytes);
    }
    ck_assert(log_patch(subject, buffer_bytes(&batches)));
    buffer_deinit(&batches);
    sim_run_for(rig->sim, 1000);
}

START_TEST(missing_oldest_segments_are_patched_like_bad_batches)
{
    begin();
    rig_remove(rig, SEGMENT_0);
    rig_remove(rig, INDEX_0);
    rig_remove(rig, SEGMENT_10);
    start();
    ck_assert_int_eq(log_store_clean_epoch(rig->store), -1);
    ck_assert_int_eq(log_start_offset(subject), 0);
    ck_assert_int_eq(log_durable_end(subject), 0);
    patch_from(0);
    patch_from(10);
    ck_assert(!log_is_flawed(subject));
    check_log(25, false);
    end();
}
END_TEST

START_TEST(removing_an_oldest_segment_that_is_known_to_be_bad_gives_it_up)
{
    begin();
    rig_remove(rig, SEGMENT_0);
    start();
    rig_shut_down(rig, BROKER_EPOCH);
    rig_remove(rig, SEGMENT_0);
    start();
    ck_assert_int_eq(log_start_offset(subject), 10);
    ck_assert(!log_is_flawed(subject));
    check_log(25, false);
    end();
}
END_TEST

/* In mid-segment, as the last of one, and as the first of the next. */
START_TEST(without_a_checkpoint_a_leader_epoch_out_of_order_is_damage)
{
    for (int64_t offset = 8; offset <= 10; offset++) {
        for (int64_t byte = 12; byte < 16; byte++) {
            begin();
            rig_remove(rig, "checkpoint");
            rig_flip_byte(rig, offset < 10 ? SEGMENT_0 : SEGMENT_10,
                          offset % 10 * batch_size + byte);
            start();
            check_log(offset, true);
            end();
        }
    }
}
END_TEST

START_TEST(a_flipped_bit_in_an_old_batch_fails_only_the_read_that_meets_it)
{
    begin();
    rig_flip_byte(rig, SEGMENT_10, 3 * batch_size + 100);
    start();
    struct log_read_result before =
        rig_read(rig, subject, (struct log_range){10, 25, MIB, .at_least_one = true});
    model_check_records(&model, &before.records, 10, 13);
    ck_assert_int_eq(
        rig_read(rig, subject, (struct log_range){13, 25, MIB, .at_least_one = true}).error,
        KAFKA_STORAGE_ERROR);
    struct log_read_result after =
        rig_read(rig, subject, (struct log_range){14, 25, MIB, .at_least_one = true});
    model_check_records(&model, &after.records, 14, 20);
    chain_deinit(&before.records);
    chain_deinit(&after.records);
    end();
}
END_TEST

START_TEST(a_cut_that_meets_a_bad_batch_reports_damage_and_keeps_the_bytes)
{
    begin();
    rig_flip_byte(rig, SEGMENT_20, batch_size + 100);
    for (int64_t at = 0; at < rig_file_size(rig, INDEX_20); at += INDEX_ENTRY_SIZE) {
        rig_flip_byte(rig, INDEX_20, at);
    }
    start();
    log_cut(subject, 24, false);
    rig_settle(rig, subject);
    check_log(21, true);
    ck_assert_int_eq(log_high_watermark(subject), 23);
    ck_assert_uint_eq(rig_count_names(rig, NULL, ".aside"), 1);
    append(3);
    check_log(24, false);
    end();
}
END_TEST

START_TEST(a_bad_frame_in_the_journal_is_damage_if_a_later_one_was_synced)
{
    begin();
    start();
    append(1);
    append(1);
    append(1);
    rig_stop(rig, sim_power_cut);
    const char *journal =
        rig_file_size(rig, "journal.0") > (int64_t)FILE_BLOCK_SIZE ? "journal.0" : "journal.1";
    rig_flip_byte(rig, journal, 3 * FILE_BLOCK_SIZE + 500);
    start();
    check_log(26, true);
    end();
}
END_TEST

START_TEST(a_harmed_index_changes_no_answer)
{
    begin();
    const int64_t size = rig_file_size(rig, INDEX_0);
    rig_remove(rig, INDEX_0);
    rig_flip_byte(rig, INDEX_10, size / 2 + 5);
    start();
    ck_assert_int_eq(rig_file_size(rig, INDEX_0), size);
    ck_assert_int_eq(log_store_clean_epoch(rig->store), BROKER_EPOCH);
    for (int64_t from = 0; from < 25; from++) {
        struct log_read_result result =
            rig_read(rig, subject, (struct log_range){from, 25, 1, .at_least_one = true});
        model_check_records(&model, &result.records, from, from + 1);
        chain_deinit(&result.records);
    }
    end();
}
END_TEST

START_TEST(a_harmed_checkpoint_is_rebuilt_from_the_segments)
{
    begin();
    rig_flip_byte(rig, "checkpoint", 100);
    start();
    ck_assert_int_eq(log_store_clean_epoch(rig->store), -1);
    check_log(25, false);
    ck_assert_int_eq(log_epoch_end(subject, 1).end_offset, 14);
    end();
}
END_TEST

START_TEST(a_summary_from_before_a_lost_checkpoint_is_not_trusted)
{
    begin();
    start();
    const int64_t first_size = rig_file_size(rig, "checkpoint");
    log_cut(subject, 21, false);
    rig_settle(rig, subject);
    model_cut(&model, 21);
    for (int i = 0; i < 3; i++) {
        sim_run_for(rig->sim, 1100);
        model_append(&model, rig, subject,
                     (struct batch_shape){.value_size = 9000, .leader_epoch = 8});
        rig_settle(rig, subject);
    }
    rig_stop(rig, sim_power_cut);
    rig_flip_byte(rig, "checkpoint", first_size + 100);
    start();
    ck_assert_int_eq(log_end_offset(subject), 24);
    ck_assert_int_eq(log_epoch_at(subject, 21), 8);
    model_check_log(&model, rig, subject);
    end();
}
END_TEST

START_TEST(without_a_checkpoint_a_bad_batch_in_a_closed_segment_is_still_damage)
{
    begin();
    rig_remove(rig, "checkpoint");
    rig_flip_byte(rig, SEGMENT_10, 3 * batch_size + 100);
    start();
    check_log(13, true);
    log_accept_loss(subject);
    rig_shut_down(rig, BROKER_EPOCH);
    start();
    check_log(13, false);
    ck_assert_uint_eq(rig_count_names(rig, NULL, ".aside"), 1);
    end();
}
END_TEST

START_TEST(a_log_that_gave_up_its_records_is_damaged_after_a_power_cut)
{
    begin();
    start();
    log_expect_loss(subject, log_end_offset(subject));
    log_reset(subject, 0);
    rig_settle(rig, subject);
    rig_stop(rig, sim_power_cut);
    start();
    ck_assert_int_eq(log_end_offset(subject), 0);
    ck_assert(log_is_damaged(subject));
    end();
}
END_TEST

START_TEST(the_checkpoint_restores_a_lost_topic_id)
{
    begin();
    rig_remove(rig, "t-0/partition.metadata");
    start();
    check_log(25, false);

    rig_stop(rig, sim_power_cut);
    rig_remove(rig, "checkpoint");
    start();
    check_log(25, false);
    end();
}
END_TEST

START_TEST(a_folder_of_no_known_topic_is_set_aside)
{
    begin();
    rig_remove(rig, "t-0/partition.metadata");
    rig_remove(rig, "checkpoint");
    rig_start(rig);
    ck_assert_ptr_null(log_store_find(rig->store, rig_id(0, 0)));
    ck_assert_uint_eq(rig_count_names(rig, NULL, ".aside"), 1);
    end();
}
END_TEST

START_TEST(a_newer_format_is_refused_untouched)
{
    begin();
    uint8_t frame[STORED_FRAME_HEADER_SIZE];
    stored_frame_seal(frame, sizeof frame, 9, 0);
    store_int32(frame + 8, STORED_FRAME_VERSION + 1);
    store_int32(frame + 4, (int32_t)crc32c(bytes_at(frame + 8, sizeof frame - 8)));
    ck_assert(file_replace(rig->dir, "checkpoint", bytes_at(frame, sizeof frame), 0, &rig->err));
    ck_assert(!rig_try_start(rig));
    ck_assert_ptr_nonnull(strstr(rig->err.message, "newer"));
    ck_assert_int_gt(rig_file_size(rig, "clean-shutdown"), 0);
    end();
}
END_TEST

SUITE(log_recovery, a_clean_shutdown_is_believed_once_and_no_segment_is_read,
      a_missing_log_is_not_an_empty_one, a_torn_tail_is_dropped_and_is_no_damage,
      a_log_cut_at_a_batch_boundary_is_damaged_until_it_grows_back,
      what_lies_behind_a_gap_is_set_aside, missing_oldest_segments_are_patched_like_bad_batches,
      removing_an_oldest_segment_that_is_known_to_be_bad_gives_it_up,
      without_a_checkpoint_a_leader_epoch_out_of_order_is_damage,
      a_flipped_bit_in_an_old_batch_fails_only_the_read_that_meets_it,
      a_cut_that_meets_a_bad_batch_reports_damage_and_keeps_the_bytes,
      a_bad_frame_in_the_journal_is_damage_if_a_later_one_was_synced,
      a_harmed_index_changes_no_answer, a_harmed_checkpoint_is_rebuilt_from_the_segments,
      a_summary_from_before_a_lost_checkpoint_is_not_trusted,
      without_a_checkpoint_a_bad_batch_in_a_closed_segment_is_still_damage,
      a_log_that_gave_up_its_records_is_damaged_after_a_power_cut,
      the_checkpoint_restores_a_lost_topic_id, a_folder_of_no_known_topic_is_set_aside,
      a_newer_format_is_refused_untouched)
