/*
 * Random transactions, cuts, resets and removals of old records, with the process, the power, the
 * checkpoint or a file of aborts lost at any point. What the log says of transactions must be what
 * a plain walk over its batches finds.
 */
#include <stdlib.h>

#include "storage/log/store_private.h"
#include "tests/unit/storage/log/rig.h"

enum {
    SEEDS = 32,
    LIVES = 5,
    STEPS_PER_LIFE = 100,
    PRODUCERS = 5, /* The last of them aborts in bursts. */
    PATIENCE_MS = 20000,
};

struct trial {
    struct rig *rig;
    struct log *log;
    struct model model;   /* Also what retention has removed. */
    int64_t reset_offset; /* Of a reset that may be unfinished; or -1. */
    bool may_lack_files;
    int64_t time_ms;
};

struct walk {
    struct producer_standing producers[PRODUCERS];
    struct aborted_transactions aborted;
    int64_t stable_offset;
};

static int64_t below(const struct trial *trial, int64_t bound)
{
    return (int64_t)sim_random_below(trial->rig->sim, (uint64_t)bound);
}

static bool chance(const struct trial *trial, int64_t percent)
{
    return below(trial, 100) < percent;
}

static void walk_marker(struct walk *walk, const struct marker *marker, int64_t offset,
                        int64_t high_watermark)
{
    struct producer_standing *producer = &walk->producers[marker->producer_id];
    const int64_t first = producer->transaction_offset;
    if (first >= 0 && offset >= high_watermark) {
        walk->stable_offset = MIN(walk->stable_offset, first);
    }
    if (first >= 0 && !marker->is_commit) {
        ARRAY_PUSH(walk->aborted, (struct aborted_transaction){marker->producer_id, first, offset});
    }
    producer->transaction_offset = -1;
    producer->marker_ms = marker->timestamp_ms;
    producer->coordinator_epoch = marker->coordinator_epoch;
    producer->has_committed = marker->is_commit;
}

static struct walk walk_from(const struct trial *trial, int64_t from)
{
    const int64_t high_watermark = MIN(log_high_watermark(trial->log), log_end_offset(trial->log));
    struct walk walk = {.stable_offset = high_watermark};
    for (size_t id = 0; id < PRODUCERS; id++) {
        walk.producers[id] = (struct producer_standing){.transaction_offset = -1, .marker_ms = -1};
    }
    EACH (batch, trial->model) {
        const struct batch_header *header = &batch->header;
        struct marker marker;
        if (header->base_offset < from || header->producer_id < 0) {
            continue;
        }
        struct producer_standing *producer = &walk.producers[header->producer_id];
        producer->epoch = header->producer_epoch;
        if (marker_read(batch, &marker)) {
            walk_marker(&walk, &marker, header->base_offset, high_watermark);
        } else if (producer->transaction_offset < 0) {
            producer->transaction_offset = header->base_offset;
        }
    }
    for (size_t id = 0; id < PRODUCERS; id++) {
        if (walk.producers[id].transaction_offset >= 0) {
            walk.stable_offset = MIN(walk.stable_offset, walk.producers[id].transaction_offset);
        }
    }
    walk.stable_offset = MAX(walk.stable_offset, log_start_offset(trial->log));
    return walk;
}

/* Here and below, the log may know what retention has removed, or may have been read anew since. */
static void check_producer(const struct trial *trial, int64_t id, const struct walk *all,
                           const struct walk *held)
{
    const struct producer_standing actual = producers_find(log_producers(trial->log), id);
    const struct producer_standing *most = &all->producers[id];
    const struct producer_standing *least = &held->producers[id];
    if (least->transaction_offset >= 0) {
        ck_assert_int_ge(actual.transaction_offset, most->transaction_offset);
        ck_assert_int_le(actual.transaction_offset, least->transaction_offset);
    } else if (most->transaction_offset < 0) {
        ck_assert_int_eq(actual.transaction_offset, -1);
    }
    if (least->marker_ms >= 0) {
        ck_assert(actual.marker_ms == least->marker_ms && actual.epoch == least->epoch &&
                  actual.coordinator_epoch == least->coordinator_epoch &&
                  actual.has_committed == least->has_committed);
    } else {
        ck_assert(actual.marker_ms == -1 || actual.marker_ms == most->marker_ms);
    }
}

/* Fails the test unless each of `some` that overlaps the range is in `others`, begun no later. */
static void check_covered(const struct aborted_transactions *some,
                          const struct aborted_transactions *others, int64_t from, int64_t to)
{
    const struct aborted_transaction *other = others->items;
    size_t left = others->count;
    EACH (one, *some) {
        if (one->marker_offset < from || one->first_offset >= to) {
            continue;
        }
        for (; left > 0 && other->marker_offset < one->marker_offset; left--) {
            other++;
        }
        if (left == 0 || other->marker_offset != one->marker_offset ||
            other->producer_id != one->producer_id || other->first_offset > one->first_offset) {
            ck_abort_msg("the abort at offset %ld is missing or wrong", one->marker_offset);
        }
    }
}

static void check_aborts(struct trial *trial, const struct walk *all, const struct walk *held)
{
    const int64_t first = log_first_offset(trial->log);
    const int64_t start = log_start_offset(trial->log);
    const int64_t end = log_end_offset(trial->log);
    const int64_t from = chance(trial, 40) ? start : start + below(trial, end - start);
    const int64_t to = chance(trial, 40) ? end : from + 1 + below(trial, end - from);
    struct aborted_transactions found = {0};
    enum kafka_error error = rig_find_aborts(trial->rig, trial->log, from, to, &found);
    for (int tries = 0; error == KAFKA_STORAGE_ERROR && sim_is_running(trial->rig->node); tries++) {
        ck_assert(trial->may_lack_files && tries < 20);
        sim_run_for(trial->rig->sim, 500);
        error = rig_find_aborts(trial->rig, trial->log, from, to, &found);
    }
    if (sim_is_running(trial->rig->node) && log_first_offset(trial->log) <= from) {
        ck_assert_int_eq(error, KAFKA_NONE);
        EACH (one, found) {
            if (one->marker_offset < from || one->first_offset >= to) {
                ck_abort_msg("the abort at offset %ld is out of range", one->marker_offset);
            }
        }
        check_covered(&found, &all->aborted, from, to);
        if (log_first_offset(trial->log) == first) {
            check_covered(&held->aborted, &found, from, to);
        }
    }
    ARRAY_DEINIT(found);
}

static void check(struct trial *trial)
{
    struct walk all = walk_from(trial, 0);
    struct walk held = walk_from(trial, log_first_offset(trial->log));

    /* Markers that were settled ahead of the watermark may hold it back further. */
    if (log_high_watermark(trial->log) >= trial->log->summary.endings.settled_end) {
        ck_assert_int_ge(log_stable_offset(trial->log), all.stable_offset);
    }
    ck_assert_int_le(log_stable_offset(trial->log), held.stable_offset);
    for (int64_t id = 0; id < PRODUCERS; id++) {
        check_producer(trial, id, &all, &held);
    }
    if (log_start_offset(trial->log) < log_end_offset(trial->log)) {
        check_aborts(trial, &all, &held);
    }
    ARRAY_DEINIT(all.aborted);
    ARRAY_DEINIT(held.aborted);
}

static void append(struct trial *trial)
{
    const int64_t id = below(trial, PRODUCERS - 1);
    struct producer_stamp producer = {id, 0, (int32_t)log_end_offset(trial->log)};
    EACH (batch, trial->model) {
        if (batch->header.producer_id == id) {
            producer.epoch = batch->header.producer_epoch;
        }
    }
    if (chance(trial, 35)) {
        const int16_t epoch = (int16_t)(producer.epoch + chance(trial, 50));
        model_append_marker(&trial->model, trial->log,
                            (struct marker){id, epoch, (int32_t)below(trial, 9), ++trial->time_ms,
                                            chance(trial, 50)});
        return;
    }
    const bool is_transactional = chance(trial, 80);
    model_append(&trial->model, trial->rig, trial->log,
                 (struct batch_shape){.value_size = (size_t)below(trial, 2000),
                                      .extra_records = (int32_t)below(trial, 3),
                                      .producer = is_transactional ? &producer : NULL,
                                      .is_transactional = is_transactional});
}

static bool is_idle(void *context)
{
    const struct trial *trial = context;
    return !log_is_busy(trial->log) || !sim_is_running(trial->rig->node);
}

static void follow_log(struct trial *trial)
{
    const int64_t end = log_end_offset(trial->log);
    model_cut(&trial->model, end == trial->reset_offset ? -1 : end);
    trial->reset_offset = -1;
}

static void cut(struct trial *trial)
{
    const int64_t end = log_end_offset(trial->log);
    const int64_t span = end - log_first_offset(trial->log);
    if (span == 0 || chance(trial, 5)) {
        trial->reset_offset = end + 10;
        log_reset(trial->log, trial->reset_offset);
    } else {
        const int64_t depth = chance(trial, 70) ? MIN(span, 15) : span;
        log_cut(trial->log, end - 1 - below(trial, depth), chance(trial, 20));
    }
    ck_assert(sim_run_until(trial->rig->sim, is_idle, trial, PATIENCE_MS));
    if (sim_is_running(trial->rig->node)) {
        follow_log(trial);
    } else {
        trial->may_lack_files = true; /* A rescan writes over them. */
    }
}

static void commit_some(struct trial *trial)
{
    const int64_t limit = log_durable_end(trial->log) - below(trial, 5);
    int64_t high_watermark = log_high_watermark(trial->log);
    EACH (batch, trial->model) {
        if (batch->header.end_offset <= limit) {
            high_watermark = MAX(high_watermark, batch->header.end_offset);
        }
    }
    log_set_high_watermark(trial->log, high_watermark);
}

/* More markers than the log keeps apart, and then a watermark among the first of them. */
static void flood(struct trial *trial)
{
    for (int i = 0; i < 10; i++) {
        append(trial);
    }
    const size_t first = trial->model.count;
    model_abort_many(&trial->model, trial->rig, trial->log, PRODUCERS - 1, ENDINGS_MAX);
    rig_settle(trial->rig, trial->log);
    log_set_high_watermark(trial->log,
                           trial->model.items[first + (size_t)below(trial, 100)].header.end_offset);
    check(trial);
}

static void step(struct trial *trial)
{
    const int64_t roll = below(trial, 100);
    if (roll < 45) {
        append(trial);
    } else if (roll < 48) {
        model_abort_many(&trial->model, trial->rig, trial->log, PRODUCERS - 1,
                         (size_t)below(trial, (int64_t)2 * ABORTS_KEPT));
    } else if (roll < 53) {
        cut(trial);
    } else if (roll < 65) {
        commit_some(trial);
    } else if (roll < 66) {
        log_delete_before(trial->log, below(trial, 1 + log_high_watermark(trial->log) / 2));
    } else if (roll < 78) {
        check(trial);
    } else {
        sim_run_for(trial->rig->sim, chance(trial, 15) ? below(trial, 1200) : below(trial, 5));
    }
}

static void spoil_a_file(struct trial *trial)
{
    struct rig *rig = trial->rig;
    struct dir_listing listing;
    ck_assert(folder_list(rig->dir, "t-0", &listing, &rig->err));
    EACH (entry, listing) {
        if (name_has_suffix(string_bytes(entry->name), ABORTS_SUFFIX)) {
            rig_truncate(rig, path_format("t-0/%s", entry->name.data).text, below(trial, 5000));
            trial->may_lack_files = true;
        }
    }
    dir_listing_deinit(&listing);
}

static void configure(struct trial *trial)
{
    struct topic_settings *settings = &trial->rig->settings.topic_defaults;
    settings->durability = chance(trial, 50) ? DURABILITY_SYNC : DURABILITY_RELAXED;
    settings->segment_bytes = chance(trial, 70) ? 30000 : 1 << 30;
    settings->retention_bytes = chance(trial, 20) ? below(trial, 300000) : -1;
    log_configure(trial->log, settings);
}

static void live_and_recover(struct trial *trial)
{
    struct rig *rig = trial->rig;
    configure(trial);
    if (chance(trial, 60)) {
        (chance(trial, 50) ? sim_crash_at : sim_power_cut_at)(rig->node,
                                                              1 + (uint64_t)below(trial, 600));
    }
    for (size_t i = 0; i < STEPS_PER_LIFE && sim_is_running(rig->node); i++) {
        step(trial);
    }
    const bool is_clean = sim_is_running(rig->node) && chance(trial, 40) &&
                          log_store_shut_down(rig->store, 7, &rig->err);
    rig_stop(rig, chance(trial, 50) ? sim_power_cut : sim_crash);
    if (is_clean && chance(trial, 40)) {
        rig_remove(rig, "checkpoint");
    } else if (chance(trial, 15)) {
        spoil_a_file(trial);
    }
    rig_start(rig);
    trial->log = rig_find(rig, rig_id(0, 0));
    ck_assert(!log_is_damaged(trial->log));
    follow_log(trial);
    check(trial);
}

START_TEST(transactions_are_those_of_the_batches_whatever_happens)
{
    const char *first_seed = getenv("LOG_MODEL_FIRST_SEED");
    const uint64_t seed = (uint64_t)_i + (first_seed != NULL ? strtoul(first_seed, NULL, 10) : 0);
    struct trial trial = {.rig = rig_open(seed), .reset_offset = -1};
    trial.log = rig_create(trial.rig, rig_id(0, 0));
    if (seed % 4 == 0) {
        flood(&trial);
    }
    for (size_t life = 0; life < LIVES; life++) {
        live_and_recover(&trial);
    }
    model_deinit(&trial.model);
    rig_close(&trial.rig);
}
END_TEST

LOOP_SUITE(log_transaction_model, SEEDS, transactions_are_those_of_the_batches_whatever_happens)
