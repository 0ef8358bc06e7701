#include "tests/unit/storage/log/rig.h"

static struct rig *rig;
static struct log *subject;
static struct model model;

/* Six batches of three records, two to a segment. The first and the fourth are the latest. */
static void begin(enum durability durability)
{
    rig = rig_open(1);
    rig->settings.retention_check_interval_ms = 300000;
    rig->settings.topic_defaults.segment_bytes = 2400;
    rig->settings.topic_defaults.durability = durability;
    subject = rig_create(rig, rig_id(0, 0));
    const int64_t times_ms[] = {900, 100, 200, 800, 300, 400};
    for (size_t i = 0; i < COUNT_OF(times_ms); i++) {
        model_append(&model, rig, subject,
                     (struct batch_shape){1000, .extra_records = 2, .timestamp_ms = times_ms[i]});
    }
    rig_settle(rig, subject);
    log_set_high_watermark(subject, 18);
}

static void end(void)
{
    model_deinit(&model);
    rig_close(&rig);
}

static bool is_durable(void *context)
{
    return log_durable_deleted_end(context) == log_deleted_end(context);
}

static void delete_before(int64_t offset)
{
    log_delete_before(subject, offset);
    ck_assert(sim_run_until(rig->sim, is_durable, subject, 100));
}

static void lose_power(void)
{
    sim_set_power_loss(rig->node, SIM_LOSS_TOTAL);
    rig_stop(rig, sim_power_cut);
    rig_start(rig);
    subject = rig_find(rig, rig_id(0, 0));
}

static int64_t search(int64_t timestamp_ms)
{
    return rig_await(rig, log_search_open(subject, timestamp_ms, 18, &rig->idle)).offset;
}

START_TEST(a_start_inside_a_batch_is_durable_when_it_says_so)
{
    begin(DURABILITY_SYNC);
    delete_before(7);
    lose_power();
    ck_assert_int_eq(log_start_offset(subject), 7);
    ck_assert_int_eq(log_first_offset(subject), 6);
    ck_assert_int_eq(log_high_watermark(subject), 18);
    delete_before(2);
    ck_assert_int_eq(log_start_offset(subject), 7);
    model_check_log(&model, rig, subject);
    end();
}
END_TEST

START_TEST(deleting_everything_frees_the_active_segment_without_waiting_for_a_check)
{
    begin(DURABILITY_SYNC);
    delete_before(18);
    sim_run_for(rig->sim, 100);
    ck_assert_int_eq(log_size_bytes(subject), 0);
    ck_assert_uint_eq(rig_count_names(rig, "t-0", ".log"), 1);
    ck_assert_uint_eq(rig_count_names(rig, "t-0", ".deleted"), 0);
    ck_assert_int_eq(search(0), -1);
    end();
}
END_TEST

START_TEST(a_search_by_time_finds_no_deleted_record)
{
    begin(DURABILITY_SYNC);
    delete_before(1);
    ck_assert(search(0) == 1 && search(LOG_LATEST_TIMESTAMP) == 2);
    delete_before(4);
    ck_assert(search(0) == 4 && search(500) == 9 && search(LOG_LATEST_TIMESTAMP) == 11);
    delete_before(14);
    ck_assert(search(500) == -1 && search(LOG_LATEST_TIMESTAMP) == 17);
    end();
}
END_TEST

START_TEST(new_records_are_never_hidden_when_the_log_has_become_shorter_than_its_start)
{
    begin(DURABILITY_RELAXED);
    model_append_many(&model, rig, subject, 2, 10);
    log_set_high_watermark(subject, 20);
    delete_before(19);
    log_cut(subject, 15, false);
    rig_settle(rig, subject);
    ck_assert_int_eq(log_start_offset(subject), 15);
    lose_power();
    ck_assert_int_eq(log_start_offset(subject), 15);
    end();
}
END_TEST

SUITE(log_deletion, a_start_inside_a_batch_is_durable_when_it_says_so,
      deleting_everything_frees_the_active_segment_without_waiting_for_a_check,
      a_search_by_time_finds_no_deleted_record,
      new_records_are_never_hidden_when_the_log_has_become_shorter_than_its_start)
