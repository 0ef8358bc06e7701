/* Recovery from files whose checksums hold, and whose content no log could have stored. */
#include "storage/log/plausibility.h"

#include "common/crc32c.h"
#include "storage/log/checkpoint.h"
#include "tests/unit/storage/log/rig.h"

enum {
    BATCH_COUNT = 6,
    NONSENSE_COUNT = 6,
    WORK_MS = 1000,

    /* In a batch. */
    AT_CRC = 17,
    AT_COVERED = 21,
    AT_LAST_OFFSET_DELTA = 23,
};

static struct rig *rig;
static struct model model;

static void begin(void)
{
    rig = rig_open(1);
    rig->settings.topic_defaults.segment_bytes = 400;
    rig->settings.topic_defaults.index_interval_bytes = 1;
    model_append_many(&model, rig, rig_create(rig, rig_id(0, 0)), BATCH_COUNT, 100);
    rig_shut_down(rig, 1);
}

/* The log must come back whole, and go on. */
static void end(void)
{
    rig_start(rig);
    struct log *log = rig_find(rig, rig_id(0, 0));
    ck_assert_int_eq(log_start_offset(log), 0);
    ck_assert_int_eq(log_end_offset(log), BATCH_COUNT);
    ck_assert(!log_is_damaged(log));
    model_append_many(&model, rig, log, 1, 100);
    model_check_log(&model, rig, log);
    model_deinit(&model);
    rig_close(&rig);
}

static struct stored_frame load_checkpoint(struct buffer *content)
{
    struct stored_frame frame;
    ck_assert(file_load(rig->dir, CHECKPOINT_FILE, MIB, content, &rig->err));
    ck_assert(stored_frame_parse(buffer_bytes(content), &frame));
    return frame;
}

/* With a generation of 0, in that of the checkpoint. */
static void add_to_checkpoint(struct entry entry, int64_t generation)
{
    struct buffer content = {0};
    const struct stored_frame first = load_checkpoint(&content);
    const size_t start = content.size;
    buffer_extend(&content, STORED_FRAME_HEADER_SIZE);
    entry.id = rig_id(0, 0);
    entry_put(&content, &entry);
    stored_frame_seal(content.data + start, content.size - start,
                      generation != 0 ? generation : first.generation, 0);
    ck_assert(file_replace(rig->dir, CHECKPOINT_FILE, buffer_bytes(&content), 0, &rig->err));
    buffer_deinit(&content);
}

static void spoil(struct summary *summary, int way)
{
    int64_t *const fields[NONSENSE_COUNT] = {
        &summary->end_offset,
        &summary->lost_end,
        &summary->deleted_end,
        &summary->segments.items[0].size,
        &summary->segments.items[0].index_count,
        &summary->segments.items[0].base_offset,
    };
    *fields[way] = INT64_MAX;
}

START_TEST(a_summary_that_makes_no_sense_is_rebuilt_from_the_segments)
{
    begin();
    struct buffer content = {0};
    struct cursor entries = cursor_over(load_checkpoint(&content).entries);
    struct entry entry;
    ck_assert(entry_take(&entries, &entry));
    struct buffer body = {0};
    buffer_put(&body, bytes_split(&entry.body, '\0'));
    buffer_put_int8(&body, '\0');
    struct summary summary;
    ck_assert(summary_decode(&summary, entry.body));
    spoil(&summary, _i);
    summary_encode(&summary, &body);
    add_to_checkpoint((struct entry){ENTRY_SUMMARY, .body = buffer_bytes(&body)}, 0);
    summary_deinit(&summary);
    buffer_deinit(&body);
    buffer_deinit(&content);
    end();
}
END_TEST

START_TEST(an_entry_or_a_frame_that_makes_no_sense_is_passed_over)
{
    begin();
    const struct swap backwards = {.segment = {.base_offset = 2, .size = 100}, .end_offset = 0};
    struct buffer swap = {0};
    swap_encode(&backwards, &swap);
    const struct entry entries[NONSENSE_COUNT] = {
        {ENTRY_SWAP, .body = buffer_bytes(&swap)}, {ENTRY_SWAP, .body = BYTES("short")},
        {ENTRY_START, .offset = INT64_MAX},        {ENTRY_DELETED, .offset = INT64_MAX},
        {ENTRY_DATA, .synced_end = INT64_MAX},     {.kind = ENTRY_START},
    };
    add_to_checkpoint(entries[_i], _i == NONSENSE_COUNT - 1 ? INT64_MAX : 0);
    buffer_deinit(&swap);
    end();
}
END_TEST

START_TEST(a_swap_that_ends_inside_a_segment_has_the_rest_read_again)
{
    begin();
    const int64_t base_offset = (int64_t)2 * (_i % 3);
    const struct swap inside = {.segment = {base_offset, .size = 100},
                                .end_offset = base_offset + 1};
    struct buffer swap = {0};
    swap_encode(&inside, &swap);
    add_to_checkpoint((struct entry){ENTRY_SWAP, .body = buffer_bytes(&swap)}, 0);
    buffer_deinit(&swap);
    end();
}
END_TEST

START_TEST(a_name_or_an_index_entry_that_makes_no_sense_is_passed_over)
{
    begin();
    struct buffer index = {0};
    index_entry_put(&index, (struct index_entry){.position = -1 - _i});
    const struct segment_name name = {rig->dir, "t-0", _i == 0 ? INT64_MAX : 0};
    const struct path path = segment_path(name, _i == 0 ? SEGMENT_SUFFIX : INDEX_SUFFIX);
    ck_assert(file_replace(rig->dir, path.text, buffer_bytes(&index), 0, &rig->err));
    buffer_deinit(&index);
    end();
}
END_TEST

/* The first segment keeps its size, and its second batch claims offsets of later ones. */
static struct log *start_with_overlap(int64_t end_offset)
{
    begin();
    const struct path path =
        segment_path((struct segment_name){rig->dir, "t-0", 0}, SEGMENT_SUFFIX);
    struct buffer content = {0};
    ck_assert(file_load(rig->dir, path.text, MIB, &content, &rig->err));
    uint8_t *second = content.data + model.items[0].header.size;
    const struct bytes covered =
        bytes_at(second + AT_COVERED, model.items[1].header.size - AT_COVERED);
    store_int32(second + AT_LAST_OFFSET_DELTA, (int32_t)end_offset - 2);
    store_int32(second + AT_CRC, (int32_t)crc32c_extend(0, covered));
    ck_assert(file_replace(rig->dir, path.text, buffer_bytes(&content), 0, &rig->err));
    buffer_deinit(&content);
    rig_start(rig);
    return rig_find(rig, rig_id(0, 0));
}

static void patch_and_end(struct log *log)
{
    sim_run_for(rig->sim, WORK_MS);
    ck_assert_int_eq(log_patch_wanted(log), 1);
    ck_assert(log_patch(log, model.items[1].bytes));
    sim_run_for(rig->sim, WORK_MS);
    ck_assert(!log_is_flawed(log));
    rig_shut_down(rig, 2);
    end();
}

START_TEST(a_batch_that_overruns_its_segment_is_not_served)
{
    struct log *log = start_with_overlap(3 + _i);
    const struct log_range range = {1, BATCH_COUNT, .max_bytes = MIB};
    ck_assert_int_eq(rig_read(rig, log, range).error, KAFKA_STORAGE_ERROR);
    patch_and_end(log);
}
END_TEST

START_TEST(a_batch_that_overruns_its_segment_is_not_compacted)
{
    struct log *log = start_with_overlap(3 + _i);
    struct topic_settings settings = rig->settings.topic_defaults;
    settings.cleanup_policy = CLEANUP_COMPACT;
    settings.segment_bytes = MIB;
    log_set_high_watermark(log, BATCH_COUNT);
    log_configure(log, &settings);
    sim_run_for(rig->sim, WORK_MS);
    log_configure(log, &rig->settings.topic_defaults);
    patch_and_end(log);
}
END_TEST

START_TEST(a_cut_passes_over_an_index_entry_outside_its_segment)
{
    begin();
    const struct index_entry entries[NONSENSE_COUNT] = {
        {0, 1, 0}, {1, 0, 0}, {2, 1, 0}, {3, 0, 0}, {3, 400, 0}, {3, INT32_MAX, 0},
    };
    struct buffer index = {0};
    index_entry_put(&index, entries[_i]);
    const struct path path = segment_path((struct segment_name){rig->dir, "t-0", 2}, INDEX_SUFFIX);
    ck_assert(file_replace(rig->dir, path.text, buffer_bytes(&index), 0, &rig->err));
    buffer_deinit(&index);
    rig_start(rig);
    struct log *log = rig_find(rig, rig_id(0, 0));
    log_cut(log, 3, false);
    rig_settle(rig, log);
    model_cut(&model, 3);
    model_append_many(&model, rig, log, BATCH_COUNT - 3, 100);
    rig_shut_down(rig, 2);
    end();
}
END_TEST

LOOP_SUITE(log_plausibility, NONSENSE_COUNT,
           a_summary_that_makes_no_sense_is_rebuilt_from_the_segments,
           an_entry_or_a_frame_that_makes_no_sense_is_passed_over,
           a_swap_that_ends_inside_a_segment_has_the_rest_read_again,
           a_name_or_an_index_entry_that_makes_no_sense_is_passed_over,
           a_batch_that_overruns_its_segment_is_not_served,
           a_batch_that_overruns_its_segment_is_not_compacted,
           a_cut_passes_over_an_index_entry_outside_its_segment)
