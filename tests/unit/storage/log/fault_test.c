/* A disk that fills up, and bytes that go bad, under a running store. */
#include <errno.h>

#include "storage/log/salvage.h"
#include "tests/unit/storage/log/rig.h"

#define SEGMENT_0 "t-0/00000000000000000000.log"
#define SEGMENT_10 "t-0/00000000000000000010.log"
#define SEGMENT_20 "t-0/00000000000000000020.log"

enum {
    AT_LEADER_EPOCH = 15
};

static struct rig *rig;
static struct log *subject;
static struct model model;
static int64_t batch_size;

static void restart(void)
{
    rig_shut_down(rig, 1);
    rig_start(rig);
    subject = rig_find(rig, rig_id(0, 0));
}

/* 25 batches in segments of ten, none of them in memory. */
static void begin(int64_t scrub_bytes_per_second)
{
    rig = rig_open(1);
    rig->settings.scrub_interval_ms = 5000;
    rig->settings.scrub_bytes_per_second = scrub_bytes_per_second;
    rig->settings.topic_defaults.segment_bytes = 52000;
    subject = rig_create(rig, rig_id(0, 0));
    model_append_many(&model, rig, subject, 25, 5000);
    batch_size = (int64_t)model.items[0].bytes.size;
    restart();
}

static void end(void)
{
    model_deinit(&model);
    rig_close(&rig);
}

static bool wants_patch(void *log)
{
    return log_patch_wanted(log) >= 0;
}

static int64_t await_flaw(void)
{
    ck_assert(sim_run_until(rig->sim, wants_patch, subject, 20000));
    return log_patch_wanted(subject);
}

/* Offers up to `count` batches from `offset` on, as a peer would. */
static bool patch(int64_t offset, size_t count)
{
    struct buffer batches = {0};
    for (size_t i = (size_t)offset; i < MIN((size_t)offset + count, model.count); i++) {
        buffer_put(&batches, model.items[i].bytes);
    }
    const bool is_taken = log_patch(subject, buffer_bytes(&batches));
    buffer_deinit(&batches);
    sim_run_for(rig->sim, 50);
    return is_taken;
}

static void check_whole(void)
{
    ck_assert(!log_is_flawed(subject));
    ck_assert_int_eq(log_durable_end(subject), log_end_offset(subject));
    rig_stop(rig, sim_power_cut);
    rig_start(rig);
    subject = rig_find(rig, rig_id(0, 0));
    ck_assert_int_eq(log_end_offset(subject), ARRAY_LAST(model).header.end_offset);
    model_check_log(&model, rig, subject);
}

START_TEST(a_read_finds_a_flaw_and_a_patch_mends_it_in_place)
{
    begin(0);
    rig_flip_byte(rig, SEGMENT_10, 3 * batch_size + 100);
    rig_flip_byte(rig, SEGMENT_10, 7 * batch_size + 9);
    ck_assert_int_eq(
        rig_read(rig, subject, (struct log_range){17, 25, MIB, .at_least_one = true}).error,
        KAFKA_STORAGE_ERROR);
    ck_assert_int_eq(await_flaw(), 13);
    ck_assert_int_eq(log_durable_end(subject), 13);
    ck_assert_int_eq(log_end_offset(subject), 25);

    ck_assert(patch(13, 1));
    ck_assert_int_eq(await_flaw(), 17);
    ck_assert(patch(17, 8)); /* Those of the next segment are left out. */
    ck_assert_int_eq(rig_file_size(rig, SEGMENT_10), 10 * batch_size);
    check_whole();
    end();
}
END_TEST

START_TEST(a_patch_must_be_the_same_batch)
{
    begin(MIB);
    rig_flip_byte(rig, SEGMENT_0, 2 * batch_size + 100);
    ck_assert_int_eq(await_flaw(), 2);
    ck_assert(!patch(3, 1));
    const int64_t spoilt[] = {AT_LEADER_EPOCH, 200};
    for (size_t i = 0; i < COUNT_OF(spoilt); i++) {
        uint8_t *byte = (uint8_t *)model.items[2].bytes.data + spoilt[i];
        *byte ^= 1;
        ck_assert(!patch(2, 1));
        *byte ^= 1;
    }
    ck_assert(patch(2, 1));
    check_whole();
    end();
}
END_TEST

START_TEST(the_scrub_finds_what_no_crc_covers_and_a_segment_that_is_gone)
{
    begin(MIB);
    rig_flip_byte(rig, SEGMENT_0, 4 * batch_size + AT_LEADER_EPOCH);
    rig_remove(rig, SEGMENT_10);
    rig_truncate(rig, SEGMENT_20, 2 * batch_size);
    const int64_t flaws[] = {4, 10, 22};
    for (size_t i = 0; i < COUNT_OF(flaws); i++) {
        ck_assert_int_eq(await_flaw(), flaws[i]);
        ck_assert(patch(flaws[i], 10));
    }
    check_whole();
    end();
}
END_TEST

START_TEST(the_scrub_keeps_to_its_pace_and_then_rests)
{
    begin(100000);
    rig->settings.scrub_interval_ms = 1000000;
    rig->settings.topic_defaults.segment_bytes = INT32_MAX;
    log_configure(subject, &rig->settings.topic_defaults);
    model_append_many(&model, rig, subject, 50, 100000);
    const uint64_t before = sim_disk_counts(rig->node).bytes_read;
    sim_run_for(rig->sim, 25000);
    ck_assert_uint_lt(sim_disk_counts(rig->node).bytes_read - before, 20 * 100000 + MIB + 64 * KIB);

    sim_run_for(rig->sim, 50000);
    const uint64_t after = sim_disk_counts(rig->node).bytes_read;
    ck_assert_uint_ge(after - before, (uint64_t)log_size_bytes(subject));
    sim_run_for(rig->sim, 50000);
    ck_assert_uint_eq(sim_disk_counts(rig->node).bytes_read, after);
    end();
}
END_TEST

START_TEST(a_log_that_grows_faster_than_the_scrub_reads_does_not_hold_it_for_ever)
{
    begin(100000);
    for (int second = 0; second < 30 && !wants_patch(subject); second++) {
        if (second == 10) {
            rig_flip_byte(rig, SEGMENT_0, 4 * batch_size + AT_LEADER_EPOCH);
        }
        model_append_many(&model, rig, subject, 20, 5000);
        sim_run_for(rig->sim, 1000);
    }
    ck_assert_int_eq(log_patch_wanted(subject), 4);
    end();
}
END_TEST

START_TEST(a_read_that_fails_once_is_no_flaw)
{
    begin(0);
    sim_fail_at(rig->node, 1, EIO);
    ck_assert_int_eq(
        rig_read(rig, subject, (struct log_range){3, 25, MIB, .at_least_one = true}).error,
        KAFKA_STORAGE_ERROR);
    ck_assert(!sim_run_until(rig->sim, wants_patch, subject, 1000));
    end();
}
END_TEST

START_TEST(a_flaw_outlasts_a_restart_and_goes_with_its_batch)
{
    begin(MIB);
    rig_flip_byte(rig, SEGMENT_0, 100);
    rig_flip_byte(rig, SEGMENT_20, 3 * batch_size + 100);
    ck_assert_int_eq(await_flaw(), 0);
    restart();
    ck_assert(log_is_flawed(subject));
    ck_assert_int_eq(await_flaw(), 0);

    rig->settings.topic_defaults.retention_bytes = 15 * batch_size;
    log_configure(subject, &rig->settings.topic_defaults);
    log_set_high_watermark(subject, 20);
    sim_run_for(rig->sim, 1100);
    ck_assert_int_eq(await_flaw(), 23);
    log_cut(subject, 23, false);
    rig_settle(rig, subject);
    model_cut(&model, 23);
    ck_assert(!log_is_damaged(subject));
    check_whole();
    end();
}
END_TEST

static enum space_level level(void)
{
    return log_store_space(rig->store).level;
}

START_TEST(the_reserve_is_noticed_before_a_write_fails_and_deletion_ends_it)
{
    begin(0);
    sim_limit_disk(rig->node, 20 * (int64_t)MIB);
    sim_run_for(rig->sim, 1100);
    ck_assert_int_eq(log_store_space(rig->store).total_bytes, 20 * MIB);
    struct log_store_waiter waiter = {.wake = &rig->idle};
    while (level() == SPACE_AMPLE) {
        model_append_many(&model, rig, subject, 1, 100000);
    }
    ck_assert_int_eq(level(), SPACE_RESERVE);
    ck_assert_int_gt(log_size_bytes(subject), 12 * MIB);
    while (log_store_has_room(rig->store, &waiter)) {
        model_append_many(&model, rig, subject, 1, 100000);
    }
    ck_assert_int_eq(level(), SPACE_NONE);
    ck_assert_int_gt(log_store_space(rig->store).free_bytes, MIB / 2);
    ck_assert_int_eq(rig_file_size(rig, "spare"), MIB);

    log_store_remove(rig->store, rig_id(0, 0), LOG_PURGE);
    sim_run_for(rig->sim, 1100);
    ck_assert_int_eq(level(), SPACE_AMPLE);
    ck_assert(!list_is_linked(&waiter.node));
    end();
}
END_TEST

START_TEST(writes_that_find_the_disk_full_go_on_when_it_has_room)
{
    begin(0);
    rig->settings.topic_defaults.segment_bytes = INT32_MAX;
    log_configure(subject, &rig->settings.topic_defaults);
    const size_t sizes[] = {100, 700000, 100};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const int64_t durable_end = log_durable_end(subject);
        sim_limit_disk(rig->node, i == 1 ? 700000 : 1);
        model_append(&model, rig, subject, (struct batch_shape){.value_size = sizes[i]});
        sim_run_for(rig->sim, 10000);
        ck_assert_int_eq(level(), SPACE_NONE);
        ck_assert_int_le(log_store_busy_ms(rig->store), 1);
        ck_assert(i == 2 || log_durable_end(subject) == durable_end);
        model_check_log(&model, rig, subject);

        sim_limit_disk(rig->node, INT64_MAX);
        sim_run_for(rig->sim, 2500);
        ck_assert_int_eq(level(), SPACE_AMPLE);
        ck_assert_int_eq(rig_file_size(rig, SEGMENT_20), log_size_bytes(subject) - 20 * batch_size);
    }
    check_whole();
    end();
}
END_TEST

START_TEST(a_sync_that_finds_the_disk_full_is_final_for_its_file)
{
    for (uint64_t operation = 1;; operation++) {
        begin(0);
        rig->settings.topic_defaults.segment_bytes = INT32_MAX;
        log_configure(subject, &rig->settings.topic_defaults);
        sim_fail_at(rig->node, operation, ENOSPC);
        model_append(&model, rig, subject, (struct batch_shape){.value_size = 700000});
        sim_run_for(rig->sim, 500);
        const bool was_the_sync = sim_count_diagnostics(rig->sim, "as a new file: syncing") > 0;
        check_whole();
        end();
        if (was_the_sync) {
            break;
        }
        ck_assert_uint_lt(operation, 10);
    }
}
END_TEST

START_TEST(what_a_failed_sync_left_in_the_cache_is_not_taken_for_durable)
{
    begin(0);
    rig->settings.topic_defaults.durability = DURABILITY_RELAXED;
    rig->settings.topic_defaults.segment_bytes = INT32_MAX;
    log_configure(subject, &rig->settings.topic_defaults);
    model_append_many(&model, rig, subject, 1, 200000);
    sim_fail_at(rig->node, 2, EIO);
    ck_assert_ptr_nonnull(sim_run_until_diagnostic(rig->sim, 19000));
    ck_assert_uint_eq(sim_count_diagnostics(rig->sim, "syncing data/" SEGMENT_20), 1);

    rig_stop(rig, sim_crash);
    rig_start(rig);
    subject = rig_find(rig, rig_id(0, 0));
    ck_assert_int_eq(log_end_offset(subject), 25);
    model_cut(&model, 25);
    model_append_many(&model, rig, subject, 1, 100);
    ck_assert(!log_ensure_synced(subject));
    sim_run_for(rig->sim, 50);
    check_whole();
    end();
}
END_TEST

static void add_offset(void *context, const struct batch *batch)
{
    *(uint32_t *)context |= 1U << batch->header.base_offset;
}

START_TEST(salvage_reads_all_that_is_sound_of_what_was_set_aside)
{
    begin(0);
    log_cut(subject, 15, true);
    rig_settle(rig, subject);
    rig_flip_byte(rig, SEGMENT_0, 2 * batch_size + 9);
    rig_create(rig, rig_id(1, 0));
    model_append_many(&model, rig, rig_find(rig, rig_id(1, 0)), 1, 10);

    struct aside_files files;
    uint32_t offsets = 0;
    int64_t skipped = 0;
    ck_assert(salvage_list(rig->dir, &files, &rig->err));
    ck_assert_uint_eq(files.count, 4);
    EACH (file, files) {
        ck_assert_str_eq(file->folder.data, "t-0");
        ck_assert_int_eq(file->size, rig_file_size(rig, file->path.data));
        ck_assert(salvage_read(rig->dir, file->path.data,
                               (struct salvage_visitor){add_offset, &offsets}, &skipped,
                               &rig->err));
    }
    ck_assert_uint_eq(offsets, (1U << 25) - 1 - (1U << 2));
    ck_assert_int_eq(skipped, batch_size);
    aside_files_deinit(&files);
    end();
}
END_TEST

SUITE(log_faults, a_read_finds_a_flaw_and_a_patch_mends_it_in_place, a_patch_must_be_the_same_batch,
      the_scrub_finds_what_no_crc_covers_and_a_segment_that_is_gone,
      the_scrub_keeps_to_its_pace_and_then_rests,
      a_log_that_grows_faster_than_the_scrub_reads_does_not_hold_it_for_ever,
      a_read_that_fails_once_is_no_flaw, a_flaw_outlasts_a_restart_and_goes_with_its_batch,
      the_reserve_is_noticed_before_a_write_fails_and_deletion_ends_it,
      writes_that_find_the_disk_full_go_on_when_it_has_room,
      a_sync_that_finds_the_disk_full_is_final_for_its_file,
      what_a_failed_sync_left_in_the_cache_is_not_taken_for_durable,
      salvage_reads_all_that_is_sound_of_what_was_set_aside)
