/*
 * Random appends, cuts, resets, deletions and retention on a few logs, with the process or the
 * power lost at any file operation, those of recovery and shutdown included. Each log must come
 * back as a prefix of what it was given that reaches as far as it had promised, and the scrub,
 * which runs all the while, must find nothing but what a failed sync has dropped.
 */
#include <errno.h>
#include <stdlib.h>

#include "tests/unit/storage/log/rig.h"

enum {
    SEEDS = 40,
    LOGS = 3,
    LIVES = 6,
    STEPS_PER_LIFE = 120,
    PRODUCERS = 3,
};

/* What one folder holds, and how much of that must survive. */
struct content {
    struct model model;
    struct log_id id;
    int64_t start;
    int64_t survives_crash;
    int64_t survives_power_cut;
};

struct subject {
    struct log *log;
    struct topic_settings settings;
    int32_t epoch;
    struct content now;

    /* While a cut, reset or replacement is unfinished, a crash may leave this instead. */
    bool is_changing;
    struct content before;
};

struct trial {
    struct rig *rig;
    struct subject subjects[LOGS];
    uint8_t topics;
};

static int64_t below(const struct trial *trial, int64_t bound)
{
    return (int64_t)sim_random_below(trial->rig->sim, (uint64_t)bound);
}

static bool chance(const struct trial *trial, int64_t percent)
{
    return below(trial, 100) < percent;
}

static void note_promises(struct subject *subject)
{
    const struct log *log = subject->log;
    struct content *now = &subject->now;
    if (log_is_busy(log) || !log_is_established(log)) {
        return;
    }
    if (subject->is_changing) {
        subject->is_changing = false;
        model_deinit(&subject->before.model);
    }
    const int64_t durable = log_durable_end(log);
    ck_assert_int_le(log_start_offset(log), durable);
    ck_assert_int_le(durable, log_end_offset(log));
    ck_assert_int_eq(log_end_offset(log),
                     now->model.count > 0 ? ARRAY_LAST(now->model).header.end_offset : now->start);
    now->survives_crash = MAX(now->survives_crash, durable);
    if (subject->settings.durability == DURABILITY_SYNC) {
        now->survives_power_cut = MAX(now->survives_power_cut, durable);
    }
    EACH (batch, now->model) {
        if (batch->header.is_transactional && batch->header.end_offset <= durable) {
            now->survives_power_cut = MAX(now->survives_power_cut, batch->header.end_offset);
        }
    }
}

static void configure(struct trial *trial, struct subject *subject)
{
    const int32_t segment_sizes[] = {2000, 100000, 1 << 30};
    struct topic_settings *settings = &subject->settings;
    *settings = trial->rig->settings.topic_defaults;
    settings->durability = chance(trial, 60) ? DURABILITY_SYNC : DURABILITY_RELAXED;
    settings->segment_bytes = segment_sizes[below(trial, COUNT_OF(segment_sizes))];
    settings->index_interval_bytes = (int32_t)below(trial, 5000);
    settings->retention_bytes = chance(trial, 30) ? below(trial, 300000) : -1;
    log_configure(subject->log, settings);
}

static void create(struct trial *trial, struct subject *subject, struct log_id id)
{
    subject->log = log_store_create(trial->rig->store, id, BYTES("t"));
    subject->now = (struct content){.id = id};
    configure(trial, subject);
}

static const struct batch_header *last_batch_of(const struct model *model, int64_t producer_id)
{
    for (size_t i = model->count; i > 0; i--) {
        if (model->items[i - 1].header.producer_id == producer_id) {
            return &model->items[i - 1].header;
        }
    }
    return NULL;
}

static void append(struct trial *trial, struct subject *subject)
{
    const int64_t size_limits[] = {100, 100, 100, 3000, 3000, 3000, 70000, 300000};
    struct producer_stamp producer = {.id = below(trial, PRODUCERS)};
    const struct batch_header *last = last_batch_of(&subject->now.model, producer.id);
    producer.base_sequence = last != NULL ? last->base_sequence + last->record_count : 0;
    subject->epoch += chance(trial, 10);
    const struct batch_shape shape = {
        .value_size = (size_t)below(trial, size_limits[below(trial, COUNT_OF(size_limits))]),
        .extra_records = (int32_t)below(trial, 3),
        .leader_epoch = subject->epoch,
        .timestamp_ms = below(trial, 1000) + 20 * log_end_offset(subject->log),
        .producer = &producer,
        .is_transactional = chance(trial, 5),
    };
    model_append(&subject->now.model, trial->rig, subject->log, shape);
}

static void begin_change(struct subject *subject)
{
    subject->is_changing = true;
    subject->before = subject->now;
    subject->now.model = (struct model){0};
}

static void cut(struct trial *trial, struct subject *subject)
{
    const int64_t start = log_start_offset(subject->log);
    const int64_t end = log_end_offset(subject->log);
    const bool resets = start == end || chance(trial, 20);
    int64_t offset = resets ? below(trial, end + 10) : end - 1 - below(trial, MIN(end - start, 20));
    begin_change(subject);
    struct content *now = &subject->now;
    if (resets) {
        log_reset(subject->log, offset);
        now->start = offset;
        subject->before.survives_crash = subject->before.survives_power_cut = 0;
    } else {
        log_cut(subject->log, offset, chance(trial, 20));
        EACH (batch, subject->before.model) {
            if (batch->header.end_offset > offset) {
                offset = batch->header.base_offset;
                break;
            }
            struct batch copy = *batch;
            copy.bytes.data =
                memcpy(memory_alloc(copy.bytes.size), copy.bytes.data, copy.bytes.size);
            ARRAY_PUSH(now->model, copy);
        }
        subject->before.survives_crash = MIN(now->survives_crash, offset);
        subject->before.survives_power_cut = MIN(now->survives_power_cut, offset);
    }
    now->survives_crash = now->survives_power_cut = offset;
}

/* By the same id after a deletion, or by a new topic of the same name. */
static void replace(struct trial *trial, struct subject *subject)
{
    struct log_id id = subject->now.id;
    begin_change(subject);
    if (chance(trial, 50)) {
        log_store_remove(trial->rig->store, id, LOG_PURGE);
    } else {
        id = rig_id(++trial->topics, id.index);
    }
    create(trial, subject, id);
}

static bool has_met_error(const struct trial *trial)
{
    const struct sim *sim = trial->rig->sim;
    return sim_count_diagnostics(sim, strerror(ENOSPC)) > 0 ||
           sim_count_diagnostics(sim, strerror(EIO)) > 0 ||
           sim_count_diagnostics(sim, strerror(EMFILE)) > 0;
}

/* True if the result can be judged: nothing overtook the read, and the disk did not fail it. */
static bool is_answer(const struct trial *trial, const struct subject *subject,
                      const struct log_read_result *result, int64_t old_start)
{
    if (!result->is_done || !sim_is_running(trial->rig->node) ||
        (result->error == KAFKA_OFFSET_OUT_OF_RANGE &&
         log_start_offset(subject->log) > old_start) ||
        (result->error == KAFKA_STORAGE_ERROR && has_met_error(trial))) {
        return false;
    }
    ck_assert_int_eq(result->error, KAFKA_NONE);
    return true;
}

static void check_read(struct trial *trial, struct subject *subject)
{
    const int64_t start = log_start_offset(subject->log);
    const int64_t end = log_end_offset(subject->log);
    struct log_range range = {.from = start + below(trial, end - start + 1), .to = end};
    range.max_bytes = (size_t)below(trial, 100000);
    range.at_least_one = chance(trial, 50);
    struct log_read_result result = rig_read(trial->rig, subject->log, range);
    if (is_answer(trial, subject, &result, start)) {
        model_check_records(&subject->now.model, &result.records, range.from, result.next);
        ck_assert(range.at_least_one ? result.next > range.from || range.from == end
                                     : result.records.size <= range.max_bytes);
    }
    chain_deinit(&result.records);
}

static void check_search(struct trial *trial, struct subject *subject)
{
    const int64_t start = log_start_offset(subject->log);
    const struct model *model = &subject->now.model;
    if (model->count == 0) {
        return;
    }
    const int64_t to = model->items[below(trial, (int64_t)model->count)].header.end_offset;
    const bool wants_latest = chance(trial, 40);
    const int64_t wanted = wants_latest ? LOG_LATEST_TIMESTAMP : below(trial, 1000 + 20 * to);
    int64_t offset = -1;
    int64_t timestamp_ms = -1;
    EACH (batch, *model) {
        const struct batch_header *header = &batch->header;
        for (int64_t at = MAX(header->base_offset, start); at < MIN(header->end_offset, to); at++) {
            const int64_t time_ms = header->base_timestamp_ms + at - header->base_offset;
            if (wants_latest ? time_ms > timestamp_ms : offset < 0 && time_ms >= wanted) {
                offset = at;
                timestamp_ms = time_ms;
            }
        }
    }
    const struct log_read_result result =
        rig_await(trial->rig, log_search_open(subject->log, wanted, to, &trial->rig->idle));
    if (is_answer(trial, subject, &result, start)) {
        ck_assert_int_eq(result.offset, offset);
        ck_assert_int_eq(result.timestamp_ms, timestamp_ms);
    }
}

static void step(struct trial *trial)
{
    for (size_t i = 0; i < LOGS; i++) {
        note_promises(&trial->subjects[i]);
        ck_assert(log_patch_wanted(trial->subjects[i].log) < 0 ||
                  log_store_has_failed(trial->rig->store));
    }
    struct subject *subject = &trial->subjects[below(trial, LOGS)];
    struct log *log = subject->log;
    const int64_t roll = log_is_busy(log) ? 99 : below(trial, 100);
    if (roll < 50) {
        append(trial, subject);
    } else if (roll < 54 && !subject->is_changing) {
        cut(trial, subject);
    } else if (roll < 55 && !subject->is_changing) {
        replace(trial, subject);
    } else if (roll < 57) {
        configure(trial, subject);
    } else if (roll < 59) {
        if (log_ensure_synced(log)) {
            subject->now.survives_power_cut = log_end_offset(log);
        }
    } else if (roll < 66) {
        log_set_high_watermark(log, log_durable_end(log));
    } else if (roll < 72) {
        check_read(trial, subject);
    } else if (roll < 76) {
        check_search(trial, subject);
    } else {
        sim_run_for(trial->rig->sim, chance(trial, 10) ? below(trial, 1200) : below(trial, 3));
    }
}

/* Epochs and producers must be those of the batches that are there, whatever was cut or lost. */
static void check_derived(const struct subject *subject)
{
    const struct log *log = subject->log;
    const struct model *model = &subject->now.model;
    EACH (batch, *model) {
        if (batch->header.base_offset >= log_start_offset(log)) {
            ck_assert_int_eq(log_epoch_at(log, batch->header.base_offset),
                             batch->header.leader_epoch);
        }
    }
    for (int64_t id = 0; id < PRODUCERS; id++) {
        const struct batch_header *last = last_batch_of(model, id);
        const struct sequence_verdict verdict = log_check_sequence(
            log, last != NULL ? last : &(struct batch_header){.producer_id = id});
        ck_assert(verdict.is_new_producer || (last != NULL && verdict.is_duplicate &&
                                              verdict.base_offset == last->base_offset));
    }
}

/* Decides which of the two contents the disk kept, and makes that the present one. */
static void resolve_change(struct trial *trial, struct subject *subject)
{
    const struct log *old = log_store_find(trial->rig->store, subject->before.id);
    const bool is_empty = old != NULL && log_start_offset(old) == log_end_offset(old);
    if (old == NULL ||
        (is_empty && log_end_offset(old) == subject->now.start && subject->now.model.count == 0) ||
        (is_empty && log_end_offset(old) == 0 && subject->now.start == 0 &&
         subject->now.survives_crash == 0)) {
        model_deinit(&subject->before.model);
    } else {
        model_deinit(&subject->now.model);
        subject->now = subject->before;
    }
}

static void adopt(struct trial *trial, struct subject *subject, bool lost_power)
{
    if (subject->is_changing) {
        resolve_change(trial, subject);
    }
    struct content *now = &subject->now;
    subject->log = log_store_find(trial->rig->store, now->id);
    if (subject->log == NULL) {
        ck_assert(subject->is_changing);
        model_deinit(&now->model);
        create(trial, subject, now->id);
        rig_settle(trial->rig, subject->log);
    }
    subject->is_changing = false;
    const int64_t end = log_end_offset(subject->log);
    ck_assert(!log_is_damaged(subject->log));
    ck_assert_int_ge(log_high_watermark(subject->log), log_start_offset(subject->log));
    ck_assert_int_ge(end, lost_power ? now->survives_power_cut : now->survives_crash);
    ck_assert_int_eq(log_durable_end(subject->log), end);
    model_cut(&now->model, end);
    model_check_log(&now->model, trial->rig, subject->log);
    check_derived(subject);
    now->survives_crash = now->survives_power_cut = end;
    configure(trial, subject);
}

/* True if it may cost what was not synced. */
static bool arm_fault(struct trial *trial, int64_t within)
{
    const uint64_t operation = 1 + (uint64_t)below(trial, within);
    const int codes[] = {ENOSPC, ENOSPC, EIO, EIO, EMFILE};
    const int64_t roll = below(trial, 10);
    if (roll < 3) {
        sim_crash_at(trial->rig->node, operation);
    } else if (roll < 7) {
        sim_power_cut_at(trial->rig->node, operation);
    } else {
        sim_fail_at(trial->rig->node, operation, codes[below(trial, COUNT_OF(codes))]);
    }
    return roll >= 3;
}

static void live_and_recover(struct trial *trial)
{
    struct rig *rig = trial->rig;
    bool lost_power = chance(trial, 70) && arm_fault(trial, 600);
    for (size_t i = 0; i < STEPS_PER_LIFE && sim_is_running(rig->node); i++) {
        step(trial);
    }
    const bool is_clean = sim_is_running(rig->node) && chance(trial, 30) &&
                          log_store_shut_down(rig->store, 7, &rig->err);
    for (size_t i = 0; i < LOGS; i++) {
        struct subject *subject = &trial->subjects[i];
        note_promises(subject);
        if (is_clean) {
            subject->now.survives_power_cut = log_end_offset(subject->log);
        }
    }
    /* After a failed sync, the cache shows what the disk lacks, until the power goes. */
    const bool cuts_power = chance(trial, 50);
    lost_power |= cuts_power;
    rig_stop(rig, cuts_power ? sim_power_cut : sim_crash);

    const bool is_disturbed = chance(trial, 40);
    if (is_disturbed) {
        lost_power |= arm_fault(trial, 80);
        rig_try_start(rig);
        rig_stop(rig, cuts_power ? sim_power_cut : sim_crash);
    }
    rig_start(rig);
    ck_assert(is_disturbed || !is_clean || log_store_clean_epoch(rig->store) == 7);
    for (size_t i = 0; i < LOGS; i++) {
        adopt(trial, &trial->subjects[i], lost_power);
    }
}

START_TEST(every_log_keeps_its_promises_through_crashes)
{
    /* For a longer search than a test run has time for. */
    const char *first_seed = getenv("LOG_MODEL_FIRST_SEED");
    const uint64_t seed = (uint64_t)_i + (first_seed != NULL ? strtoul(first_seed, NULL, 10) : 0);
    struct trial trial = {.rig = rig_open(seed)};
    trial.rig->settings.scrub_interval_ms = 300;
    trial.rig->settings.scrub_bytes_per_second = 10 * MIB;
    rig_stop(trial.rig, sim_crash);
    rig_start(trial.rig);
    for (int32_t i = 0; i < LOGS; i++) {
        create(&trial, &trial.subjects[i], rig_id(0, i));
        rig_settle(trial.rig, trial.subjects[i].log);
    }
    for (size_t life = 0; life < LIVES; life++) {
        live_and_recover(&trial);
    }
    for (size_t i = 0; i < LOGS; i++) {
        model_deinit(&trial.subjects[i].now.model);
    }
    rig_close(&trial.rig);
}
END_TEST

LOOP_SUITE(log_model, SEEDS, every_log_keeps_its_promises_through_crashes)
