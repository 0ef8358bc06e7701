#include "tests/unit/storage/log/rig.h"

enum {
    HOUR_MS = 3600 * 1000,
    CHECKS_MS = 2500, /* Two checks and their work. */
};

static struct rig *rig;
static struct topic_settings *settings;
static struct log *subject;
static struct model model;

/* Eight batches, two to a segment. The first is 7.5 hours old, and each is an hour younger. */
static void begin(void)
{
    rig = rig_open(1);
    settings = &rig->settings.topic_defaults;
    settings->segment_bytes = 2200;
    subject = rig_create(rig, rig_id(0, 0));
    const int64_t first_ms = loop_wall_ms(sim_node_loop(rig->node)) - 15 * HOUR_MS / 2;
    for (int32_t i = 0; i < 8; i++) {
        model_append(&model, rig, subject,
                     (struct batch_shape){.value_size = 1000,
                                          .leader_epoch = i,
                                          .timestamp_ms = first_ms + i * HOUR_MS});
    }
    rig_settle(rig, subject);
    log_set_high_watermark(subject, 8);
}

static int64_t start_after_checks(void)
{
    log_configure(subject, settings);
    sim_run_for(rig->sim, CHECKS_MS);
    return log_start_offset(subject);
}

static void end(void)
{
    model_check_log(&model, rig, subject);
    model_deinit(&model);
    rig_close(&rig);
}

START_TEST(a_segment_goes_when_its_newest_record_is_too_old)
{
    begin();
    settings->retention_ms = 5 * HOUR_MS;
    ck_assert_int_eq(start_after_checks(), 2);
    sim_shift_wall_clock(rig->node, HOUR_MS);
    sim_run_for(rig->sim, CHECKS_MS);
    ck_assert_int_eq(log_start_offset(subject), 4);
    ck_assert_uint_eq(rig_count_names(rig, "t-0", ".log"), 2);
    ck_assert_uint_eq(rig_count_names(rig, "t-0", ".deleted"), 0);
    ck_assert_int_eq(
        rig_read(rig, subject, (struct log_range){3, 8, MIB, .at_least_one = true}).error,
        KAFKA_OFFSET_OUT_OF_RANGE);
    end();
}
END_TEST

START_TEST(a_log_keeps_at_least_its_retention_bytes)
{
    begin();
    settings->retention_bytes = 4500;
    ck_assert_int_eq(start_after_checks(), 2);
    model_append(&model, rig, subject, (struct batch_shape){.value_size = 1000, .leader_epoch = 8});
    sim_run_for(rig->sim, CHECKS_MS);
    ck_assert_int_eq(log_start_offset(subject), 4);
    end();
}
END_TEST

START_TEST(retention_waits_for_the_high_watermark)
{
    begin();
    settings->retention_ms = 1;
    log_set_high_watermark(subject, 5);
    ck_assert_int_eq(start_after_checks(), 4);
    log_set_high_watermark(subject, 6);
    sim_run_for(rig->sim, CHECKS_MS);
    ck_assert_int_eq(log_start_offset(subject), 6);
    end();
}
END_TEST

START_TEST(a_log_that_expires_whole_keeps_its_end_and_its_epoch)
{
    begin();
    settings->retention_ms = 1;
    ck_assert_int_eq(start_after_checks(), 8);
    rig_stop(rig, sim_power_cut);
    rig_start(rig);
    subject = rig_find(rig, rig_id(0, 0));
    ck_assert_int_eq(log_start_offset(subject), 8);
    ck_assert_int_eq(log_end_offset(subject), 8);
    ck_assert_int_eq(log_last_epoch(subject), 7);
    ck_assert(!log_is_damaged(subject));
    end();
}
END_TEST

START_TEST(a_compacted_log_is_left_alone)
{
    begin();
    settings->retention_ms = settings->retention_bytes = 1;
    settings->cleanup_policy = CLEANUP_COMPACT;
    ck_assert_int_eq(start_after_checks(), 0);
    end();
}
END_TEST

START_TEST(a_log_is_left_alone_until_it_is_configured)
{
    begin();
    settings->retention_ms = 1;
    rig_shut_down(rig, 1);
    rig_start(rig);
    subject = log_store_find(rig->store, rig_id(0, 0));
    model_append(&model, rig, subject, (struct batch_shape){.leader_epoch = 8});
    sim_run_for(rig->sim, CHECKS_MS);
    ck_assert_int_eq(log_start_offset(subject), 0);
    end();
}
END_TEST

START_TEST(an_old_segment_is_closed_by_the_next_append)
{
    begin();
    settings->segment_bytes = 1000000;
    settings->segment_ms = HOUR_MS;
    log_configure(subject, settings);
    for (size_t i = 0; i < 2; i++) {
        model_append(&model, rig, subject, (struct batch_shape){.leader_epoch = 8});
        rig_settle(rig, subject);
        ck_assert_uint_eq(rig_count_names(rig, "t-0", ".log"), 4 + i);
        sim_shift_wall_clock(rig->node, HOUR_MS + 1);
    }
    end();
}
END_TEST

SUITE(log_retention, a_segment_goes_when_its_newest_record_is_too_old,
      a_log_keeps_at_least_its_retention_bytes, retention_waits_for_the_high_watermark,
      a_log_that_expires_whole_keeps_its_end_and_its_epoch, a_compacted_log_is_left_alone,
      a_log_is_left_alone_until_it_is_configured, an_old_segment_is_closed_by_the_next_append)
